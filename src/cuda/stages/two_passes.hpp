// The two launches of kernels/separable.cuh.
#pragma once

#include "cuda/task_builder.hpp"

namespace pixlane::gpu {

struct TwoPasses {
  /// The folds down the columns and along the rows, and the size of what they work in and of what the first leaves.
  Recipe down;
  Recipe across;
  int sum_bytes = 4;
  int stored_bytes = 4;
  /// The bits of what the first makes of Border::constant.
  std::uint64_t constant = 0;
  Recipe finish;
  /// Of a block. Fewer leave each thread more registers.
  int warps = 8;
};

void add_two_passes(TaskBuilder& build, plan::ValueId id, const TwoPasses& passes);

}  // namespace pixlane::gpu
