#include "io/table.hpp"

#include <algorithm>
#include <charconv>

namespace pixlane::io {
namespace {

/// The lines from which the separator is chosen.
constexpr std::size_t sample_lines = 50;

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// With a space as the separator, any run of spaces and tabs is one.
std::vector<std::string> split_line(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"') {
      if (!quoted && i > 0 && line[i - 1] == '"') cells.back() += c;
      quoted = !quoted;
    } else if (!quoted && (c == separator || (separator == ' ' && c == '\t'))) {
      if (separator != ' ' || !cells.back().empty()) cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::vector<TableLine> split_lines(std::string_view text, char separator, std::size_t most) {
  std::vector<TableLine> lines;
  for (int number = 1; !text.empty() && lines.size() < most; ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    const bool is_comment = trimmed(line).starts_with('#');
    line = is_comment ? trimmed(line).substr(1) : line.substr(0, line.find(" # "));
    std::vector<std::string> cells = split_line(line, separator);
    if (!cells.empty()) lines.push_back({number, std::move(cells), is_comment});
  }
  return lines;
}

std::optional<double> parse_decimal(std::string_view cell) {
  constexpr std::string_view minus_sign = "\xE2\x88\x92";
  std::string text(cell.starts_with('+') ? cell.substr(1) : cell);
  if (text.starts_with(minus_sign)) text.replace(0, minus_sign.size(), "-");
  if (!text.ends_with(',')) std::ranges::replace(text, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::optional<double> parse_number(std::string_view cell) {
  const std::size_t slash = cell.find('/');
  if (slash == std::string_view::npos) return parse_decimal(cell);
  const std::optional<double> numerator = parse_decimal(cell.substr(0, slash));
  const std::optional<double> denominator = parse_decimal(cell.substr(slash + 1));
  if (!numerator || !denominator) return std::nullopt;
  return *numerator / *denominator;
}

std::size_t count_numbers(const TableLine& line) {
  return static_cast<std::size_t>(
      std::ranges::count_if(line.cells, [](const std::string& cell) { return parse_number(cell).has_value(); }));
}

std::vector<TableLine> split_table(std::string_view text) {
  char best = ',';
  std::pair<std::int64_t, std::int64_t> best_score{-1, 0};
  for (const char separator : {',', ';', '\t', ' '}) {
    std::int64_t numbers = 0;
    std::int64_t others = 0;
    std::int64_t last_width = 0;
    for (const TableLine& line : split_lines(text, separator, sample_lines)) {
      last_width = std::ssize(line.cells);
      const auto count = static_cast<std::int64_t>(count_numbers(line));
      // A title's words say nothing about the separator, even if one of them is a number.
      if (line.is_comment || (count == 1 && last_width > 2) || count == 0) continue;
      numbers += count;
      others += last_width - count;
    }
    // With no numbers at all there is only a header, which the right separator splits.
    const std::pair score(numbers, numbers > 0 ? -others : last_width);
    if (score <= best_score) continue;
    best_score = score;
    best = separator;
  }
  return split_lines(text, best, std::string_view::npos);
}

}  // namespace pixlane::io
