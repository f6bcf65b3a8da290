// Whether sets of strided rows share a byte.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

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

/// Memory that a call reads or writes. It is not empty.
struct Access {
  Extent extent;
  bool writes = false;
  /// Accesses of one owner may overlap.
  std::int64_t owner = 0;
};

/// The same for many at once. It takes n log n steps for n accesses. Those whose
/// rows lie between one another's at different strides count once for each row.
class OverlapFinder {
 public:
  /// The indices of two accesses that share a byte and have different owners, of which at least one writes.
  /// `accesses` are in the order of their first bytes.
  std::optional<std::pair<std::size_t, std::size_t>> find(std::span<const Access> accesses);

 private:
  /// An access's rows from some row on.
  struct Cursor {
    Extent rest;
    std::size_t index;
  };

  std::optional<std::pair<std::size_t, std::size_t>> sweep(std::span<const Access> accesses);

  std::vector<Cursor> heap_;
};

}  // namespace pixlane
