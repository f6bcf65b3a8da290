// A linear resize of RGB to OW x OH. A thread makes four pixels, and a warp 32 x 4 of them.
#include "bilinear.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) kernel(u32* __restrict__ dst, const u8* __restrict__ src) {
  const int x = thread_number() / 32 % (OW / 32) * 32 + thread_number() % 8 * 4,
            y = thread_number() / OW * 4 + thread_number() / 8 % 4;
  if (y >= OH) return;
  u32 o[12] = {};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    sample(src, row_bytes, W, H, centre(x + k, (float)W / OW), centre(y, (float)H / OH), o + 3 * k);
  }
#pragma unroll
  for (int k = 0; k < 3; ++k)
    dst[(y * OW + x) / 4 * 3 + k] = o[4 * k] | o[4 * k + 1] << 8 | o[4 * k + 2] << 16 | o[4 * k + 3] << 24;
}
