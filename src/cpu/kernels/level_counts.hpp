// Counts the levels of `u8` pixels, in a strip's scratch memory.
#pragma once

#include <bit>
#include <utility>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// An increment in memory for each sample.
class IncrementedCounts {
 public:
  /// Neighbours count in different tables, so that equal ones need not wait for each other. The spare counts keep the
  /// tables from being a multiple of 4 KiB apart, which would make a core take them for the same.
  using Tables = std::array<std::array<std::uint32_t, 256 + 16>, 8>;

  void start(Size /*strip*/) { tables_ = {}; }

  template <std::int64_t Channels>
  void add(const std::byte* row, std::int64_t width) {
    constexpr std::size_t used = Channels == 3 ? 6 : 8;
    const std::byte* const end = row + width * Channels;
    for (; end - row >= 8; row += used) {
      const auto eight = sample_at<std::uint64_t>(row, 0);
      unrolled<used>([&](auto k) PIXLANE_INLINE { ++tables_[k][eight >> 8 * k & 255]; });
    }
    for (std::size_t k = 0; row != end; ++k) ++tables_[k % used][static_cast<std::uint8_t>(*row++)];
  }

  /// Table n has a share of channel n, modulo the channels.
  Tables& tables() { return tables_; }

 private:
  Tables tables_;
};

#if HWY_TARGET == HWY_AVX3_DL
// AVX-512 needs no increments. The samples are sorted into four lists by their top two bits. In a list, the other six
// bits of a sample choose one bit of a 64-bit lane, and a level's count is the number of lanes that have its bit. Full
// adders sum eight vectors of such lanes bit by bit, so that only their carry has to be counted.

/// Adds `a` and `b` to `sum` in each bit, and gives the carries.
HWY_INLINE __m512i add_bits(__m512i& sum, __m512i a, __m512i b) {
  const __m512i carries = _mm512_ternarylogic_epi64(sum, a, b, 0xE8);
  sum = _mm512_ternarylogic_epi64(sum, a, b, 0x96);
  return carries;
}

/// Adds `weight` to byte n of `counts` for each 64-bit lane that has bit n.
HWY_INLINE void count_bits(__m512i lanes, char weight, __m512i& counts) {
  alignas(line_bytes) std::array<__mmask64, 8> masks;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  _mm512_store_si512(masks.data(), lanes);
  // Masks are loaded from memory faster than they are taken out of a vector.
  asm("" : "+m"(masks));
  unrolled<8>([&](auto k) PIXLANE_INLINE {
    counts = _mm512_mask_add_epi8(counts, masks[k], counts, _mm512_set1_epi8(weight));
  });
}

/// Adds to 64 counts. It overwrites a vector at `end`, and reads 7 bytes more.
HWY_INLINE void count_low_bits(const std::byte* list, std::byte* end, std::uint32_t* counts) {
  _mm512_storeu_si512(end, __m512i{});
  __m512i ones{};
  __m512i twos{};
  __m512i fours{};
  __m512i eights{};
  for (; list < end; list += 64) {
    // A rotation looks at the six lowest bits of a lane alone.
    const auto bit = [&](int k) PIXLANE_INLINE {
      return _mm512_rolv_epi64(_mm512_set1_epi64(1), _mm512_loadu_si512(list + k));
    };
    const auto add_four = [&](int k) PIXLANE_INLINE {
      const __m512i first = add_bits(ones, bit(k), bit(k + 1));
      return add_bits(twos, first, add_bits(ones, bit(k + 2), bit(k + 3)));
    };
    const __m512i first = add_four(0);
    count_bits(add_bits(fours, first, add_four(4)), 1, eights);
  }
  __m512i rest{};
  count_bits(ones, 1, rest);
  count_bits(twos, 2, rest);
  count_bits(fours, 4, rest);
  alignas(line_bytes) std::array<std::uint8_t, 128> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  _mm512_store_si512(bytes.data(), eights);
  _mm512_store_si512(bytes.data() + 64, rest);
  for (std::size_t i = 0; i < 64; i += 16) {
    const auto widened = [&](std::size_t from) PIXLANE_INLINE {
      return hn::PromoteTo(tag<std::uint32_t>, hn::Load(hn::Full128<std::uint8_t>(), bytes.data() + from));
    };
    put(load<std::uint32_t>(counts + i) + hn::ShiftLeft<3>(widened(i)) + widened(64 + i), counts + i);
  }
  counts[0] -= static_cast<std::uint32_t>(list - end);
}

