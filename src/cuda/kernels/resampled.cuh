// Resize and regions with a filter, as ops::Scaling defines them. A block makes a tile 32 pixels wide, with a lane for
// each column. The input rows under it are resampled into shared memory some at a time, and each thread adds those to
// the sums of its own output rows. No integer sum leaves 31 bits, since the weights' sizes add up to less than 2.
#pragma once

#include "fitted.cuh"
#include "output.cuh"
#include "resampling_weights.hpp"

namespace pixlane::kernels {

/// These two tell the context what is resized, and where it goes.
struct WholeFrame {
  Extent size;
  Placement placement;

  __forceinline__ void prepare(Context& context) const {
    context.crop = {0, 0, size, size, {}, 0};
    context.placement = placement;
  }
};

template <bool Corners, int Rule, int LongestSide>
struct BoxOfFrame {
  Extent size;
  BoxParts boxes;

  __forceinline__ void prepare(Context& context) const {
    context.crop = found_once<Crop>([&] {
      const Crop crop = read_crop<Corners>(boxes);
      return max(crop.size.height, crop.size.width) <= LongestSide ? crop : Crop{};
    });
    context.part = context.crop.part;
    context.placement = placement_in<Rule>(context.crop, size);
  }
};

/// The index in a frame of `length` for a tap of a crop that has `side` pixels from `corner` on.
__forceinline__ int in_frame(int tap, int corner, int side, int length) {
  return min(max(corner + min(max(tap, 0), side - 1), 0), length - 1);
}

/// Each of the `Warps` makes `Rows` rows.
template <int Warps, int Rows, int Channels, int Filter, class Sum, class Frame, class Source, class Out>
struct Resampled {
  Fill fill;
  Frame frame;
  Source source;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample results[height * 32 * Channels + lanes_of<Sample>];
    Area area = tile_of(output.tiling);
    area.end = min(area.end, area.begin + 32 * Channels);
    Context from;
    source.prepare(from);
    frame.prepare(from);
    const Placement& placed = from.placement;
    const bool is_valid = from.crop.size.width > 0;
    // The tile's part of the scaled image.
    const int x = area.begin / Channels - placed.left;
    const int y = area.y - placed.top;
    const Shown columns{max(x, 0), min(area.end / Channels - placed.left, placed.width)};
    const Shown rows{max(y, 0), min(y + area.rows, placed.height)};

