// The source for the area resize, as ops::Cover defines it. Integers under a whole factor of 2 to 4 add as integers,
// where the host has found that `f32` would hold their sums exactly.
#pragma once

#include "gather.cuh"
#include "geometry_parameters.cuh"

namespace pixlane::kernels {

__forceinline__ f32 add_weighted(f32 weight, f32 value, f32 sum) { return multiply_add(weight, value, sum); }
__forceinline__ f64 add_weighted(f64 weight, f64 value, f64 sum) { return weight * value + sum; }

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

/// A `Small` result has too few threads to fill the card, so it can spare the registers that make `f64` sums quick. In
/// a larger one, which seldom needs them, they would slow the other sums.
template <int Channels, bool Small, class Source>
struct AreaResize {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  AreaSteps steps;
  Source source;

  __forceinline__ void prepare(Context& context) const {
    source.prepare(context);
    context.shares_rows = true;
  }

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
    if constexpr (!is_float<Sample> && How != Access::scalar) {
      if (max(steps.down, steps.across) < i64{2} << 32) return under_three<P, How>(context, y, x);
    }
    if (steps.f64_area > 0) return covered<f64, P, How>(context, y, x);
    return covered<f32, P, How>(context, y, x);
  }

 private:
  using Scale = Scaled<Sample>;
  /// The pixels in each load of a wide cover. More wait less often for memory, and read more that is not covered.
  static constexpr int run = 4;

  template <class Real, int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> covered(const Context& context, int y, int x) const {
    const Cover<Real> down(y, steps.down);
    return join_pixels<Sample, Channels, P, false>([&](int k) {
      const Cover<Real> across(x + k, steps.across);
      // `u8` needs `f64` only under tens of thousands of pixels.
      constexpr bool is_lean = same<Real, f64> && (!Small || same<Sample, u8>);
      if constexpr (is_lean) return mean_one_by_one<How>(context, down, across);
      constexpr bool has_runs = size_of<Sample> <= 2 && !is_lean;
      if constexpr (Source::lanes > 1 && has_runs && How != Access::scalar) {
        constexpr int reach = How == Access::aligned ? 0 : run;
        if (steps.across >= i64{run - 1} << 32 && across.first >= reach &&
            (across.last | (run - 1)) + reach < steps.width) {
          return mean_of_runs<How>(context, down, across);
        }
      }
      return mean_under<How>(context, down, across);
    });
  }

  /// Where no cover is over three pixels long, all loads are in flight at once. A weight of 0 changes no sum of
  /// integers.
  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> under_three(const Context& context, int y, int x) const {
    const Cover<f32> down(y, steps.down);
    const auto weight = [](const Cover<f32>& cover, int k) {
      return cover.first + k <= cover.last ? cover.weight(cover.first + k) : 0;
    };
    return join_pixels<Sample, Channels, P, P <= 2>([&](int k) {
      const Cover<f32> across(x + k, steps.across);
      f32 columns[3][Channels] = {};
#pragma unroll
      for (int r = 0; r < 3; ++r) {
        if (r == 2 && down.first + r > down.last) break;
        const int row = min(down.first + r, down.last);
#pragma unroll
        for (int i = 0; i < 3; ++i) {
          const auto pixel = fetch_pixel<Channels, How>(source, context, row, min(across.first + i, across.last));
#pragma unroll
          for (int c = 0; c < Channels; ++c)
            columns[i][c] = add_weighted(Scale::first * weight(down, r), Scale::operand(pixel[c]), columns[i][c]);
        }
      }
      f32 sums[Channels] = {};
#pragma unroll
      for (int i = 0; i < 3 * Channels; ++i)
        sums[i % Channels] = add_weighted(Scale::second * weight(across, i / Channels),
                                          columns[i / Channels][i % Channels], sums[i % Channels]);
      return means(sums);
    });
  }

