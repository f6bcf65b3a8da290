// The stage that completes a sensor's colours.
#pragma once

#include "graph/stage.hpp"

namespace pixlane::ops {

/// From one channel to RGB, with a mirrored halo of 2. The operator's description has the arithmetic.
struct Demosaic : graph::Stage {
  Demosaic() : Stage(graph::Footprint::halo) { period = {2, 2}; }

  /// Where red is in each block of 2x2 pixels. Blue is in the opposite corner.
  int red_x = 0;
  int red_y = 0;
  /// Else bilinear, for which the outermost rows and columns repeat their neighbours on a side of 3 pixels or more.
  bool malvar = false;
};

}  // namespace pixlane::ops
