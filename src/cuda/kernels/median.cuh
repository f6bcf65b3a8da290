// Medians from 5x5 up, by sorting networks. A thread walks down one word of a tile in shared memory.
// Bytes are compared as the high halves of 16-bit lanes, where the low halves do no harm, so a word takes two walks.
#pragma once

#include "networks.cuh"
#include "output.cuh"

namespace pixlane::kernels {

/// Each row is sorted once. Two output rows share the merging of their common rows, and four that of the rows in their
/// middle.
template <int Side>
struct SortedRows {
  /// `at(y, x)` gives the register under a tap of the first row's window, and `put(y, lanes)` takes each row's result.
  template <class T, int Rows, class At, class Put>
  __forceinline__ static void walk(const At& at, const Put& put) {
    // The newest first. A pair is an odd row and the even one after it.
    Sorted<Side> evens[radius + 1] = {};
    Sorted<2 * Side> pairs[radius] = {};
    Sorted<Side> odd{};
    const auto sorted_row = [&](int y) {
      Sorted<Side> row;
#pragma unroll
      for (int x = 0; x < Side; ++x) row.lanes[x] = at(y, x);
      return sort<T>(row);
    };
    const auto take_two = [&](int y) {
#pragma unroll
      for (int k = radius; k > 0; --k) evens[k] = evens[k - 1];
#pragma unroll
      for (int k = radius - 1; k > 0; --k) pairs[k] = pairs[k - 1];
      evens[0] = sorted_row(y);
      pairs[0] = merge<T>(odd, evens[0]);
      odd = sorted_row(y + 1);
    };
    const auto put_two = [&](int y, const Sorted<Side*(Side - 1)>& common) {
      put(y, of<T>(common, evens[radius]));
      put(y + 1, of<T>(common, odd));
    };
    // Unrolled, the larger ones take many seconds to compile.
    constexpr int unrolled = Side <= 7 ? Rows : 1;
#pragma unroll unrolled
    for (int y = 0; y < Side - 1; y += 2) take_two(y);
#pragma unroll unrolled
    for (int y = 0; y < Rows; y += 4) {
      take_two(y + Side - 1);
      const auto middle = merged<T, radius - 1>(pairs);
      put_two(y, merge<T>(middle, pairs[radius - 1]));
      take_two(y + Side + 1);
      put_two(y + 2, merge<T>(middle, pairs[0]));
    }
  }

 private:
  static constexpr int radius = Side / 2;

  template <class T, int Count>
  __forceinline__ static Sorted<Count * 2 * Side> merged(const Sorted<2 * Side>* pairs) {
    if constexpr (Count == 1) {
      return pairs[0];
    } else {
      return merge<T>(merged<T, Count - Count / 2>(pairs + Count / 2), merged<T, Count / 2>(pairs));
    }
  }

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

    const u32* const column = reinterpret_cast<const u32*>(tile) + threadIdx.x;
    // The first of two walks takes the words that start a byte before the taps.
#pragma unroll 1
    for (int back = same<Sample, u8> ? 1 : 0; back >= 0; --back) {
      const auto at = [&](int y, int x) {
        const u32* const words = column + y * (pitch / per_word);
        const int byte = (pad + (x - radius) * In::channels) * size_of<Sample>;
        if constexpr (is_float<Sample>) return key_of<NotANumber::highest>(words[byte / 4]);
        if (!same<Sample, u8> && byte % 4 == 0) return words[byte / 4];
        const int first = (byte - 1) / 4;
        return __byte_perm(words[first], words[first + 1], 0x3210 + 0x1111 * (byte - 4 * first - back));
      };
      SortedRows<Side>::template walk<Sample, Rows>(at, [&](int y, u32 lanes) {
        u32& result = results[y * result_pitch + threadIdx.x];
        if (same<Sample, u8> && back == 0) lanes = __byte_perm(result, lanes, 0x7351);
        result = is_float<Sample> ? flipped(lanes) : lanes;
      });
    }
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