  template <int N, class Sum>
  __forceinline__ Pack<Sample, N> means(const Sum (&sums)[N]) const {
    if constexpr (same<Sum, f64>) {
      return saturated_pack<Sample, N>([&](int k) { return sums[k] / steps.f64_area; });
    } else {
      return saturated_pack<Sample, N>([&](int k) {
        const f32 sum = static_cast<f32>(sums[k]) + steps.bias;
        if constexpr (is_float<Sample>) return sum / steps.area;
        // One correction rounds as a division does, where nothing overflows (Brisebarre, Muller and Raina, 2004).
        const f32 near = sum * steps.reciprocal;
        return multiply_add(multiply_add(-near, steps.area, sum), steps.reciprocal, near);
      });
    }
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

  /// Sums start at -0, to which `add_weighted` gives just the product. Two columns go down side by side.
  template <Access How, class Real>
  __forceinline__ Pack<Sample, Channels> mean_under(const Context& context, const Cover<Real>& down,
                                                    const Cover<Real>& across) const {
    Real sums[Channels];
#pragma unroll
    for (Real& sum : sums) sum = -0.0F;
#pragma unroll 1
    for (int x = across.first; x <= across.last; x += 2) {
      const int next = min(x + 1, across.last);
      Real columns[2][Channels];
#pragma unroll
      for (int c = 0; c < Channels; ++c) columns[0][c] = columns[1][c] = -0.0F;
#pragma unroll 2
      for (int y = down.first; y <= down.last; ++y) {
        const auto left = fetch_pixel<Channels, How>(source, context, y, x);
        const auto right = fetch_pixel<Channels, How>(source, context, y, next);
#pragma unroll
        for (int c = 0; c < Channels; ++c) {
          columns[0][c] = add_weighted(down.weight(y), Real{as_float(left[c])}, columns[0][c]);
          columns[1][c] = add_weighted(down.weight(y), Real{as_float(right[c])}, columns[1][c]);
        }
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        sums[c] = add_weighted(across.weight(x), columns[0][c], sums[c]);
        if (next != x) sums[c] = add_weighted(across.weight(next), columns[1][c], sums[c]);
      }
    }
    return means(sums);
  }

  /// The same sums with the fewest registers.
  template <Access How, class Real>
  __forceinline__ Pack<Sample, Channels> mean_one_by_one(const Context& context, const Cover<Real>& down,
                                                         const Cover<Real>& across) const {
    Real sums[Channels];
#pragma unroll
    for (Real& sum : sums) sum = -0.0F;
#pragma unroll 1
    for (int x = across.first; x <= across.last; ++x) {
      Real column[Channels];
#pragma unroll
      for (Real& sum : column) sum = -0.0F;
#pragma unroll 1
      for (int y = down.first; y <= down.last; ++y) {
        const auto pixel = fetch_pixel<Channels, How>(source, context, y, x);
#pragma unroll
        for (int c = 0; c < Channels; ++c)
          column[c] = add_weighted(down.weight(y), Real{as_float(pixel[c])}, column[c]);
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c) sums[c] = add_weighted(across.weight(x), column[c], sums[c]);
    }
    return means(sums);
  }

  /// The same sums from whole runs of pixels.
  template <Access How, class Real>
  __forceinline__ Pack<Sample, Channels> mean_of_runs(const Context& context, const Cover<Real>& down,
                                                      const Cover<Real>& across) const {
    Real sums[Channels] = {};
#pragma unroll 1
    for (int x = across.first & -run; x <= across.last; x += run) {
      Real columns[run * Channels] = {};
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
            columns[i] =
                add_weighted(Scale::first * down.weight(top + r), Real{Scale::operand(rows[r], i)}, columns[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < run * Channels; ++i) {
        const int column = x + i / Channels;
        if (column >= across.first && column <= across.last)
          sums[i % Channels] = add_weighted(Scale::second * across.weight(column), columns[i], sums[i % Channels]);
      }
    }
    return means(sums);
  }
};

}  // namespace pixlane::kernels
