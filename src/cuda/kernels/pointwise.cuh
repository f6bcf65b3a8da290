// The sources that take channels apart and put them together.
#pragma once

#include "sources.cuh"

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
