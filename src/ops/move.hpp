// The stages that move whole pixels, bit for bit.
#pragma once

#include "graph/stage.hpp"

namespace pixlane::ops {

struct Crop : graph::Stage {
  std::int64_t x = 0;
  std::int64_t y = 0;
  Size size;

  Size output_size(Size /*input*/) const override { return size; }
  std::string refuse_size(Size input) const override;
  Rows input_rows(Rows rows, Size /*input*/) const override { return {rows.begin + y, rows.end + y}; }
};

struct Pad : graph::Stage {
  /// Not its `halo`, since no output pixel reads around itself.
  graph::Halo margin;

  Size output_size(Size input) const override {
    return {input.height + margin.top + margin.bottom, input.width + margin.left + margin.right};
  }
  std::string refuse_size(Size input) const override;
  /// So that its input comes in order, a row that a border mirrors is needed from its first use to its last.
  Rows input_rows(Rows rows, Size input) const override;
};

/// A gather unless it flips `y`, and then a lookup.
struct Flip : graph::Stage {
  bool x = false;
  bool y = false;
};

/// A lookup.
struct QuarterTurn : graph::Stage {
  bool clockwise = true;

  Size output_size(Size input) const override { return {input.width, input.height}; }
};

}  // namespace pixlane::ops
