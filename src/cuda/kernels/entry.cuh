// The entry point of every kernel. The generated source defines PIXLANE_KERNEL as a nest of the templates here,
// PIXLANE_BYTES as the size of the argument that the host has laid out for it, PIXLANE_NAME, PIXLANE_BOUNDS
// and PIXLANE_LEVEL.
#pragma once

#include "area.cuh"
#include "blocks.cuh"
#include "canny.cuh"
#include "components.cuh"
#include "demosaic.cuh"
#include "edge_map.cuh"
#include "filter_looped.cuh"
#include "filter_small.cuh"
#include "formats.cuh"
#include "frames.cuh"
#include "histogram.cuh"
#include "mix.cuh"
#include "move.cuh"
#include "pixels.cuh"
#include "pointwise.cuh"
#include "resize.cuh"
#include "sampled.cuh"
#include "separable.cuh"
#include "separable_small.cuh"
#include "sliding.cuh"
#include "statistics.cuh"
#include "tone.cuh"
#include "window.cuh"
#if PIXLANE_LEVEL >= 80
#include "filter_matrix.cuh"
#endif

namespace pixlane::kernels {

using Kernel = PIXLANE_KERNEL;
static_assert(sizeof(Kernel) == PIXLANE_BYTES);

extern "C" __global__ void __launch_bounds__(PIXLANE_BOUNDS) PIXLANE_NAME(const Kernel kernel) {
  wait_for_earlier_kernels();
  kernel();
}

}  // namespace pixlane::kernels
