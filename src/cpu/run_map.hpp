// Connected components, as runs of pixels. Each strip labels its own runs; only the components that touch a strip's
// first or last row, its rims, are joined across strips by one thread.
#pragma once

#include <cstdint>

#include "cpu/kernel.hpp"
#include "ops/components.hpp"

namespace pixlane::simd {

/// A view of the kernel's state. It has room for the most runs that rows can have, and touches only what they do have.
class RunMap {
 public:
  using Index = std::uint32_t;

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

 private:
  struct Blob;
  struct Rim;
  struct Strip;

  static Index root(Index* parents, Index node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
  }

  template <class Function>
  void for_each_run(std::int64_t index, const Function& function) const;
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
