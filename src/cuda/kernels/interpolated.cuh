// Resize and regions with the cubic and Lanczos filters that keep their width, as ops::Scaling defines them. A thread
// walks down one column of a tile, with its weights and the last `Taps` input rows, resampled, in registers.
#pragma once

#include "resampled.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

template <int Threads, int MostRows, int Channels, int Taps, class Frame, class Source, class Out>
struct Interpolated {
  Fill fill;
  Frame frame;
  Source source;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample results[MostRows * Threads * Channels + lanes_of<Sample>];
    Area area = tile_of(output.tiling);
    area.end = min(area.end, area.begin + Threads * Channels);
    Context from;
    from.shares_rows = true;
    source.prepare(from);
    frame.prepare(from);
    const bool is_valid = from.crop.size.width > 0;
    const int x = area.begin / Channels + static_cast<int>(threadIdx.x) - from.placement.left;
    const int y = area.y - from.placement.top;
    Sample* const own = results + threadIdx.x * Channels;
    const RowRange shown{max(-y, 0), is_valid ? min(from.placement.height - y, area.rows) : 0};
    const bool has_column = inside(x, from.placement.width) && area.begin + threadIdx.x * Channels < area.end;
#pragma unroll 1
    for (int r = 0; r < area.rows && !(has_column && shown.begin == 0 && shown.end == area.rows); ++r) {
#pragma unroll
      for (int c = 0; c < Channels; ++c)
        own[r * Threads * Channels + c] = static_cast<Sample>(is_valid ? fill.samples[c] : 0);
    }
    if (shown.begin < shown.end) walk(from, has_column ? x : -1, y, shown, own);
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, Threads * Channels, area.y, area.begin};
    output.template store_tile<Threads, 0, 0, false>(context, area);
  }

 private:
  using Sample = typename Source::Sample;
  using Scale = Scaled<Sample>;

  /// Along an axis that keeps its length, there is one tap, the last.
  struct alignas(16) Line {
    f32 weights[Taps];
    int last;
  };

  __noinline__ static void find_line(int from, int to, int position, f32 scale, Line& line) {
    const resampling::Weights weights(Taps == 4 ? resampling::Filter::sharp_cubic : resampling::Filter::lanczos4, from,
                                      to);
    const resampling::Taps taps = weights.taps(position);
    f64 raw[Taps];
    f64 total = 0;
#pragma unroll
    for (int k = 0; k < Taps; ++k) total += raw[k] = weights.raw(taps, k);
#pragma unroll
    for (int k = 0; k < Taps; ++k)
      line.weights[k] = scale * (from == to ? (k == Taps - 1 ? 1 : 0) : resampling::finished<f32>(raw[k], total));
    line.last = taps.first + taps.count - 1;
  }

  /// Sums start at -0, to which a fused multiply-add gives just the product.
  template <class Tap>
  __forceinline__ static f32 weighed(const Line& line, bool is_kept, const Tap& tap) {
    f32 sum = -0.0F;
#pragma unroll
    for (int k = 0; k < Taps; ++k) sum = multiply_add(line.weights[k], tap(k), sum);
    // A weight of 0 does not leave out an infinity.
    return is_float<Sample> && is_kept ? tap(Taps - 1) : sum;
  }

  /// `x` and `y` are in the scaled image, and `x` is -1 for a thread with no column.
  __forceinline__ void walk(const Context& from, int x, int y, RowRange shown, Sample* own) const {
    __shared__ Line lines[Threads + MostRows];
    const Crop& crop = from.crop;
    const auto thread = static_cast<int>(threadIdx.x);
    if (x >= 0) find_line(crop.size.width, from.placement.width, x, Scale::first, lines[thread]);
    if (shown.begin + thread < shown.end)
      find_line(crop.size.height, from.placement.height, y + shown.begin + thread, Scale::second,
                lines[Threads + thread]);
    __syncthreads();
    if (x < 0) return;
    const bool keeps_width = crop.size.width == from.placement.width;
    const bool keeps_height = crop.size.height == from.placement.height;
    const Line across = lines[thread];
    int columns[Taps];
#pragma unroll
    for (int k = 0; k < Taps; ++k)
      columns[k] = in_frame(across.last - (Taps - 1) + k, crop.x, crop.size.width, crop.frame.width);
    f32 rows[Taps][Channels] = {};
    int next = -(1 << 30);
#pragma unroll 1
    for (int r = shown.begin; r < shown.end; ++r) {
      const Line down = lines[Threads + r - shown.begin];
#pragma unroll 1
      for (next = max(next, keeps_height ? down.last : down.last - (Taps - 1)); next <= down.last; ++next) {
        const int row = in_frame(next, crop.y, crop.size.height, crop.frame.height);
        Pack<Sample, Channels> pixels[Taps];
#pragma unroll
        for (int k = 0; k < Taps; ++k) pixels[k] = load_pixel<Channels>(source, from, row, columns[k]);
#pragma unroll
        for (int c = 0; c < Channels; ++c) {
#pragma unroll
          for (int k = 0; k + 1 < Taps; ++k) rows[k][c] = rows[k + 1][c];
          rows[Taps - 1][c] = weighed(across, keeps_width, [&](int k) { return Scale::operand(pixels[k][c]); });
        }
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c)
        own[r * Threads * Channels + c] =
            saturate<Sample>(weighed(down, keeps_height, [&](int k) { return rows[k][c]; }));
    }
  }
};

}  // namespace pixlane::kernels
