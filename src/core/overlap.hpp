// Whether two sets of strided rows share a byte.
#pragma once

#include <cstdint>

namespace pixlane {

/// Rows in memory, in rising order of address.
struct Extent {
  std::int64_t first = 0;
  std::int64_t stride = 0;
  std::int64_t rows = 0;
  std::int64_t row_bytes = 0;

  /// `stride` may be negative.
  static Extent of(const void* data, std::int64_t stride, std::int64_t rows, std::int64_t row_bytes) {
    const auto address = reinterpret_cast<std::intptr_t>(data);
    if (stride < 0) return {address + (rows - 1) * stride, -stride, rows, row_bytes};
    return {address, stride, rows, row_bytes};
  }

  /// The address after the last byte.
  std::int64_t end() const { return first + (rows - 1) * stride + row_bytes; }
  bool overlaps_itself() const { return rows > 1 && stride < row_bytes; }
  bool operator==(const Extent&) const = default;
};

/// Exact: two rectangles side by side in one parent don't overlap. Neither may be empty.
bool overlap(const Extent& a, const Extent& b);

}  // namespace pixlane
