// Connected components, as runs of pixels. Each strip labels its own runs; only the components that touch a strip's
// first or last row, its rims, are joined across strips by one thread.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/kernel.hpp"
#include "ops/components.hpp"

namespace pixlane::simd {

/// A view of the kernel's state. It has room for the most runs that rows can have, and touches only what they do have.
class RunMap {
 public:
  using Index = std::uint32_t;
  static constexpr Index none = ~Index{0};

  /// A null `state` only counts the bytes.
  RunMap(const ops::Components& stage, const Strips& strips, std::byte* state);
  std::int64_t bytes() const { return bytes_; }

  /// The runs of a row are those from `first` up to `end`, and follow the row above's in the same strip.
  struct Row {
    Index first;
    Index end;
  };
  Row& row(std::int64_t y) const { return rows_[y]; }
  Index first_run(std::int64_t y) const { return static_cast<Index>(y * most_in_row_); }
  /// Each run's first column, and the one after its last.
  Index* ends() const { return ends_; }
  /// Each run's parent is itself or an earlier run, until `end_strip` makes it the strip's own number for it.
  Index* parents() const { return parents_; }

  static void unite(Index* parents, Index a, Index b) {
    a = root(parents, a);
    b = root(parents, b);
    parents[std::max(a, b)] = std::min(a, b);
  }

  void end_strip(std::int64_t index) const;
  void join() const;
  /// Writes the strip's share of the table.
  void write_table(std::int64_t index, const plan::Surface& out) const;
  /// In place of that, makes `number_of` give the numbers in the image, from 0.
  void number_strip(std::int64_t index) const;
  Index number_of(Index first_of_strip, Index run) const { return numbers_[first_of_strip + parents_[run]]; }

  // These are the parts of `write_table`, for a table of other measures.

  /// The rims of all strips are numbered below `rim_count`, and `rims_of` are a strip's own after `end_strip`.
  std::int64_t rim_count() const { return strips_.count() > 1 ? strips_.count() * most_rims_ : 0; }
  Range rims_of(std::int64_t index) const { return {first_rim(index), first_rim(index) + each_strip_[index].rims}; }
  /// After `join`, the next rim of the same component, from its first on, or `none`.
  Index next_rim(Index rim) const;
  /// Clears the strip's share of the spare rows. False if the table is too short, which it then says.
  bool clear_spare_rows(std::int64_t index, const plan::Surface& out, std::int64_t rows, int columns) const;

  /// Calls `start(number, first rim or none)` for the components that start in the strip, and gives their numbers.
  template <class Start>
  Range start_components(std::int64_t index, const Start& start) const {
    const Strip strip = each_strip_[index];
    Index next = strip.first;
    for (Index& number : std::span(numbers_ + first_run(strips_[index].begin), strip.components)) {
      if (number == none) {
        start(number = next++, none);
        continue;
      }
      if (rim_parents_[number] == number) start(next++, number);
      number = none;
    }
    return {strip.first, strip.end};
  }

  /// Calls `function(key, y, begin, end)`. After `end_strip` the key is the run's rim or `none`. After
  /// `start_components` it is the number of a component that has no rim, or `none`.
  template <class Function>
  void for_each_run(std::int64_t index, const Function& function) const {
    const Rows rows = strips_[index];
    const Index* const numbers = numbers_ + first_run(rows.begin);
    for (std::int64_t y = rows.begin; y < rows.end; ++y) {
      for (std::size_t run = rows_[y].first, end = rows_[y].end; run < end; ++run)
        function(numbers[parents_[run]], static_cast<Index>(y), ends_[2 * run], ends_[2 * run + 1]);
    }
  }

 private:
  struct Blob;
  struct Rim;
  struct Strip {
    Index components;
    Index rims;
    /// The numbers of the components that start in it.
    Index first;
    Index end;
  };

  static Index root(Index* parents, Index node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  }

  Index first_rim(std::int64_t index) const { return static_cast<Index>(index * most_rims_); }
  void join_below(std::int64_t index) const;

  Strips strips_;
  Index reach_;
  std::int64_t table_rows_;
  std::int64_t most_in_row_;
  std::int64_t most_rims_;
  std::int64_t bytes_ = 0;
  Row* rows_;
  Index* ends_;
  Index* parents_;
  /// For each of a strip's own numbers: its rim or `none`, and at last its number in the image.
  Index* numbers_;
  Strip* each_strip_;
  Rim* rims_;
  Index* rim_parents_;
  Blob* blobs_;
};

}  // namespace pixlane::simd
