// The stages that correct and complete a sensor's samples.
#pragma once

#include <optional>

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

/// In `f32`: `(image - dark) * level / (flat - dark)`, or `image - dark` where `flat - dark > 0` is false.
struct FlatField : graph::Stage {
  float level = 1;
  /// If set, the inputs are the image and the flat. Else the dark frame comes between them.
  std::optional<float> dark;
};

}  // namespace pixlane::ops
