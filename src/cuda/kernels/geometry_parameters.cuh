// The launch arguments of the sources that move, sample and mix pixels. parameters.cuh has the rules.
#pragma once

#include "parameters.cuh"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace pixlane::kernels {

struct AreaSteps {
  i64 down;
  i64 across;
  /// The area if the sums are `f64`, else 0.
  f64 f64_area;
  /// Zero unless both are whole, and the sums of integers stay below 2^23.
  Extent factors;
  f32 area;
  f32 reciprocal;
  /// Added to a sum before the division: a half to take ties up, and else -0.
  f32 bias;
  /// The area is two to this power; 0 if it is none.
  int shift;
  /// The input's.
  int width;
};

/// The input pixel under the output's first, and which way the input's rows go from there.
struct alignas(8) Corner {
  int x;
  int y;
  int down;
};

struct alignas(8) Homography {
  f32 m[9];
};

struct alignas(8) ChannelWeights {
  f32 weights[4][4];
  f32 offsets[4];
};

struct alignas(8) BlockShape {
  int size;
  int stride;
  int bins;
  f32 clip;
  f32 epsilon_squared;
};

}  // namespace pixlane::kernels
// NOLINTEND(modernize-avoid-c-arrays)
