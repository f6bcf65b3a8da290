// Splits a text file into lines and cells, whatever spreadsheet, script or editor saved it.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <pixlane/error.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pixlane::io {

struct TableLine {
  int number = 0;  ///< From 1.
  /// Without quotes, surrounding spaces, or empty cells at the end. Never none.
  std::vector<std::string> cells;
  bool is_comment = false;  ///< It started with `#`, which the cells leave out.
};

/// Cells are separated by semicolons, tabs, commas or spaces: whichever makes the most numbers. Blank lines are left
/// out.
std::vector<TableLine> split_table(std::string_view text);

/// Takes a decimal point or comma, an exponent, a fraction such as 1/16, and a typographic minus.
std::optional<double> parse_number(std::string_view cell);
std::size_t count_numbers(const TableLine& line);

template <class... Args>
[[noreturn]] void fail_at_line(const std::string& path, const TableLine& line, fmt::format_string<Args...> message,
                               Args&&... args) {
  throw IoError(fmt::format("{}: line {}: {}", path, line.number, fmt::format(message, std::forward<Args>(args)...)));
}

}  // namespace pixlane::io
