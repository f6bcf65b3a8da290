// The entry point of every kernel. The generated source defines PIXLANE_KERNEL as a nest of the templates here,
// PIXLANE_BYTES as the size of the argument that the host has laid out for it, PIXLANE_NAME, PIXLANE_BOUNDS,
// PIXLANE_LEVEL, PIXLANE_LISTED and PIXLANE_PATCHES.
//
// A listed kernel takes frames of any sizes and addresses. Each row of its grid has a row in a table: the number of
// blocks with work to do, and then the words of the argument that depend on the frame, whose indices are
// PIXLANE_OWN_WORDS. A frame with many blocks takes several rows. In a kernel on patches, a row has some boxes of one
// frame along the grid's third axis, and their number is in the upper half of its first word.
#pragma once

#include "instructions.cuh"

namespace pixlane::kernels {

using Kernel = PIXLANE_KERNEL;
static_assert(sizeof(Kernel) == PIXLANE_BYTES);

#if PIXLANE_LISTED
struct Argument {
  Kernel common;
  const u64* table;
};

template <int... Words>
__forceinline__ void run_listed(const Argument& argument) {
  const u64* row = argument.table + blockIdx.y * (1 + sizeof...(Words));
  const u64 blocks = __ldg(row);
  // The compiler takes the copy apart, so the other words stay in constant memory.
  Kernel kernel = argument.common;
  const auto take = [&](int index) {
    const u64 word = __ldg(++row);
    memcpy(reinterpret_cast<u8*>(&kernel) + 8 * index, &word, 8);
  };
  (take(Words), ...);
  if (blockIdx.x >= static_cast<u32>(blocks) || (PIXLANE_PATCHES && blockIdx.z >= blocks >> 32)) return;
  wait_for_earlier_kernels();
  kernel();
}
#else
using Argument = Kernel;
#endif

extern "C" __global__ void __launch_bounds__(PIXLANE_BOUNDS) PIXLANE_NAME(const Argument argument) {
#if PIXLANE_LISTED
  run_listed<PIXLANE_OWN_WORDS>(argument);
#else
  wait_for_earlier_kernels();
  argument();
#endif
}

}  // namespace pixlane::kernels
