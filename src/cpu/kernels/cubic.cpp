// A pixel's *block* is the 4x4 pixels around its position. It adds up down its columns, and then across. Gray pixels
// and those of 3 or 4 bytes have a lane each, into which their blocks are transposed. Others have a lane for each
// sample of a block's row, and then for each channel.
#include "cpu/kernels/cubic.hpp"

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Weights = std::array<std::array<float, most_cubic_pixels>, 4>;

void find_weights(const float* rests, std::int64_t count, Weights& weights) {
  const F32 one = splat<float>(1);
  const auto outer = [](F32 t, F32 u) PIXLANE_INLINE { return (splat<float>(-0.75) * t) * (u * u); };
  const auto inner = [&](F32 t) PIXLANE_INLINE {
    return fused(fused(splat<float>(1.25), t, splat<float>(-2.25)), t * t, one);
  };
  for (std::int64_t i = 0; i < count; i += lanes<float>) {
    const F32 t = load<float>(rests + i);
    const F32 u = one - t;
    put(outer(t, u), weights[0].data() + i);
    put(inner(t), weights[1].data() + i);
    put(inner(u), weights[2].data() + i);
    put(outer(u, t), weights[3].data() + i);
  }
}

template <class T, class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const std::byte* from) {
  const hn::Rebind<T, D> narrow;
  const auto v = hn::BitCast(narrow, hn::LoadU(hn::Repartition<std::uint8_t, decltype(narrow)>(),
                                               reinterpret_cast<const std::uint8_t*>(from)));
  if constexpr (std::is_same_v<T, float>) {
    return v;
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), v));
  }
}

/// The sum of `weight(k) * term(k)` over the four taps.
template <class Weight, class Term>
HWY_INLINE auto four_taps(const Weight& weight, const Term& term) {
  return fused(weight(3), term(3), fused(weight(2), term(2), fused(weight(1), term(1), weight(0) * term(0))));
}

/// The positions from which `bytes` of each of a block's rows can be loaded.
struct InnerBlocks {
  InnerBlocks(const Sampler& sampler, std::int64_t bytes, std::int64_t pixel)
      : columns(
            static_cast<std::uint64_t>(std::max<std::int64_t>(sampler.size().width + 1 - ceil_div(bytes, pixel), 0))),
        rows(static_cast<std::uint64_t>(std::max<std::int64_t>(sampler.size().height - 3, 0))) {}

  /// For a block's top left pixel.
  HWY_INLINE bool has(std::int64_t x, std::int64_t y) const {
    return static_cast<std::uint64_t>(x) < columns && static_cast<std::uint64_t>(y) < rows;
  }

  HWY_INLINE bool has_all(I32 x, I32 y) const {
    const auto last = [](std::uint64_t count) PIXLANE_INLINE {
      return splat<std::int32_t>(static_cast<std::int64_t>(std::min<std::uint64_t>(count, 1 << 30)) - 1);
    };
    return hn::AllFalse(tag<std::int32_t>, (x | y | (last(columns) - x) | (last(rows) - y)) < splat<std::int32_t>(0));
  }

  std::uint64_t columns;
  std::uint64_t rows;
};

/// Where the blocks of a vector of pixels start, and the bytes from row to row in all of them.
struct Blocks {
  std::array<const std::byte*, float_lanes> starts;
  std::int64_t stride;
};

/// Copies the blocks of a vector of pixels of which some are at an edge.
class CopiedBlocks {  // NOLINT(cppcoreguidelines-pro-type-member-init)
 public:
  HWY_NOINLINE Blocks of(const Sampler& sampler, const Positions& at, std::int64_t first, std::int64_t pixel) {
    const InnerBlocks inner(sampler, block_bytes, pixel);
    Blocks blocks{{}, stride};
    for (std::int64_t lane = 0; lane < float_lanes; ++lane) {
      const std::int64_t x = at.x[std::min(first + lane, at.count - 1)] - 1;
      const std::int64_t y = at.y[std::min(first + lane, at.count - 1)] - 1;
      const bool is_blank = sampler.is_blank(x, y);
      std::byte* const to = rows_.data() + (is_blank ? float_lanes : lane) * block_bytes;
      blocks.starts.data()[lane] = to;
      if (inner.has(x, y)) {
        for (std::int64_t k = 0; k < 4; ++k)
          put_block(load_block(sampler.image().row(y + k) + x * pixel), to + k * stride);
      } else if (!is_blank || !std::exchange(has_blank_, true)) {
        sampler.block(x, y, to, stride);
      }
    }
    return blocks;
  }

