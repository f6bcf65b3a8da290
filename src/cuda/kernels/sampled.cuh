// The source for warp, remap and turned regions, as ops/warp.hpp defines them. Positions come from a source of two
// channels.
#pragma once

#include "gather.cuh"
#include "geometry_parameters.cuh"

namespace pixlane::kernels {

/// The positions of the pixels from sample `i` on.
template <bool Affine, int N>
__forceinline__ Pack<f32, N> projected(const f32 (&m)[9], int y, int i) {
  const auto left = static_cast<f32>(i / 2);
  return make_pack<f32, N>([&](int k) {
    const auto row = [&](int r) {
      return multiply_add(m[3 * r], left + static_cast<f32>(k / 2),
                          multiply_add(m[3 * r + 1], static_cast<f32>(y), m[3 * r + 2]));
    };
    return Affine ? row(k % 2) : row(k % 2) * (1 / row(2));
  });
}

template <bool Affine>
struct Projected {
  using Sample = f32;
  static constexpr int lanes = 1;
  Homography matrix;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<f32, N> load(const Context& /*context*/, int y, int i) const {
    return projected<Affine, N>(matrix.m, y, i);
  }
};

__forceinline__ f32 clamped_position(f32 position) {
  constexpr f32 reach = 1 << 22;
  return position >= -reach ? (position < reach ? position : reach) : -reach;
}

/// Whether the pixels at these positions, whose taps reach less than `Reach` from them, are all the border's constant.
template <class Sample, int Reach, int N>
__forceinline__ bool are_blank(const Pack<f32, N>& at, const Padding& padding) {
  // A blend of equal floats need not be that float.
  bool is_blank = padding.border == Border::constant && (!is_float<Sample> || padding.value == 0);
#pragma unroll
  for (int k = 0; k < N; k += 2) {
    is_blank = is_blank & ((at[k] < -Reach) | (at[k] > static_cast<f32>(padding.size.width + Reach)) |
                           (at[k + 1] < -Reach) | (at[k + 1] > static_cast<f32>(padding.size.height + Reach)));
  }
  return is_blank;
}

/// With `OfPatches`, the positions also tell the context the frame of the block's patch, and whether its box is valid.
template <int Channels, bool Nearest, bool OfPatches, class Positions, class Source>
struct Sampled {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Padding border;
  Positions positions;
  Source source;

  __forceinline__ void prepare(Context& context) const {
    positions.prepare(context);
    source.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    constexpr bool pairs = !Nearest && reads_pairs<Channels, Source>;
    constexpr int left = pairs ? pair_margin_left : 0;
    constexpr int right = pairs ? pair_margin_right : (Nearest ? 0 : 1);
    if (OfPatches && context.crop.size.width == 0) return {};
    const Padding padding{OfPatches ? context.crop.frame : border.size, border.value, border.border};
    const int height = padding.size.height;
    const int width = padding.size.width;
    auto at = load_pixels<2, P, How>(positions, context, y, x);
    bool is_inner = How != Access::scalar || P > 1;
#pragma unroll
    for (int k = 0; k < P; ++k) {
      // Rounding may reach the whole number above, and never passes it.
      is_inner = is_inner & (at[2 * k] >= left) & (at[2 * k] <= static_cast<f32>(width - 1 - right)) &
                 (at[2 * k + 1] >= 0) & (at[2 * k + 1] <= static_cast<f32>(height - (Nearest ? 1 : 2)));
    }
    if (is_inner) {
      return join_pixels<Sample, Channels, P>([&](int k) {
        const Tap<Sample> across = tap_at(at[2 * k]);
        const Tap<Sample> down = tap_at(at[2 * k + 1]);
        // This lets a neighbour's address be an offset from the first.
        __builtin_assume(inside(across.first, 1 << 28) && inside(down.first, 1 << 28));
        if constexpr (Nearest) return fetch_pixel<Channels, How>(source, context, down.first, across.first);
        return blend_inside<Channels, How, pairs>(source, context, down, across);
      });
    }
    if (are_blank<Sample, 1>(at, padding))
      return make_pack<Sample, P * Channels>([&](int) { return static_cast<Sample>(padding.value); });
    return join_pixels<Sample, Channels, P, false>([&](int /*k*/) {
      const Tap<Sample> across = tap_at(clamped_position(at[0]));
      const Tap<Sample> down = tap_at(clamped_position(at[1]));
      at = make_pack<f32, 2 * P>([&](int i) { return at[(i + 2) % (2 * P)]; });
      const auto pixel = [&](int row, int column) {
        return padded_pixel<Channels, How>(source, context, padding, row, column);
      };
      if (Nearest) return pixel(down.first, across.first);
      return blend_pixels<Channels>(pixel, down, across);
    });
  }

