// Three box filters down the columns and three along the rows, on `u8` and the integer tensor cores, in two launches.
//
// A warp walks along 32 lines, 16 positions at a time. Each box is a product with a banded matrix, whose result a
// thread gets in the layout in which it supplies the next box's input: with `g` = lane / 4 and `t` = lane % 4, a word
// for each of the lines from 4g on, with the positions t, t + 4, t + 8 and t + 12. So nothing is stored between the
// three. Only the input gets a border, which must be one that mirrors.
//
// The first launch leaves 32 rows of a column side by side in work memory, as such words.
#pragma once

#include "output.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// Byte k of word i becomes byte i of word k.
__forceinline__ Words<4> transposed(const Words<4>& words) {
  Words<4> result;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const u32 upper = __byte_perm(words.word[0], words.word[1], half == 0 ? 0x5140 : 0x7362);
    const u32 lower = __byte_perm(words.word[2], words.word[3], half == 0 ? 0x5140 : 0x7362);
    result.word[2 * half] = __byte_perm(upper, lower, 0x5410);
    result.word[2 * half + 1] = __byte_perm(upper, lower, 0x7632);
  }
  return result;
}

/// Makes up to `Run` positions. A box reaches over `Steps` times 32 for each 16 of them.
template <int Steps, int Run>
struct BoxWalk {
  ThreeBoxes boxes;

  /// `load(index)` gives the thread's four lines at one position, and `put(first, words)` takes the results from the
  /// walk's position `first` on. The walks of a block start at most one position after `begin`, by their `shift`.
  template <int Threads, class Load, class Put>
  __forceinline__ void run(int begin, int shift, int count, int length, RowRange present, const Load& load,
                           const Put& put) const {
    __shared__ int indices[Run + 16 * (lag + window) + 1];
    for (int k = static_cast<int>(threadIdx.x); k <= count + 16 * (lag + window); k += Threads) {
      // Those beyond the reach meet only zeros.
      const int index = border_index(begin - boxes.reach + min(k, count + 2 * boxes.reach), length, boxes.border);
      indices[k] = min(max(index, present.begin), present.end - 1);
    }
    Words<4> weights[3][Steps];
#pragma unroll
    for (int k = 0; k < 3 * Steps; ++k)
      weights[k / Steps][k % Steps] = static_cast<const Words<4>*>(boxes.matrices)[32 * k + threadIdx.x % 32];
    __syncthreads();

    Words<4> inputs[3][window] = {};
#pragma unroll 1
    for (int first = 0; first < Run + 16 * lag; first += 16 * window) {
      Words<4> loaded[window];
#pragma unroll
      for (int k = 0; k < 4 * window; ++k)
        loaded[k / 4].word[k % 4] = load(indices[first + shift + threadIdx.x % 4 + 4 * k]);
#pragma unroll
      for (int j = 0; j < window; ++j) {
        const int done = first + 16 * (j - lag);
        if (done >= count) return;
        Words<4> words = transposed(loaded[j]);
#pragma unroll
        for (int box = 0; box < 3; ++box) {
          inputs[box][j] = words;
          if (first + 16 * j < 16 * (box + 1) * (window - 1)) break;
          words = means(inputs[box], j + 1, weights[box], boxes.reciprocals[box]);
        }
        if (done >= 0) put(done, words);
      }
    }
  }

 private:
  /// In groups of 16 positions: those that a box reads, and how far the results are behind the loads.
  static constexpr int window = 2 * Steps;
  static constexpr int lag = 3 * (window - 1);

