// Sizes, ranges and rectangles, and integer helpers for them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <pixlane/view.hpp>

namespace pixlane {

struct Size {
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::int64_t pixels() const { return height * width; }
  bool operator==(const Size&) const = default;
};

struct Point {
  std::int64_t x = 0;
  std::int64_t y = 0;

  bool operator==(const Point&) const = default;
};

/// The indices from `begin` up to but not including `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t count() const { return end - begin; }
  bool empty() const { return end <= begin; }
  Range moved(std::int64_t by) const { return {begin + by, end + by}; }
  bool operator==(const Range&) const = default;
};
using Rows = Range;

/// The smallest range that holds both.
inline Range hull(Range a, Range b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

inline Rect rect_from(Range rows, Range columns) { return {columns.begin, rows.begin, columns.count(), rows.count()}; }
inline Rect all_of(Size size) { return {0, 0, size.width, size.height}; }
inline Range row_range(const Rect& rect) { return {rect.y, rect.y + rect.height}; }
inline Range column_range(const Rect& rect) { return {rect.x, rect.x + rect.width}; }

/// The smallest rectangle that holds both.
inline Rect hull(const Rect& a, const Rect& b) {
  return rect_from(hull(row_range(a), row_range(b)), hull(column_range(a), column_range(b)));
}

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t step) { return (value + step - 1) / step; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) { return ceil_div(value, step) * step; }

}  // namespace pixlane
