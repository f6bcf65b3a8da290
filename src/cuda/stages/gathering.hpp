// What the stages that resample or read boxes share.
#pragma once

#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

/// More pixels to a thread share its work on the row and have more loads in flight; fewer keep a warp's loads together.
inline int pixels_at_once(const graph::Element& element) {
  const int bytes = element.pixel_bytes();
  return bytes == 1 ? 8 : (bytes <= 4 ? 4 : 2);
}

/// The kernels::BoxParts of a stage that takes boxes.
Recipe box_parts(const TaskBuilder& build, plan::ValueId id);

}  // namespace pixlane::gpu
