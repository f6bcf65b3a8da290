// N parts of RGB images as normalised 3x224x224 tensors. Each row of the table is a part's offset, pitch, width and
// height. A thread makes four rows of one column.
#include "bilinear.cuh"

__device__ inline float normal(float v, int c) {
  const float m = c == 0 ? 0.485f : c == 1 ? 0.456f : 0.406f, s = c == 0 ? 0.229f : c == 1 ? 0.224f : 0.225f;
  return v * (1 / (255 * s)) - m / s;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    kernel(float* __restrict__ dst, const u8* __restrict__ src, const uint4* __restrict__ table) {
  const int x = thread_number() % 224, top = thread_number() / 224 % 56 * 4, n = thread_number() / (224 * 56);
  if (n >= N) return;
  const uint4 t = table[n];
  u32 o[4][3];
#pragma unroll
  for (int j = 0; j < 4; ++j)
    sample(src + t.x, t.y, t.z, t.w, centre(x, t.z * (1.f / 224)), centre(top + j, t.w * (1.f / 224)), o[j]);
#pragma unroll
  for (int j = 0; j < 4; ++j)
#pragma unroll
    for (int c = 0; c < 3; ++c) dst[((n * 3 + c) * 224 + top + j) * 224 + x] = normal(o[j][c], c);
}
