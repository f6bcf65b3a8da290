// The sources for color_matrix and select_channels, as ops/mix.hpp defines them. They give whole pixels.
#pragma once

#include "geometry_parameters.cuh"
#include "pixels.cuh"

namespace pixlane::kernels {

template <int In, int Out, bool Bgr, class Source>
struct ColorMatrix {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  ChannelWeights matrix;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Out, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Out> pixels(const Context& context, int y, int x) const {
    const auto samples = load_pixels<In, P, How>(source, context, y, x);
    return saturated_pack<Sample, P * Out>([&](int k) {
      f32 sum = matrix.offsets[k % Out];
#pragma unroll
      for (int j = 0; j < In; ++j) {
        const auto term = static_cast<f32>(samples[k / Out * In + (Bgr && j < 3 ? 2 - j : j)]);
        sum = multiply_add(matrix.weights[k % Out][j], term, sum);
      }
      return sum;
    });
  }
};

/// `From` has two bits for each channel of the result.
template <int In, int Out, int From, class Source>
struct SelectChannels {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Out, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Out> pixels(const Context& context, int y, int x) const {
    const auto samples = load_pixels<In, P, How>(source, context, y, x);
    return make_pack<Sample, P * Out>([&](int k) { return samples[k / Out * In + (From >> 2 * (k % Out) & 3)]; });
  }
};

}  // namespace pixlane::kernels
