#include "io/table.hpp"

#include <algorithm>
#include <charconv>

#include "core/words.hpp"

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

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// In UTF-8, the first bytes C2 and E2 are those of symbols and punctuation, and those below C2 start nothing.
bool is_letter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte > 0xC2 && byte != 0xE2);
}

/// What a spreadsheet shows in place of a number: #N/A, #DIV/0!, #NAME? and their translations.
bool is_error_value(std::string_view cell) {
  const bool is_capitals = cell.find_first_of("abcdefghijklmnopqrstuvwxyz ") == std::string_view::npos;
  return cell.starts_with('#') && is_capitals && std::ranges::any_of(cell, is_letter) &&
         (cell.find_first_of("/!?") != std::string_view::npos || cell == "#NV");
}

/// Whether a line that starts with # is a row all the same, whose first cell is such as #N/A or #7.
bool is_row(std::string_view line, char separator) {
  if (line.size() < 2 || line[1] == ' ' || (line[1] == '\t' && separator != '\t')) return false;
  const TableLine row{0, split_line(line, separator)};
  const std::size_t numbers = count_numbers(row);
  return is_error_value(row.cells[0]) || numbers >= 3 || 2 * numbers >= row.cells.size() + (separator == ' ' ? 1 : 0);
}

/// A # between spaces starts a comment, unless it is in quotes or in a name before the line's numbers.
std::string_view without_comment(std::string_view line, char separator) {
  const std::size_t at = line.find(" # ");
  if (at == std::string_view::npos) return line;
  const std::string_view before = line.substr(0, at);
  const auto numbers_in = [&](std::string_view part) { return count_numbers({0, split_line(part, separator)}); };
  const bool in_name = numbers_in(before) == 0 && numbers_in(line.substr(at)) >= 3;
  return in_name || std::ranges::count(before, '"') % 2 == 1 ? line : before;
}

std::vector<TableLine> split_lines(std::string_view text, char separator, std::size_t most) {
  std::vector<TableLine> lines;
  for (int number = 1; !text.empty() && lines.size() < most; ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    const bool is_comment = trimmed(line).starts_with('#') && !is_row(trimmed(line), separator);
    line = is_comment ? trimmed(line).substr(1) : without_comment(line, separator);
    std::vector<std::string> cells = split_line(line, separator);
    if (!cells.empty()) lines.push_back({number, std::move(cells), is_comment, separator});
  }
  return lines;
}

std::optional<double> parse_decimal(std::string_view cell) {
  std::string text(cell.starts_with('+') ? cell.substr(1) : cell);
  // The minus sign, and the en dash that word processors make of a hyphen.
  for (const std::string_view minus : {"\xE2\x88\x92", "\xE2\x80\x93"}) {
    if (text.starts_with(minus)) text.erase(0, minus.size() - 1)[0] = '-';
  }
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

bool may_group_thousands(std::string_view cell, char mark) {
  cell = cell.substr(cell.find('/') + 1);
  while (!cell.empty() && !is_digit(cell[0]) && cell[0] != mark) cell.remove_prefix(1);
  const std::size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         std::ranges::count_if(cell, is_digit) == std::ssize(cell) - 1;
}

bool is_word(std::string_view cell) {
  const std::string lower = lower_case(cell);
  if (cell.empty() || parse_number(cell) || is_error_value(cell)) return false;
  if (lower == "na" || lower == "n/a" || lower == "null" || lower == "none") return false;
  // Not a number with a slip or a unit, such as 1O or 12px.
  return is_letter(cell[0]) ||
         std::ranges::count_if(cell, is_letter) > std::max<std::int64_t>(std::ranges::count_if(cell, is_digit), 2);
}

bool is_caption(const TableLine& line, std::size_t columns) {
  const auto words = static_cast<std::size_t>(std::ranges::count_if(line.cells, is_word));
  if (line.cells.size() == columns) return words == columns;
  const bool is_rule = line.cells.size() == 1 && line.cells[0].find_first_not_of("-=*_") == std::string::npos;
  return is_rule || 2 * words >= line.cells.size();
}

NumberReader::NumberReader(std::string path, std::span<const TableLine> lines) : path_(std::move(path)) {
  for (const TableLine& line : lines) {
    for (const std::string& cell : line.cells) {
      decimal_commas_ = decimal_commas_ ||
                        (cell.find(',') != std::string::npos && !may_group_thousands(cell, ',') && parse_number(cell));
      decimal_points_ = decimal_points_ ||
                        (cell.find('.') != std::string::npos && !may_group_thousands(cell, '.') && parse_number(cell));
    }
  }
}

double NumberReader::at(const TableLine& line, std::size_t column) const {
  const std::string& cell = line.cells[column];
  const std::optional<double> value = parse_number(cell);
  if (!value) {
    fail_at_line(path_, line, "'{}' in column {} is not a number{}", cell, column + 1,
                 column == 0 && cell.starts_with('#') && !is_error_value(cell)
                     ? "; for a comment, put a space after the #"
                     : "");
  }
  // Semicolons are what a spreadsheet writes where the comma is the decimal mark.
  const bool points_may_group = decimal_commas_ || (line.separator == ';' && !decimal_points_);
  const bool commas_may_group = !decimal_commas_ || decimal_points_;
  if ((commas_may_group && may_group_thousands(cell, ',')) || (points_may_group && may_group_thousands(cell, '.'))) {
    fail_at_line(path_, line,
                 "'{0}' in column {1} could have a thousands separator or a decimal mark; leave out the separator, or "
                 "write the fraction as {0}0",
                 cell, column + 1);
  }
  return *value;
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
