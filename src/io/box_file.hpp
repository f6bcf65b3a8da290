// A box file with all that the command needs to match its boxes to frames.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/io.hpp>
#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "io/table.hpp"

namespace pixlane::io {

/// A column other than the box's four numbers.
struct BoxColumn {
  /// What its title says of the frame.
  enum class Meaning : std::uint8_t {
    none,
    unsure,    ///< It may name the frame, as "slice" or "camera" may.
    name,      ///< A file's.
    index,     ///< From 0.
    either,    ///< An index or a name.
    tracked,   ///< The same, beside the column names of MOT.
    from_one,  ///< MOT's: a file's number, or an index from 1.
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
  /// The numbers are fractions of the image's size.
  bool is_relative = false;
  /// For a data set, of which a job may have only a part: the names of its images, with boxes or without.
  std::vector<std::string> images;

  /// Takes a corner and a size, and the name of its frame if the table has those.
  void add(const std::array<double, 4>& box, BoxFormat format, int line, const std::string& frame_name);
};

/// Of the boxes of a table that `is_relative`, in pixels.
Box in_pixels(const Box& box, Size image);

/// As `read_boxes`.
BoxTable read_box_table(const std::string& path, BoxFormat format, BoxFileFormat file_format);

/// The formats of annotation tools. `text` is that of the file, and each adds its boxes to `table`.
void read_coco(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table);
void read_voc(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table);
void read_yolo(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table);
void read_mot(const std::string& path, const std::string& text, BoxFormat format, BoxTable& table);

}  // namespace pixlane::io
