// Reads the weights of a kernel from a text file.
#include <algorithm>
#include <cmath>
#include <pixlane/io.hpp>

#include "core/fail.hpp"
#include "io/source.hpp"
#include "io/table.hpp"

namespace pixlane {
namespace {

/// Lists as Python, NumPy and MATLAB print them become a row to a line.
std::string without_brackets(std::string text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos || text[first] != '[') return text;
  const bool one_line = text.find_first_of("\r\n", first) > text.rfind(']');
  bool after_row = false;
  for (char& c : text) {
    const bool ends_row = c == ']' || c == ';';
    const bool stays = !ends_row && c != '[' && !(after_row && c == ',');
    after_row = ends_row || (after_row && c == ' ');
    if (!stays) c = ends_row && one_line ? '\n' : ' ';
  }
  return text;
}

/// Whether the cells are `first`, `first` + 1 and so on, as whole numbers.
bool counts_from(std::span<const std::string> cells, int first) {
  return std::ranges::all_of(cells, [&](const std::string& cell) { return cell == std::to_string(first++); });
}

/// Whether the first row and column are labels, as pandas and R write them around an empty corner.
bool has_labels(std::span<const io::TableLine> lines) {
  if (lines.size() < 2 || !lines[0].cells[0].empty()) return false;
  const std::span<const std::string> columns = std::span(lines[0].cells).subspan(1);
  std::vector<std::string> rows;
  for (const io::TableLine& line : lines.subspan(1)) rows.push_back(line.cells[0]);
  const bool named_columns = std::ranges::all_of(columns, io::is_word);
  return (named_columns || counts_from(columns, 0)) &&
         (std::ranges::all_of(rows, io::is_word) || counts_from(rows, 0) || (named_columns && counts_from(rows, 1)));
}

}  // namespace

Matrix read_kernel(const std::filesystem::path& path) {
  const std::string name = path.string();
  std::vector<io::TableLine> all = io::split_table(without_brackets(io::read_text_file(name)));
  std::erase_if(all, [](const io::TableLine& line) { return line.is_comment; });
  std::span<const io::TableLine> lines = all;
  while (!lines.empty() && io::is_caption(lines[0], all.back().cells.size())) lines = lines.subspan(1);
  if (lines.empty()) fail<IoError>("{}: the file has no rows of numbers", name);
  const bool labelled = has_labels(lines);
  if (labelled) lines = lines.subspan(1);
  if (const std::size_t width = lines[0].cells.size();
      width >= 3 && lines.size() == width + 1 && counts_from(lines[0].cells, 0)) {
    io::fail_at_line(
        name, lines[0],
        "this could be weights, or the columns' numbers that pandas writes; remove it, or write 0.0 for 0");
  }

  const io::NumberReader numbers(name, lines);
  Matrix rows;
  for (const io::TableLine& line : lines) {
    std::vector<double>& row = rows.emplace_back();
    for (std::size_t i = labelled ? 1 : 0; i < line.cells.size(); ++i) {
      row.push_back(numbers.at(line, i));
      if (!std::isfinite(row.back()))
        io::fail_at_line(name, line, "'{}' in column {} is not a number", line.cells[i], i + 1);
    }
    if (row.size() != rows[0].size()) {
      io::fail_at_line(name, line, "this row has {} weights, and the first has {}", row.size(), rows[0].size());
    }
  }
  return rows;
}

}  // namespace pixlane
