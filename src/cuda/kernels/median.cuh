// The median of 5x5, fully unrolled. A thread walks down one word of a tile in shared memory.
// Bytes are compared as the high halves of 16-bit lanes, where the low halves do no harm, so a word takes two walks.
#pragma once

#include "output.cuh"
#include "ranks.cuh"

namespace pixlane::kernels {

/// Each row is sorted once, and two output rows share the merging of their common rows.
struct SortedRows {
  static constexpr int side = 5;

  /// `at(y, x)` gives the register under a tap of the first row's window, and `put(y, lanes)` takes each row's result.
  template <class T, int Rows, class At, class Put>
  __forceinline__ static void walk(const At& at, const Put& put) {
    Sorted<side> rows[Rows + side - 1];
    Sorted<2 * side> upper{};
#pragma unroll
    for (int y = 0; y < Rows + side - 1; ++y) {
#pragma unroll
      for (int x = 0; x < side; ++x) rows[y].lanes[x] = at(y, x);
      rows[y] = sort<T>(rows[y]);
      if (y % 2 == 0 || y < 3) continue;
      const auto lower = merge<T>(rows[y - 2], rows[y - 1]);
      if (y >= side) {
        const auto common = merge<T>(upper, lower);
        put(y - side, of<T>(common, rows[y - side]));
        put(y - side + 1, of<T>(common, rows[y]));
      }
      upper = lower;
    }
  }

 private:
  template <class T>
  __forceinline__ static u32 of(const Sorted<side*(side - 1)>& common, const Sorted<side>& own) {
    constexpr int rank = side * side / 2;
    u32 middle = common.lanes[rank];
#pragma unroll
    for (int i = 0; i < side; ++i)
      middle = extreme_lanes<T, false>(middle, extreme_lanes<T, true>(common.lanes[rank - 1 - i], own.lanes[i]));
    return middle;
  }
};

template <int Threads, int Rows, class In, class Out>
struct MedianOf25 {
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
    // The word that starts `shift` bytes from a tap.
    const auto at = [&](int y, int x, int shift) {
      const int byte = (y * pitch + pad + (x - radius) * In::channels) * size_of<Sample> + shift;
      if constexpr (is_float<Sample>) return key_of<NotANumber::highest>(words[byte / 4]);
      return byte % 4 == 0 ? words[byte / 4] : __funnelshift_r(words[byte / 4], words[byte / 4 + 1], byte % 4 * 8);
    };
    u32 evens[Rows] = {};
    if constexpr (same<Sample, u8>) {
      SortedRows::walk<Sample, Rows>([&](int y, int x) { return at(y, x, -1); },
                                     [&](int y, u32 lanes) { evens[y] = lanes; });
    }
    SortedRows::walk<Sample, Rows>([&](int y, int x) { return at(y, x, 0); },
                                   [&](int y, u32 lanes) {
                                     if constexpr (same<Sample, u8>) lanes = __byte_perm(evens[y], lanes, 0x7351);
                                     results[y * result_pitch + threadIdx.x] =
                                         is_float<Sample> ? flipped(lanes) : lanes;
                                   });
    __syncthreads();
    context.shared = {results, result_pitch * per_word, area.y, area.begin};
    output.template store_tile<Threads, Threads * per_word, Rows>(context, area);
  }

 private:
  using Sample = typename In::Sample;
  static constexpr int radius = SortedRows::side / 2;
  static constexpr int per_word = 4 / size_of<Sample>;
  static constexpr int pad = round_up(radius * In::channels + (same<Sample, u8> ? 1 : 0), lanes_of<Sample>);
  static constexpr int pitch = Threads * per_word + 2 * pad;
  static constexpr int tile_rows = Rows + 2 * radius;
  static constexpr int result_pitch = Threads + 4;
};

}  // namespace pixlane::kernels
