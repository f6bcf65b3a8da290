// The launches of kernels/repeated_boxes.cuh, which `gaussian(method=boxes)` is made of.
#pragma once

#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

/// Adds them if `id` is the last of three boxes along the rows that follow three down the columns, and they fit.
bool add_repeated_boxes(TaskBuilder& build, plan::ValueId id);

}  // namespace pixlane::gpu
