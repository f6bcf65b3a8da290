// The stages that decode a camera's formats.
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

/// The Y of YUYV.
struct YuyvLuma : graph::Stage {};

/// The `u16` samples of a packed plane, with Footprint::pixel; or of plain rows of bytes, with Footprint::rows.
struct Unpack : graph::Stage {
  Unpack(Format packing, graph::Footprint reads);

  Format format;

  int bits() const { return format == Format::mono10p || format == Format::mono10packed ? 10 : 12; }
  /// Whether two pixels have a byte each for their high bits, and share the one between for the rest.
  bool is_split() const { return format == Format::mono10packed || format == Format::mono12packed; }

  Size output_size(Size input) const override;
  std::string refuse_size(Size input) const override;
};

}  // namespace pixlane::ops
