// The sum of two `f32` images.
#include "common.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(float4* __restrict__ dst, const float4* __restrict__ p, const float4* __restrict__ q) {
  const u32 i = thread_number();
  if (i >= H * W / 4) return;
  const float4 a = p[i], b = q[i];
  dst[i] = float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}
