// Orientation histograms. A block owns whole cells, whose bins it keeps in shared memory, and passes their pixels
// through a tile in raster order. Integer votes add atomically into a `Total` that holds a cell of the greatest votes.
// Float votes must add in order, so each bin has a thread that reads all of its cell's.
#pragma once

#include "gradient.cuh"
#include "output.cuh"

namespace pixlane::kernels {

template <int Threads, class Total, bool Signed, bool Count, bool Interpolate, class In, class Out>
struct OrientationHistogram {
  HistogramShape shape;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample tile[tile_samples];
    __shared__ Total totals[histogram_block_bins];
    __shared__ f32 results[histogram_block_bins];
    const Area cells = tile_of(output.tiling);
    const int row_bins = cells.end - cells.begin;
    const int bins = cells.rows * row_bins;
    const Area pixels{cells.y * shape.cell, cells.rows * shape.cell, cells.begin / shape.bins * shape.cell,
                      cells.end / shape.bins * shape.cell};
    const Context from = input.prepare();
    for (int k = threadIdx.x; k < bins; k += Threads) totals[k] = 0;

    const int width = min(pixels.end - pixels.begin, histogram_block_pixels);
    const int pitch = round_up(width, pad) + 3 * pad;
    const int height = min(histogram_block_pixels / width, tile_samples / pitch - 2);
    for (int y = 0; y < pixels.rows; y += height) {
      for (int x = pixels.begin; x < pixels.end; x += width) {
        const Area piece{pixels.y + y, min(height, pixels.rows - y), x, min(x + width, pixels.end)};
        const int origin = x / pad * pad - pad;
        input.template load_tile<Threads, 1>(from, grown(piece, {1, 1, 1, 1}, 1), tile, origin, pitch, 0);
        __syncthreads();
        add_piece({y, piece.rows, x - pixels.begin, piece.end - pixels.begin}, tile + pitch + x - origin, pitch, totals,
                  row_bins, bins);
        __syncthreads();
      }
    }

    for (int k = threadIdx.x; k < bins; k += Threads)
      results[k] = static_cast<f32>(totals[k]) * (exact ? 1.0F / 256 : 1.0F);
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, row_bins, cells.y, cells.begin};
    output.template store_tile<Threads>(context, cells);
  }

 private:
  using Sample = typename In::Sample;
  static constexpr bool exact = !is_float<Total>;
  static constexpr int pad = lanes_of<Sample>;
  static constexpr int tile_samples = 3 * (histogram_block_pixels + 3 * pad);

  /// A pixel's shares of `bin` and of the next. Without a vote, `bin` is -1.
  struct Vote {
    int bin;
    f32 whole;
    f32 upper;
  };

  __forceinline__ int next_bin(int bin) const { return bin + 1 == shape.bins ? 0 : bin + 1; }

  __forceinline__ Vote vote_of(const Sample* pixel, int pitch) const {
    const auto column = [&](int x) { return sobel_column<f32>(pixel[x - pitch], pixel[x], pixel[x + pitch]); };
    const auto [dx, dy] = sobel(column(-1), column(0), column(1));
    if (dx == 0 && dy == 0) return {-1, 0, 0};
    f32 whole = Count ? 1.0F : length(dx, dy);
    if (exact) whole = rintf(256 * whole);
    if constexpr (Interpolate) {
      f32 angle = degrees(dx, dy);
      if (!Signed && angle >= 180) angle -= 180;
      f32 position = multiply_add(angle, shape.bins_per_degree, -0.5F);
      if (position != position) position = 0;
      const f32 below = floorf(position);
      const f32 upper = whole * (position - below);
      return {(static_cast<int>(below) + shape.bins) % shape.bins, whole, exact ? rintf(upper) : upper};
    } else {
      const bool lower = dy < 0 || (dy == 0 && dx < 0);
      const f32 x = lower ? -dx : dx;
      const f32 y = lower ? -dy : dy;
      const bool second_half = Signed && lower;
      const f32* cotangents = shape.cotangents + (second_half ? shape.upper_count : 0);
      int bin = second_half ? shape.lower_first : 0;
#pragma unroll 4
      for (int k = 0; k < (second_half ? shape.lower_count : shape.upper_count); ++k)
        bin += x <= y * cotangents[k] ? 1 : 0;
      return {bin, whole, 0};
    }
  }

  /// `piece` counts from the block's first pixel, and `first` is its own first pixel in the tile.
  __forceinline__ void add_piece(const Area& piece, const Sample* first, int pitch, Total* totals, int row_bins,
                                 int bins) const {
    __shared__ Vote votes[exact ? 1 : histogram_block_pixels];
    const u32 width = piece.end - piece.begin;
    const u32 cell = shape.cell;
    for (u32 k = threadIdx.x; k < width * piece.rows; k += Threads) {
      const u32 y = k / width;
      const u32 x = k % width;
      const Vote vote = vote_of(first + y * pitch + x, pitch);
      if constexpr (exact) {
        if (vote.bin < 0) continue;
        Total* own = totals + (piece.y + y) / cell * row_bins + (piece.begin + x) / cell * shape.bins;
        const auto upper = static_cast<u32>(vote.upper);
        atomicAdd(own + vote.bin, Total{static_cast<u32>(vote.whole) - upper});
        if (Interpolate) atomicAdd(own + next_bin(vote.bin), Total{upper});
      } else {
        votes[k] = vote;
      }
    }
    if constexpr (!exact) {
      __syncthreads();
      for (int k = threadIdx.x; k < bins; k += Threads) {
        const int top = k / row_bins * shape.cell - piece.y;
        const int left = k % row_bins / shape.bins * shape.cell - piece.begin;
        const int bin = k % shape.bins;
        f32 total = totals[k];
        for (int y = max(top, 0); y < min(top + shape.cell, piece.rows); ++y) {
          for (int x = max(left, 0); x < min(left + shape.cell, static_cast<int>(width)); ++x) {
            const Vote& vote = votes[y * width + x];
            if (vote.bin == bin) total += Interpolate ? vote.whole - vote.upper : vote.whole;
            if (Interpolate && vote.bin >= 0 && next_bin(vote.bin) == bin) total += vote.upper;
          }
        }
        totals[k] = total;
      }
    }
  }
};

}  // namespace pixlane::kernels
