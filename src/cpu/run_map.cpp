#include "cpu/run_map.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "cpu/arena.hpp"

namespace pixlane::simd {

/// The sums are below 2^63, since the area is below 2^32 and a side below 2^30.
struct RunMap::Blob {
  std::uint64_t twice_sum_x = 0;
  std::uint64_t sum_y = 0;
  Index area = 0;
  Index left = none;
  Index top = none;
  Index right = 0;
  Index bottom = 0;

  void add(const Blob& other) {
    twice_sum_x += other.twice_sum_x;
    sum_y += other.sum_y;
    area += other.area;
    left = std::min(left, other.left);
    top = std::min(top, other.top);
    right = std::max(right, other.right);
    bottom = std::max(bottom, other.bottom);
  }

  static Blob of_run(Index y, Index begin, Index end) {
    const std::uint64_t length = end - begin;
    return {length * (begin + end - 1), length * y, end - begin, begin, y, end, y + 1};
  }
};

struct RunMap::Rim {
  Blob blob;
  Index own_number = 0;
  Index number = 0;
  Index next = none;
};

RunMap::RunMap(const ops::Components& stage, const Strips& strips, std::byte* state)
    : strips_(strips),
      reach_(stage.joins_diagonals ? 1 : 0),
      table_rows_(stage.table_rows(strips.size)),
      most_in_row_(ceil_div(strips.size.width, 2)),
      most_rims_(std::min<std::int64_t>(strips.rows, 2) * most_in_row_) {
  const std::int64_t runs = strips.size.height * most_in_row_;
  Arena arena(state);
  rows_ = arena.take<Row>(strips.size.height);
  ends_ = arena.take<Index>(2 * runs);
  parents_ = arena.take<Index>(runs);
  numbers_ = arena.take<Index>(runs);
  each_strip_ = arena.take<Strip>(strips.count());
  rims_ = arena.take<Rim>(rim_count());
  rim_parents_ = arena.take<Index>(rim_count());
  blobs_ = arena.take<Blob>(table_rows_);
  bytes_ = arena.used();
}

void RunMap::end_strip(std::int64_t index) const {
  const Rows rows = strips_[index];
  const Index first = first_run(rows.begin);
  Index components = 0;
  for (Index run = first, end = rows_[rows.end - 1].end; run < end; ++run) {
    const Index parent = parents_[run];
    // A root reads its own new number back.
    parents_[run] = components;
    parents_[run] = parents_[parent];
    components += parent == run ? 1 : 0;
  }
  Index* const numbers = numbers_ + first;
  std::fill_n(numbers, components, none);
  each_strip_[index] = {components, 0, 0, 0};
  if (strips_.count() == 1) return;

  for (const std::int64_t y : {rows.begin, rows.end - 1}) {
    for (Index run = rows_[y].first; run < rows_[y].end; ++run) numbers[parents_[run]] = 0;
  }
  Index rim = first_rim(index);
  for (Index own = 0; own < components; ++own) {
    if (numbers[own] == none) continue;
    rims_[rim] = {.blob = {}, .own_number = own};
    numbers[own] = rim_parents_[rim] = rim;
    ++rim;
  }
  each_strip_[index].rims = rim - first_rim(index);
  if (table_rows_ == 0) return;
  for_each_run(index, [&](Index own_rim, Index y, Index begin, Index end) {
    if (own_rim != none) rims_[own_rim].blob.add(Blob::of_run(y, begin, end));
  });
}

void RunMap::join_below(std::int64_t index) const {
  const std::int64_t y = strips_[index].end;
  const Index upper_strip = first_run(strips_[index].begin);
  for (std::size_t a = rows_[y - 1].first, b = rows_[y].first; a < rows_[y - 1].end && b < rows_[y].end;) {
    if (ends_[2 * a] < ends_[2 * b + 1] + reach_ && ends_[2 * b] < ends_[2 * a + 1] + reach_) {
      unite(rim_parents_, number_of(upper_strip, static_cast<Index>(a)),
            number_of(first_run(y), static_cast<Index>(b)));
    }
    ++(ends_[2 * a + 1] < ends_[2 * b + 1] ? a : b);
  }
}

void RunMap::join() const {
  for (std::int64_t index = 0; index + 1 < strips_.count(); ++index) join_below(index);
  Index next = 0;
  for (std::int64_t index = 0; index < strips_.count(); ++index) {
    Strip& strip = each_strip_[index];
    Index absorbed = 0;
    for (Index rim = first_rim(index); rim < first_rim(index) + strip.rims; ++rim) {
      const Index earliest = root(rim_parents_, rim);
      rims_[rim].number = earliest == rim ? next + rims_[rim].own_number - absorbed : rims_[earliest].number;
      if (earliest == rim) continue;
      rims_[earliest].blob.add(rims_[rim].blob);
      rims_[rim].next = std::exchange(rims_[earliest].next, rim);
      ++absorbed;
    }
    strip.first = next;
    strip.end = next += strip.components - absorbed;
  }
}

void RunMap::number_strip(std::int64_t index) const {
  Index next = each_strip_[index].first;
  for (Index& number : std::span(numbers_ + first_run(strips_[index].begin), each_strip_[index].components)) {
    if (number == none) {
      number = next++;
      continue;
    }
    next += rim_parents_[number] == number ? 1 : 0;
    number = rims_[number].number;
  }
}

RunMap::Index RunMap::next_rim(Index rim) const { return rims_[rim].next; }

bool RunMap::clear_spare_rows(std::int64_t index, const plan::Surface& out, std::int64_t rows, int columns) const {
  const std::int64_t total = each_strip_[strips_.count() - 1].end;
  const bool fits = total <= rows;
  const std::int64_t used = fits ? total : 0;
  const auto spare_from = [&](std::int64_t strip) { return used + ceil_div((rows - used) * strip, strips_.count()); };
  for (std::int64_t y = spare_from(index), end = spare_from(index + 1); y < end; ++y)
    std::memset(out.row(y), 0, static_cast<std::size_t>(columns) * sizeof(double));
  if (const auto needed = -static_cast<double>(total); !fits && index == 0)
    std::memcpy(out.row(0), &needed, sizeof needed);
  return fits;
}

void RunMap::write_table(std::int64_t index, const plan::Surface& out) const {
  using Cells = std::array<double, ops::Components::columns>;
  if (!clear_spare_rows(index, out, table_rows_, ops::Components::columns)) return;
  const Range numbers = start_components(
      index, [&](Index number, Index rim) { blobs_[number] = rim == none ? Blob{} : rims_[rim].blob; });
  // The runs of a rim go to a spare blob, since the rims are measured already.
  Blob spare;
  for_each_run(index, [&](Index number, Index y, Index begin, Index end) {
    (number == none ? &spare : blobs_ + number)->add(Blob::of_run(y, begin, end));
  });
  for (std::int64_t number = numbers.begin; number < numbers.end; ++number) {
    const Blob& blob = blobs_[number];
    const auto cell = [](auto value) { return static_cast<double>(value); };
    const Cells cells{cell(blob.area),
                      cell(blob.left),
                      cell(blob.top),
                      cell(blob.right - blob.left),
                      cell(blob.bottom - blob.top),
                      cell(blob.twice_sum_x / 2) / blob.area,
                      cell(blob.sum_y) / blob.area};
    std::memcpy(out.row(number), cells.data(), sizeof cells);
  }
}

}  // namespace pixlane::simd
