// The launch arguments of the kernels for windows, for the host too.
#pragma once

#include "parameters.cuh"

namespace pixlane::kernels {

struct alignas(8) RowRange {
  int begin;
  int end;
};

/// The samples from one row of a ChainTile to the next.
constexpr int chain_pitch(int span, int side, int step, int lanes) {
  return (span + 2 * side + 2 * step + lanes - 1) / lanes * lanes;
}

/// One step of a sliding window. A block holds a *column* value and a result for each sample of its rows.
struct alignas(16) Slide {
  enum Kind : int {
    clear,    ///< Empties the columns.
    rows,     ///< Takes `count` input rows from `first` on into the columns.
    publish,  ///< Lets the steps after it read the columns as they are now.
    take,     ///< Takes `count` published columns, `apart` samples apart from `first` on, into the result.
  };
  Kind kind;
  int first;
  int count;
  int apart;
};

struct Slides {
  const Slide* steps;
  int count;
  /// The samples in a block's row before the first of its tile; a multiple of 16.
  int lead;
  int top;
  int height;
};

/// The taps that a pass of separable.cuh takes between two loads. More move fewer registers, and need more.
constexpr int separable_chunk = 16;

/// What lies beyond the ends of a row of column sums. For Border::constant, `bits` are those of a sum.
struct SumPadding {
  u64 bits;
  int width;
  Border border;
};

/// The most taps of a separable pass that is unrolled. Its tile of floats then fills a block's shared memory.
constexpr int max_unrolled_taps = 31;

struct alignas(8) PassWeights {
  f32 of[max_unrolled_taps];  // NOLINT(modernize-avoid-c-arrays)
};

/// Box filters that follow one another along an axis.
struct ThreeBoxes {
  /// For each box and step, four words for each lane.
  const void* matrices;
  /// Of the widths.
  f32 reciprocals[3];  // NOLINT(modernize-avoid-c-arrays)
  /// Of all three, to either side.
  int reach;
  Border border;
};

/// As in ops::Bilateral.
struct alignas(8) BilateralShape {
  int radius;
  f32 color;
  f32 space;
  f32 least_power;
  f32 series[5];  // NOLINT(modernize-avoid-c-arrays)
};

/// The pixels that a block of ranked_median.cuh sorts, and the most of them that are its tile.
constexpr int ranked_region_width = 64;
constexpr int ranked_region_height = 32;
constexpr int ranked_tile_width = 56;
constexpr int ranked_tile_height = 24;

}  // namespace pixlane::kernels
