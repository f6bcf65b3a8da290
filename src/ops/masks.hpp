// The stages that work on the whole of a mask, beside those of ops/components.hpp.
#pragma once

#include <string>

#include "ops/components.hpp"

namespace pixlane::ops {

/// `sqrt(float(dx dx + dy dy))` to the nearest pixel that is 0, or infinity if there is none.
struct Distance : graph::Stage {
  Distance() : Stage(graph::Footprint::pixel, graph::Merge::links) {}

  static constexpr int longest_side = 32767;
  /// Stands for the distance down a column that has no 0. Its square is above that of any real distance, and with the
  /// square of a side it fits 32 bits.
  static constexpr unsigned far = 46341;

  std::string refuse_size(Size input) const override;
};

/// Its input is the background of a mask. It gives `u8` 0 for the components of that which touch the image's edge, and
/// 255 for all other pixels.
struct FillHoles : Components {
  FillHoles() : Components(graph::Merge::links) {}

  std::unique_ptr<graph::Merger> merger() const override { return nullptr; }
};

/// The table of Components with the further columns of ops/shape.hpp. Its second input has the intensities.
struct ComponentProperties : Components {
  ComponentProperties() : Components(graph::Merge::summary) {}

  std::string refuse_size(Size input) const override;
  std::unique_ptr<graph::Merger> merger() const override { return nullptr; }
};

}  // namespace pixlane::ops