 private:
  /// The last block is the border's constant.
  static constexpr std::int64_t stride = (float_lanes + 1) * block_bytes;

  std::array<std::byte, 4 * stride> rows_;
  bool has_blank_ = false;
};

/// The first `Bytes` of row `k` of each lane's block, in words of 32 bits.
template <std::size_t Bytes>
HWY_INLINE std::array<I32, 4> words_in_row(const Blocks& blocks, std::int64_t k) {
  const auto spread = [&](std::size_t lane) PIXLANE_INLINE {
    const std::byte* const from = blocks.starts[lane] + k * blocks.stride;
    if constexpr (Bytes == 4) return splat<std::int32_t>(sample_at<std::int32_t>(from, 0));
    if constexpr (Bytes == 8) return as<std::int32_t>(splat<std::int64_t>(sample_at<std::int64_t>(from, 0)));
    return as<std::int32_t>(hn::LoadDup128(tag<std::uint8_t>, reinterpret_cast<const std::uint8_t*>(from)));
  };
  const auto every_fourth = [&](std::size_t first) PIXLANE_INLINE {
    I32 v = spread(first);
    unrolled<float_lanes / 4 - 1>(
        [&](auto i) PIXLANE_INLINE { v = with_blocks_from<i + 1>(v, held(spread(first + 4 * (i + 1)))); });
    return v;
  };
  return transposed(every_fourth(0), every_fourth(1), every_fourth(2), every_fourth(3));
}

/// Sample `Index` of those in each lane.
template <class T, int Index>
HWY_INLINE F32 sample_in(I32 word) {
  if constexpr (std::is_same_v<T, float>) {
    return as<float>(word);
  } else if constexpr (std::is_signed_v<T>) {
    return hn::ConvertTo(tag<float>, hn::ShiftRight<16>(Index == 0 ? hn::ShiftLeft<16>(word) : word));
  } else {
    constexpr int size = sizeof(T);
    const U8 places = block_pattern([](int i) { return i % 4 < size ? i + Index * size : 0x80; });
    return hn::ConvertTo(tag<float>, as<std::int32_t>(hn::TableLookupBytesOr0(as<std::uint8_t>(word), places)));
  }
}

/// Writes whole vectors of pixels.
template <class T, std::size_t Channels>
void blend_by_pixel(const Sampler& sampler, const Positions at, const Weights& across, const Weights& down, float* to) {
  constexpr std::size_t pixel = Channels * sizeof(T);
  constexpr std::size_t loaded = std::bit_ceil(4 * pixel);
  constexpr std::size_t in_word = 4 / sizeof(T);
  const plan::Surface image = sampler.image();
  const InnerBlocks inner(sampler, loaded, pixel);
  const std::byte* const corner = image.row(-1) - pixel;
  const I32 one = splat<std::int32_t>(1);
  CopiedBlocks copies;
  for (std::int64_t i = 0; i < at.count; i += float_lanes) {
    Blocks blocks;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (HWY_LIKELY(inner.has_all(load<std::int32_t>(at.x + i) - one, load<std::int32_t>(at.y + i) - one))) {
      unrolled<float_lanes>([&](auto k) PIXLANE_INLINE {
        blocks.starts[k] = corner + (at.y[i + k] * image.stride + at.x[i + k] * std::int64_t{pixel});
      });
      blocks.stride = image.stride;
    } else {
      blocks = copies.of(sampler, at, i, pixel);
    }
    const std::array rows{words_in_row<loaded>(blocks, 0), words_in_row<loaded>(blocks, 1),
                          words_in_row<loaded>(blocks, 2), words_in_row<loaded>(blocks, 3)};
    const auto weight = [&](std::size_t k) PIXLANE_INLINE { return load<float>(down[k].data() + i); };
    std::array<F32, Channels> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<4 * Channels>([&](auto s) PIXLANE_INLINE {
      const F32 column = four_taps(weight, [&](std::size_t k) PIXLANE_INLINE {
        return sample_in<T, decltype(s)::value % in_word>(rows[k][s / in_word]);
      });
      const F32 own = load<float>(across[s / Channels].data() + i);
      sums[s % Channels] = s < Channels ? own * column : fused(own, column, sums[s % Channels]);
    });
    if constexpr (Channels == 1) put(sums[0], to + i);
    if constexpr (Channels == 3) hn::StoreInterleaved3(sums[0], sums[1], sums[2], tag<float>, to + 3 * i);
    if constexpr (Channels == 4) hn::StoreInterleaved4(sums[0], sums[1], sums[2], sums[3], tag<float>, to + 4 * i);
  }
}

