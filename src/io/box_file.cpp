// Reads boxes from a text file.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <pixlane/io.hpp>
#include <set>
#include <span>

#include "core/words.hpp"
#include "io/source.hpp"
#include "io/table.hpp"

namespace pixlane {
namespace {

using io::TableLine;
using Column = std::optional<std::size_t>;

/// Where a line has a box's four numbers, and what they mean.
struct Columns {
  std::array<std::size_t, 4> numbers{0, 1, 2, 3};
  bool corners = false;
  bool centred = false;
  Column frame{};
  std::size_t count = 4;
  bool named = false;
};

/// In lower case, without units in brackets or anything but letters and digits, and without a leading "bbox".
std::string plain_name(const std::string& cell) {
  std::string name = lower_case(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  for (const std::string_view prefix : {"bbox", "box", "bb", "roi"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

class Header {
 public:
  explicit Header(const TableLine& line) {
    for (const std::string& cell : line.cells) names_.push_back(plain_name(cell));
  }

  /// Absent unless it names all four numbers.
  std::optional<Columns> columns() const {
    // With x0 beside it, x1 is the far corner.
    const bool from_zero = find({"x0"}).has_value();
    Column x = find({"bx", "x0", "xmin", "minx", "left", "x", "x1", "mincol"});
    Column y = find({"by", "y0", "ymin", "miny", "top", "y", "y1", "minrow"});
    const bool centred = !x && !y;
    if (centred) x = find({"cx", "xc", "xcenter", "centerx", "xcentre", "centrex"});
    if (centred) y = find({"cy", "yc", "ycenter", "centery", "ycentre", "centrey"});
    Column third = find({"w", "width"});
    Column fourth = find({"h", "height"});
    // Beside corners, a width and a height are usually those of the frame.
    const Column right = find({"x2", "xmax", "maxx", "right", "maxcol", from_zero ? "x1" : "x2"});
    const Column bottom = find({"y2", "ymax", "maxy", "bottom", "maxrow", from_zero ? "y1" : "y2"});
    const bool corners = right && bottom && !centred;
    if (corners) third = right;
    if (corners) fourth = bottom;
    if (!x || !y || !third || !fourth) return std::nullopt;
    const Column frame =
        find({"frame", "frameindex", "frameid", "file", "filename", "path", "filepath", "image", "imagename", "img"});
    return Columns{{*x, *y, *third, *fourth}, corners, centred, frame, names_.size(), true};
  }

  /// Whether it is meant as a header, though it may lack a column.
  bool names_columns() const {
    return names_.size() >= 3 && find({"x", "y", "w", "h", "x1", "y1", "xmin", "ymin", "width", "height"});
  }

 private:
  /// The column of the first of `wanted` that is there.
  Column find(std::initializer_list<std::string_view> wanted) const {
    for (const std::string_view name : wanted) {
      const auto found = std::ranges::find(names_, name);
      if (found != names_.end()) return static_cast<std::size_t>(found - names_.begin());
    }
    return std::nullopt;
  }

  std::vector<std::string> names_;
};

/// Whether the column holds 0, 1, 2 and so on with none left out, as frame numbers do and sizes do not.
bool counts_from_zero(std::span<const TableLine> lines, std::size_t column) {
  std::set<double> values;
  for (const TableLine& line : lines) {
    const double value = column < line.cells.size() ? io::parse_number(line.cells[column]).value_or(-1) : -1;
    if (!(value >= 0) || value != std::floor(value)) return false;
    values.insert(value);
  }
  return *values.rbegin() + 1 == static_cast<double>(values.size());
}

Columns guess_columns(const std::string& path, std::span<const TableLine> lines, BoxFormat format) {
  const std::vector<std::string>& cells = lines[0].cells;
  Columns columns{.corners = format == BoxFormat::xyxy, .count = cells.size()};
  if (cells.size() == 4) return columns;
  if (cells.size() == 5) {
    const bool named = io::count_numbers(lines[0]) < 5;
    const bool first = named ? !io::parse_number(cells[0]) : counts_from_zero(lines, 0);
    const bool last = named ? !io::parse_number(cells[4]) : counts_from_zero(lines, 4);
    // A box's x may be 0, but its height may not.
    if (first && !last) columns.numbers = {1, 2, 3, 4};
    if (first || last) columns.frame = last ? 4 : 0;
    if (columns.frame) return columns;
  }
  io::fail_at_line(path, lines[0], "it is not clear what these {} columns are; add a header such as frame,x,y,w,h",
                   cells.size());
}

Box read_box(const std::string& path, const TableLine& line, const Columns& columns, BoxFormat format) {
  const std::size_t needed = std::max(std::ranges::max(columns.numbers), columns.frame.value_or(0)) + 1;
  if (line.cells.size() < needed || line.cells.size() > columns.count) {
    io::fail_at_line(path, line, "it has {} columns, and the {} has {}", line.cells.size(),
                     columns.named ? "header" : "first box", columns.count);
  }
  std::array<double, 4> box{};
  for (std::size_t i = 0; i < box.size(); ++i) {
    const std::string& cell = line.cells[columns.numbers[i]];
    const std::optional<double> value = io::parse_number(cell);
    if (!value) io::fail_at_line(path, line, "'{}' in column {} is not a number", cell, columns.numbers[i] + 1);
    box[i] = *value;
  }
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (columns.centred) box[axis] -= box[axis + 2] / 2;
    if (columns.corners != (format == BoxFormat::xyxy)) box[axis + 2] += columns.corners ? -box[axis] : box[axis];
  }
  return {static_cast<float>(box[0]), static_cast<float>(box[1]), static_cast<float>(box[2]),
          static_cast<float>(box[3])};
}

}  // namespace

BoxFile read_boxes(const std::filesystem::path& path, BoxFormat format) {
  std::vector<TableLine> lines = io::split_table(io::read_text_file(path));
  const auto is_box = [](const TableLine& line) {
    const std::size_t numbers = io::count_numbers(line);
    return !line.is_comment && (numbers >= 3 || 2 * numbers > line.cells.size());
  };
  const auto first_box = std::ranges::find_if(lines, is_box);
  std::optional<Columns> columns;
  auto body = lines.begin();
  // NumPy writes the header as a comment.
  for (; body != first_box && !columns; ++body) {
    columns = Header(*body).columns();
    if (columns || body->is_comment || body + 1 != first_box || !Header(*body).names_columns()) continue;
    io::fail_at_line(path, *body, "the header must name x, y, w and h, or the corners x1, y1, x2 and y2");
  }
  if (!columns && first_box == lines.end()) {
    const auto text = std::ranges::find(lines, false, &TableLine::is_comment);
    if (text != lines.end()) io::fail_at_line(path, *text, "this is neither a header nor a box such as 10,20,64,48");
  }
  lines.erase(lines.begin(), body);
  std::erase_if(lines, [](const TableLine& line) { return line.is_comment; });

  BoxFile file;
  for (const TableLine& line : lines) {
    if (!columns) columns = guess_columns(path, lines, format);
    file.boxes.push_back(read_box(path, line, *columns, format));
    file.lines.push_back(line.number);
    if (columns->frame) file.frames.push_back(line.cells[*columns->frame]);
  }
  return file;
}

}  // namespace pixlane
