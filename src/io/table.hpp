// Splits a text file into lines and cells, whatever spreadsheet, script or editor saved it.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <pixlane/error.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pixlane::io {

struct TableLine {
  int number = 0;  ///< From 1; 0 in a file that is not read by lines.
  /// Without quotes, surrounding spaces, or empty cells at the end. Never none.
  std::vector<std::string> cells;
  bool is_comment = false;  ///< It started with `#`, which the cells leave out, and is no row of data.
  char separator = ',';
};

/// Cells are separated by semicolons, tabs, commas or spaces: whichever makes the most numbers. Blank lines are left
/// out.
std::vector<TableLine> split_table(std::string_view text);

/// Takes a decimal point or comma, an exponent, a fraction such as 1/16, and a typographic minus.
std::optional<double> parse_number(std::string_view cell);
std::size_t count_numbers(const TableLine& line);
/// Whether `cell` is like 1,200, with `mark` for the comma: twelve hundred to some, and 1.2 to others.
bool may_group_thousands(std::string_view cell, char mark);
/// Whether `cell` is text, and neither a number nor a spoilt or missing one.
bool is_word(std::string_view cell);
/// Whether a line above a table of so many columns is a title or a header, which holds none of its data.
bool is_caption(const TableLine& line, std::size_t columns);

/// Reads a table's numbers. Its other numbers tell whether 1,200 is a fraction.
class NumberReader {
 public:
  NumberReader(std::string path, std::span<const TableLine> lines);

  /// Throws IoError if the cell is no number, or could be either of two.
  double at(const TableLine& line, std::size_t column) const;

 private:
  std::string path_;
  bool decimal_commas_ = false;
  bool decimal_points_ = false;
};

template <class... Args>
[[noreturn]] void fail_at_line(const std::string& path, const TableLine& line, fmt::format_string<Args...> message,
                               Args&&... args) {
  const std::string place = line.number > 0 ? fmt::format("line {}: ", line.number) : "";
  throw IoError(fmt::format("{}: {}{}", path, place, fmt::format(message, std::forward<Args>(args)...)));
}

}  // namespace pixlane::io
