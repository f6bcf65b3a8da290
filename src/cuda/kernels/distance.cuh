// ops::Distance. Each 32 rows of a column become a word with a bit for each 0, and those become each pixel's distance
// to a 0 in its own column, as `u16`. Along a row, the column of the nearest 0 never moves left as the pixel moves
// right. So it is found for every 32nd pixel by bisection, and the pixels between two of those try only the columns
// between theirs.
#pragma once

#include "spans.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

/// ops::Distance::far and longest_side.
constexpr int far_distance = 46341;
constexpr int longest_distance_side = 32767;

/// A tile is 32 rows, and a thread takes `P` pixels of each.
template <int P, class Source>
struct PackColumns {
  Tiling tiling;
  WorkImage zeros;
  Source source;

  __forceinline__ void operator()() const {
    Context context;
    source.prepare(context);
    const Area tile = tile_of(tiling);
    take_span<P>(context, tile.begin + static_cast<int>(threadIdx.x) * P, tiling.row_samples, [&](auto span) {
      constexpr int count = decltype(span)::count;
      u32 words[count] = {};
#pragma unroll 8
      for (int row = 0; row < tile.rows; ++row) {
        const auto samples = span.of(source, context, tile.y + row);
#pragma unroll
        for (int k = 0; k < count; ++k) words[k] |= samples[k] == 0 ? 1U << row : 0;
      }
      store_pack(sample_at<u32>(row_of(zeros.address, tile.y / 32), span.first),
                 make_pack<u32, count>([&](int k) { return words[k]; }));
    });
  }
};

/// A thread takes one word.
struct ColumnDistances {
  Tiling tiling;
  WorkImage zeros;
  WorkImage down;

  __forceinline__ void operator()() const {
    const Area tile = tile_of(tiling);
    const int x = tile.begin + static_cast<int>(threadIdx.x);
    if (x >= tile.end) return;
    const auto word_at = [&](int y) { return reinterpret_cast<const u32*>(row_of(zeros.address, y / 32))[x]; };
    // The rows of the nearest zeros outside the word.
    int above = -far_distance;
    int below = 2 * far_distance;
    for (int y = tile.y - 32; y >= 0 && above < 0; y -= 32) {
      if (const u32 word = word_at(y); word != 0) above = y + 31 - __clz(word);
    }
    for (int y = tile.y + 32; y < down.size.height && below > far_distance; y += 32) {
      if (const u32 word = word_at(y); word != 0) below = y + __ffs(word) - 1;
    }
    const u32 own = word_at(tile.y);
    for (int row = 0; row < tile.rows; ++row) {
      const int y = tile.y + row;
      if ((own >> row & 1) != 0) above = y;
      const int downwards = own >> row != 0 ? __ffs(own >> row) - 1 : below - y;
      reinterpret_cast<u16*>(row_of(down.address, y))[x] =
          static_cast<u16>(min(min(y - above, downwards), +far_distance));
    }
  }
};

/// A block takes a row.
template <int Warps>
struct RowDistances {
  Tiling tiling;
  Address address;
  WorkImage work;

  __forceinline__ void operator()() const {
    // Entry `i + 1` is the nearest column of pixel `32 i`, or of the last pixel. Entry 0 is 0.
    __shared__ int nearest[longest_distance_side / 32 + 3];
    const int y = tiling.first_row + static_cast<int>(block_index(tiling));
    const auto* const down = reinterpret_cast<const u16*>(row_of(work.address, y));
    const auto square_of = [&](int x, int column) {
      return static_cast<u32>((x - column) * (x - column)) + u32{down[column]} * down[column];
    };
    const auto lane = static_cast<int>(threadIdx.x % 32);
    const auto warp = static_cast<int>(threadIdx.x / 32);
    const int last = work.size.width - 1;
    const int count = last / 32 + 2;
    if (threadIdx.x == 0) nearest[0] = 0;
    for (int step = 1 << (31 - __clz(count)); step > 0; step /= 2) {
      __syncthreads();
      for (int i = step + 2 * step * warp; i <= count; i += 2 * step * Warps) {
        const int x = min(32 * (i - 1), last);
        // No nearer 0 is farther across than the one in its own column is down.
        const int first = max(nearest[i - step], x - down[x]);
        const int end = min(i + step <= count ? nearest[i + step] : last, x + down[x]);
        u64 best = ~u64{0};
        for (int column = first + lane; column <= end; column += 32)
          best = min(best, u64{square_of(x, column)} << 32 | static_cast<u32>(column));
        if (first < end) best = fold_warp(best, [](u64 a, u64 b) { return min(a, b); });
        if (lane == 0) nearest[i] = static_cast<int>(static_cast<u32>(best));
      }
    }
    __syncthreads();
    for (auto x = static_cast<int>(threadIdx.x); x <= last; x += 32 * Warps) {
      u32 least = square_of(x, x);
      const int end = min(nearest[x / 32 + 2], x + down[x]);
      for (int column = max(nearest[x / 32 + 1], x - down[x]); column <= end; ++column)
        least = min(least, square_of(x, column));
      const f32 distance = least >> 31 != 0 ? __uint_as_float(0x7F800000U) : __fsqrt_rn(static_cast<f32>(least));
      store_sample(sample_at<f32>(row_of(address, y), x), make_pack<f32, 1>([&](int) { return distance; }));
    }
  }
};

}  // namespace pixlane::kernels
