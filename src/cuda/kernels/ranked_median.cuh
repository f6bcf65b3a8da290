// Medians up to 31x31 of samples that have too many levels for a histogram. A block sorts one channel of a *region* of
// 64x32 pixels, which is its tile with the halo, and so replaces each sample by its rank. A thread then walks down a
// column with a histogram of those ranks, 32 to a bucket, so a count fits a byte. Within the median's bucket, it tests
// which ranks lie in its window.
#pragma once

#include "output.cuh"
#include "ranks.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// Only names the type that holds a sample's key above 16 more bits.
struct RankedEntry {
  static u32 of(u16);
  static u64 of(f32);
};

template <class In, class Out>
struct RankedMedian {
  i64 radius;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    __shared__ Memory memory;
    __shared__ Sample results[ranked_tile_height * result_pitch];
    const Area area = tile_of(output.tiling);
    const auto reach = static_cast<int>(radius);
    const int width = (area.end - area.begin) / In::channels;
    const Context from = input.prepare();
#pragma unroll 1
    for (int channel = 0; channel < In::channels; ++channel) {
      // Where the region is larger than the tile needs, it repeats its last row and column.
      const auto sample_of = [&](int y, int x) {
        const int i = area.begin + (min(x, width + 2 * reach - 1) - reach) * In::channels + channel;
        return input.at(from, input.origin_of(area.y - reach + min(y, area.rows + 2 * reach - 1), i), input.constant());
      };
      rank_region(sample_of, memory);
      const auto x = static_cast<int>(threadIdx.x % ranked_region_width);
      const int half = (area.rows + 1) / 2;
      const int top = static_cast<int>(threadIdx.x / ranked_region_width) * half;
      if (x < width) {
        walk(memory.ranked, x, top, min(top + half, area.rows), 2 * reach + 1, [&](int y, u32 place) {
          Sample median = sample_of(static_cast<int>(place >> 8), static_cast<int>(place & 255));
          if constexpr (is_float<Sample>)
            median = __uint_as_float(flipped(key_of<NotANumber::highest>(__float_as_uint(median))));
          results[y * result_pitch + x * In::channels + channel] = median;
        });
      }
      __syncthreads();
    }
    Context context = output.prepare();
    context.shared = {results, result_pitch, area.y, area.begin};
    output.template store_tile<threads>(context, area);
  }

 private:
  using Sample = typename In::Sample;
  /// A sample's key above its place, which is its row and its column in a byte each.
  using Entry = decltype(RankedEntry::of(Sample{}));
  static constexpr int entries = ranked_region_width * ranked_region_height;
  static constexpr int each = 16;
  static constexpr int threads = entries / each;
  static constexpr int count_words = entries / 32 / 4;
  static constexpr int result_pitch = ranked_tile_width * In::channels;

  struct Ranked {
    /// Word k of a bucket has the places of its ranks k and k + 16.
    alignas(16) u16 places[entries];
    u16 ranks[entries];
    /// The words of a thread's counts are all in one bank.
    u32 counts[count_words * threads];
  };

  union Memory {
    /// A spare entry after every 16 spreads the threads over the banks.
    Entry sorted[entries + entries / each];
    Ranked ranked;
  };

  __forceinline__ static Entry entry_of(Sample sample, int y, int x) {
    u32 key = static_cast<u32>(sample);
    if constexpr (is_float<Sample>) key = key_of<NotANumber::highest>(__float_as_uint(sample)) ^ 1U << 31;
    return Entry{key} << 16 | static_cast<u32>(y << 8 | x);
  }

  /// Four steps of a bitonic merge, or as many as the first `Apart` leaves.
  template <int Apart, class Rises>
  __forceinline__ static void merge_steps(Entry (&own)[each], const Rises& rises) {
#pragma unroll
    for (int j = 0; j < each; ++j) {
      if ((j & Apart) != 0) continue;
      const Entry low = own[j] < own[j + Apart] ? own[j] : own[j + Apart];
      const Entry high = own[j] < own[j + Apart] ? own[j + Apart] : own[j];
      own[j] = rises(j) ? low : high;
      own[j + Apart] = rises(j) ? high : low;
    }
    if constexpr (Apart > 1) merge_steps<Apart / 2>(own, rises);
  }

  /// A bitonic sort. In each round a thread holds the 16 entries whose indices differ in four neighbouring bits. A run
  /// that must fall is sorted as its complements.
  template <class SampleOf>
  __forceinline__ static void rank_region(const SampleOf& sample_of, Memory& memory) {
    const auto thread = static_cast<int>(threadIdx.x);
    const auto always = [](int) { return true; };
    Entry own[each];
    Entry turned = (thread & 1) != 0 ? ~Entry{0} : 0;
#pragma unroll 4
    for (int j = 0; j < each; ++j) {
      const int y = thread / ranked_region_width + j * (threads / ranked_region_width);
      const int x = thread % ranked_region_width;
      memory.sorted[thread * (each + 1) + j] = entry_of(sample_of(y, x), y, x) ^ turned;
    }
#pragma unroll
    for (int j = 0; j < each; ++j) own[j] = memory.sorted[thread * (each + 1) + j];
    merge_steps<1>(own, [](int j) { return (j & 2) == 0; });
    merge_steps<2>(own, [](int j) { return (j & 4) == 0; });
    merge_steps<4>(own, [](int j) { return (j & 8) == 0; });
    merge_steps<8>(own, always);
    int held_bit = 0;
    const auto first_index = [&] { return (thread >> held_bit << (held_bit + 4)) | (thread & ((1 << held_bit) - 1)); };
    const auto place = [&](int j) -> Entry& {
      const int index = first_index() | j << held_bit;
      return memory.sorted[index + index / each];
    };
#pragma unroll 1
    for (int level = 5; 1 << level <= entries; ++level) {
#pragma unroll 1
      for (int bits = level; bits > 0; bits -= 4) {
#pragma unroll
        for (int j = 0; j < each; ++j) place(j) = own[j] ^ turned;
        __syncthreads();
        // Steps that an earlier round has taken change nothing.
        held_bit = max(bits - 4, 0);
        turned = (first_index() >> level & 1) != 0 ? ~Entry{0} : 0;
#pragma unroll
        for (int j = 0; j < each; ++j) own[j] = place(j) ^ turned;
        merge_steps<8>(own, always);
      }
    }
    __syncthreads();
#pragma unroll
    for (int j = 0; j < each; ++j) {
      const auto at = static_cast<u16>(own[j]);
      memory.ranked.places[thread / 2 * 32 + 2 * j + thread % 2] = at;
      memory.ranked.ranks[(at >> 8) * ranked_region_width + (at & 255)] = static_cast<u16>(thread * each + j);
    }
    __syncthreads();
  }

  /// Calls `put(y, place)` with the place of the median for each row of column `x` from `top` to `bottom`.
  template <class Put>
  __forceinline__ static void walk(Ranked& ranked, int x, int top, int bottom, int side, const Put& put) {
    u32* const counts = ranked.counts + threadIdx.x;
#pragma unroll
    for (int k = 0; k < count_words; ++k) counts[k * threads] = 0;
    const auto take_row = [&](int y, u32 sign) {
#pragma unroll 4
      for (int dx = 0; dx < side; ++dx) {
        const u32 rank = ranked.ranks[y * ranked_region_width + x + dx];
        atomicAdd(counts + rank / 128 * threads, sign << (rank / 4 & 24));
      }
    };
#pragma unroll 1
    for (int y = top - side + 1; y < bottom && top < bottom; ++y) {
      take_row(y + side - 1, 1);
      if (y < top) continue;
      int rest = side * side / 2;
      const int bucket = bucket_of(counts, rest);
      put(y, place_in(ranked.places + 32 * bucket, rest, y << 8 | x, side));
      take_row(y, ~0U);
    }
  }

  /// The bucket of the rank that has `rest` before it in the window. That is left counting from the bucket's start.
  __forceinline__ static int bucket_of(const u32* counts, int& rest) {
    // Each count plus those before it in the word, which are at most 128.
    const auto running = [&](int word) { return counts[word * threads] * 0x01010101U; };
    const int wanted = rest;
    int word = 0;
#pragma unroll
    for (int k = 0, total = 0; k + 1 < count_words; ++k) {
      total += static_cast<int>(running(k) >> 24);
      if (total <= wanted) word = k + 1, rest = wanted - total;
    }
    const u32 sums = running(word);
    int bucket = 0;
#pragma unroll
    for (int k = 0; k < 3; ++k) bucket += static_cast<int>(sums >> 8 * k & 255) <= rest ? 1 : 0;
    rest -= static_cast<int>(sums << 8 >> 8 * bucket & 255);
    return 4 * word + bucket;
  }

  /// Of the bucket's `places` that lie in the window with the top left `corner`, the one with `rest` before it.
  __forceinline__ static u32 place_in(const u16* places, int rest, int corner, int side) {
    constexpr u32 tops = 0x80808080U;
    const u32 first = static_cast<u32>(corner) * 0x10001U;
    const u32 last = first + static_cast<u32>(side - 1) * 0x01010101U;
    u32 within = 0;
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      const Words<4> some = reinterpret_cast<const Words<4>*>(places)[part];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        // A byte keeps its top bit if it borrows nothing.
        const u32 fits = (some.word[k] + (tops - first)) & ((last | tops) - some.word[k]);
        within |= ((fits & fits >> 8) >> 7 & 0x10001U) << (4 * part + k);
      }
    }
    int bit = 0;
#pragma unroll
    for (int step = 16; step > 0; step /= 2) bit += __popc(within & ((1U << (bit + step)) - 1)) <= rest ? step : 0;
    return places[bit % 16 * 2 + bit / 16];
  }
};

}  // namespace pixlane::kernels
