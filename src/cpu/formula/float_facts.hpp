// What can be told of an expression's floats before it runs. Those made from integer samples are mostly finite, and
// need none of the instructions that look after NaN, overflow and the sign of a zero.
#pragma once

#include <limits>
#include <vector>

#include "formula/expression.hpp"

namespace pixlane::simd {

struct FloatFacts {
  /// Each says more than the one before.
  enum class Sign : std::uint8_t { any, never_negative_zero, clear };

  /// No value is farther from 0. Infinity stands for any value, NaN included.
  double magnitude = std::numeric_limits<double>::infinity();
  Sign sign = Sign::any;

  bool is_finite() const { return magnitude < std::numeric_limits<double>::infinity(); }
};

/// For each node. Nothing is known of one that is no float.
std::vector<FloatFacts> find_float_facts(const formula::Expression& expression);

}  // namespace pixlane::simd
