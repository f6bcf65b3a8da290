// The stages that add up frames: all of a batch at once, or one at a time for an accumulator.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/node.hpp"
#include "graph/stage.hpp"

namespace pixlane::ops {

/// Integer frames add exactly, and `f32` frames add to +0 in `f64`, in order. An integer result is `sum / divisor`
/// rounded to nearest even, and fits its type. An `f32` result is `float(double(sum) / double(divisor))`.
struct SumFrames : graph::Stage {
  SumFrames() : Stage(graph::Footprint::pixel, graph::Merge::frames) {}

  std::int64_t frames = 1;
  std::int64_t divisor = 1;  ///< 1, or `frames` for the mean.
};

/// The type of the sum of `frames` frames, which is `wanted` if given. Throws TypeError if it could overflow.
Type sum_type(Type input, std::int64_t frames, std::optional<Type> wanted);
/// The widest type of the sums of integer frames.
inline Type wide_sum_type(Type input) { return input == i16 ? i32 : u32; }
/// How many such frames a sum of `type` holds.
std::int64_t most_frames(Type input, Type type);
/// The type of their mean, or of what the operator `name` gives in its place. Throws TypeError unless `wanted` is
/// absent, the input's or `f32`.
Type mean_type(Type input, std::optional<Type> wanted, std::string_view name = "mean_frames");

/// `total + frame` for a total of `f64`, and `float(total / divisor)`. Pipeline text cannot name them.
Node add_to_total(const Node& total, const Node& frame);
Node divide_total(const Node& total, double divisor);
/// The total of frames like this one. It starts as bytes of 0.
Spec total_spec(const Spec& frame);

}  // namespace pixlane::ops