/// The samples of one channel that wait to be counted. `counts` are always the same 256.
class LevelLists {
 public:
  /// A list has up to twice as many samples. More could overflow the byte that counts a level's carries.
  static constexpr std::int64_t longest_run = 15 * 64;

  void clear() { lengths_ = {}; }

  /// `vector(i)` gives the 64 samples from `i` on, and `count` is a multiple of 64.
  template <class Vector>
  HWY_INLINE void add_run(const Vector& vector, std::int64_t count, std::uint32_t* counts) {
    std::array lengths = lengths_;
    for (std::int64_t i = 0; i < count; i += 64) {
      const __m512i samples = vector(i).raw;
      const std::uint64_t top = _mm512_movepi8_mask(samples);
      const std::uint64_t next = _mm512_movepi8_mask(_mm512_add_epi8(samples, samples));
      unrolled<4>([&](auto k) PIXLANE_INLINE {
        const std::uint64_t own = (k / 2 == 1 ? top : ~top) & (k % 2 == 1 ? next : ~next);
        _mm512_storeu_si512(lists_[k].data() + lengths[k], _mm512_maskz_compress_epi8(own, samples));
        lengths[k] += std::popcount(own);
      });
    }
    lengths_ = lengths;
    count_longer_than(longest_run, counts);
  }

  HWY_NOINLINE void count_longer_than(std::int64_t length, std::uint32_t* counts) {
    for (std::size_t k = 0; k < lists_.size(); ++k) {
      if (lengths_[k] > length)
        count_low_bits(lists_[k].data(), lists_[k].data() + std::exchange(lengths_[k], 0), counts + 64 * k);
    }
  }

 private:
  alignas(line_bytes) std::array<std::array<std::byte, 2 * longest_run + 128>, 4> lists_;
  std::array<std::int64_t, 4> lengths_;
};

class LevelCounts {
 public:
  void start(Size strip) {
    // Increments are faster for narrow rows, and for too few pixels to fill the lists.
    uses_lists_ = strip.width >= 2 * vector_bytes && strip.pixels() >= 2048;
    counts_.start(strip);
    for (LevelLists& lists : waiting_) lists.clear();
  }

  template <std::int64_t Channels>
  void add(const std::byte* row, std::int64_t width) {
    if (uses_lists_) return add_to_lists<Channels>(row, width);
    counts_.add<Channels>(row, width);
  }

  IncrementedCounts::Tables& tables() {
    for (std::size_t c = 0; uses_lists_ && c < waiting_.size(); ++c)
      waiting_[c].count_longer_than(0, counts_.tables()[c].data());
    return counts_.tables();
  }

 private:
  template <std::int64_t Channels>
  HWY_NOINLINE void add_to_lists(const std::byte* row, std::int64_t width) {
    while (width >= vector_bytes) {
      const std::int64_t count = std::min(width / vector_bytes * vector_bytes, LevelLists::longest_run);
      unrolled<Channels>([&](auto c) PIXLANE_INLINE {
        const auto channel = [&](std::int64_t x) PIXLANE_INLINE {
          prefetch(row + x * Channels + std::int64_t{c} * line_bytes + prefetch_distance);
          const auto* const from = reinterpret_cast<const std::uint8_t*>(row + x * Channels);
          std::array<U8, 4> v{};
          if constexpr (Channels == 1) v[0] = load<std::uint8_t>(from);
          if constexpr (Channels == 2) hn::LoadInterleaved2(tag<std::uint8_t>, from, v[0], v[1]);
          if constexpr (Channels == 3) hn::LoadInterleaved3(tag<std::uint8_t>, from, v[0], v[1], v[2]);
          if constexpr (Channels == 4) hn::LoadInterleaved4(tag<std::uint8_t>, from, v[0], v[1], v[2], v[3]);
          return v[c];
        };
        waiting_[c].add_run(channel, count, counts_.tables()[c].data());
      });
      row += count * Channels;
      width -= count;
    }
    counts_.add<Channels>(row, width);
  }

  IncrementedCounts counts_;
  std::array<LevelLists, 4> waiting_;
  bool uses_lists_;
};
#else
using LevelCounts = IncrementedCounts;
#endif

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
