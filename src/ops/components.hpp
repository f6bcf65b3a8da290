// The stage behind components and label.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Numbers the connected sets of non-zero pixels in the order of their first pixels. With Merge::links it gives
/// each pixel its set's number, from 1. As a summary it gives a row for each: area, x, y, width, height, and
/// the exact sums of x and of y over the area in `f64`. The rest of the table is as pixlane/table.hpp says.
struct Components : graph::Stage {
  static constexpr int columns = 7;

  explicit Components(graph::Merge merges) : Stage(graph::Footprint::pixel, merges) {}

  bool joins_diagonals = true;
  std::optional<std::int64_t> limit;

  bool makes_table() const { return merge == graph::Merge::summary; }
  /// 0 if it makes no table.
  std::int64_t table_rows(Size input) const;

  Size output_size(Size input) const override { return makes_table() ? Size{table_rows(input), 1} : input; }
  std::string refuse_size(Size input) const override;
  std::unique_ptr<graph::Merger> merger() const override;
};

/// Throws ArgumentError, which names the limit to give, if a table of `rows` is too short.
void check_table_room(std::int64_t needed, std::int64_t rows);

}  // namespace pixlane::ops
