// The source for the area resize, as ops::Cover defines it. Integers under a whole factor of 2 to 4 add as integers,
// where the host has found that `f32` would hold their sums exactly.
#pragma once

#include "gather.cuh"
#include "geometry_parameters.cuh"

namespace pixlane::kernels {

/// An addition is several times as quick as a conversion. 2^23 plus a sample has that sample in its low bits.
template <class T>
__forceinline__ f32 as_float(T sample) {
  if constexpr (same<T, u8> || same<T, u16>) return __uint_as_float(0x4B000000U | sample) - 0x1p23F;
  return static_cast<f32>(sample);
}

template <class Real>
struct Cover {
  int first;
  int last;
  Real first_weight;
  Real last_weight;

  __forceinline__ Cover(int position, i64 step) {
    const i64 begin = position * step;
    const i64 end = begin + step;
    first = static_cast<int>(begin >> 32);
    last = static_cast<int>((end - 1) >> 32);
    first_weight = static_cast<Real>(min(end, i64{first + 1} << 32) - begin) * 0x1p-32F;
    last_weight = static_cast<Real>(end - (i64{last} << 32)) * 0x1p-32F;
  }

  __forceinline__ Real weight(int index) const {
    return index == first ? first_weight : (index == last ? last_weight : Real{1});
  }
};

template <int Channels, class Source>
struct AreaResize {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  AreaSteps steps;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    if constexpr (!is_float<Sample> && How != Access::scalar) {
      if (steps.factors.width == 2) return whole<2, P, How>(context, y, x);
      if (steps.factors.width == 3) return whole<3, P, How>(context, y, x);
      if (steps.factors.width == 4) return whole<4, P, How>(context, y, x);
    }
    if (steps.f64_area > 0)
      return join_pixels<Sample, Channels, P, false>([&](int k) { return mean_in_f64<How>(context, y, x + k); });
    const Cover<f32> down(y, steps.down);
    return join_pixels<Sample, Channels, P, false>([&](int k) {
      const Cover<f32> across(x + k, steps.across);
      if constexpr (Source::lanes > 1 && size_of<Sample> <= 2 && How != Access::scalar) {
        constexpr int reach = How == Access::aligned ? 0 : run;
        if (steps.across >= i64{run - 1} << 32 && across.first >= reach &&
            (across.last | (run - 1)) + reach < steps.width) {
          return mean_of_runs<How>(context, down, across);
        }
      }
      return mean_under<How>(context, down, across);
    });
  }

 private:
  /// The pixels in each load of a wide cover. More wait less often for memory, and read more that is not covered.
  static constexpr int run = 4;

  template <int N, class Sum>
  __forceinline__ Pack<Sample, N> means(const Sum (&sums)[N]) const {
    return saturated_pack<Sample, N>([&](int k) { return (static_cast<f32>(sums[k]) + steps.bias) / steps.area; });
  }

  template <int Factor, int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> whole(const Context& context, int y, int x) const {
    // A source of whole pixels takes only a power of two of them.
    constexpr int count = Source::lanes > 1 || Factor != 3 ? P * Factor : P;
    u32 sums[P * Channels] = {};
#pragma unroll 2
    for (int r = 0; r < steps.factors.height; ++r) {
#pragma unroll
      for (int first = 0; first < P * Factor; first += count) {
        const auto samples =
            load_pixels<Channels, count, How>(source, context, y * steps.factors.height + r, x * Factor + first);
#pragma unroll
        for (int i = 0; i < count * Channels; ++i)
          sums[(first + i / Channels) / Factor * Channels + i % Channels] += samples[i];
      }
    }
    if (steps.shift > 0) {
      // Ties go up if there is a bias, and else to even.
      const u32 below_half = (1U << (steps.shift - 1)) - 1;
      const u32 up = steps.bias > 0 ? 1 : 0;
      return make_pack<Sample, P * Channels>([&](int k) {
        return static_cast<Sample>((sums[k] + below_half + ((sums[k] >> steps.shift & 1) | up)) >> steps.shift);
      });
    }
    return means(sums);
  }

