#include "cpu/kernels/byte_columns.hpp"

#include <cstdlib>
#include <numeric>

#if PIXLANE_NEON
#include <sys/auxv.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::size_t depth = ByteColumns::depth;
constexpr std::size_t sums_at_once = ByteColumns::sums_at_once;

/// `depth` rows of half a vector of columns, or their sums.
using Entry = std::array<I32, depth / 2>;

bool has_dot_product() {
#if PIXLANE_NEON
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return HWY_TARGET == HWY_AVX3_DL;
#endif
}

/// Orders bytes so that block order is the order of memory.
HWY_INLINE U8 spread_halves(U8 v) {
#if HWY_TARGET <= HWY_AVX3
  return U8{_mm512_maskz_permutexvar_epi64(0xFF, _mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), v.raw)};
#else
  return join_halves(v);
#endif
}

HWY_INLINE void interleave(RowList rows, std::int64_t x, Entry& low, Entry& high) {
  const auto row = [&](std::size_t y) PIXLANE_INLINE {
    __builtin_prefetch(rows[y] + x + 2 * line_bytes);
    return spread_halves(load<std::uint8_t>(rows[y] + x) ^ splat<std::uint8_t>(weighed_from));
  };
  const Words first = zip(row(0), row(1));
  const Words second = zip(row(2), row(3));
  const auto quads = [](I16 a, I16 b) PIXLANE_INLINE {
    return Entry{as<std::int32_t>(hn::InterleaveLower(a, b)),
                 as<std::int32_t>(hn::InterleaveUpper(tag<std::int16_t>, a, b))};
  };
  low = quads(first.low, second.low);
  high = quads(first.high, second.high);
}

HWY_INLINE void add_products(I32& sum, I32 samples, I32 weights) {
#if HWY_TARGET == HWY_AVX3_DL
  __m512i bits = sum.raw;
  asm("vpdpbusd %2, %1, %0" : "+v"(bits) : "v"(+samples.raw), "v"(+weights.raw));
  sum.raw = bits;
#elif PIXLANE_NEON
  // The intrinsic would need the whole file compiled for a CPU that has it.
  asm(".arch armv8.2-a+crypto+dotprod\n sdot %0.4s, %1.16b, %2.16b"
      : "+w"(sum.raw)
      : "w"(samples.raw), "w"(weights.raw));
#else
  sum = dot_words(dot_bytes(as<std::uint8_t>(samples), weights), splat<std::int32_t>(word_pair(1, 1)), sum);
#endif
}

template <std::size_t Teeth>
HWY_INLINE void add_comb(const std::int32_t* weights, const Entry* entries, std::array<Entry, sums_at_once>& sums) {
  std::array<I32, Teeth> teeth;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  unrolled<Teeth>([&](auto t) PIXLANE_INLINE { teeth[t] = splat<std::int32_t>(weights[t]); });
  unrolled<(sums_at_once + Teeth - 1) * depth / 2>([&](auto k) PIXLANE_INLINE {
    constexpr std::size_t i = k / (depth / 2);
    constexpr std::size_t v = k % (depth / 2);
    const I32 samples = held(entries[i][v]);
    unrolled<Teeth>([&](auto t) PIXLANE_INLINE {
      if constexpr (i >= t && i - t < sums_at_once) add_products(sums[i - t][v], samples, teeth[t]);
    });
  });
}

}  // namespace

std::optional<ByteColumns> ByteColumns::make(std::span<const std::int64_t> weights, std::int64_t start) {
  // With two rows to a multiply-add, the tile saves nothing.
  if (!has_dot_product()) return std::nullopt;
  // Lower filters spend more on the tile than they save.
  constexpr std::int64_t least_height = 13;
  ByteColumns columns;
  columns.height_ = std::ssize(weights);
  columns.start_ = start + weighed_from * std::reduce(weights.begin(), weights.end());
  if (columns.height_ < least_height || columns.height_ > max_height) return std::nullopt;
  const auto weight = [&](std::int64_t y) {
    return y >= 0 && y < columns.height_ ? weights[static_cast<std::size_t>(y)] : 0;
  };
  for (std::int64_t y = 0; y < columns.height_; ++y) {
    if (std::abs(weight(y)) > 127 || std::abs(weight(y) + weight(y + 1)) > 128) return std::nullopt;
  }
  for (std::int64_t phase = 0; std::vector<std::int32_t> & list : columns.weights_) {
    for (std::int64_t y = -phase++; y < columns.height_; y += depth) {
      const std::int64_t next = y + depth - 2;
      list.push_back(word_pair(byte_pair(weight(y), weight(y + 1)), byte_pair(weight(next), weight(next + 1))));
    }
  }
  return columns;
}

void ByteColumns::run(RowList rows, RowList upcoming, std::int64_t wanted, std::int64_t x, std::int64_t count,
                      std::int16_t* out, std::int64_t pitch) const {
  constexpr std::size_t max_entries = max_height / depth + sums_at_once;
  const std::size_t entries = weights_.back().size() + sums_at_once - 1;
  std::array<const std::byte*, depth * max_entries> from{};
  for (std::int64_t y = 0; y < std::ssize(from); ++y) from.data()[y] = rows[std::min(y, wanted + height_ - 2)] + x;
  std::array<std::array<Entry, max_entries>, 2> tile;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const I32 start = splat<std::int32_t>(start_);
  for (std::int64_t i = 0; i < count; i += vector_bytes) {
    for (std::size_t k = 0; k < entries; ++k) interleave(&from[depth * k], i, tile[0][k], tile[1][k]);
    for (std::int64_t turn = 0; turn < 2 * depth; ++turn) {
      const std::int64_t phase = turn / 2;
      const std::vector<std::int32_t>& weights = weights_.data()[phase];
      const Entry* const half = tile.data()[turn % 2].data();
      std::array<Entry, sums_at_once> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<sums_at_once>(
          [&](auto r) PIXLANE_INLINE { unrolled<depth / 2>([&](auto v) PIXLANE_INLINE { sums[r][v] = start; }); });
      std::size_t k = 0;
      for (; k + 4 <= weights.size(); k += 4) add_comb<4>(&weights[k], half + k, sums);
      for (; k < weights.size(); ++k) add_comb<1>(&weights[k], half + k, sums);
      std::int16_t* to = out + phase * pitch + i + turn % 2 * lanes<std::int16_t>;
      unrolled<sums_at_once>([&](auto r) PIXLANE_INLINE {
        put(hn::ReorderDemote2To(tag<std::int16_t>, sums[r].front(), sums[r].back()), to);
        to += depth * pitch;
      });
    }
    for (std::int64_t r = 0; r < wanted && i % line_bytes == 0; ++r) prefetch(upcoming[r] + x + i);
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
