// The sources that take channels apart and put them together.
#pragma once

#include "pixels.cuh"

namespace pixlane::kernels {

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
      if constexpr (Gray && same<Sample, u8> && N % 4 == 0) {
        return brightness_of_bytes(pixels.word, k * Channels);
      } else if constexpr (Gray) {
        return brightness(picked, pixels[k * Channels + 1], pixels[k * Channels + 2 - Channel]);
      } else {
        return picked;
      }
    });
  }

 private:
  /// The same from the pixel at byte `first`, which lies in two halves of words. The weights are doubled.
  __forceinline__ static u8 brightness_of_bytes(const u32* words, int first) {
    const auto weight = [&](int byte) {
      return byte == first + 1 ? 2 * 19235U
                               : (byte == first + Channel ? 2 * 9798U : (byte == first + 2 - Channel ? 2 * 3735U : 0));
    };
    u32 sum = 32768;
#pragma unroll
    for (int byte = first & -2; byte < first + 3; byte += 2) {
      const u32 both = weight(byte) | weight(byte + 1) << 16;
      sum = byte % 4 == 0 ? add_products<false>(both, words[byte / 4], sum)
                          : add_products<true>(both, words[byte / 4], sum);
    }
    return static_cast<u8>(sum >> 16);
  }

  /// The weights add up to 2^15, so a sum of `u16` samples fits 32 bits.
  __forceinline__ static Sample brightness(Sample red, Sample green, Sample blue) {
    if constexpr (is_float<Sample>) {
      return multiply_add(0.114F, blue, multiply_add(0.587F, green, 0.299F * red));
    } else {
      return static_cast<Sample>((9798U * red + 19235U * green + 3735U * blue + 16384U) >> 15);
    }
  }
};

/// Pixels from the planes of a planar image, each a source of the same kind.
template <int Channels, class Source>
struct Interleave {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Source planes[Channels];

  __forceinline__ void prepare(Context& context) const {
#pragma unroll
    for (const Source& plane : planes) plane.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const auto x = static_cast<int>(static_cast<u32>(i) / Channels);
    if constexpr (N % Channels == 0) {
      Pack<Sample, N / Channels> each[Channels];
#pragma unroll
      for (int c = 0; c < Channels; ++c) each[c] = planes[c].template load<N / Channels, How>(context, y, x);
      return make_pack<Sample, N>([&](int k) { return each[k % Channels][k / Channels]; });
    } else {
      Source own = planes[0];
#pragma unroll
      for (int c = 1; c < Channels; ++c) own = choose(i - x * Channels == c, planes[c], own);
      return own.template load<N, How>(context, y, x);
    }
  }
};

}  // namespace pixlane::kernels
