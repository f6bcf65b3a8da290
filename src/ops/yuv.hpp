// The stages from YUV and to it.
#pragma once

#include <array>
#include <cstdint>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// From the planes of `format`. With `y = max(Y - black, 0)`, `u = U - 128` and `v = V - 128`, each of red, green and
/// blue is `(luma y + its weights . (u, v) + 2^19) >> 20`, saturated. No sum leaves 31 bits.
struct YuvToRgb : graph::Stage {
  static constexpr int bits = 20;

  struct Weights {
    std::int32_t black = 0;
    std::int32_t luma = 0;
    std::int32_t red_v = 0;
    std::int32_t green_u = 0;
    std::int32_t green_v = 0;
    std::int32_t blue_u = 0;
  };

  Format format = Format::nv12;
  Weights weights;

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::with_code; }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// The same from P010 to `u16`, in `f32`. With `u` and `v` less 32768, a channel starts as `luma y`, takes a fused
/// multiply-add for `u` and then for `v`, and is rounded.
struct P010ToRgb : graph::Stage {
  /// In the order of YuvToRgb::Weights.
  std::array<float, 6> weights{};

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::always; }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// The Y of YUYV, or of UYVY.
struct YuyvLuma : graph::Stage {
  explicit YuyvLuma(bool is_second_byte) : is_second(is_second_byte) {}

  bool is_second;
};

/// The rows of Y and then those of the chroma, as one gray image. A sample is `(weights . pixel + offset) >> 20`,
/// saturated. With `averages`, chroma takes the sum of 2x2 pixels, four times the offset, and a shift of 22. No sum
/// leaves 31 bits.
struct RgbToYuv : graph::Stage {
  RgbToYuv() { whole_input = 0; }

  /// For the input's first three channels, and then the offset.
  using Weights = std::array<std::int32_t, 4>;

  /// Of Y, U and V.
  std::array<Weights, 3> weights{};
  /// I420, and not NV12.
  bool is_planar = false;
  bool averages = false;

  Size output_size(Size input) const override { return {input.height / 2 * 3, input.width}; }
  std::string refuse_size(Size input) const override;
  bool runs_on_tiles() const override { return false; }
};

}  // namespace pixlane::ops
