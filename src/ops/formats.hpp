// The stage that unpacks a camera's samples.
#pragma once

#include "graph/stage.hpp"

namespace pixlane::ops {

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
