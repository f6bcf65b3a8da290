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

/// One step of masked_extreme.cuh.
struct alignas(8) MaskStep {
  enum Start : u8 {
    extends,  ///< Goes on with the column as it is.
    clears,   ///< Empties the column.
    joins,    ///< The same, and both sides become their extreme.
  };
  Start start = extends;
  /// The rows of the halo that the column takes in.
  u8 first = 0;
  u8 count = 0;
  /// How many times each side then moves a pixel inwards and takes the column.
  u8 from_left = 0;
  u8 from_right = 0;
};

struct MaskSteps {
  const MaskStep* all;
  u16 count;
  /// Which side has the result in the end.
  u16 ends_on_right;
  /// The samples in a block's row before the first of its tile; a multiple of 16.
  int lead;
  /// The samples in a padded row before the image's first, and in all.
  int padded_lead;
  int padded_samples;
};

/// The rows that a block of running_box.cuh takes at once. It has a warp for each, and four samples for each thread.
constexpr int running_box_rows = 9;

struct alignas(8) BoxReach {
  int top;
  int height;
  /// In samples. `lead` is a multiple of 16, and at least `before`.
  int before;
  int after;
  int lead;
  int unused = 0;
};

/// The taps that a pass of separable.cuh takes between two loads. More move fewer registers, and need more.
constexpr int separable_chunk = 16;

/// What lies beyond the ends of a row of column sums. For Border::constant, `bits` are those of a sum.
struct SumPadding {
  u64 bits;
  int width;
  Border border;
};

/// The most taps of a separable pass that is unrolled. With more, two launches are quicker.
constexpr int max_unrolled_taps = 55;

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
