#include "io/box_file.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "io/codec.hpp"
#include "io/samples.hpp"
#include "io/source.hpp"

namespace pixlane {
namespace {

using io::BoxColumn;
using io::TableLine;
using Meaning = BoxColumn::Meaning;
using Column = std::optional<std::size_t>;

/// Where a line has a box's four numbers, and what they mean.
struct Columns {
  std::array<std::size_t, 4> numbers{0, 1, 2, 3};
  bool corners = false;
  bool centred = false;
  std::optional<BoxColumn> frame{};
  std::size_t count = 4;
  bool named = false;
  std::vector<BoxColumn> others{};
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

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// Takes a plain name.
Meaning meaning_of(std::string_view name) {
  if (is_among(name, {"frameindex", "frameidx"})) return Meaning::index;
  if (is_among(name, {"frame", "frameid", "image", "img"})) return Meaning::either;
  if (is_among(name, {"file", "filename", "fname", "path", "filepath", "imagename", "imagefile", "imagepath", "imageid",
                      "imgname", "imgpath", "imgid"}))
    return Meaning::name;
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return name.find(word) != std::string_view::npos; });
  };
  if (has({"width", "height", "size", "profile", "percent"}) || is_among(name, {"imgw", "imgh", "imagew", "imageh"}))
    return Meaning::none;
  const bool may = has({"frame", "file", "image", "img", "path", "photo", "picture", "page", "slice", "plane", "camera",
                        "video", "time"}) ||
                   is_among(name, {"t", "z", "f", "cam", "pic", "shot"});
  return may ? Meaning::unsure : Meaning::none;
}

class Header {
 public:
  explicit Header(const TableLine& line) : titles_(line.cells) {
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
    Columns columns{{*x, *y, *third, *fourth}, corners, centred, std::nullopt, names_.size(), true};
    for (std::size_t place = 0; place < names_.size(); ++place) {
      if (std::ranges::count(columns.numbers, place) == 0)
        columns.others.push_back({place, titles_[place], meaning_of(names_[place])});
    }
    // A frame's number is more exact than its file's name, and that than an image's number.
    const auto rank = [&](const BoxColumn& column) {
      const std::string& name = names_[column.place];
      if (column.meaning <= Meaning::unsure) return 0;
      if (name.starts_with("frame")) return 4;
      return column.meaning == Meaning::name && !name.ends_with("id") ? 3 : (name.ends_with("id") ? 1 : 2);
    };
    const auto frame = std::ranges::max_element(columns.others, {}, rank);
    if (frame == columns.others.end() || rank(*frame) == 0) return columns;
    if (frame->meaning == Meaning::either && lower_case(titles_[*x]) == "bb_left") frame->meaning = Meaning::tracked;
    columns.frame = *frame;
    columns.others.erase(frame);
    return columns;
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

  std::vector<std::string> titles_;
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
    if (first || last) columns.frame = BoxColumn{last ? 4U : 0U, "frame", Meaning::either};
    if (columns.frame) return columns;
  }
  io::fail_at_line(path, lines[0],
                   "it is not clear what these {} columns are; add a header such as frame,x,y,w,h, or for MOT or YOLO "
                   "give the box format",
                   cells.size());
}

Box read_box(const std::string& path, const TableLine& line, const Columns& columns, const io::NumberReader& numbers,
             BoxFormat format) {
  const std::size_t needed = std::max(std::ranges::max(columns.numbers), columns.frame ? columns.frame->place : 0) + 1;
  if (line.cells.size() < needed || line.cells.size() > columns.count) {
    io::fail_at_line(path, line, "it has {} columns, and the {} has {}", line.cells.size(),
                     columns.named ? "header" : "first box", columns.count);
  }
  std::array<double, 4> box{};
  for (std::size_t i = 0; i < box.size(); ++i) box[i] = numbers.at(line, columns.numbers[i]);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (columns.centred) box[axis] -= box[axis + 2] / 2;
    if (columns.corners != (format == BoxFormat::xyxy)) box[axis + 2] += columns.corners ? -box[axis] : box[axis];
  }
  return {static_cast<float>(box[0]), static_cast<float>(box[1]), static_cast<float>(box[2]),
          static_cast<float>(box[3])};
}

