// The stage behind erode and dilate.
#pragma once

#include <vector>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// The least or greatest sample under a mask, as `minimum` and `maximum` choose.
struct Morphology : graph::Stage {
  Morphology() : Stage(graph::Footprint::halo) { is_channelwise = true; }

  /// Adjacent rows or columns of the halo.
  struct Run {
    int first;
    int count;
  };
  /// The columns of the mask that are alike. The extreme down the image's columns is found once for all of them.
  struct Layer {
    /// It has the rows of the layer before too, and `rows` lists only the others.
    bool extends = false;
    std::vector<Run> rows;
    std::vector<Run> columns;
  };

  bool dilates = false;
  /// At least one. A convex mask lists each row and each column once.
  std::vector<Layer> layers;

  /// A bit for each tap of each row, for a mask that is under 32 wide and high.
  std::vector<std::uint32_t> mask() const;
  bool is_rectangle() const {
    return layers.size() == 1 && layers.front().rows.front().count == halo.height() &&
           layers.front().columns.front().count == halo.width();
  }
};

}  // namespace pixlane::ops
