// The lookups that sample an image at computed positions.
#pragma once

#include <array>
#include <optional>

#include "graph/given.hpp"
#include "graph/stage.hpp"
#include "ops/projection.hpp"

namespace pixlane::ops {

/// The Stage::work of a pixel.
constexpr double sampling_work(Interpolation method) {
  return method == Interpolation::cubic ? 1000 : (method == Interpolation::linear ? 400 : 200);
}

/// A position is `f32`, with pixel centres at whole numbers. Each coordinate is first clamped to `reach`, and NaN
/// becomes `-reach`. `nearest` then takes the pixel at `round(position)`. For `u8`, `linear` splits `round(256
/// position)` into an index and a weight, and for other types `position` into its floor and the rest; both blend as
/// ops::Tap describes. `cubic` splits it so for every type. With `t` the rest and `u = 1 - t`, its four weights are
/// `(-0.75 t) (u u)`, `fma(fma(1.25, t, -2.25), t t, 1)`, and the same two with `t` and `u` swapped, in reverse. A sum
/// is the first product and three fused multiply-adds, down the columns and then along the row. Pixels outside the
/// image follow `border`.
struct Sampling : graph::Stage {
  Sampling() : Stage(graph::Footprint::pixel) {
    whole_input = 0;
    is_channelwise = true;
  }

  static constexpr int reach = 1 << 22;

  Interpolation method = Interpolation::linear;
  Border border = Border::constant;
  double value = 0;

  std::string refuse_size(Size input) const override;
};

/// Row `i` of the matrix gives `fma(m[3 i], x, fma(m[3 i + 1], y, m[3 i + 2]))` for an output pixel. The position is
/// the first two times the reciprocal of the third.
struct Warp : Sampling {
  /// Unless its second input gives the matrix. It then has that one's shape and type, and no data.
  projection::Backward matrix{};
  graph::Given given{};
  bool is_backward = false;
  std::optional<std::int64_t> width;
  std::optional<std::int64_t> height;

  /// For these numbers of its second input.
  projection::Backward matrix_for(const std::byte* numbers) const;
  Size output_size(Size input) const override { return {height.value_or(input.height), width.value_or(input.width)}; }
  bool runs_on_tiles() const override { return false; }
};

/// Its second input has the positions.
struct Remap : Sampling {};

inline bool is_affine(const projection::Backward& matrix) {
  return matrix.m[6] == 0 && matrix.m[7] == 0 && matrix.m[8] == 1;
}

}  // namespace pixlane::ops
