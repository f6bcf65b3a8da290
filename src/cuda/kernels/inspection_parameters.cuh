// The launch arguments of stacks.cuh and of the inspection kernels, and what they keep in their work memory.
#pragma once

#include "parameters.cuh"

namespace pixlane::kernels {

/// The frames of a reduction: those of earlier launches, whose totals or samples are in `work`, and this launch's own.
struct StackRun {
  Address work;
  int earlier;
  int own;
  int row_samples;
};

struct alignas(8) Clipping {
  f32 sigma;
  int iterations;
};

/// The samples across a tile of a kernel that gives each of its rows to a warp.
constexpr int span_tile_width = 512;

/// An image in work memory, whose rows are aligned.
struct WorkImage {
  Address address;
  Extent size;
};

/// The first greatest sample of a row. `key` is its value, unless that is NaN.
struct RowPeak {
  f32 key;
  int x;
  f32 value, left, right, up, down;
};

/// The results that a block of match_template.cuh makes, with 256 threads.
constexpr int match_tile_width = 128;
constexpr int match_tile_height = 32;

/// As ops::DrawBoxes, for the rows from `first_row` up to `end_row`.
struct alignas(8) Outlines {
  u32 color[4];  // NOLINT(modernize-avoid-c-arrays)
  int thickness;
  int has_corners;
  int rows_of_boxes;
  int boxes_in_a_row;
  int first_row;
  int end_row;
  int width;
};

}  // namespace pixlane::kernels
