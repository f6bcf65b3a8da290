// Computes only what a crop keeps. In `box(31) | crop(0, 0, 64, 64)` the input and the mean are a tile of
// 79x79 pixels, which their stages take for a whole image. Its last 15 rows and columns are wrong, since the border is
// not the image's, and the crop leaves those out.
#pragma once

#include <optional>
#include <vector>

#include "plan/call.hpp"

namespace pixlane::plan {

/// Sets Value::tile in a program that has no passes yet. It adds a crop wherever such a value is made from a whole one.
void find_tiles(Program& program);

/// Keeps its lists from one call to the next, so that it allocates only for a larger program.
class TilePlacer {
 public:
  /// Gives those values the sizes and places of their tiles, in a call that has been measured. With `wanted`, the
  /// outputs must be crops, and become that rectangle of them. With `inputs_are_whole`, it may read more of them than
  /// it needs.
  void place(Call& call, const std::optional<Rect>& wanted, bool inputs_are_whole);

 private:
  bool widen(const Call& call, std::int64_t frame, const std::optional<Rect>& wanted);

  /// For each tile number, its rectangle and the period that it must keep.
  std::vector<Rect> tiles_;
  std::vector<Size> periods_;
  /// For each value, the pixels that must be right.
  std::vector<Rect> needed_;
};

}  // namespace pixlane::plan
