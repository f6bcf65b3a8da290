// The launch arguments of statistics.cuh and components.cuh, and what they keep in their work memory.
#pragma once

#include "parameters.cuh"

namespace pixlane::kernels {

/// Words of work memory, for all instances.
struct WorkWords {
  u32* data;
  i64 each;
};

struct Binning {
  f64 low;
  f64 end;
  f64 scale;
  i64 bins;
};

/// The most counts that a block keeps in shared memory.
constexpr int shared_counts = 8192;

/// One channel of one row. It is ops::Totals: the first three are `u64`, or the bits of `f64`.
struct RowTotals {
  u64 sum;
  u64 squares;
  u64 first;
  u64 mean_above;
  i32 least;
  i32 greatest;
};

/// As ops::Rank. An input that it is without has a null address.
struct RankRule {
  f64 percent;
  int counts_by_channel;
  int last_is_nan;
  Address given_percent;
  Address counts;
  Address earlier;
};

/// A component while it is measured. It starts as zeros, so the least coordinates are kept inverted.
struct Blob {
  u64 twice_sum_x;
  u64 sum_y;
  u32 area;
  u32 not_left;
  u32 right;
  u32 not_top;
  u32 bottom;
};

struct ComponentMap {
  EdgeMap runs;
  /// The components that start earlier in each word's row, and before each row; the entry after the last row has all.
  u32* before_word;
  u32* before_row;
  Blob* blobs;
  i64 table_rows;
};

/// A thread measures this many rows of a word. More add to a large component's totals less often.
constexpr int measured_rows = 8;

}  // namespace pixlane::kernels
