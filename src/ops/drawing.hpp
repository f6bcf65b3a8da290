// The stage behind draw_boxes.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Its second input has the boxes: a table of ops::Components, up to its first spare row, or else `f32` in fours. A box
/// covers the pixels from `round(x)` up to `round(x + width)` and likewise down, in `f64` and within `reach` of 0, and
/// none if any of those is NaN. Those within `thickness` of its edge take the colour.
struct DrawBoxes : graph::Stage {
  DrawBoxes() { whole_input = 1; }

  static constexpr int reach = 1 << 30;

  bool takes_table = false;
  /// The boxes in each row of the second input: one, unless that is a param.
  int boxes_in_a_row = 1;
  /// Whether its rows are pixels of one sample, and so must be four of them.
  bool takes_image = false;
  /// The last two numbers are a corner, and not a size.
  bool has_corners = false;
  int thickness = 1;
  /// One pixel of the output.
  std::array<std::byte, 16> color{};

  std::string refuse_size_beside(Size input, Size whole) const override;
  bool runs_on_tiles() const override { return false; }
};

}  // namespace pixlane::ops
