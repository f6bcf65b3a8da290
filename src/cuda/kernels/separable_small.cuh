// Separable filters in `f32` of a few taps and no zero weights, fully unrolled. One piece of shared memory holds in
// turn the input's tile, the column pass, and the results. A thread takes one column down the tile, and then packs of
// four along the rows.
#pragma once

#include "finish.cuh"
#include "orders.cuh"
#include "output.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// A tile and its halo are `Threads` samples wide.
template <int Threads, int Rows, int Height, int Width, Order O, class Finish, class In, class Out>
struct SmallSeparable {
  PassWeights column;
  PassWeights row;
  Finish finish;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ f32 shared[words];
    Area area = tile_of(output.tiling);
    area.end = min(area.end, area.begin + width);
    constexpr Reach reach{Height / 2, (Height - 1) / 2, Width / 2, (Width - 1) / 2};
    auto* const tile = reinterpret_cast<Sample*>(shared);
    input.template load_tile<Threads, tile_rows, Threads>(grown(area, reach, channels), tile, area.begin - pad);
    Context context = output.prepare();
    __syncthreads();

    f32 samples[tile_rows];
#pragma unroll
    for (int y = 0; y < tile_rows; ++y) samples[y] = static_cast<f32>(tile[y * Threads + threadIdx.x]);
    // A column of floats is overwritten only by the thread that has read it.
    if constexpr (!is_float<Sample>) __syncthreads();
#pragma unroll
    for (int y = 0; y < Rows; ++y)
      shared[y * Threads + threadIdx.x] =
          fold_unrolled<O, Height, ~0U>([&](int k) { return column.of[k]; }, [&](int k) { return samples[y + k]; });
    __syncthreads();

    const int first = least(static_cast<int>(threadIdx.x) * 4 % Threads, width - 4);
    const int first_row = static_cast<int>(threadIdx.x) * 4 / Threads;
    Pack<Finished, 4> results[Rows / 4];
#pragma unroll
    for (int r = 0; r < Rows / 4; ++r) {
      const auto around =
          load_pack<f32, 4 + 2 * side, Access::aligned>(shared + (first_row + 4 * r) * Threads + first + pad - side);
      results[r] = finish.template pack<4>([&](int j) {
        return fold_unrolled<O, Width, ~0U>([&](int k) { return row.of[k]; },
                                            [&](int k) { return around[side + j + (k - Width / 2) * channels]; });
      });
    }
    __syncthreads();
    auto* const finished = reinterpret_cast<Finished*>(shared);
#pragma unroll
    for (int r = 0; r < Rows / 4; ++r) {
      if (static_cast<int>(threadIdx.x) * 4 % Threads < width)
        store_pack(finished + (first_row + 4 * r) * Threads + first, results[r]);
    }
    __syncthreads();
    context.shared = {finished, Threads, area.y, area.begin};
    output.template store_tile<Threads, Threads, Rows>(context, area);
  }

 private:
  using Sample = typename In::Sample;
  using Finished = typename Finish::Sample;
  static constexpr int channels = In::channels;
  static constexpr int pad = round_up(Width > 1 ? Width / 2 * channels : 1, 16);
  static constexpr int side = round_up(Width / 2 * channels, 4);
  static constexpr int width = Threads - 2 * pad;
  static constexpr int tile_rows = Rows + Height - 1;
  static constexpr int words =
      Threads * (tile_rows * size_of<Sample> > 4 * Rows ? (tile_rows * size_of<Sample> + 3) / 4 : Rows);
};

}  // namespace pixlane::kernels
