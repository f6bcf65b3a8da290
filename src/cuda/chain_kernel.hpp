// Writes the kernel of a chain from the parts in kernels/chain.cuh.
#pragma once

#include "cuda/chain.hpp"

namespace pixlane::gpu {

class TaskBuilder;

Launch chain_launch(TaskBuilder& build, const Chain& chain);

}  // namespace pixlane::gpu
