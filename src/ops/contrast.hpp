// The stages behind equalize and clahe, with OpenCV's arithmetic.
#pragma once

#include "graph/stage.hpp"

namespace pixlane::ops {

/// From a histogram with a bin for each level, to one row with the new sample for each. With `first` the count of the
/// lowest level that there is, that is `(the count up to the level - first) * (top / (all - first))` in `f32`. If all
/// samples have one level, each level stays.
struct EqualizingTable : graph::Stage {
  EqualizingTable() { whole_input = 0; }

  Size output_size(Size input) const override { return {1, input.height}; }
  bool runs_on_tiles() const override { return false; }
};

/// How an image is cut into tiles. Unless both its sides divide evenly, both are mirrored out to the next multiple that
/// is greater.
struct TileGrid {
  Size counts;

  Size tile(Size image) const {
    const int more = image.height % counts.height != 0 || image.width % counts.width != 0 ? 1 : 0;
    return {image.height / counts.height + more, image.width / counts.width + more};
  }
};

/// A row for each tile, with the new sample for each level. A positive clip
/// limits each count to `max(floor(clip * area / levels), 1)`. What is cut off goes to all levels alike, and the `rest`
/// to every `max(levels / rest, 1)`th from 0 on. A sample is the count up to its level times `top / area`, in `f32`.
struct TileTables : graph::Stage {
  TileTables() { whole_input = 0; }

  TileGrid grid;
  int levels = 0;
  /// Unless its second input gives it, as one `f64`.
  double clip = 0;

  Size output_size(Size /*input*/) const override { return {grid.counts.pixels(), levels}; }
  std::string refuse_size(Size input) const override;
  bool runs_on_tiles() const override { return false; }
};

/// Looks each sample up in the TileTables of the four nearest tiles, which are its second input. Along each axis a
/// pixel is at `position * (1 / tile) - 0.5`, whose floor and the next, both clamped, are the tiles. The entries blend
/// as `a * (1 - rest) + b * rest`, first across and then down, in unfused `f32`.
struct TileBlend : graph::Stage {
  TileBlend() { uses_position = true; }

  TileGrid grid;
};

}  // namespace pixlane::ops