    Sum sums[Rows][Channels];
    if (is_valid && columns.begin < columns.end && rows.begin < rows.end) add_up(from, columns, x, rows, y, sums);
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const bool is_shown = is_valid && columns.has(x + lane()) && rows.has(y + own_row(r));
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        results[(own_row(r) * 32 + lane()) * Channels + c] =
            is_shown ? saturate<Sample>(finish(sums[r][c])) : static_cast<Sample>(is_valid ? fill.samples[c] : 0);
      }
    }
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, 32 * Channels, area.y, area.begin};
    output.template store_tile<32 * Warps, 0, 0, false>(context, area);
  }

 private:
  using Sample = typename Source::Sample;
  static constexpr int height = Warps * Rows;
  static constexpr auto filter = static_cast<resampling::Filter>(Filter);
  /// The weights of a column that are kept. Any more are worked out again for each row.
  static constexpr int kept_taps = filter == resampling::Filter::nearest ? 8 : 96;
  /// The input rows in shared memory at once.
  static constexpr int chunk = 32;

  struct Shown {
    int begin;
    int end;

    __forceinline__ bool has(int index) const { return index >= begin && index < end; }
  };

  /// The taps of a column or a row of the tile, and the sum of their weights.
  struct Line {
    resampling::Taps taps;
    f64 total;
  };

  __forceinline__ static int lane() { return static_cast<int>(threadIdx.x % 32); }
  __forceinline__ static int warp() { return static_cast<int>(threadIdx.x / 32); }
  __forceinline__ static int own_row(int r) { return warp() * Rows + r; }

  __forceinline__ static Sum start() { return is_float<Sum> ? -0.0F : 1 << (resampling::weight_bits - 1); }
  __forceinline__ static Sum finish(Sum sum) {
    if constexpr (is_float<Sum>) {
      return sum;
    } else {
      return min(max(sum >> resampling::weight_bits, 0), 255);
    }
  }

  /// `x` and `y` are the tile's corner. A thread outside the part that is shown makes the nearest pixel inside.
  __forceinline__ void add_up(const Context& from, Shown columns, int x, Shown rows, int y,
                              Sum (&sums)[Rows][Channels]) const {
    __shared__ Line lines[32 + height];
    __shared__ Sum column_weights[kept_taps][32];
    __shared__ Sum row_weights[height][chunk];
    __shared__ Sum resampled[chunk][Channels][32];
    const Crop& crop = from.crop;
    const resampling::Weights across(filter, crop.size.width, from.placement.width);
    const resampling::Weights down(filter, crop.size.height, from.placement.height);
    if (const int i = static_cast<int>(threadIdx.x); i < 32 + height) {
      const resampling::Weights weights = choose(i < 32, across, down);
      const Shown shown = choose(i < 32, columns, rows);
      const resampling::Taps taps = weights.taps(min(max(i < 32 ? x + i : y + i - 32, shown.begin), shown.end - 1));
      lines[i] = {taps, weights.total(taps)};
    }
    __syncthreads();
    const Line column = lines[lane()];
    const Line* const row_lines = lines + 32;
    const auto column_weight = [&](int k) {
      return resampling::finished<Sum>(across.raw(column.taps, k), column.total);
    };
#pragma unroll 1
    for (int k = warp(); k < min(column.taps.count, kept_taps); k += Warps)
      column_weights[k][lane()] = column_weight(k);
#pragma unroll
    for (int i = 0; i < Rows * Channels; ++i) sums[i / Channels][i % Channels] = start();

    const int end = row_lines[height - 1].taps.first + row_lines[height - 1].taps.count;
#pragma unroll 1
    for (int top = row_lines[0].taps.first; top < end; top += chunk) {
      __syncthreads();
#pragma unroll 1
      for (int i = warp(); i < min(chunk, end - top); i += Warps) {
        // A filter that does not widen leaves rows out.
        bool is_needed = kept_taps > 8;
#pragma unroll
        for (int r = 0; r < height; ++r)
          is_needed |= inside(top + i - row_lines[r].taps.first, row_lines[r].taps.count);
        if (!is_needed) continue;
        const int row = in_frame(top + i, crop.y, crop.size.height, crop.frame.height);
        Sum sum[Channels];
#pragma unroll
        for (Sum& each : sum) each = start();
        const auto add_tap = [&](int k, Sum weight) {
          const auto pixel = load_pixel<Channels>(
              source, from, row, in_frame(column.taps.first + k, crop.x, crop.size.width, crop.frame.width));
#pragma unroll
          for (int c = 0; c < Channels; ++c) sum[c] = multiply_add(weight, widened<Sum>(pixel[c]), sum[c]);
        };
#pragma unroll 4
        for (int k = 0; k < min(column.taps.count, kept_taps); ++k) add_tap(k, column_weights[k][lane()]);
#pragma unroll 1
        for (int k = kept_taps; kept_taps > 8 && k < column.taps.count; ++k) add_tap(k, column_weight(k));
#pragma unroll
        for (int c = 0; c < Channels; ++c) resampled[i][c][lane()] = finish(sum[c]);
      }
#pragma unroll 1
      for (int r = own_row(0); r < own_row(Rows); ++r) {
        const Line& line = row_lines[r];
        if (const int k = top + lane() - line.taps.first; inside(k, line.taps.count))
          row_weights[r][lane()] = resampling::finished<Sum>(down.raw(line.taps, k), line.total);
      }
      __syncthreads();
#pragma unroll
      for (int r = 0; r < Rows; ++r) {
        const resampling::Taps& taps = row_lines[own_row(r)].taps;
        for (int i = max(taps.first - top, 0); i < min(taps.first + taps.count - top, chunk); ++i) {
#pragma unroll
          for (int c = 0; c < Channels; ++c)
            sums[r][c] = multiply_add(row_weights[own_row(r)][i], resampled[i][c][lane()], sums[r][c]);
        }
      }
    }
  }
};

}  // namespace pixlane::kernels