/// The cells of a comment that may be a header, as NumPy writes one, whatever the separator of the rows.
TableLine as_header(const TableLine& comment, std::size_t columns) {
  std::string text;
  for (const std::string& cell : comment.cells) text += cell + " ";
  const std::vector<TableLine> words = io::split_table(text.substr(text.find(':') + 1));
  return words.size() == 1 && words[0].cells.size() == columns && !Header(comment).columns() ? words[0] : comment;
}

/// Takes the titles, the header and the comments out of `lines`. Absent if there is no header.
std::optional<Columns> take_header(const std::string& path, std::vector<TableLine>& lines) {
  const auto is_box = [](const TableLine& line) {
    const std::size_t numbers = io::count_numbers(line);
    return !line.is_comment && (numbers >= 3 || 2 * numbers > line.cells.size());
  };
  const auto first_box = std::ranges::find_if(lines, is_box);
  const std::size_t width = first_box == lines.end() ? 0 : first_box->cells.size();
  std::optional<Columns> columns;
  auto body = lines.begin();
  for (; body != first_box && !columns; ++body)
    columns = Header(body->is_comment ? as_header(*body, width) : *body).columns();
  for (auto line = lines.begin(); !columns && line != first_box; ++line) {
    if (line->is_comment) continue;
    if (first_box == lines.end())
      io::fail_at_line(path, *line, "this is neither a header nor a box such as 10,20,64,48");
    if (!io::is_caption(*line, width)) {
      body = line;
      break;
    }
    if (line->cells.size() == width || (line + 1 == first_box && Header(*line).names_columns())) {
      io::fail_at_line(path, *line, "the header must name x, y, w and h, or the corners x1, y1, x2 and y2");
    }
  }
  lines.erase(lines.begin(), body);
  std::erase_if(lines, [](const TableLine& line) { return line.is_comment; });
  return columns;
}

/// Refuses boxes that all lie within the first pixel or two.
void check_not_normalized(const std::string& path, const io::BoxTable& table) {
  bool has_fraction = false;
  for (const Box& box : table.boxes) {
    // A corner that is worked out from a centre may be a little outside.
    constexpr float most = 1.5F;
    if (!std::ranges::all_of(box, [](float value) { return std::abs(value) <= most; })) return;
    has_fraction = has_fraction || std::ranges::any_of(box, [](float value) { return value != std::floor(value); });
  }
  if (!has_fraction) return;
  io::fail_at_line(path, table.lines[0],
                   "the boxes look like fractions of the image's size, as in YOLO's labels; give them in pixels, or "
                   "give the box format yolo");
}

/// Refuses a column that may tell frames apart where the frame column, if there is one, does not.
void check_names_no_frame(const std::string& path, const io::BoxTable& table, const BoxColumn& column) {
  const std::string first = column.cell(table.lines[0]);
  const bool names_image = !io::extension_of(first).empty() && io::is_image_file(first);
  if (column.meaning == Meaning::none && !names_image) return;
  if (!table.frame) {
    io::fail_at_line(path, table.lines[0],
                     "the column '{}' may name the frame; if so, name it file or frame_index, and if not, remove it",
                     column.title);
  }
  std::map<std::string, std::string> by_frame;
  for (const TableLine& line : table.lines) {
    if (by_frame.emplace(table.frame->cell(line), column.cell(line)).first->second == column.cell(line)) continue;
    io::fail_at_line(path, line,
                     "the columns '{}' and '{}' may both name the frame; keep one that tells all frames apart",
                     table.frame->title, column.title);
  }
}

io::BoxTable read_plain_table(const std::string& path, const std::string& text, BoxFormat format) {
  io::BoxTable table;
  table.lines = io::split_table(text);
  const std::optional<Columns> header = take_header(path, table.lines);
  if (table.lines.empty()) return table;
  const Columns columns = header ? *header : guess_columns(path, table.lines, format);
  table.frame = columns.frame;
  table.others = columns.others;
  const io::NumberReader numbers(path, table.lines);
  for (const TableLine& line : table.lines) table.boxes.push_back(read_box(path, line, columns, numbers, format));
  check_not_normalized(path, table);
  for (const BoxColumn& column : table.others) check_names_no_frame(path, table, column);
  const auto counts_from_one = [&](const TableLine& line) { return io::parse_integer(table.frame->cell(line)) > 0; };
  if (table.frame && table.frame->meaning == Meaning::tracked && std::ranges::all_of(table.lines, counts_from_one))
    table.frame->meaning = Meaning::from_one;
  return table;
}

