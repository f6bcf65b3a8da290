// The range of an integer in a formula.
#pragma once

#include <compare>
#include <cstdint>
#include <pixlane/spec.hpp>

namespace pixlane::formula {

/// The least and the greatest value that an integer can have.
struct Bounds {
  std::int64_t low = 0;
  std::int64_t high = 0;

  static Bounds of(Type type);
  bool holds(Bounds other) const { return low <= other.low && other.high <= high; }
  /// Whether all are less than 2^`bits` from 0.
  bool is_below(int bits) const { return low > -(std::int64_t{1} << bits) && high < std::int64_t{1} << bits; }
  auto operator<=>(const Bounds&) const = default;
};

Bounds hull(Bounds a, Bounds b);

}  // namespace pixlane::formula
