// Separable `u8` filters on the integer tensor cores, for weights from 0 to 255. Each pass is a product with a banded
// matrix of weights. The row weights add up to at most 257, so the row pass fits 16 bits, and its high and low bytes go
// through the column pass apart.
//
// A warp takes 16 samples across and works downwards, 16 rows at a time. The row pass is computed transposed, which
// leaves in each thread just the bytes that it must supply to the column pass: the host orders the rows and columns of
// both matrices to suit, and nothing moves between threads.
#pragma once

#include "finish.cuh"
#include "output.cuh"

namespace pixlane::kernels {

/// `Lead` is how many samples before its first a warp starts to read, and `RowSteps` times 32 how many it reads.
/// `Taps` is the filter's height.
template <int Warps, int Width, int Height, int Lead, int RowSteps, int Taps, class Finish, class In, class Out>
struct MatrixSeparable {
  static constexpr int threads = 32 * Warps;
  /// Each lane's share of the matrices: those of the row pass, then those of the column pass.
  const Words<4>* matrices;
  Reach reach;
  Finish finish;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ u8 tile[tile_rows * pitch];
    const Area area = tile_of(output.tiling);
    const int lane = static_cast<int>(threadIdx.x % 32);
    input.template load_tile<threads, Height + Taps - 1, pitch>(grown(area, reach, In::channels), tile,
                                                                area.begin - pad);
    Words<4> across[RowSteps];
    Words<4> down[column_steps];
#pragma unroll
    for (int step = 0; step < RowSteps; ++step) across[step] = matrices[32 * step + lane];
#pragma unroll
    for (int step = 0; step < column_steps; ++step) down[step] = matrices[32 * (RowSteps + step) + lane];
    Context context = output.prepare();
    __syncthreads();

    // The results wait in registers until they can take the place of the input.
    const int first = static_cast<int>(threadIdx.x / 32) * 16;
    u32 results[strips][Height / 8];
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      const u8* from = tile + lane / 4 * pitch + pad - Lead + first + strip * 16 * Warps + lane % 4 * 8;
      filter_strip(from, across, down, results[strip]);
    }
    __syncthreads();
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      u8* to = tile + lane / 4 * result_pitch + first + strip * 16 * Warps + lane % 4 * 4;
#pragma unroll
      for (int k = 0; k < Height / 8; ++k) *reinterpret_cast<u32*>(to + 8 * k * result_pitch) = results[strip][k];
    }
    __syncthreads();
    context.shared = {tile, result_pitch, area.y, area.begin};
    output.template store_tile<threads, Width, Height>(context, area);
  }

 private:
  static constexpr int strips = Width / (16 * Warps);
  /// This many times 16 input rows make 16 output rows.
  static constexpr int spanned = (Taps + 30) / 16;
  static constexpr int column_steps = (spanned + 1) / 2;
  static constexpr int pad = round_up(Lead, 16);
  static constexpr int tile_rows = Height + 16 * (spanned - 1);
  // These pitches spread the rows that a warp touches at once over all banks.
  static constexpr int pitch = round_up(pad - Lead + Width - 16 + 32 * RowSteps + 32, 64) - 32;
  static constexpr int result_pitch = Width + 16;

  /// The row pass of 16 rows: for each half of the strip's samples, the low and the high bytes of four rows.
  struct Group {
    u32 low[2];
    u32 high[2];
  };

  __forceinline__ static Group row_pass(const u8* from, const Words<4> (&across)[RowSteps]) {
    u32 sums[2][4] = {};
#pragma unroll
    for (int step = 0; step < RowSteps; ++step) {
#pragma unroll
      for (int rows = 0; rows < 2; ++rows) {
        const Words<2> bytes = *reinterpret_cast<const Words<2>*>(from + 8 * rows * pitch + 32 * step);
        multiply_add_bytes(sums[rows], across[step].word, bytes.word[0], bytes.word[1]);
      }
    }
    Group group;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const u32 upper = __byte_perm(sums[0][2 * half], sums[0][2 * half + 1], 0x5140);
      const u32 lower = __byte_perm(sums[1][2 * half], sums[1][2 * half + 1], 0x5140);
      group.low[half] = __byte_perm(upper, lower, 0x5410);
      group.high[half] = __byte_perm(upper, lower, 0x7632);
    }
    return group;
  }

  __forceinline__ void filter_strip(const u8* from, const Words<4> (&across)[RowSteps],
                                    const Words<4> (&down)[column_steps], u32 (&results)[Height / 8]) const {
    Group groups[tile_rows / 16];
#pragma unroll
    for (int last = 0; last < tile_rows / 16; ++last) {
      groups[last] = row_pass(from + 16 * last * pitch, across);
      const int block = last - (spanned - 1);
      if (block < 0) continue;
      u32 sums[2][4] = {};
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        // An odd last group is paired with itself, against zeros.
#pragma unroll
        for (int step = 0; step < column_steps; ++step) {
          multiply_add_bytes(sums[half], down[step].word, groups[block + 2 * step].high[half],
                             groups[least(block + 2 * step + 1, last)].high[half]);
        }
#pragma unroll
        for (int k = 0; k < 4; ++k) sums[half][k] = sums[half][k] * 256 + finish.start();
#pragma unroll
        for (int step = 0; step < column_steps; ++step) {
          multiply_add_bytes(sums[half], down[step].word, groups[block + 2 * step].low[half],
                             groups[least(block + 2 * step + 1, last)].low[half]);
        }
      }
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        results[2 * block + row] = finish.template pack<4>([&](int k) { return sums[k / 2][2 * row + k % 2]; }).word[0];
      }
    }
  }
};

}  // namespace pixlane::kernels
