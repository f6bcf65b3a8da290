// The stages that add up frames: all of a batch at once, or one at a time for an accumulator.
#pragma once

#include <cstdint>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Integer frames add exactly, and `f32` frames add to +0 in `f64`, in order. An integer result is `sum / divisor`
/// rounded to nearest even, and fits its type. An `f32` result is `float(double(sum) / double(divisor))`.
struct SumFrames : graph::Stage {
  std::int64_t frames = 1;
  std::int64_t divisor = 1;  ///< 1, or `frames` for the mean.
};

/// Pointwise. Adds its second input, of `f32`, to its first, a total of `f64` samples; the output is the new total.
/// A total's element is `u32` with twice the channels, since values have no 64-bit type.
struct AddToTotal : graph::Stage {};

/// Pointwise. `float(total / divisor)` of such a total.
struct DivideTotal : graph::Stage {
  double divisor = 1;
};

}  // namespace pixlane::ops
