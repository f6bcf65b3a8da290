// ops::MatchTemplate, by direct sums, on copies of the image and the template in work memory. A thread makes 4 x 4
// results. The template goes through shared memory in chunks of 32 x 32, with the part of the image that a chunk meets.
// A word there is four signed bytes, whose sums over a chunk fit 32 bits, or one signed sample of 16 bits.
#pragma once

#include "inspection_parameters.cuh"
#include "tiles.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

template <class T, class Sum>
struct MatchTemplate {
  Tiling tiling;
  Address address;
  WorkImage image;
  WorkImage pattern;

  __forceinline__ void operator()() const {
    __shared__ u32 window[window_rows][window_words];
    __shared__ u32 weights[chunk + 2 * (each - 1)][chunk_words];
    const Area tile = tile_of(tiling);
    const auto lane = static_cast<int>(threadIdx.x % 32);
    const int top = static_cast<int>(threadIdx.x / 32) * each;
    Totals totals{};
    i64 pattern_sum = 0;
    i64 pattern_squares = 0;
#pragma unroll 1
    for (int down = 0; down < pattern.size.height; down += chunk) {
#pragma unroll 1
      for (int across = 0; across < pattern.size.width; across += chunk) {
        const Extent part{min(+chunk, pattern.size.height - down), min(+chunk, pattern.size.width - across)};
        __syncthreads();
        for (auto i = static_cast<int>(threadIdx.x); i < (match_tile_height + part.height - 1) * window_words;
             i += threads) {
          window[i / window_words][i % window_words] =
              word_at(image, tile.y + down + i / window_words, tile.begin + across + i % window_words * per_word);
        }
        for (auto i = static_cast<int>(threadIdx.x); i < (chunk + 2 * (each - 1)) * chunk_words; i += threads) {
          const int row = i / chunk_words - (each - 1);
          const u32 word = inside(row, chunk) ? word_at(pattern, down + row, across + i % chunk_words * per_word) : 0;
          weights[i / chunk_words][i % chunk_words] = word;
          pattern_sum += dot(word, ones, 0);
          pattern_squares += dot(word, word, 0);
        }
        __syncthreads();
        if (top < tile.rows) add_chunk(window + top, weights + (each - 1), part, lane, totals);
      }
    }
    const auto count = static_cast<f64>(pattern.size.height * pattern.size.width);
    const auto sum = static_cast<f64>(block_prefix<threads>(pattern_sum).total);
    const f64 spread = count * static_cast<f64>(block_prefix<threads>(pattern_squares).total) - sum * sum;
#pragma unroll
    for (int r = 0; r < each; ++r) {
#pragma unroll
      for (int k = 0; k < each; ++k) {
        const int x = tile.begin + (per_word == 4 ? 4 * lane + k : lane + 32 * k);
        if (top + r >= tile.rows || x >= tile.end) continue;
        const auto own = static_cast<f64>(totals.sums[r][k]);
        const f32 value = score(count * static_cast<f64>(totals.products[r][k]) - own * sum,
                                (count * static_cast<f64>(totals.squares[r][k]) - own * own) * spread);
        store_sample(sample_at<f32>(row_of(address, tile.y + top + r), x),
                     make_pack<f32, 1>([&](int) { return value; }));
      }
    }
  }

 private:
  static constexpr int threads = 256;
  static constexpr int each = 4;
  static constexpr int chunk = 32;
  static constexpr int per_word = size_of<T> == 1 ? 4 : 1;
  static constexpr int chunk_words = chunk / per_word;
  static constexpr int window_rows = match_tile_height + chunk - 1;
  static constexpr int window_words = (match_tile_width + chunk) / per_word;
  static constexpr u32 ones = per_word == 4 ? 0x01010101 : 1;

  struct Totals {
    i64 products[each][each];
    i64 squares[each][each];
    Sum sums[each][each];
  };

  __noinline__ static f32 score(f64 spread, f64 both) {
    return both > 0 ? static_cast<f32>(min(max(spread / __dsqrt_rn(both), -1.0), 1.0)) : 0;
  }

  __forceinline__ static u32 first_samples(int count) { return count >= per_word ? ~0U : (1U << 8 * count) - 1; }

  /// Zeros outside the image.
  __forceinline__ static u32 word_at(const WorkImage& from, int y, int x) {
    if (y >= from.size.height || x >= from.size.width) return 0;
    const u8* const at = sample_at<T>(row_of(from.address, y), x);
    if constexpr (per_word == 1) {
      return static_cast<u32>(*reinterpret_cast<const T*>(at) - (same<T, u16> ? 32768 : 0));
    } else {
      const int count = from.size.width - x;
      const u32 bytes = count >= 4 ? *reinterpret_cast<const u32*>(at)
                                   : make_pack<u8, 4>([&](int k) { return k < count ? at[k] : u8{0}; }).word[0];
      return (bytes ^ 0x80808080U) & first_samples(count);
    }
  }

  __forceinline__ static Sum dot(u32 a, u32 b, Sum sum) {
    if constexpr (per_word == 1) {
      return sum + i64{static_cast<i32>(a)} * static_cast<i32>(b);
    } else {
#if PIXLANE_LEVEL >= 61
      return dot_signed_bytes(static_cast<i32>(a), static_cast<i32>(b), sum);
#else
#pragma unroll
      for (int k = 0; k < 32; k += 8) sum += static_cast<signed char>(a >> k) * static_cast<signed char>(b >> k);
      return sum;
#endif
    }
  }

  /// Each row of the window meets a row of the template for each of the thread's rows of results.
  __forceinline__ static void add_chunk(const u32 (*window)[window_words], const u32 (*weights)[chunk_words],
                                        Extent part, int lane, Totals& totals) {
    Sum products[each][each] = {};
#pragma unroll 1
    for (int row = 0; row < part.height + each - 1; ++row) {
      Sum sums[each] = {};
      Sum squares[each] = {};
#pragma unroll 2
      for (int w = 0; w * per_word < part.width; ++w) {
        const u32* const at = window[row] + lane + w;
        const u32 used = first_samples(part.width - w * per_word);
#pragma unroll
        for (int k = 0; k < each; ++k) {
          const u32 word = (per_word == 4 ? __funnelshift_r(at[0], at[1], 8 * k) : at[32 * k]) & used;
          sums[k] = dot(word, ones, sums[k]);
          squares[k] = dot(word, word, squares[k]);
#pragma unroll
          for (int r = 0; r < each; ++r) products[r][k] = dot(word, weights[row - r][w], products[r][k]);
        }
      }
#pragma unroll
      for (int i = 0; i < each * each; ++i) {
        if (!inside(row - i / each, part.height)) continue;
        totals.sums[i / each][i % each] += sums[i % each];
        totals.squares[i / each][i % each] += squares[i % each];
      }
    }
#pragma unroll
    for (int i = 0; i < each * each; ++i) totals.products[i / each][i % each] += products[i / each][i % each];
  }
};

}  // namespace pixlane::kernels
