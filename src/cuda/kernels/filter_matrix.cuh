// `u8` filters on the integer tensor cores. Filtering a row is a product with a banded matrix of weights. A warp takes
// a strip of 16 samples, 16 rows at a time, from a tile in shared memory. The host orders the rows and columns of the
// matrices so that each thread loads 8 neighbouring bytes and ends with 4, and nothing moves between threads.
//
// `Lead` is how many samples before its strip a warp starts to read, and `Steps` times 32 how many it reads. `Taps` is
// the filter's height. The matrices hold four words for each lane, one after another.
#pragma once

#include "finish.cuh"
#include "output.cuh"

namespace pixlane::kernels {

/// The thread's 8 bytes of the row at `from`.
__forceinline__ Words<2> eight_bytes(const u8* from) { return *reinterpret_cast<const Words<2>*>(from); }

/// Any weights from -128 to 127, with a matrix for each of their rows. Sums wrap, and end within 32 bits.
template <int Lead, int Steps, int Taps>
struct DenseMatrices {
  static constexpr int lead = Lead;
  static constexpr int steps = Steps;
  static constexpr int taps = Taps;
  static constexpr int extra_rows = Taps - 1;

  template <int Height, int Pitch, class Finish>
  __forceinline__ static void filter_strip(const Words<4>* matrices, const u8* from, const Finish& finish,
                                           u32 (&results)[Height / 8]) {
    u32 sums[Height / 16][2][4];
#pragma unroll
    for (int k = 0; k < Height / 2; ++k) sums[k / 8][k / 4 % 2][k % 4] = finish.start();
#pragma unroll 1
    for (int tap = 0; tap < Taps; ++tap, from += Pitch, matrices += 32 * Steps) {
#pragma unroll
      for (int step = 0; step < Steps; ++step) {
        const Words<4> weights = matrices[32 * step];
#pragma unroll
        for (int block = 0; block < Height / 16; ++block) {
          const Words<2> upper = eight_bytes(from + 16 * block * Pitch + 32 * step);
          const Words<2> lower = eight_bytes(from + (16 * block + 8) * Pitch + 32 * step);
          const u32 samples[4] = {upper.word[0], lower.word[0], upper.word[1], lower.word[1]};
          multiply_add_bytes<true>(sums[block][0], samples, weights.word[0], weights.word[2]);
          multiply_add_bytes<true>(sums[block][1], samples, weights.word[1], weights.word[3]);
        }
      }
    }
#pragma unroll
    for (int row = 0; row < Height / 8; ++row) {
      results[row] = finish.template pack<4>([&](int k) { return sums[row / 2][k / 2][row % 2 * 2 + k % 2]; }).word[0];
    }
  }
};

/// Separable weights from 0 to 255, with the matrices of the row pass and then those of the column pass. The row
/// weights add up to at most 257, so the row pass fits 16 bits, and its high and low bytes go through the column pass
/// apart. It is computed transposed, which leaves in each thread just the bytes that it must supply there.
template <int Lead, int Steps, int Taps>
struct SeparableMatrices {
  static constexpr int lead = Lead;
  static constexpr int steps = Steps;
  static constexpr int taps = Taps;
  static constexpr int extra_rows = round_up(Taps - 1, 16);

  template <int Height, int Pitch, class Finish>
  __forceinline__ static void filter_strip(const Words<4>* matrices, const u8* from, const Finish& finish,
                                           u32 (&results)[Height / 8]) {
    Words<4> across[Steps];
    Words<4> down[column_steps];
#pragma unroll
    for (int step = 0; step < Steps; ++step) across[step] = matrices[32 * step];
#pragma unroll
    for (int step = 0; step < column_steps; ++step) down[step] = matrices[32 * (Steps + step)];
    Group groups[(Height + extra_rows) / 16];
#pragma unroll
    for (int last = 0; last < (Height + extra_rows) / 16; ++last) {
      groups[last] = row_pass<Pitch>(from + 16 * last * Pitch, across);
      const int block = last - extra_rows / 16;
      if (block < 0) continue;
      u32 sums[2][4] = {};
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        // An odd last group is paired with itself, against zeros.
#pragma unroll
        for (int step = 0; step < column_steps; ++step) {
          multiply_add_bytes<false>(sums[half], down[step].word, groups[block + 2 * step].high[half],
                                    groups[least(block + 2 * step + 1, last)].high[half]);
        }
#pragma unroll
        for (int k = 0; k < 4; ++k) sums[half][k] = sums[half][k] * 256 + finish.start();
#pragma unroll
        for (int step = 0; step < column_steps; ++step) {
          multiply_add_bytes<false>(sums[half], down[step].word, groups[block + 2 * step].low[half],
                                    groups[least(block + 2 * step + 1, last)].low[half]);
        }
      }
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        results[2 * block + row] = finish.template pack<4>([&](int k) { return sums[k / 2][2 * row + k % 2]; }).word[0];
      }
    }
  }

 private:
  static constexpr int column_steps = extra_rows / 32 + 1;

  /// The row pass of 16 rows: for each half of the strip's samples, the low and the high bytes of four rows.
  struct Group {
    u32 low[2];
    u32 high[2];
  };

  template <int Pitch>
  __forceinline__ static Group row_pass(const u8* from, const Words<4> (&across)[Steps]) {
    u32 sums[2][4] = {};
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
#pragma unroll
      for (int rows = 0; rows < 2; ++rows) {
        const Words<2> bytes = eight_bytes(from + 8 * rows * Pitch + 32 * step);
        multiply_add_bytes<false>(sums[rows], across[step].word, bytes.word[0], bytes.word[1]);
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
};

template <int Warps, int Width, int Height, class Method, class Finish, class In, class Out>
struct MatrixFilter {
  const Words<4>* matrices;
  Reach reach;
  Finish finish;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ u8 tile[(Height + Method::extra_rows) * pitch];
    const Area area = tile_of(output.tiling);
    const int lane = static_cast<int>(threadIdx.x % 32);
    input.template load_tile<threads, Height + Method::taps - 1, pitch>(grown(area, reach, In::channels), tile,
                                                                        area.begin - pad);
    Context context = output.prepare();
    __syncthreads();

    // The results wait in registers until they can take the place of the input.
    const int first = static_cast<int>(threadIdx.x / 32) * 16;
    u32 results[strips][Height / 8];
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
      const u8* from = tile + lane / 4 * pitch + pad - Method::lead + first + strip * 16 * Warps + lane % 4 * 8;
      Method::template filter_strip<Height, pitch>(matrices + lane, from, finish, results[strip]);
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
  static constexpr int threads = 32 * Warps;
  static constexpr int strips = Width / (16 * Warps);
  static constexpr int pad = round_up(Method::lead, 16);
  // These pitches spread the rows that a warp touches at once over all banks.
  static constexpr int pitch = round_up(pad - Method::lead + Width - 16 + 32 * Method::steps + 32, 64) - 32;
  static constexpr int result_pitch = Width + 16;
};

}  // namespace pixlane::kernels
