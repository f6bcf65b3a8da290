#include "core/overlap.hpp"

#include <algorithm>
#include <limits>

namespace pixlane {
namespace {

/// Of the rows so far, the one that ends last, and the one that ends last among those of other owners.
class LastRows {
 public:
  struct Row {
    std::int64_t end = std::numeric_limits<std::int64_t>::min();
    std::int64_t owner = 0;
    std::size_t index = 0;
  };

  const Row& not_of(std::int64_t owner) const { return last_.owner != owner ? last_ : other_; }
  void add(const Row& row) {
    if (row.end > last_.end) {
      if (row.owner != last_.owner) other_ = last_;
      last_ = row;
    } else if (row.owner != last_.owner && row.end > other_.end) {
      other_ = row;
    }
  }

 private:
  Row last_;
  Row other_;
};

}  // namespace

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

std::optional<std::pair<std::size_t, std::size_t>> OverlapFinder::find(std::span<const Access> accesses) {
  // Only accesses whose spans from first byte to last are chained together can overlap.
  for (std::size_t first = 0, next = 1; first < accesses.size(); first = next++) {
    std::int64_t end = accesses[first].extent.end();
    bool writes = accesses[first].writes;
    for (; next < accesses.size() && accesses[next].extent.first < end; ++next) {
      end = std::max(end, accesses[next].extent.end());
      writes |= accesses[next].writes;
    }
    if (!writes || next == first + 1) continue;
    if (const auto pair = sweep(accesses.subspan(first, next - first)))
      return {{first + pair->first, first + pair->second}};
  }
  return std::nullopt;
}

/// Goes through all rows in the order of their addresses.
std::optional<std::pair<std::size_t, std::size_t>> OverlapFinder::sweep(std::span<const Access> accesses) {
  heap_.clear();
  std::optional<std::int64_t> stride;
  bool has_one_stride = true;
  std::int64_t first_rows_end = std::numeric_limits<std::int64_t>::min();
  for (const Access& access : accesses) {
    Extent rows = access.extent;
    if (rows.stride <= rows.row_bytes) rows = {rows.first, 0, 1, rows.end() - rows.first};
    if (rows.rows > 1) has_one_stride &= std::exchange(stride, rows.stride).value_or(rows.stride) == rows.stride;
    first_rows_end = std::max(first_rows_end, rows.first + rows.row_bytes);
    heap_.push_back({rows, heap_.size()});
  }

  const auto is_later = [](const Cursor& a, const Cursor& b) { return a.rest.first > b.rest.first; };
  LastRows written;
  LastRows all;
  // At one stride the pattern repeats, so an overlap shows by the end of the last access's first row.
  while (!heap_.empty() && !(has_one_stride && heap_.front().rest.first >= first_rows_end)) {
    std::ranges::pop_heap(heap_, is_later);
    auto& [rest, index] = heap_.back();
    const Access& access = accesses[index];
    const LastRows::Row& earlier = (access.writes ? all : written).not_of(access.owner);
    if (earlier.end > rest.first) return {{earlier.index, index}};
    const LastRows::Row row{rest.first + rest.row_bytes, access.owner, index};
    all.add(row);
    if (access.writes) written.add(row);
    rest.first += rest.stride;
    if (--rest.rows > 0) {
      std::ranges::push_heap(heap_, is_later);
    } else {
      heap_.pop_back();
    }
  }
  return std::nullopt;
}

}  // namespace pixlane
