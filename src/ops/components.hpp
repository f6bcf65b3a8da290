// The stage behind components and label.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/node.hpp"

namespace pixlane::ops {

/// Numbers the connected sets of non-zero pixels in the order of their first pixels. With Merge::links it gives
/// each pixel its set's number, from 1. As a summary it gives a row for each: area, x, y, width, height, and
/// the exact sums of x and of y over the area in `f64`. The rest of the table is as pixlane/table.hpp says.
struct Components : graph::Stage {
  static constexpr int columns = 7;
  /// Where the box's four numbers start.
  static constexpr int box_column = 1;

  explicit Components(graph::Merge merges) : Stage(graph::Footprint::pixel, merges) {}

  bool joins_diagonals = true;
  std::optional<std::int64_t> limit;

  /// Sets all of this from an operator with a `connectivity`, and for a table a `limit` and columns.
  void read_arguments(const graph::NodeData& node, const graph::Element& mask);
  bool makes_table() const { return merge == graph::Merge::summary; }
  /// 0 if it makes no table.
  std::int64_t table_rows(Size input) const;

  Size output_size(Size input) const override { return makes_table() ? Size{table_rows(input), 1} : input; }
  std::string refuse_size(Size input) const override;
  std::unique_ptr<graph::Merger> merger() const override;
};

/// The rows in use of a table of Components, in their order, where the `u8` of its small second input is not 0. The
/// rest of the result is zeros. If it has too little room, its first cell is minus the rows that it needs. If its input
/// had too little, it passes that cell on, and its second cell counts how many tables back the fault is.
struct Keep : graph::Stage {
  Keep() { whole_input = 0; }

  /// A row may become a patch, so there are far fewer than in its input.
  static constexpr std::int64_t default_rows = 256;

  std::int64_t limit = default_rows;

  Size output_size(Size input) const override { return {std::min(input.height, limit), 1}; }
  bool runs_on_tiles() const override { return false; }
};

/// The names of the columns of a node's result. Those of `keep` are its input's.
const std::vector<std::string_view>& columns_of(const graph::NodeData& table);

/// For a node whose table has spare rows: the room that the user has set, and a way to set it.
std::optional<std::int64_t> limit_of(const graph::NodeData& table);
void set_limit(graph::NodeData& table, std::int64_t rows);

/// Throws ArgumentError, which names the limit to give, if a table of `rows` is too short.
void check_table_room(std::int64_t needed, std::int64_t rows);

}  // namespace pixlane::ops
