// The stage behind canny.
#pragma once

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Its halo is 2 with Border::replicate: one pixel for the gradient and one for the neighbours' magnitudes, which are
/// 0 outside the image.
///
/// For `f32`, with `v = fma(2, middle, above) + below` and `d = below - above` in each column: `dx = v(right) -
/// v(left)` and `dy = fma(2, d, d(left)) + d(right)`; `m` is `|dx| + |dy|` or `fma(dx, dx, dy * dy)`; `t = tan22 *
/// |dx|`, `y = 32768 * |dy|`, and the steep test is `y > fma(65536, |dx|, t)`. Signs are the same if `(dx < 0) == (dy <
/// 0)`.
struct Canny : graph::Stage {
  Canny() : Stage(graph::Footprint::halo, graph::Merge::links) {}

  /// tan(22.5 degrees) x 32768.
  static constexpr int tan22 = 13573;

  Norm norm = Norm::l1;
  /// In order and squared for l2. For `f32` they are `f32` values; for integers they are whole, and no larger than the
  /// greatest `m` of the type. If the stage has a second input, they are that one's two `f64` instead.
  double low = 0;
  double high = 0;

  /// With equal thresholds nothing is linked.
  bool runs_on_tiles() const override { return low == high && small_inputs.empty(); }
  std::unique_ptr<graph::Merger> merger() const override;
};

}  // namespace pixlane::ops
