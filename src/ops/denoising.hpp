// The stages that remove noise and keep edges.
#pragma once

#include <array>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// The middle sample of a square halo. Floats are in the order of `minimum`, with NaN above all.
struct Median : graph::Stage {
  Median() : Stage(graph::Footprint::halo) { is_channelwise = true; }

  /// Up to this side the CPU's kernels are sorting networks.
  static constexpr int longest_sorted = 7;
};

/// All in `f32`. The sums start as the centre's samples and their weight as 1. The other pixels of the disc that fits
/// the halo follow row by row, with `fma(w, sample, sum)` and `total + w`, and the result is each sum over the total.
///
/// With `d` the sum of the channels' distances from the centre's, and `t = fma(d d, color, (dx dx + dy dy) space)` or
/// `least_power` if that is not greater, `w` is `2^t`: `power_series` of `t - n`, with the nearest whole `n` added to
/// its exponent.
struct Bilateral : graph::Stage {
  Bilateral() : Stage(graph::Footprint::halo) {}

  static constexpr float least_power = -120;
  /// By Horner's rule with fused multiply-adds, from the highest power down. It is within 4e-6.
  static constexpr std::array power_series{0.00958285F, 0.05590642F, 0.24024099F, 0.69312418F, 1.0F};

  /// Unless its second input gives it, as one `f32`.
  float color = 0;
  float space = 0;

  /// How far the disc reaches to each side in the row `dy` from the centre.
  int reach(int dy) const {
    int dx = halo.left;
    while (dx * dx + dy * dy > halo.left * halo.left) --dx;
    return dx;
  }
};

}  // namespace pixlane::ops
