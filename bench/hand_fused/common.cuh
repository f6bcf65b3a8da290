// What the hand-fused kernels share. Each is written for one job, and gets its sizes as macros: N images of H rows and
// W columns, in blocks of THREADS.
#pragma once

using u8 = unsigned char;
using u32 = unsigned;
using i64 = long long;

/// Of an RGB image.
constexpr int row_bytes = 3 * W;

__device__ inline u32 thread_number() { return blockIdx.x * THREADS + threadIdx.x; }

__device__ inline int mirror(int i, int n) {
  i = abs(i);
  return max(min(i, 2 * n - 2 - i), 0);
}
