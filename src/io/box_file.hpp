// A box file with all that the command needs to match its boxes to frames.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/io.hpp>
#include <string>
#include <vector>

#include "io/table.hpp"

namespace pixlane::io {

/// A column other than the box's four numbers.
struct BoxColumn {
  /// What its title says of the frame.
  enum class Meaning : std::uint8_t {
    none,
    unsure,   ///< It may name the frame, as "slice" or "camera" may.
    name,     ///< A file's.
    index,    ///< From 0.
    either,   ///< An index or a name.
    tracked,  ///< The same, beside the column names of MOT, which counts from 1.
  };

  std::size_t place = 0;
  std::string title{};
  Meaning meaning = Meaning::none;

  std::string cell(const TableLine& line) const { return place < line.cells.size() ? line.cells[place] : ""; }
};

struct BoxTable {
  std::vector<Box> boxes;
  /// One for each box.
  std::vector<TableLine> lines;
  std::optional<BoxColumn> frame;
  std::vector<BoxColumn> others;
};

/// As `read_boxes`.
BoxTable read_box_table(const std::string& path, BoxFormat format);

}  // namespace pixlane::io
