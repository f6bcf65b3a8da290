// The kernels for a stage that is an ops::is_box.
#pragma once

#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

/// The one launch of kernels/running_box.cuh. False if that cannot take the box, or another kernel is quicker.
bool add_running_box(TaskBuilder& build, plan::ValueId id, bool suits_tensor_cores);

void add_box_in_two_passes(TaskBuilder& build, plan::ValueId id);

}  // namespace pixlane::gpu
