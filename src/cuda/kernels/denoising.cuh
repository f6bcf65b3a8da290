// Large medians and the bilateral filter, as ops/denoising.hpp defines them. A thread has one column of `Rows` rows, so
// that each sample it reads from shared memory serves them all. The input passes through shared memory as many rows at
// a time as fit.
#pragma once

#include "output.cuh"
#include "ranks.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// The input under a tile that is `Width` samples wide.
template <int Threads, int Width, class In>
class WindowRows {
 public:
  using Sample = typename In::Sample;

  __forceinline__ WindowRows(const In& input, const Area& area, int radius)
      : input_(input),
        context_(input.prepare()),
        needed_(grown(area, {radius, radius, radius, radius}, In::channels)),
        pad_(round_up(radius * In::channels, lanes_of<Sample>)),
        origin_(area.begin - pad_) {}

  /// Calls `visit(y, row)` for each, counted from the top of the halo. `row` is at the tile's first column. All threads
  /// of the block must call it.
  template <class Visit>
  __forceinline__ void for_each(const Visit& visit) {
    Sample* const tile = shared_tile();
    const int pitch = Width + 2 * pad_;
    const int at_once = tile_samples / pitch;
#pragma unroll 1
    for (int done = 0; done < needed_.rows; done += at_once) {
      const Area part{needed_.y + done, min(at_once, needed_.rows - done), needed_.begin, needed_.end};
      if (!is_loaded_) {
        __syncthreads();
        input_.template load_tile<Threads, 2>(context_, part, tile, origin_, pitch, input_.constant());
        __syncthreads();
      }
      is_loaded_ = needed_.rows <= at_once;
#pragma unroll 1
      for (int y = 0; y < part.rows; ++y) visit(done + y, tile + y * pitch + pad_);
    }
  }

 private:
  /// Holds five of the widest rows. More would mean fewer loads, and fewer blocks at once.
  static constexpr int tile_samples = 24 * 1024 / size_of<Sample>;

  /// One for all instances of `for_each`.
  __forceinline__ static Sample* shared_tile() {
    alignas(16) __shared__ Sample tile[tile_samples];
    return tile;
  }

  const In& input_;
  Context context_;
  Area needed_;
  int pad_;
  int origin_;
  bool is_loaded_ = false;
};

template <int Threads, class Out, class Sample>
__forceinline__ void store_results(const Out& output, const Area& area, const Sample* results, int pitch) {
  Context context = output.prepare();
  __syncthreads();
  context.shared = {results, pitch, area.y, area.begin};
  output.template store_tile<Threads>(context, area);
}

/// It finds the bits of each median from the highest down, by counting the samples below each guess.
template <int Threads, int Rows, class In, class Out>
struct LargeMedian {
  i64 radius;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    using Sample = typename In::Sample;
    constexpr u32 top = 1U << 31;
    __shared__ Sample results[Rows * Threads];
    const Area area = tile_of(output.tiling);
    const auto reach = static_cast<int>(radius);
    const int side = 2 * reach + 1;
    WindowRows<Threads, Threads, In> rows(input, area, reach);
    u32 medians[Rows] = {};
#pragma unroll 1
    for (u32 bit = 1U << (8 * size_of<Sample> - 1); bit > 0; bit /= 2) {
      int below[Rows] = {};
      rows.for_each([&](int y, const Sample* row) {
        // No key is below 0, which leaves out a row that is beyond the window.
        u32 guesses[Rows];
#pragma unroll
        for (int r = 0; r < Rows; ++r) guesses[r] = inside(y - r, side) ? medians[r] | bit : 0;
#pragma unroll 4
        for (int dx = -reach; dx <= reach; ++dx) {
          const Sample sample = row[static_cast<int>(threadIdx.x) + dx * In::channels];
          const u32 key =
              is_float<Sample> ? key_of<NotANumber::highest>(__float_as_uint(sample)) ^ top : static_cast<u32>(sample);
#pragma unroll
          for (int r = 0; r < Rows; ++r) below[r] += key < guesses[r] ? 1 : 0;
        }
      });
#pragma unroll
      for (int r = 0; r < Rows; ++r) medians[r] |= below[r] <= side * side / 2 ? bit : 0;
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      results[r * Threads + threadIdx.x] = is_float<Sample>
                                               ? static_cast<Sample>(__uint_as_float(flipped(medians[r] ^ top)))
                                               : static_cast<Sample>(medians[r]);
    }
    store_results<Threads>(output, area, results, Threads);
  }
};

/// A thread's column is one of pixels.
template <int Threads, int Rows, class In, class Out>
struct Bilateral {
  BilateralShape shape;
  /// If not null, the shape's `color` is there instead.
  Address given;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    using Sample = typename In::Sample;
    constexpr int channels = In::channels;
    __shared__ Sample results[Rows * Threads * channels];
    const Area area = tile_of(output.tiling);
    const int radius = shape.radius;
    const int first = static_cast<int>(threadIdx.x) * channels;
    const f32 color = given.data != nullptr ? load_sample<f32>(row_of(given, 0)) : shape.color;
    WindowRows<Threads, Threads * channels, In> rows(input, area, radius);
    f32 own[Rows][channels] = {};
    rows.for_each([&](int y, const Sample* row) {
#pragma unroll
      for (int i = 0; i < Rows * channels; ++i) {
        if (y - radius == i / channels) own[i / channels][i % channels] = row[first + i % channels];
      }
    });
    f32 sums[Rows][channels];
    f32 totals[Rows];
#pragma unroll
    for (int i = 0; i < Rows * channels; ++i) {
      sums[i / channels][i % channels] = own[i / channels][i % channels];
      totals[i / channels] = 1;
    }
    rows.for_each([&](int y, const Sample* row) {
#pragma unroll 1
      for (int dx = -radius; dx <= radius; ++dx) {
        f32 pixel[channels];
#pragma unroll
        for (int c = 0; c < channels; ++c) pixel[c] = row[first + dx * channels + c];
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
          const int square = dx * dx + (y - radius - r) * (y - radius - r);
          if (!inside(square - 1, radius * radius)) continue;
          f32 distance = absolute(pixel[0] - own[r][0]);
#pragma unroll
          for (int c = 1; c < channels; ++c) distance += absolute(pixel[c] - own[r][c]);
          const f32 weight =
              power_of_two(multiply_add(distance * distance, color, static_cast<f32>(square) * shape.space));
#pragma unroll
          for (int c = 0; c < channels; ++c) sums[r][c] = multiply_add(weight, pixel[c], sums[r][c]);
          totals[r] += weight;
        }
      }
    });
#pragma unroll
    for (int i = 0; i < Rows * channels; ++i) {
      const int r = i / channels;
      results[r * Threads * channels + first + i % channels] = saturate<Sample>(sums[r][i % channels] / totals[r]);
    }
    store_results<Threads>(output, area, results, Threads * channels);
  }

 private:
  __forceinline__ f32 power_of_two(f32 power) const {
    const f32 t = power > shape.least_power ? power : shape.least_power;
    const f32 shifted = t + 0x1.8p23F;
    const f32 rest = t - (shifted - 0x1.8p23F);
    f32 sum = shape.series[0];
#pragma unroll
    for (int k = 1; k < 5; ++k) sum = multiply_add(sum, rest, shape.series[k]);
    return __uint_as_float(__float_as_uint(sum) + (__float_as_uint(shifted) << 23));
  }
};

}  // namespace pixlane::kernels
