// The Harris response of RGB. A block has 24 rows of 128 gray pixels in shared memory, and a thread walks down 12 rows
// of a column.
#include "common.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) kernel(float* __restrict__ dst, const u8* __restrict__ src) {
  __shared__ float g[28][136];
  const int x0 = blockIdx.x % (W / 128) * 128, y0 = blockIdx.x / (W / 128) * 24;
  for (int t = threadIdx.x; t < 28 * 34; t += THREADS) {
    const int j = t / 34, x = x0 - 4 + t % 34 * 4;
    const u8* row = src + mirror(y0 + j - 2, H) * row_bytes;
    u32 b[12];
    if (x >= 0 && x < W) {
#pragma unroll
      for (int k = 0; k < 12; ++k) b[k] = ((const u32*)(row + 3 * x))[k / 4] >> 8 * (k % 4) & 255;
    } else {
#pragma unroll
      for (int k = 0; k < 12; ++k) b[k] = row[3 * mirror(x + k / 3, W) + k % 3];
    }
#pragma unroll
    for (int k = 0; k < 4; ++k)
      g[j][t % 34 * 4 + k] = (9798 * b[3 * k] + 19235 * b[3 * k + 1] + 3735 * b[3 * k + 2] + 16384) >> 15;
  }
  __syncthreads();
  for (int t = threadIdx.x; t < 256; t += THREADS) {
    const int x = t % 128, top = t / 128 * 12;
    float d[16][3], s[16][3], a[16], b[16], m[16];
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      const float* p = &g[top + j][x + 2];
#pragma unroll
      for (int k = 0; k < 3; ++k) d[j][k] = p[k + 2] - p[k], s[j][k] = p[k] + 2 * p[k + 1] + p[k + 2];
      if (j < 2) continue;
      a[j] = b[j] = m[j] = 0;
#pragma unroll
      for (int k = 0; k < 3; ++k) {
        const float gx = d[j - 2][k] + 2 * d[j - 1][k] + d[j][k], gy = s[j][k] - s[j - 2][k];
        a[j] += gx * gx, b[j] += gy * gy, m[j] += gx * gy;
      }
      if (j < 4) continue;
      const float A = a[j - 2] + a[j - 1] + a[j], B = b[j - 2] + b[j - 1] + b[j], M = m[j - 2] + m[j - 1] + m[j];
      dst[(y0 + top + j - 4) * W + x0 + x] = A * B - M * M - 0.04f * (A + B) * (A + B);
    }
  }
}
