// Sizes, ranges of rows, and integer helpers for them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace pixlane {

struct Size {
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::int64_t pixels() const { return height * width; }
  bool operator==(const Size&) const = default;
};

/// The rows from `begin` up to but not including `end`.
struct Rows {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t count() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool operator==(const Rows&) const = default;
};

/// The smallest range that holds both.
inline Rows hull(Rows a, Rows b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t step) { return (value + step - 1) / step; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) { return ceil_div(value, step) * step; }

}  // namespace pixlane
