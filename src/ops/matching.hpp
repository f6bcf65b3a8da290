// The stages that find where a template fits best: its score at each place, and the peak of those.
#pragma once

#include <string>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Its second input is the template, of `n` pixels and of the image's type. Samples count as signed: those of `u8` are
/// less 128, and those of `u16` less 32768. Over a window, with `x` the image's and `t` the template's, the sums are
/// exact, and `spread(a, b)` is `n * sum(a b) - sum(a) * sum(b)` in unfused `f64`. The score is
/// `spread(x, t) / sqrt(spread(x, x) * spread(t, t))` within -1 and 1, or 0 unless that product is positive.
struct MatchTemplate : graph::Stage {
  MatchTemplate() : Stage(graph::Footprint::pixel, graph::Merge::summary) { whole_input = 1; }

  /// The sums then fit `f64`, and a Fourier transform in `f64` gives them to within a half.
  static constexpr std::int64_t max_pixels = 1 << 20;

  Size output_size_beside(Size input, Size whole) const override {
    return {input.height - whole.height + 1, input.width - whole.width + 1};
  }
  std::string refuse_size_beside(Size input, Size whole) const override;
};

/// One row: x, y, value, column and row. The last three are of the first greatest sample, with NaN counting as
/// -infinity. With that as `b` between `a` and `c` in the mirrored image, `x` and `y` are its column and row plus
/// `(a - c) / (2 * ((a - b) + (c - b)))` in `f64`, if that is finite.
struct Peak : graph::Stage {
  Peak() : Stage(graph::Footprint::halo, graph::Merge::summary) { halo = {.top = 1, .bottom = 1}; }

  static constexpr int columns = 5;

  Size output_size(Size /*input*/) const override { return {1, 1}; }
};

}  // namespace pixlane::ops
