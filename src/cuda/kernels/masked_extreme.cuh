// Extremes under masks of any size and shape, from a padded copy of the input. A thread has 16 bytes of `Rows` rows. It
// keeps the extremes under one column of the mask, and takes the columns from both sides inwards, as in Horner's rule:
// for each, what it has so far moves one pixel along the row, to the next thread if need be, and takes that column in.
// So where a column holds the one before it, as in an ellipse, each row and each column costs one comparison.
#pragma once

#include "output.cuh"
#include "ranks.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// `Across` threads are side by side in a row, and the block's others have the rows below.
template <bool Greatest, int Channels, int Threads, int Across, int Rows, class T, class Out>
struct MaskedExtreme {
  MaskSteps steps;
  /// From the top of the first row's halo on.
  Address padded;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ T results[Threads * Rows * lanes + lanes];
    Area area = tile_of(output.tiling);
    area.end = min(area.end, area.begin + Across * lanes - 2 * steps.lead);
    const int top = static_cast<int>(threadIdx.x / Across) * Rows;
    const int first = static_cast<int>(threadIdx.x % Across) * lanes;
    // Threads beyond the halo repeat its ends.
    const int i = min(max(area.begin - steps.lead + first + steps.padded_lead, 0), steps.padded_samples - lanes);
    const u8* rows[Rows];
    Held column[Rows];
    Held left[Rows];
    Held right[Rows];
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      rows[r] = sample_at<T>(row_of(padded, area.y - output.tiling.first_row + min(top + r, area.rows - 1)), i);
      column[r] = left[r] = right[r] = empty();
    }
    int turn = 0;
#pragma unroll 1
    for (const MaskStep* next = steps.all; next != steps.all + steps.count; ++next) {
      const MaskStep step = *next;
      if (step.start != MaskStep::extends) {
#pragma unroll
        for (int r = 0; r < Rows; ++r) column[r] = empty();
      }
      if (step.start == MaskStep::joins) {
#pragma unroll
        for (int r = 0; r < Rows; ++r) left[r] = right[r] = either(left[r], right[r]);
      }
#pragma unroll 2
      for (int y = step.first; y < step.first + step.count; ++y) {
        const i64 offset = static_cast<u32>(y) * padded.stride;
#pragma unroll
        for (int r = 0; r < Rows; ++r) column[r] = either(column[r], held(rows[r] + offset));
      }
#pragma unroll 1
      for (int k = 0; k < step.from_left; ++k) move<true>(left, column, turn ^= 1);
#pragma unroll 1
      for (int k = 0; k < step.from_right; ++k) move<false>(right, column, turn ^= 1);
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const Held all = steps.ends_on_right != 0 ? right[r] : left[r];
      Pack<T, lanes> samples;
#pragma unroll
      for (int k = 0; k < 4; ++k)
        samples.word[k] =
            same<T, u8> ? __byte_perm(all.of[2 * k % count], all.of[(2 * k + 1) % count], 0x7351) : all.of[k];
      store_pack(results + (top + r) * Across * lanes + first, samples);
    }
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, Across * lanes, area.y, area.begin - steps.lead};
    output.template store_tile<Threads>(context, area);
  }

 private:
  static constexpr int lanes = lanes_of<T>;
  /// The registers of a row. Bytes are compared as the high halves of 16-bit lanes, the even and the odd ones apart.
  static constexpr int count = same<T, u8> ? 8 : 4;
  /// Those that hold the pixel at either end, and their samples.
  static constexpr int edge = same<T, u8> ? 2 : (Channels * size_of<T> + 3) / 4;
  static constexpr int edge_samples = edge * lanes / count;

  struct Held {
    u32 of[count];
  };

  __forceinline__ static Held empty() {
    constexpr u32 lowest = is_float<T> ? 0xFF800000U : (same<T, i16> ? 0x80008000U : 0);
    Held none;
#pragma unroll
    for (u32& each : none.of) each = Greatest ? lowest : (is_float<T> ? 0x7F800000U : ~lowest);
    return none;
  }

  __forceinline__ static Held held(const u8* from) {
    const auto samples = load_pack<T, lanes, Access::aligned>(from);
    Held all;
#pragma unroll
    for (int k = 0; k < count; ++k)
      all.of[k] = same<T, u8> ? samples.word[k / 2] << (k % 2 == 0 ? 8 : 0) : samples.word[k % 4];
    return all;
  }

  __forceinline__ static Held either(Held a, const Held& b) {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      if constexpr (is_float<T>) {
        a.of[k] = __float_as_uint(float_extreme<Greatest>(__uint_as_float(a.of[k]), __uint_as_float(b.of[k])));
      } else {
        a.of[k] = extreme_lanes<T, Greatest>(a.of[k], b.of[k]);
      }
    }
    return a;
  }

  /// The register that starts at sample `first` of `row`.
  __forceinline__ static u32 starting_at(const u32 (&row)[count + edge], int first) {
    if constexpr (is_float<T>) return row[first];
    constexpr int next = same<T, u8> ? 2 : 1;
    const int k = first / (2 * next) * next + first % next;
    return first / next % 2 == 0 ? row[k] : __funnelshift_r(row[k], row[least(k + next, count + edge - 1)], 16);
  }

  /// Each pixel of `rows` becomes the extreme of `column` and its neighbour on the left, or else the right.
  template <bool FromLeft>
  __forceinline__ static void move(Held (&rows)[Rows], const Held (&column)[Rows], int turn) {
    const auto lane = static_cast<int>(threadIdx.x % 32);
    const auto own = [&](int k) { return rows[k / edge].of[(FromLeft ? count - edge : 0) + k % edge]; };
    u32 beside[Rows * edge];
#pragma unroll
    for (int k = 0; k < Rows * edge; ++k) beside[k] = __shfl_sync(~0U, own(k), (lane + (FromLeft ? 31 : 1)) % 32);
    if constexpr (Across > 32) pass_between_warps(beside, lane == (FromLeft ? 0 : 31), FromLeft ? -1 : 1, turn);
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      u32 row[count + edge];
#pragma unroll
      for (int k = 0; k < count; ++k) row[(FromLeft ? edge : 0) + k] = rows[r].of[k];
#pragma unroll
      for (int k = 0; k < edge; ++k) row[(FromLeft ? 0 : count) + k] = beside[r * edge + k];
#pragma unroll
      for (int k = 0; k < count; ++k) {
        const int first = same<T, u8> ? k / 2 * 4 + k % 2 : k * lanes / count;
        rows[r].of[k] = starting_at(row, first + (FromLeft ? edge_samples - Channels : Channels));
      }
      rows[r] = either(rows[r], column[r]);
    }
  }

  /// The lane at one end of each warp has got what its other end passes on, and swaps that for the next warp's.
  __forceinline__ static void pass_between_warps(u32 (&beside)[Rows * edge], bool is_at_end, int next, int turn) {
    constexpr int warps = Threads / 32;
    __shared__ u32 passed[2][warps][Rows * edge];
    const auto warp = static_cast<int>(threadIdx.x / 32);
#pragma unroll
    for (int k = 0; k < Rows * edge && is_at_end; ++k) passed[turn][warp][k] = beside[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Rows * edge && is_at_end; ++k) beside[k] = passed[turn][(warp + warps + next) % warps][k];
  }
};

}  // namespace pixlane::kernels
