// Filters of any size and type. A thread computes one sample of `Rows` rows, so that each sample it reads from shared
// memory serves them all. The input passes through shared memory as many rows at a time as fit. Integer sums wrap
// on the way and end within `Accumulator`.
#pragma once

#include "finish.cuh"
#include "output.cuh"

namespace pixlane::kernels {

template <int Threads, int Rows, class Accumulator, class Finish, class In, class Out>
struct LoopedFilter {
  /// For each input row and each tap across, the weights of the `Rows` output rows; 0 where one is out of reach.
  const Accumulator* weights;
  Reach reach;
  Finish finish;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample tile[tile_samples];
    alignas(16) __shared__ Finished results[Rows * result_pitch];
    const Area area = tile_of(output.tiling);
    const Area needed = grown(area, reach, channels);
    const int pad = round_up(reach.left * channels, lanes_of<Sample>);
    const int pitch = Threads + 2 * pad;
    const int rows_at_once = tile_samples / pitch;
    const Context from = input.prepare();

    Accumulator sums[Rows];
#pragma unroll
    for (int k = 0; k < Rows; ++k) sums[k] = finish.start();
    const Accumulator* weight = weights;
    for (int done = 0; done < needed.rows; done += rows_at_once) {
      const Area part{needed.y + done, min(rows_at_once, needed.rows - done), needed.begin, needed.end};
      input.template load_tile<Threads, 2>(from, part, tile, area.begin - pad, pitch, input.constant());
      __syncthreads();
#pragma unroll 1
      for (int y = 0; y < part.rows; ++y) {
        const Sample* sample = tile + y * pitch + pad - reach.left * channels + threadIdx.x;
#pragma unroll 4
        for (int x = 0; x <= reach.left + reach.right; ++x, weight += Rows) {
          add_tap(static_cast<Accumulator>(sample[x * channels]), weight, sums);
        }
      }
      __syncthreads();
    }

    const auto finished = finish.template pack<Rows>([&](int k) { return sums[k]; });
#pragma unroll
    for (int k = 0; k < Rows; ++k) results[k * result_pitch + threadIdx.x] = finished[k];
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, result_pitch, area.y, area.begin};
    output.template store_tile<Threads>(context, area);
  }

 private:
  using Sample = typename In::Sample;
  using Finished = typename Finish::Sample;
  static constexpr int channels = In::channels;
  /// Holds four rows of the widest filter. More would mean fewer barriers, and fewer blocks at once.
  static constexpr int tile_samples = 21 * 1024 / size_of<Sample>;
  static constexpr int result_pitch = Threads + lanes_of<Finished>;

  __forceinline__ static void add_tap(Accumulator sample, const Accumulator* weight, Accumulator (&sums)[Rows]) {
    const auto each = load_pack<Accumulator, Rows, Access::aligned>(weight);
#pragma unroll
    for (int k = 0; k < Rows; ++k) {
      if (!is_float<Accumulator> || each[k] != 0) sums[k] = multiply_add(each[k], sample, sums[k]);
    }
  }
};

}  // namespace pixlane::kernels
