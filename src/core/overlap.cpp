#include "core/overlap.hpp"

#include <algorithm>

namespace pixlane {

bool overlap(const Extent& a, const Extent& b) {
  if (a.end() <= b.first || b.end() <= a.first) return false;
  for (std::int64_t y = 0; y < a.rows; ++y) {
    const std::int64_t begin = a.first + y * a.stride;
    if (begin >= b.end()) return false;
    // The first row of b that ends after this row of a begins.
    const std::int64_t past = begin - b.first - b.row_bytes;
    const std::int64_t row = past < 0 ? 0 : past / std::max<std::int64_t>(b.stride, 1) + 1;
    if (row < b.rows && b.first + row * b.stride < begin + a.row_bytes) return true;
  }
  return false;
}

}  // namespace pixlane
