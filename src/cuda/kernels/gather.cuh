// What the sources that read scattered pixels share. They all give whole pixels, as pixels.cuh describes.
#pragma once

#include "pixels.cuh"

namespace pixlane::kernels {

/// One pixel from anywhere, for a source that has itself been asked with `How`.
template <int Channels, Access How, class Source>
__forceinline__ auto fetch_pixel(const Source& source, const Context& context, int y, int x) {
  return load_pixels < Channels, 1, How == Access::aligned ? How : Access::scalar > (source, context, y, x);
}

/// The pack of `pixel(k)` for `P` pixels. `Unrolled` has all their loads in flight at once, and `P` times the code.
template <class T, int Channels, int P, bool Unrolled = true, class Function>
__forceinline__ Pack<T, P * Channels> join_pixels(const Function& pixel) {
  Pack<T, Channels> each[P] = {};
  if constexpr (Unrolled) {
#pragma unroll
    for (int k = 0; k < P; ++k) each[k] = pixel(k);
  } else {
#pragma unroll 1
    for (int k = 0; k < P; ++k) {
#pragma unroll
      for (int j = 0; j + 1 < P; ++j) each[j] = each[j + 1];
      each[P - 1] = pixel(k);
    }
  }
  return make_pack<T, P * Channels>([&](int i) { return each[i / Channels][i % Channels]; });
}

/// `border_index`, at any distance.
__forceinline__ int far_border_index(int index, int length, Border border) {
  if (border < Border::replicate && length > 1 && absolute(index) / 2 >= length) {
    index %= 2 * (border == Border::reflect ? length : length - 1);
  }
  return border_index(index, length, border);
}

/// The pixel at any position of the padded image.
template <int Channels, Access How, class Source>
__forceinline__ auto padded_pixel(const Source& source, const Context& context, const Padding& padding, int y, int x) {
  using Sample = typename Source::Sample;
  const auto [height, width] = padding.size;
  if (!(inside(y, height) && inside(x, width))) {
    if (padding.border == Border::constant) {
      return make_pack<Sample, Channels>([&](int) { return static_cast<Sample>(padding.value); });
    }
    y = far_border_index(y, height, padding.border);
    x = far_border_index(x, width, padding.border);
  }
  return fetch_pixel<Channels, How>(source, context, y, x);
}

/// Two neighbouring source positions, and the second's weight: in 256ths for `u8`, and else a fraction.
template <class Sample>
struct Tap {
  int first;
  int second;
  f32 weight;
};

template <>
struct Tap<u8> {
  int first;
  int second;
  u32 weight;
};

/// The weights of two columns as bytes. One cannot hold 256, so each weight is in two parts, in the even and odd bytes.
__forceinline__ u32 byte_weights(u32 second) { return 255 * second + 0x100FF; }

/// `above` and `below` give a channel's left sample for 0 and its right one for 1. The sums down two columns share a
/// word, and the whole is below 2^24.
template <int Channels, class Above, class Below>
__forceinline__ Pack<u8, Channels> blend_bytes(const Above& above, const Below& below, u32 down, u32 across) {
  return make_pack<u8, Channels>([&](int c) {
    const auto both = [&](const auto& row) { return row(0, c) | u32{row(1, c)} << 16; };
    const u32 columns = both(above) * (256 - down) + both(below) * down;
    return static_cast<u8>(add_products<false>(columns, across, add_products<true>(columns, across, 32768)) >> 16);
  });
}

/// The same for any type, as ops::Tap defines it.
template <int Channels, class Sample, class Above, class Below>
__forceinline__ Pack<Sample, Channels> blend(const Above& above, const Below& below, const Tap<Sample>& down,
                                             const Tap<Sample>& across) {
  if constexpr (same<Sample, u8>) {
    return blend_bytes<Channels>(above, below, down.weight, byte_weights(across.weight));
  } else {
    return make_pack<Sample, Channels>([&](int c) {
      const auto mix = [](f32 a, f32 b, f32 weight) {
        return weight == 0 ? a : multiply_add(weight, b, (1 - weight) * a);
      };
      const auto column = [&](int side) {
        return mix(as_float(above(side, c)), as_float(below(side, c)), down.weight);
      };
      return saturate<Sample>(mix(column(0), column(1), across.weight));
    });
  }
}

/// Blends the four pixels that `pixel(y, x)` gives.
template <int Channels, class Sample, class Function>
__forceinline__ Pack<Sample, Channels> blend_pixels(const Function& pixel, const Tap<Sample>& down,
                                                    const Tap<Sample>& across) {
  const auto row = [&](int y) {
    return [left = pixel(y, across.first), right = pixel(y, across.second)](int side, int c) {
      return side == 0 ? left[c] : right[c];
    };
  };
  return blend<Channels>(row(down.first), row(down.second), down, across);
}

/// Whether two neighbouring pixels are best read as one pack, by two wide loads in place of a load for each byte.
template <int Channels, class Source>
constexpr bool reads_pairs = same<typename Source::Sample, u8>&& Source::lanes > 1 && (Channels == 2 || Channels == 3);

/// The pixels that such loads may reach to the left of a pair's first, and to the right, from any source.
constexpr int pair_margin_left = 3;
constexpr int pair_margin_right = 5;

/// Blends four pixels that are inside the image, and if `Pairs` far enough inside for its wide loads.
template <int Channels, Access How, bool Pairs, class Source, class Sample>
__forceinline__ Pack<Sample, Channels> blend_inside(const Source& source, const Context& context,
                                                    const Tap<Sample>& down, const Tap<Sample>& across) {
  if constexpr (Pairs) {
    u32 sums[Channels];
#pragma unroll
    for (u32& sum : sums) sum = 32768;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      // Of 12 bytes only 8 are used, so the compiler loads three words.
      const auto pair = source.template load < Channels == 2 ? 4 : 12,
                 Access::shifted > (context, r == 0 ? down.first : down.second, across.first * Channels);
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        // The left and right samples of two channels.
        const u32 zipped =
            __byte_perm(pair.word[0], pair.word[Channels - 2], (0x1100 + 0x1010 * Channels) + 0x2222 * (c / 2));
        const u32 weights = 256 + 0xFFFF * across.weight;
        const u32 blended =
            c % 2 == 0 ? add_products<false>(weights, zipped, 0) : add_products<true>(weights, zipped, 0);
        sums[c] += blended * (r == 0 ? 256 - down.weight : down.weight);
      }
    }
    return make_pack<u8, Channels>([&](int c) { return static_cast<u8>(sums[c] >> 16); });
  } else {
    return blend_pixels<Channels>([&](int y, int x) { return fetch_pixel<Channels, How>(source, context, y, x); }, down,
                                  across);
  }
}

}  // namespace pixlane::kernels
