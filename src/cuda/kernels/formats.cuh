// The sources for YUV and packed samples, as src/ops/yuv.hpp and src/ops/formats.hpp define them.
#pragma once

#include "pixels.cuh"

namespace pixlane::kernels {

enum class Yuv { nv12, nv21, i420, yuyv, uyvy };

/// No sum leaves 31 bits.
template <Yuv Format, class Plane>
struct YuvToRgb {
  using Sample = u8;
  static constexpr int lanes = 1;
  static constexpr int count = Format >= Yuv::yuyv ? 1 : (Format == Yuv::i420 ? 3 : 2);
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
    if constexpr (count == 1) {
      constexpr int own = Format == Yuv::uyvy ? 1 : 0;
      const auto all = planes[0].template load<4 * pairs, How>(context, y, 4 * pair);
      return convert<P>([&](int k) { return P == 1 ? choose((x & 1) != 0, all[own + 2], all[own]) : all[2 * k + own]; },
                        [&](int k) { return all[4 * k + 1 - own]; }, [&](int k) { return all[4 * k + 3 - own]; });
    } else if constexpr (count == 2) {
      constexpr int u = Format == Yuv::nv21 ? 1 : 0;
      const auto own = planes[0].template load<P, How>(context, y, x);
      const auto both = planes[1].template load<2 * pairs, How>(context, y >> 1, 2 * pair);
      return convert<P>([&](int k) { return own[k]; }, [&](int k) { return both[2 * k + u]; },
                        [&](int k) { return both[2 * k + 1 - u]; });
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

template <class Plane>
struct P010ToRgb {
  using Sample = u16;
  static constexpr int lanes = 1;
  f32 black;
  f32 luma;
  f32 red_v;
  f32 green_u;
  f32 green_v;
  f32 blue_u;
  Plane planes[2];

  __forceinline__ void prepare(Context& context) const {
    planes[0].prepare(context);
    planes[1].prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<u16, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<3, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<u16, 3 * P> pixels(const Context& context, int y, int x) const {
    const auto own = planes[0].template load<P, How>(context, y, x);
    const auto both = planes[1].template load<(P + 1) / 2 * 2, How>(context, y >> 1, x & ~1);
    return saturated_pack<u16, 3 * P>([&](int k) {
      const f32 above_black = static_cast<f32>(own[k / 3]) - black;
      const f32 brightness = (above_black > 0 ? above_black : 0) * luma;
      const auto u = static_cast<f32>(both[k / 6 * 2] - 32768);
      const auto v = static_cast<f32>(both[k / 6 * 2 + 1] - 32768);
      if (k % 3 == 1) return multiply_add(v, green_v, multiply_add(u, green_u, brightness));
      return k % 3 == 0 ? multiply_add(v, red_v, brightness) : multiply_add(u, blue_u, brightness);
    });
  }
};

/// No sum leaves 31 bits.
template <int Channels, bool Planar, bool Averages, class Source>
struct RgbToYuv {
  using Sample = u8;
  static constexpr int lanes = 1;
  i32 weights[3][4];
  Extent size;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<u8, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<1, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<u8, P> pixels(const Context& context, int y, int x) const {
    if (y < size.height) {
      const auto own = load_pixels<Channels, P, How>(source, context, y, x);
      return saturated_pack<u8, P>([&](int k) { return weighted<1>(0, [&](int c) { return own[k * Channels + c]; }); });
    }
    y -= size.height;
    if constexpr (!Planar && P > 1) {
      const auto above = load_pixels<Channels, P, How>(source, context, 2 * y, x);
      const auto below = Averages ? load_pixels<Channels, P, How>(source, context, 2 * y + 1, x) : above;
      return saturated_pack<u8, P>([&](int k) { return chroma(1 + k % 2, above, below, k & ~1); });
    } else {
      return saturated_pack<u8, P>([&](int k) {
        // Each row of I420 holds two of U or of V.
        const int side = 2 * (x + k) >= size.width ? 1 : 0;
        const bool is_v = Planar ? 2 * y + side >= size.height / 2 : (x & 1) != 0;
        const int row = Planar ? 2 * (2 * y + side) - (is_v ? size.height : 0) : 2 * y;
        const int column = Planar ? 2 * (x + k) - side * size.width : x & ~1;
        const auto above = load_pixels<Channels, 2, Access::scalar>(source, context, row, column);
        const auto below =
            Averages ? load_pixels<Channels, 2, Access::scalar>(source, context, row + 1, column) : above;
        return is_v ? chroma(2, above, below, 0) : chroma(1, above, below, 0);
      });
    }
  }

 private:
  /// `colour(c)` is the sum of `Count` pixels.
  template <int Count, class Colour>
  __forceinline__ i32 weighted(int plane, const Colour& colour) const {
    i32 sum = weights[plane][3] * Count;
#pragma unroll
    for (int c = 0; c < 3; ++c) sum += weights[plane][c] * colour(c);
    return sum >> (Count == 1 ? 20 : 22);
  }

  template <class Pixels>
  __forceinline__ i32 chroma(int plane, const Pixels& above, const Pixels& below, int first) const {
    return weighted < Averages ? 4 : 1 > (plane, [&](int c) {
                                       const int i = first * Channels + c;
                                       return Averages ? above[i] + above[i + Channels] + below[i] + below[i + Channels]
                                                       : above[i];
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
