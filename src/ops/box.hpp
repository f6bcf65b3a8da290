// What box and adaptive_threshold need beyond the stages of ops/filter.hpp.
#pragma once

#include "ops/filter.hpp"

namespace pixlane::ops {

/// Whether the filter is the mean of its whole halo, from `u8` or `u16` to the same, which running sums can make.
bool is_box(const IntegerFilter& filter);

/// `u8` 255 where the first input less the second is greater than `margin`, else 0; or the reverse.
struct Exceeds : graph::Stage {
  /// A whole number within 2^16 for integer inputs, whose difference is exact. Else an `f32`.
  double margin = 0;
  bool inverts = false;
  /// If not 0, the second input is the `f32` box mean of this size, whose sums round. The difference counts as 0 where
  /// that mean is the one of a window filled with the first input. The two are then within `box_size * 2^-22` of the
  /// mean, so kernels need to add up such a window only for samples as close as that.
  int box_size = 0;
};

}  // namespace pixlane::ops