  /// Sums start at -0, to which a fused multiply-add gives just the product. Two columns go down side by side.
  template <Access How>
  __forceinline__ Pack<Sample, Channels> mean_under(const Context& context, const Cover<f32>& down,
                                                    const Cover<f32>& across) const {
    f32 sums[Channels];
#pragma unroll
    for (f32& sum : sums) sum = -0.0F;
#pragma unroll 1
    for (int x = across.first; x <= across.last; x += 2) {
      const int next = min(x + 1, across.last);
      f32 columns[2][Channels];
#pragma unroll
      for (int c = 0; c < Channels; ++c) columns[0][c] = columns[1][c] = -0.0F;
#pragma unroll 2
      for (int y = down.first; y <= down.last; ++y) {
        const auto left = fetch_pixel<Channels, How>(source, context, y, x);
        const auto right = fetch_pixel<Channels, How>(source, context, y, next);
#pragma unroll
        for (int c = 0; c < Channels; ++c) {
          columns[0][c] = multiply_add(down.weight(y), as_float(left[c]), columns[0][c]);
          columns[1][c] = multiply_add(down.weight(y), as_float(right[c]), columns[1][c]);
        }
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        sums[c] = multiply_add(across.weight(x), columns[0][c], sums[c]);
        if (next != x) sums[c] = multiply_add(across.weight(next), columns[1][c], sums[c]);
      }
    }
    return means(sums);
  }

  /// Where ops::needs_f64_sums.
  template <Access How>
  __forceinline__ Pack<Sample, Channels> mean_in_f64(const Context& context, int row, int column) const {
    const Cover<f64> down(row, steps.down);
    const Cover<f64> across(column, steps.across);
    f64 sums[Channels];
#pragma unroll
    for (f64& sum : sums) sum = -0.0;
#pragma unroll 1
    for (int x = across.first; x <= across.last; ++x) {
      f64 columns[Channels];
#pragma unroll
      for (f64& sum : columns) sum = -0.0;
#pragma unroll 4
      for (int y = down.first; y <= down.last; ++y) {
        const auto pixel = fetch_pixel<Channels, How>(source, context, y, x);
#pragma unroll
        for (int c = 0; c < Channels; ++c) columns[c] += down.weight(y) * static_cast<f64>(pixel[c]);
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c) sums[c] += across.weight(x) * columns[c];
    }
    return saturated_pack<Sample, Channels>([&](int c) { return sums[c] / steps.f64_area; });
  }

  /// The sums of `mean_under` from whole runs of pixels.
  template <Access How>
  __forceinline__ Pack<Sample, Channels> mean_of_runs(const Context& context, const Cover<f32>& down,
                                                      const Cover<f32>& across) const {
    f32 sums[Channels] = {};
#pragma unroll 1
    for (int x = across.first & -run; x <= across.last; x += run) {
      f32 columns[run * Channels] = {};
#pragma unroll 1
      for (int top = down.first; top <= down.last; top += 4) {
        Pack<Sample, run * Channels> rows[4];
#pragma unroll
        for (int r = 0; r < 4; ++r)
          rows[r] = load_pixels<Channels, run, How>(source, context, min(top + r, down.last), x);
#pragma unroll
        for (int r = 0; r < 4; ++r) {
          if (top + r > down.last) break;
#pragma unroll
          for (int i = 0; i < run * Channels; ++i)
            columns[i] = multiply_add(down.weight(top + r), as_float(rows[r][i]), columns[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < run * Channels; ++i) {
        const int column = x + i / Channels;
        if (column >= across.first && column <= across.last)
          sums[i % Channels] = multiply_add(across.weight(column), columns[i], sums[i % Channels]);
      }
    }
    return means(sums);
  }
};

}  // namespace pixlane::kernels