 private:
  __forceinline__ static Tap<Sample> tap_at(f32 position) {
    if constexpr (Nearest) {
      return {__float2int_rn(position), 0, 0};
    } else if constexpr (same<Sample, u8>) {
      const int fixed = __float2int_rn(256 * position);
      return {fixed >> 8, (fixed >> 8) + 1, static_cast<u32>(fixed) & 255};
    } else {
      const int floor = __float2int_rd(position);
      return {floor, floor + 1, position - static_cast<f32>(floor)};
    }
  }
};

/// The same for the cubic blend.
template <int Channels, bool OfPatches, class Positions, class Source>
struct CubicSampled {
  using Sample = typename Source::Sample;
  static constexpr int lanes = 1;
  Padding border;
  Positions positions;
  Source source;

  __forceinline__ void prepare(Context& context) const {
    positions.prepare(context);
    source.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<Channels, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<Sample, P * Channels> pixels(const Context& context, int y, int x) const {
    if (OfPatches && context.crop.size.width == 0) return {};
    const Padding padding{OfPatches ? context.crop.frame : border.size, border.value, border.border};
    return join_pixels<Sample, Channels, P, false>([&](int k) {
      const auto at = load_pixel<2>(positions, context, y, x + k);
      const FourTaps across(clamped_position(at[0]));
      const FourTaps down(clamped_position(at[1]));
      const bool is_inner =
          inside(across.first, max(padding.size.width - 3, 0)) && inside(down.first, max(padding.size.height - 3, 0));
      if constexpr (same<Sample, u8> && Source::lanes > 1 && How != Access::scalar) {
        // A row of taps is one pack, whose loads reach up to its length beyond it.
        if (is_inner && across.first >= 4 && across.first + 8 <= padding.size.width) {
          Pack<Sample, 4 * Channels> rows[4];
#pragma unroll
          for (int j = 0; j < 4; ++j)
            rows[j] = load_pixels<Channels, 4, Access::shifted>(source, context, down.first + j, across.first);
          return blend_block<true>(across, down, [&](int j, int i) {
            return [&, j, i](int c) { return Scale::operand(rows[j], i * Channels + c); };
          });
        }
      }
      __builtin_assume(!is_inner || (across.first >= 0 && down.first >= 0));
      if (is_inner)
        return blend_block<true>(across, down, [&](int j, int i) {
          return operands(fetch_pixel<Channels, How>(source, context, down.first + j, across.first + i));
        });
      if (!is_float<Sample> && are_blank<Sample, 2>(at, padding))
        return make_pack<Sample, Channels>([&](int) { return static_cast<Sample>(padding.value); });
      return blend_block<false>(across, down, [&](int j, int i) {
        return operands(padded_pixel<Channels, How>(source, context, padding, down.first + j, across.first + i));
      });
    });
  }

 private:
  using Scale = Scaled<Sample>;

  struct FourTaps {
    int first;
    f32 rest;

    __forceinline__ explicit FourTaps(f32 position)
        : first(static_cast<int>(floorf(position)) - 1), rest(position - floorf(position)) {}

    __forceinline__ f32 weight(int k) const {
      const f32 t = k < 2 ? rest : 1 - rest;
      const f32 u = k < 2 ? 1 - rest : rest;
      return k % 3 == 0 ? (-0.75F * t) * (u * u) : multiply_add(multiply_add(1.25F, t, -2.25F), t * t, 1.0F);
    }
  };

  __forceinline__ static auto operands(const Pack<Sample, Channels>& pixel) {
    return [pixel](int c) { return Scale::operand(pixel[c]); };
  }

  /// Sums start at -0, to which a fused multiply-add gives just the product.
  template <bool Unrolled, class Pixel>
  __forceinline__ static Pack<Sample, Channels> blend_block(const FourTaps& across, const FourTaps& down,
                                                            const Pixel& pixel) {
    f32 sums[Channels];
#pragma unroll
    for (f32& sum : sums) sum = -0.0F;
#pragma unroll(Unrolled ? 4 : 1)
    for (int i = 0; i < 4; ++i) {
      f32 column[Channels];
#pragma unroll
      for (f32& sum : column) sum = -0.0F;
#pragma unroll(Unrolled ? 4 : 1)
      for (int j = 0; j < 4; ++j) {
        const auto samples = pixel(j, i);
#pragma unroll
        for (int c = 0; c < Channels; ++c)
          column[c] = multiply_add(Scale::first * down.weight(j), samples(c), column[c]);
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c) sums[c] = multiply_add(Scale::second * across.weight(i), column[c], sums[c]);
    }
    return saturated_pack<Sample, Channels>([&](int c) { return sums[c]; });
  }
};

}  // namespace pixlane::kernels
