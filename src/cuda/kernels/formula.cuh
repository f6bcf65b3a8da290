// The parts of the sources that stages/formula.cpp generates.
#pragma once

#include "gather.cuh"
#include "pixels.cuh"

namespace pixlane::kernels {

template <class... Others>
constexpr int least_of(int first, Others... others) {
  ((first = least(first, others)), ...);
  return first;
}

/// The channels of one pixel.
template <class T, int Count>
struct Several {
  T of[Count];

  __forceinline__ T operator[](int k) const { return of[k]; }
};

template <bool Greater, class T>
__forceinline__ T extreme(T a, T b) {
  if constexpr (same<T, f32>) {
    return float_extreme<Greater>(a, b);
  } else {
    return (a < b) == Greater ? b : a;
  }
}

template <class T>
__forceinline__ T floor_remainder(T a, T b) {
  const T rest = b == 0 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
__forceinline__ T floor_divide(T a, T b) {
  return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <class T, int N, bool Saturates, class Function>
__forceinline__ Pack<T, N> finished_pack(const Function& value) {
  if constexpr (Saturates) {
    return saturated_pack<T, N>(value);
  } else {
    return make_pack<T, N>(value);
  }
}

/// Whole pixels start at one, except where a pack of 2 or 4 channels starts at an aligned address instead.
template <int Channels, int N, int Lanes, Access How>
constexpr bool starts_pixel = N % Channels == 0 && (Lanes == 1 || Channels == 3 || How == Access::aligned);

/// The pack of `value(k, channel, column)` for the samples from `i` on.
template <class T, int Channels, int N, bool Saturates, class Function>
__forceinline__ Pack<T, N> each_sample(int i, bool starts_a_pixel, const Function& value) {
  const auto x = static_cast<int>(static_cast<u32>(i) / Channels);
  const int first = starts_a_pixel ? 0 : i - x * Channels;
  return finished_pack<T, N, Saturates>([&](int k) {
    const bool carries = first + k % Channels >= Channels;
    return value(k, first + k % Channels - (carries ? Channels : 0), x + k / Channels + (carries ? 1 : 0));
  });
}

/// The pack of the pixels `value(k)`.
template <class T, int Channels, int P, bool Saturates, class Function>
__forceinline__ Pack<T, P * Channels> each_pixel(const Function& value) {
  decltype(value(0)) pixels[P];
#pragma unroll
  for (int k = 0; k < P; ++k) pixels[k] = value(k);
  return finished_pack<T, P * Channels, Saturates>([&](int k) { return pixels[k / Channels][k % Channels]; });
}

/// A value in memory whose `load` gives the samples `Dx` pixels to the right and `Dy` down.
template <int Channels, class Source>
struct Neighbours {
  using Sample = typename Source::Sample;
  static constexpr int lanes = Source::lanes;
  Padding padding;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How, int Dx, int Dy>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const int width = padding.size.width;
    const bool is_constant = padding.border == Border::constant;
    const auto blank = static_cast<Sample>(padding.value);
    if (Dy != 0 && is_constant && !inside(y + Dy, padding.size.height))
      return make_pack<Sample, N>([&](int) { return blank; });
    const int row = Dy == 0 ? y : far_border_index(y + Dy, padding.size.height, padding.border);
    if constexpr (Dx == 0) {
      return source.template load<N, How>(context, row, i);
    } else {
      const int first = i + Dx * Channels;
      if constexpr (How != Access::scalar) {
        if (first >= N && first + 2 * N <= width * Channels)
          return source.template load<N, Access::shifted>(context, row, first);
      }
      return make_pack<Sample, N>([&](int k) {
        const auto x = static_cast<int>(static_cast<u32>(i + k) / Channels);
        const int column = far_border_index(x + Dx, width, padding.border);
        const Sample sample = source.template load<1, Access::scalar>(context, row, i + k + (column - x) * Channels)[0];
        return choose(is_constant && column != x + Dx, blank, sample);
      });
    }
  }
};

}  // namespace pixlane::kernels
