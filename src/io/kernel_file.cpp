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

}  // namespace

Matrix read_kernel(const std::filesystem::path& path) {
  std::vector<io::TableLine> lines = io::split_table(without_brackets(io::read_text_file(path)));
  std::erase_if(lines, [](const io::TableLine& line) { return line.is_comment; });
  // A title or a header has fewer numbers than words; a first row with a slip in it does not.
  auto line = std::ranges::find_if(lines, [](const io::TableLine& each) {
    return each.cells[0].empty() || 2 * io::count_numbers(each) >= each.cells.size();
  });
  // An empty corner, as pandas and R write, means that rows and columns have labels.
  const bool labelled =
      line != lines.end() && line + 1 != lines.end() && line->cells[0].empty() && !line[1].cells[0].empty();
  if (labelled) ++line;
  if (line == lines.end()) fail<IoError>("{}: the file has no rows of numbers", path.string());

  Matrix rows;
  for (; line != lines.end(); ++line) {
    std::vector<double>& row = rows.emplace_back();
    for (std::size_t i = labelled ? 1 : 0; i < line->cells.size(); ++i) {
      const std::optional<double> weight = io::parse_number(line->cells[i]);
      if (!weight || !std::isfinite(*weight))
        io::fail_at_line(path, *line, "'{}' in column {} is not a number", line->cells[i], i + 1);
      row.push_back(*weight);
    }
    if (row.size() != rows[0].size()) {
      io::fail_at_line(path, *line, "this row has {} weights, and the first has {}", row.size(), rows[0].size());
    }
  }
  return rows;
}

}  // namespace pixlane
