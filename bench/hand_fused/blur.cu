// The 5x5 binomial blur of RGB, or with UNSHARP the unsharp mask on it. A thread walks down RUN rows of 16 bytes, with
// two samples in each register.
#include "common.cuh"

constexpr u32 lanes = 0x00ff00ff;

struct Line {
  u32 w[8];  // bytes -8 to 23
  __device__ u32 byte(int i) const { return w[2 + i / 4] >> 8 * (i % 4) & 255; }
  __device__ Line(const u8* __restrict__ image, int x, int y) {
    const u8* p = image + mirror(y, H) * row_bytes + x;
    const uint4 m = *(const uint4*)p;
    w[2] = m.x, w[3] = m.y, w[4] = m.z, w[5] = m.w;
    if (x) {
      const uint2 l = *(const uint2*)(p - 8);
      w[0] = l.x, w[1] = l.y;
    } else
      w[0] = byte(6) << 16 | byte(7) << 24, w[1] = byte(8) | byte(3) << 8 | byte(4) << 16 | byte(5) << 24;
    if (x + 16 < row_bytes) {
      const uint2 r = *(const uint2*)(p + 16);
      w[6] = r.x, w[7] = r.y;
    } else
      w[6] = byte(10) | byte(11) << 8 | byte(12) << 16 | byte(7) << 24, w[7] = byte(8) | byte(9) << 8;
  }
  // Lane k holds the bytes 4 (k / 2) + k % 2 and two further; this gives those d bytes away.
  __device__ u32 at(int k, int d) const {
    const int b = 8 + k / 2 * 4 + k % 2 + d;
    return (b % 4 < 2 ? w[b / 4] >> 8 * (b % 4) : __funnelshift_r(w[b / 4], w[b / 4 + 1], 8 * (b % 4))) & lanes;
  }
};

/// Clamps two samples that have 1024 added to them.
__device__ inline u32 clamp2(u32 v) { return __vminu2(__vmaxu2(v, 0x04000400), 0x04ff04ff) & lanes; }

extern "C" __global__ void __launch_bounds__(THREADS) kernel(u8* __restrict__ dst, const u8* __restrict__ src) {
  const int runs = (H + RUN - 1) / RUN, x = thread_number() % (row_bytes / 16) * 16,
            y0 = thread_number() / (row_bytes / 16) % runs * RUN, n = thread_number() / (row_bytes / 16) / runs;
  if (n >= N) return;
  src += (i64)n * H * row_bytes, dst += (i64)n * H * row_bytes;
  constexpr int R = 2;
  u32 a[8] = {}, b[8] = {}, c[8] = {}, d[8] = {}, s1[8] = {}, s2[8] = {}, o[8];
#pragma unroll
  for (int j = 0; j < RUN + 2 * R; ++j) {
    const Line line(src, x, y0 + j - R);
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const u32 s = line.at(k, 0);
      const u32 h = line.at(k, -6) + line.at(k, 6) + 4 * (line.at(k, -3) + line.at(k, 3)) + 6 * s;
      const u32 h1 = h + a[k], h2 = h1 + b[k], h3 = h2 + c[k];
      o[k] = (h3 + d[k] + 0x00800080) >> 8 & lanes, a[k] = h, b[k] = h1, c[k] = h2, d[k] = h3;
#ifdef UNSHARP
      o[k] = clamp2(__vminu2(3 * s2[k] + 0x04000400 - 2 * o[k], s2[k] + 0x04280428)), s2[k] = s1[k], s1[k] = s;
#endif
    }
    const int y = y0 + j - 2 * R;
    if (j >= 2 * R && y < H)
      *(uint4*)(dst + y * row_bytes + x) =
          uint4{o[0] | o[1] << 8, o[2] | o[3] << 8, o[4] | o[5] << 8, o[6] | o[7] << 8};
  }
}
