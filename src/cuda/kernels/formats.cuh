// The sources for YUV and packed samples, as src/ops/formats.hpp defines them. Their inputs are
// planes of bytes.
#pragma once

#include "pixels.cuh"

namespace pixlane::kernels {

enum class Yuv { nv12, i420, yuyv };

/// No sum leaves 31 bits.
template <Yuv Format, class Plane>
struct YuvToRgb {
  using Sample = u8;
  static constexpr int lanes = 1;
  static constexpr int count = Format == Yuv::yuyv ? 1 : (Format == Yuv::nv12 ? 2 : 3);
  i32 black;
  i32 luma;
  i32 red_v;
  i32 green_u;
  i32 green_v;
  i32 blue_u;
  Plane planes[count];

  __forceinline__ void prepare(Context& context) const {
#pragma unroll
    for (const Plane& plane : planes) plane.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<u8, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<3, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<u8, 3 * P> pixels(const Context& context, int y, int x) const {
    constexpr int pairs = (P + 1) / 2;
    const int pair = x >> 1;
    if constexpr (Format == Yuv::yuyv) {
      const auto all = planes[0].template load<4 * pairs, How>(context, y, 4 * pair);
      return convert<P>([&](int k) { return P == 1 ? choose((x & 1) != 0, all[2], all[0]) : all[2 * k]; },
                        [&](int k) { return all[4 * k + 1]; }, [&](int k) { return all[4 * k + 3]; });
    } else if constexpr (Format == Yuv::nv12) {
      const auto own = planes[0].template load<P, How>(context, y, x);
      const auto both = planes[1].template load<2 * pairs, How>(context, y >> 1, 2 * pair);
      return convert<P>([&](int k) { return own[k]; }, [&](int k) { return both[2 * k]; },
                        [&](int k) { return both[2 * k + 1]; });
    } else {
      const auto own = planes[0].template load<P, How>(context, y, x);
      const auto u = planes[1].template load<pairs, How>(context, y >> 1, pair);
      const auto v = planes[2].template load<pairs, How>(context, y >> 1, pair);
      return convert<P>([&](int k) { return own[k]; }, [&](int k) { return u[k]; }, [&](int k) { return v[k]; });
    }
  }

 private:
  template <int P, class Y, class U, class V>
  __forceinline__ Pack<u8, 3 * P> convert(const Y& y, const U& u, const V& v) const {
    // The constant parts of each sum are the same for every pixel.
    const i32 start = (1 << 19) - black * luma;
    return saturated_pack<u8, 3 * P>([&](int k) {
      const i32 own_u = u(k / 6);
      const i32 own_v = v(k / 6);
      i32 chroma = own_v * red_v + (start - 128 * red_v);
      if (k % 3 == 1) chroma = own_u * green_u + (own_v * green_v + (start - 128 * (green_u + green_v)));
      if (k % 3 == 2) chroma = own_u * blue_u + (start - 128 * blue_u);
      return (max(i32{y(k / 3)}, black) * luma + chroma) >> 20;
    });
  }
};

/// With `Split`, two pixels have a byte each for their high bits, and share the one between.
template <int Bits, bool Split, class Source>
struct Unpack {
  using Sample = u16;
  static constexpr int lanes = 1;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<u16, N> load(const Context& context, int y, int i) const {
    constexpr int group = Bits == 10 && !Split ? 4 : 2;
    if constexpr (N % group == 0) {
      constexpr int bytes = N / group * (group + 1);
      const auto row = source.template load < bytes,
                 Source::lanes == 1 ? Access::scalar : How > (context, y, i / group * (group + 1));
      return make_pack<u16, N>([&](int k) { return sample(k, [&](int at) -> u32 { return row[at]; }); });
    } else {
      return make_pack<u16, N>([&](int k) {
        const u32 x = i + k;
        return sample(x % group, [&](int at) -> u32 {
          return source.template load<1, Access::scalar>(context, y, x / group * (group + 1) + at)[0];
        });
      });
    }
  }

 private:
  template <class Bytes>
  __forceinline__ static u16 sample(int k, const Bytes& byte) {
    if constexpr (Split) {
      return byte(k / 2 * 3 + k % 2 * 2) << (Bits - 8) | (byte(k / 2 * 3 + 1) >> k % 2 * 4 & ((1 << (Bits - 8)) - 1));
    } else {
      return (byte(k * Bits / 8) | byte(k * Bits / 8 + 1) << 8) >> k * Bits % 8 & ((1 << Bits) - 1);
    }
  }
};

}  // namespace pixlane::kernels