/// Each pixel gets `Pitch` sums, of which those past its four pixels are not used.
template <class T, std::int64_t Pitch>
void add_columns(const Sampler& sampler, const Positions& at, std::int64_t pixel, const Weights& down, float* sums) {
  const hn::CappedTag<float, Pitch> d;
  constexpr auto step = static_cast<std::int64_t>(hn::MaxLanes(d));
  const plan::Surface image = sampler.image();
  const InnerBlocks inner(sampler, Pitch * bytes_of<T>, pixel);
  std::array<std::byte, 4 * line_bytes> copied{};
  bool was_blank = false;
  for (std::int64_t i = 0; i < at.count; ++i) {
    const std::int64_t x = at.x[i] - 1;
    const std::int64_t y = at.y[i] - 1;
    const std::byte* from = copied.data();
    std::int64_t stride = line_bytes;
    if (HWY_LIKELY(inner.has(x, y))) {
      from = image.row(y) + x * pixel;
      stride = image.stride;
    } else if (const bool is_blank = sampler.is_blank(x, y); !std::exchange(was_blank, is_blank) || !is_blank) {
      sampler.block(x, y, copied.data(), line_bytes);
    }
    unrolled<Pitch / step>([&](auto part) PIXLANE_INLINE {
      const auto weight = [&](std::size_t k) PIXLANE_INLINE { return hn::Set(d, down[k].data()[i]); };
      const auto row = [&](int k)
                           PIXLANE_INLINE { return load_floats<T>(d, from + k * stride + part * step * sizeof(T)); };
      hn::StoreU(four_taps(weight, row), d, sums + i * Pitch + part * step);
    });
  }
}

/// `sums` has room for 16 for each pixel, and gets the results.
template <class T>
void blend_by_sample(const Sampler& sampler, const Positions& at, std::int64_t channels, const Weights& across,
                     const Weights& down, float* sums) {
  const std::int64_t pitch = channels == 2 ? 8 : 16;
  (pitch == 8 ? add_columns<T, 8> : add_columns<T, 16>)(sampler, at, channels * bytes_of<T>, down, sums);
  // Lanes past the end are computed too, and stray denormals there would be slow.
  std::fill_n(sums + at.count * pitch, line_bytes, 0);
  // A result takes the place of sums that have been used.
  const hn::Full128<float> d;
  for (std::int64_t i = 0; i < at.count; ++i) {
    hn::StoreU(four_taps([&](std::size_t k) PIXLANE_INLINE { return hn::Set(d, across[k].data()[i]); },
                         [&](int k) PIXLANE_INLINE { return hn::LoadU(d, sums + i * pitch + k * channels); }),
               d, sums + i * channels);
  }
}

}  // namespace

void blend_cubic(const graph::Element& element, const Sampler& sampler, const Positions& at,
                 const std::array<const float*, 2>& rests, std::byte* to) {
  alignas(line_bytes) Weights across;                                               // NOLINT(*-member-init)
  alignas(line_bytes) Weights down;                                                 // NOLINT(*-member-init)
  alignas(line_bytes) std::array<float, 16 * most_cubic_pixels + line_bytes> sums;  // NOLINT(*-member-init)
  find_weights(rests[0], at.count, across);
  find_weights(rests[1], at.count, down);
  const std::int64_t channels = element.channels;
  with_blended_type(element.type, [&]<class T>(T) {
    if (channels == 1) return blend_by_pixel<T, 1>(sampler, at, across, down, sums.data());
    if constexpr (sizeof(T) == 1) {
      if (channels == 3) return blend_by_pixel<T, 3>(sampler, at, across, down, sums.data());
      if (channels == 4) return blend_by_pixel<T, 4>(sampler, at, across, down, sums.data());
    }
    blend_by_sample<T>(sampler, at, channels, across, down, sums.data());
  });
  writer_for<float>(element.type)(sums.data(), {to, at.count * channels, Store::exact});
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
