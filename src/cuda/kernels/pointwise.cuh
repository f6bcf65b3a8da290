// The sources for pointwise stages. The host picks a working type in which nothing overflows.
#pragma once

#include "gradient.cuh"
#include "sources.cuh"

namespace pixlane::kernels {

/// A number as an operand.
template <class T>
struct alignas(8) Number {
  using Sample = T;
  static constexpr int lanes = 16;
  T value;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<T, N> load(const Context& /*context*/, int /*y*/, int /*i*/) const {
    return make_pack<T, N>([&](int) { return value; });
  }
};

/// In the order of ops::Arithmetic::Function, and then the others of two operands.
enum class Function {
  add,
  subtract,
  multiply,
  divide,
  absdiff,
  minimum,
  maximum,
  equal,
  greater,
  scale,
  l1,
  l2,
  angle
};

template <bool Greater, class T>
__forceinline__ T extreme(T a, T b) {
  if constexpr (same<T, f32>) {
    if (a != a || b != b) return a + b;
    const u32 x = __float_as_uint(a);
    const u32 y = __float_as_uint(b);
    if (a == b) return __uint_as_float(Greater ? x & y : x | y);
  }
  return (a < b) == Greater ? b : a;
}

/// `F` of two sources, worked in the type `Work`.
template <Function F, class Work, class Out, class A, class B>
struct Combine {
  using Sample = Out;
  static constexpr int lanes = least(least(A::lanes, B::lanes), lanes_of<Out>);
  Number<Work> offset;
  A first;
  B second;

  __forceinline__ void prepare(Context& context) const {
    first.prepare(context);
    second.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(const Context& context, int y, int i) const {
    const auto a = first.template load<N, How>(context, y, i);
    const auto b = second.template load<N, How>(context, y, i);
    return saturated_pack<Out, N>([&](int k) {
      const Work result = apply(static_cast<Work>(a[k]), static_cast<Work>(b[k]));
      // Integer work in f64 must not give -0.
      return same<Work, f64> && same<Out, f32> ? result + Work{0} : result;
    });
  }

 private:
  __forceinline__ Work apply(Work a, Work b) const {
    if constexpr (F == Function::add) return a + b;
    if constexpr (F == Function::subtract) return a - b;
    if constexpr (F == Function::multiply) return a * b;
    if constexpr (F == Function::divide) return a / b;
    if constexpr (F == Function::absdiff) return absolute(a - b);
    if constexpr (F == Function::minimum) return extreme<false>(a, b);
    if constexpr (F == Function::maximum) return extreme<true>(a, b);
    if constexpr (F == Function::equal) return a == b ? 255 : 0;
    if constexpr (F == Function::greater) return a > b ? 255 : 0;
    if constexpr (F == Function::scale) return multiply_add(a, b, offset.value);
    if constexpr (F == Function::l1) return absolute(a) + absolute(b);
    if constexpr (F == Function::l2) return length(a, b);
    if constexpr (F == Function::angle) return degrees(a, b);
  }
};

/// One sample from each pixel of `Channels`: `Channel` itself, or with `Gray` the brightness when that one is red.
template <bool Gray, int Channel, int Channels, class Source>
struct OneChannel {
  using Sample = typename Source::Sample;
  static constexpr int lanes = Source::lanes;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const auto pixels = source.template load<N * Channels, How>(context, y, i * Channels);
    return make_pack<Sample, N>([&](int k) {
      const Sample picked = pixels[k * Channels + Channel];
      if constexpr (Gray) {
        return brightness(picked, pixels[k * Channels + 1], pixels[k * Channels + 2 - Channel]);
      } else {
        return picked;
      }
    });
  }

 private:
  /// The weights add up to 2^15, so a sum of `u16` samples fits 32 bits.
  __forceinline__ static Sample brightness(Sample red, Sample green, Sample blue) {
    if constexpr (is_float<Sample>) {
      return multiply_add(0.114F, blue, multiply_add(0.587F, green, 0.299F * red));
    } else {
      return static_cast<Sample>((9798U * red + 19235U * green + 3735U * blue + 16384U) >> 15);
    }
  }
};

/// The one pixel of `Source` everywhere.
template <int Channels, class Source>
struct Spread {
  using Sample = typename Source::Sample;
  static constexpr int lanes = lanes_of<Sample>;
  Source source;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int /*y*/, int i) const {
    return make_pack<Sample, N>([&](int k) {
      return source.template load<1, Access::scalar>(context, 0, static_cast<u32>(i + k % Channels) % Channels)[0];
    });
  }
};

/// Pixels from the planes of a planar image, each a source of the same kind.
template <int Channels, class Source>
struct Interleave {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Source planes[Channels];

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return make_pack<Sample, N>([&](int k) {
      const u32 index = i + k;
      return planes[index % Channels].template load<1, How>(context, y, static_cast<int>(index / Channels))[0];
    });
  }
};

}  // namespace pixlane::kernels
