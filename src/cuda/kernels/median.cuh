// The median of 5x5 or 7x7, fully unrolled. A thread walks down one word of a tile in shared memory.
// Bytes are compared as the high halves of 16-bit lanes, where the low halves do no harm, so a word takes two walks.
#pragma once

#include "output.cuh"
#include "ranks.cuh"

namespace pixlane::kernels {

/// Each row is sorted once, and two output rows share the merging of their common rows. With a side of 7, four output
/// rows also share that of the four rows in their middle.
template <int Side>
struct SortedRows {
  /// `at(y, x)` gives the register under a tap of the first row's window, and `put(y, lanes)` takes each row's result.
  template <class T, int Rows, class At, class Put>
  __forceinline__ static void walk(const At& at, const Put& put) {
    Sorted<Side> rows[Rows + Side - 1];
    Sorted<2 * Side> pairs[3] = {};  // The newest first.
    Sorted<4 * Side> four{};
#pragma unroll
    for (int y = 0; y < Rows + Side - 1; ++y) {
#pragma unroll
      for (int x = 0; x < Side; ++x) rows[y].lanes[x] = at(y, x);
      rows[y] = sort<T>(rows[y]);
      if (y % 2 == 0 || y < 3) continue;
      pairs[2] = pairs[1];
      pairs[1] = pairs[0];
      pairs[0] = merge<T>(rows[y - 2], rows[y - 1]);
      if (y < Side) continue;
      const bool renews = Side == 5 || (y - Side) % 4 == 0;
      if (renews) four = merge<T>(pairs[1], pairs[0]);
      const auto finish = [&](const auto& common) {
        put(y - Side, of<T>(common, rows[y - Side]));
        put(y - Side + 1, of<T>(common, rows[y]));
      };
      if constexpr (Side == 5) {
        finish(four);
      } else {
        finish(merge<T>(four, renews ? pairs[2] : pairs[0]));
      }
    }
  }

 private:
  template <class T>
  __forceinline__ static u32 of(const Sorted<Side*(Side - 1)>& common, const Sorted<Side>& own) {
    constexpr int rank = Side * Side / 2;
    u32 middle = common.lanes[rank];
#pragma unroll
    for (int i = 0; i < Side; ++i)
      middle = extreme_lanes<T, false>(middle, extreme_lanes<T, true>(common.lanes[rank - 1 - i], own.lanes[i]));
    return middle;
  }
};

template <int Side, int Threads, int Rows, class In, class Out>
struct NetworkMedian {
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample tile[tile_rows * pitch];
    alignas(16) __shared__ u32 results[Rows * result_pitch];
    const Area area = tile_of(output.tiling);
    constexpr Reach reach{radius, radius, radius, radius};
    input.template load_tile<Threads, tile_rows, pitch>(grown(area, reach, In::channels), tile, area.begin - pad);
    Context context = output.prepare();
    __syncthreads();

    const u32* const words = reinterpret_cast<const u32*>(tile) + threadIdx.x;
    u32 medians[Rows] = {};
    // The first of two walks takes the words that start a byte before the taps.
#pragma unroll 1
    for (int back = same<Sample, u8> ? 1 : 0; back >= 0; --back) {
      const auto at = [&](int y, int x) {
        const int byte = (y * pitch + pad + (x - radius) * In::channels) * size_of<Sample>;
        if constexpr (is_float<Sample>) return key_of<NotANumber::highest>(words[byte / 4]);
        if (!same<Sample, u8> && byte % 4 == 0) return words[byte / 4];
        const int first = (byte - 1) / 4;
        return __byte_perm(words[first], words[first + 1], 0x3210 + 0x1111 * (byte - 4 * first - back));
      };
      SortedRows<Side>::template walk<Sample, Rows>(at, [&](int y, u32 lanes) {
        medians[y] = same<Sample, u8> ? __byte_perm(medians[y], lanes, 0x7351) : lanes;
      });
    }
#pragma unroll
    for (int y = 0; y < Rows; ++y)
      results[y * result_pitch + threadIdx.x] = is_float<Sample> ? flipped(medians[y]) : medians[y];
    __syncthreads();
    context.shared = {results, result_pitch * per_word, area.y, area.begin};
    output.template store_tile<Threads, Threads * per_word, Rows>(context, area);
  }

 private:
  using Sample = typename In::Sample;
  static constexpr int radius = Side / 2;
  static constexpr int per_word = 4 / size_of<Sample>;
  static constexpr int pad = round_up(radius * In::channels + (same<Sample, u8> ? 1 : 0), lanes_of<Sample>);
  static constexpr int pitch = Threads * per_word + 2 * pad;
  static constexpr int tile_rows = Rows + 2 * radius;
  static constexpr int result_pitch = Threads + 4;
};

}  // namespace pixlane::kernels
