// The sources that correct each sample, as ops/tone.hpp and ops/sensor.hpp define them.
#pragma once

#include "sources.cuh"

namespace pixlane::kernels {

/// The tables lie one after another, and are read through the cache.
template <class Out, int Tables, class Source>
struct Mapped {
  using Sample = Out;
  static constexpr int lanes = least(Source::lanes, lanes_of<Out>);
  const Out* tables;
  u64 entries;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(const Context& context, int y, int i) const {
    const auto samples = source.template load<N, How>(context, y, i);
    const auto count = static_cast<u32>(entries);
    const Out* starts[Tables];
#pragma unroll
    for (u32 k = 0; k < Tables; ++k) starts[k] = tables + (i + k) % Tables * count;
    return make_pack<Out, N>([&](int k) { return __ldg(starts[k % Tables] + min(u32{samples[k]}, count - 1)); });
  }
};

template <class Out, class Source>
struct Power {
  using Sample = Out;
  static constexpr int lanes = Source::lanes;
  f32 white;
  f32 exponent;
  f32 top;
  i32 least_mantissa;
  f32 log2_polynomial[9];
  f32 exp2_polynomial[6];
  f32 unused;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(const Context& context, int y, int i) const {
    const auto samples = source.template load<N, How>(context, y, i);
    return saturated_pack<Out, N>([&](int k) { return of(samples[k] / white); });
  }

 private:
  template <int Count>
  __forceinline__ static f32 horner(const f32 (&coefficients)[Count], f32 x) {
    f32 sum = coefficients[0];
#pragma unroll
    for (int i = 1; i < Count; ++i) sum = multiply_add(sum, x, coefficients[i]);
    return sum;
  }

  __forceinline__ f32 of(f32 t) const {
    const u32 bits = __float_as_uint(t < 1 ? t : 1.0F);
    const i32 e = static_cast<i32>(bits - least_mantissa) >> 23;
    const f32 f = __uint_as_float(bits - (static_cast<u32>(e) << 23)) - 1;
    const f32 y = max(multiply_add(f, horner(log2_polynomial, f), static_cast<f32>(e)) * exponent, -126.0F);
    const f32 r = y - rintf(y);
    const f32 scale = __uint_as_float(static_cast<u32>(__float2int_rn(y)) + 127 << 23);
    const f32 power = multiply_add(r, horner(exp2_polynomial, r), 1.0F) * scale * top;
    return t >= 0x1p-126F ? power : (t == t ? 0 : t);
  }
};

template <class Out, class Image, class Dark, class Flat>
struct FlatField {
  using Sample = Out;
  static constexpr int lanes = least(least(Image::lanes, Dark::lanes), least(Flat::lanes, lanes_of<Out>));
  f32 level;
  Image image;
  Dark dark;
  Flat flat;

  __forceinline__ void prepare(Context& context) const {
    image.prepare(context);
    dark.prepare(context);
    flat.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(const Context& context, int y, int i) const {
    const auto samples = image.template load<N, How>(context, y, i);
    const auto darks = dark.template load<N, How>(context, y, i);
    const auto flats = flat.template load<N, How>(context, y, i);
    return saturated_pack<Out, N>([&](int k) {
      const f32 signal = static_cast<f32>(samples[k]) - static_cast<f32>(darks[k]);
      const f32 gain = static_cast<f32>(flats[k]) - static_cast<f32>(darks[k]);
      return gain > 0 ? signal * level / gain : signal;
    });
  }
};

}  // namespace pixlane::kernels
