// The entry point of every kernel. The generated source defines PIXLANE_KERNEL as a nest of the templates here,
// PIXLANE_BYTES as the size of the argument that the host has laid out for it, PIXLANE_NAME, PIXLANE_BOUNDS
// and PIXLANE_LEVEL.
#pragma once

#include "instructions.cuh"

namespace pixlane::kernels {

using Kernel = PIXLANE_KERNEL;
static_assert(sizeof(Kernel) == PIXLANE_BYTES);

extern "C" __global__ void __launch_bounds__(PIXLANE_BOUNDS) PIXLANE_NAME(const Kernel kernel) {
  wait_for_earlier_kernels();
  kernel();
}

}  // namespace pixlane::kernels