BoxFileFormat box_format_by_contents(std::string_view text) {
  const auto without_space = [](std::string_view part) {
    return part.substr(std::min(part.find_first_not_of(" \t\r\n"), part.size()));
  };
  text = without_space(text);
  if (text.starts_with('<')) return BoxFileFormat::voc;
  if (text.starts_with('[')) text = without_space(text.substr(1));
  return text.starts_with('{') ? BoxFileFormat::coco : BoxFileFormat::table;
}

/// Each file has the boxes of the image with its stem.
io::BoxTable read_box_folder(const std::string& folder, BoxFormat format, BoxFileFormat file_format) {
  const bool is_yolo = file_format == BoxFileFormat::yolo;
  std::set<std::filesystem::path> paths;
  std::error_code error;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = path.filename().string();
    // Labelling tools keep the classes' names beside the labels.
    if (io::extension_of(name) == (is_yolo ? "txt" : "xml") && !name.starts_with('.') && name != "classes.txt")
      paths.insert(path);
  }
  if (error) fail<IoError>("{}: cannot open: {}", folder, error.message());
  if (paths.empty() || !(is_yolo || file_format == BoxFileFormat::voc || file_format == BoxFileFormat::automatic))
    fail<IoError>("{}: a folder of boxes must have VOC's .xml files, or with the box format yolo, .txt files", folder);
  io::BoxTable table;
  for (const std::filesystem::path& path : paths) {
    const std::size_t first = table.lines.size();
    (is_yolo ? io::read_yolo : io::read_voc)(path.string(), io::read_text_file(path.string()), format, table);
    for (TableLine& line : std::span(table.lines).subspan(first)) line = {0, {path.stem().string()}};
    table.images.push_back(path.stem().string());
  }
  table.frame = BoxColumn{0, "file", Meaning::name};
  return table;
}

}  // namespace

io::BoxTable io::read_box_table(const std::string& path, BoxFormat format, BoxFileFormat file_format) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return read_box_folder(path, format, file_format);
  const std::string text = read_text_file(path);
  if (file_format == BoxFileFormat::automatic) file_format = box_format_by_contents(text);
  if (file_format == BoxFileFormat::table) return read_plain_table(path, text, format);
  BoxTable table;
  if (file_format == BoxFileFormat::coco) read_coco(path, text, format, table);
  if (file_format == BoxFileFormat::yolo) read_yolo(path, text, format, table);
  if (file_format == BoxFileFormat::voc) read_voc(path, text, format, table);
  if (file_format == BoxFileFormat::mot) read_mot(path, text, format, table);
  return table;
}

BoxFileFormat parse_box_file_format(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{"auto", "table", "coco", "yolo", "voc", "mot"};
  const auto* const found = std::ranges::find(names, lower_case(name));
  if (found == names.end()) fail("'{}' is not a format of box files: expected {}", name, one_of(names));
  return static_cast<BoxFileFormat>(found - names.begin());
}

BoxFile read_boxes(const std::filesystem::path& path, BoxFormat format) {
  return read_boxes(path, format, BoxFileFormat::automatic);
}

BoxFile read_boxes(const std::filesystem::path& path, BoxFormat format, BoxFileFormat file_format, Shape image) {
  if (file_format == BoxFileFormat::yolo && (image.width < 1 || image.height < 1))
    fail("YOLO's boxes are fractions of the image, so they need its shape");
  const io::BoxTable table = io::read_box_table(path.string(), format, file_format);
  BoxFile file{table.boxes, {}, {}};
  for (Box& box : file.boxes) box = table.is_relative ? io::in_pixels(box, {image.height, image.width}) : box;
  for (const TableLine& line : table.lines) {
    file.lines.push_back(line.number);
    if (table.frame) file.frames.push_back(table.frame->cell(line));
  }
  return file;
}

}  // namespace pixlane