  /// `groups` is a ring that starts at `oldest`. The division is that of QuickQuotient; an odd width leaves no ties.
  __forceinline__ static Words<4> means(const Words<4> (&groups)[window], int oldest, const Words<4> (&weights)[Steps],
                                        f32 reciprocal) {
    Words<4> results;
#pragma unroll
    for (int line = 0; line < 4; line += 2) {
      u32 sums[2][4] = {};
#pragma unroll
      for (int step = 0; step < Steps; ++step) {
        const u32* const early = groups[(oldest + 2 * step) % window].word + line;
        const u32* const late = groups[(oldest + 2 * step + 1) % window].word + line;
        const u32 samples[4] = {early[0], early[1], late[0], late[1]};
        multiply_add_bytes<false>(sums[0], samples, weights[step].word[0], weights[step].word[1]);
        multiply_add_bytes<false>(sums[1], samples, weights[step].word[2], weights[step].word[3]);
      }
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        results.word[line + row] =
            saturated_pack<u8, 4>([&](int k) {
              return static_cast<i32>(__float_as_uint(__uint_as_float(sums[k / 2][2 * row + k % 2]) * reciprocal));
            }).word[0];
      }
    }
    return results;
  }
};

/// Each warp has 32 samples of a tile's rows. A row of `work` is for 32 of those.
template <int Warps, class Walk>
struct BoxesDown {
  Tiling tiling;
  Walk walk;
  Extent size;
  RowRange present;
  Plane<u8> input;
  Address work;

  __forceinline__ void operator()() const {
    const Area tile = tile_of(tiling);
    Context context;
    input.prepare(context);
    const int first = tile.begin + static_cast<int>(threadIdx.x / 4 * 4);
    const int last = tiling.row_samples - 1;
    const auto put = [&](int row, const Words<4>& columns) {
      const int y = tile.y - tiling.first_row + row;
      u8* const to = row_of(work, y / 32) + 32 * i64{first} + y % 32 + threadIdx.x % 4 * 4;
#pragma unroll
      for (int k = 0; k < 4; ++k) *reinterpret_cast<u32*>(to + 32 * k) = columns.word[k];
    };
    const auto run = [&](const auto& load) {
      walk.template run<32 * Warps>(tile.y, 0, tile.rows, size.height, present, load, put);
    };
    if (context.misalignment % 4 == 0 && tiling.row_samples % 4 == 0)
      return run([&](int y) { return input.load<4, Access::aligned>(context, y, min(first, last - 3)).word[0]; });
    run([&](int y) {
      return make_pack<u8, 4>([&](int k) { return small_sample(input, context, y, min(first + k, last)); }).word[0];
    });
  }
};

/// A tile is 32 rows high, and each warp has every `Channels`th sample of them.
template <int Run, int Channels, class Walk, class Out>
struct BoxesAcross {
  Walk walk;
  Address work;
  Out output;

  __forceinline__ void operator()() const {
    constexpr int pitch = Run * Channels + 16;
    alignas(16) __shared__ u8 results[32 * pitch];
    Area tile = tile_of(output.tiling);
    tile.end = min(tile.end, tile.begin + Run * Channels);
    const auto warp = static_cast<int>(threadIdx.x / 32);
    const auto word = static_cast<int>(threadIdx.x % 32 / 4);
    const int own = tile.begin % Channels + warp;
    const u8* const from = row_of(work, (tile.y - output.tiling.first_row) / 32) + 32 * (own % Channels) + 4 * word;
    u8* const to = results + (word / 4 * 16 + word % 4) * pitch + threadIdx.x % 4 * Channels + warp;
    const int width = output.tiling.row_samples / Channels;
    walk.template run<32 * Channels>(
        tile.begin / Channels, own / Channels, (tile.end - tile.begin + Channels - 1) / Channels, width, {0, width},
        [&](int x) { return *reinterpret_cast<const u32*>(from + static_cast<u32>(x) * u64{32 * Channels}); },
        [&](int x, const Words<4>& rows) {
#pragma unroll
          for (int k = 0; k < 16; ++k)
            to[k / 4 * 4 * pitch + (x + k % 4 * 4) * Channels] = static_cast<u8>(rows.word[k / 4] >> k % 4 * 8);
        });
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, pitch, tile.y, tile.begin};
    // The stores take a power of two of threads.
    constexpr int storing = Channels == 3 ? 64 : 32 * Channels;
    if (threadIdx.x < storing)
      output.template store_tile<storing, Channels == 3 ? 4 * Run : Channels * Run, 32>(context, tile);
  }
};

}  // namespace pixlane::kernels
