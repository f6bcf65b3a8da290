// Medians, and extremes under small masks, fully unrolled. A thread walks down one word of a tile in shared memory.
// Bytes are compared as the high halves of 16-bit lanes, where the low halves do no harm, so a word takes two walks.
#pragma once

#include "output.cuh"
#include "ranks.cuh"

namespace pixlane::kernels {

// A method has `walk<T, Rows>(at, put)`, where `at(y, x)` gives the register under a tap of the first row's window, and
// `put(y, lanes)` takes each row's result.

/// Each row is sorted once, and two output rows share the merging of their common rows.
template <int Side>
struct Middle {
  static constexpr int height = Side;
  static constexpr int width = Side;
  static constexpr NotANumber nan = NotANumber::highest;

  template <class T, int Rows, class At, class Put>
  __forceinline__ static void walk(const At& at, const Put& put) {
    Sorted<Side> rows[Rows + Side - 1];
    Sorted<2 * Side> upper{};
#pragma unroll
    for (int y = 0; y < Rows + Side - 1; ++y) {
#pragma unroll
      for (int x = 0; x < Side; ++x) rows[y].lanes[x] = at(y, x);
      rows[y] = sort<T>(rows[y]);
      if (y % 2 == 0 || y < 3) continue;
      const auto lower = merge<T>(rows[y - 2], rows[y - 1]);
      const auto put_two = [&](const auto& common) {
        put(y - Side, of<T>(common, rows[y - Side]));
        put(y - Side + 1, of<T>(common, rows[y]));
      };
      if constexpr (Side == 3) {
        put_two(lower);
      } else {
        if (y >= Side) put_two(merge<T>(upper, lower));
        upper = lower;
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

/// Bit `y * Width + x` of `Mask` says whether a tap counts. The compiler merges the work of equal rows of the mask.
template <bool Greatest, int Height, int Width, u64 Mask>
struct Extreme {
  static constexpr int height = Height;
  static constexpr int width = Width;
  static constexpr NotANumber nan = Greatest ? NotANumber::highest : NotANumber::lowest;

  template <class T, int Rows, class At, class Put>
  __forceinline__ static void walk(const At& at, const Put& put) {
    u32 results[Rows] = {};
#pragma unroll
    for (int y = 0; y < Rows + Height - 1; ++y) {
#pragma unroll
      for (int k = 0; k < Height; ++k) {
        const u64 taps = Mask >> k * Width & ((1U << Width) - 1);
        if (y < k || y - k >= Rows || taps == 0) continue;
        u32 across = 0;
#pragma unroll
        for (int x = 0; x < Width; ++x) {
          if ((taps >> x & 1) != 0)
            across = taps % (1U << x) == 0 ? at(y, x) : extreme_lanes<T, Greatest>(across, at(y, x));
        }
        results[y - k] =
            Mask % (u64{1} << k * Width) == 0 ? across : extreme_lanes<T, Greatest>(results[y - k], across);
      }
      if (y >= Height - 1) put(y - (Height - 1), results[y - (Height - 1)]);
    }
  }
};

template <int Threads, int Rows, class Method, class In, class Out>
struct Window {
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample tile[tile_rows * pitch];
    alignas(16) __shared__ u32 results[Rows * result_pitch];
    const Area area = tile_of(output.tiling);
    constexpr Reach reach{Method::height / 2, (Method::height - 1) / 2, Method::width / 2, (Method::width - 1) / 2};
    input.template load_tile<Threads, tile_rows, pitch>(grown(area, reach, In::channels), tile, area.begin - pad);
    Context context = output.prepare();
    __syncthreads();

    const u32* const words = reinterpret_cast<const u32*>(tile) + threadIdx.x;
    // The word that starts `shift` bytes from a tap.
    const auto at = [&](int y, int x, int shift) {
      const int byte = (y * pitch + pad + (x - Method::width / 2) * In::channels) * size_of<Sample> + shift;
      if constexpr (is_float<Sample>) return key_of<Method::nan>(words[byte / 4]);
      return byte % 4 == 0 ? words[byte / 4] : __funnelshift_r(words[byte / 4], words[byte / 4 + 1], byte % 4 * 8);
    };
    u32 evens[Rows] = {};
    if constexpr (same<Sample, u8>) {
      Method::template walk<Sample, Rows>([&](int y, int x) { return at(y, x, -1); },
                                          [&](int y, u32 lanes) { evens[y] = lanes; });
    }
    Method::template walk<Sample, Rows>([&](int y, int x) { return at(y, x, 0); },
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
  static constexpr int per_word = 4 / size_of<Sample>;
  static constexpr int pad = round_up(Method::width / 2 * In::channels + (same<Sample, u8> ? 1 : 0), lanes_of<Sample>);
  static constexpr int pitch = Threads * per_word + 2 * pad;
  static constexpr int tile_rows = Rows + Method::height - 1;
  static constexpr int result_pitch = Threads + 4;
};

}  // namespace pixlane::kernels
