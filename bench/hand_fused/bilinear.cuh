// Bilinear sampling of RGB, with positions and weights in 256ths.
#pragma once

#include "common.cuh"

__device__ inline void sample(const u8* __restrict__ src, int pitch, int w, int h, int px, int py, u32* out) {
  const int x = px >> 8, y = py >> 8;
  const int fx = px & 255, fy = py & 255, gx = 256 - fx, gy = 256 - fy;
  const int l = 3 * min(max(x, 0), w - 1), r = 3 * min(max(x + 1, 0), w - 1);
  const u8 *a = src + min(max(y, 0), h - 1) * pitch, *b = src + min(max(y + 1, 0), h - 1) * pitch;
#pragma unroll
  for (int c = 0; c < 3; ++c)
    out[c] = ((a[l + c] * gx + a[r + c] * fx) * gy + (b[l + c] * gx + b[r + c] * fx) * fy + 32768) >> 16;
}

__device__ inline int centre(int i, float scale) { return __float2int_rn(((i + 0.5f) * scale - 0.5f) * 256); }
