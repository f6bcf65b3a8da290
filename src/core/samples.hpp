// The range of each sample type, and the conversion of a number to it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <pixlane/spec.hpp>

namespace pixlane {

constexpr bool is_integer(Type type) { return type < f32 || type == i32; }

/// The least and greatest sample of an integer type.
constexpr std::int64_t lowest(Type type) {
  return type == i16 || type == i32 ? -(std::int64_t{1} << (8 * size_of(type) - 1)) : 0;
}
constexpr std::int64_t highest(Type type) { return (std::int64_t{1} << (8 * size_of(type))) - 1 + lowest(type); }

/// The nearest integer, ties to even, whatever the caller's rounding mode.
inline double round_even(double value) { return value - std::remainder(value, 1.0); }

/// The sample of `type` nearest to a finite `value`.
inline double saturate(double value, Type type) {
  if (type == f32) return static_cast<float>(value);
  if (type == Type::boolean) return value != 0 ? 1 : 0;
  return std::clamp(round_even(value), static_cast<double>(lowest(type)), static_cast<double>(highest(type)));
}

}  // namespace pixlane
