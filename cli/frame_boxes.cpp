#include "cli/frame_boxes.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/set_params.hpp"
#include "core/fail.hpp"
#include "io/samples.hpp"
#include "ops/conventions.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {
namespace {

using Meaning = io::BoxColumn::Meaning;

/// A whole number from 0, also as scripts print it: "7", "7.0" or "7.0e+00".
std::optional<std::int64_t> index_in(const std::string& cell) {
  const double value = io::may_group_thousands(cell, ',') ? -1 : io::parse_number(cell).value_or(-1);
  if (!(value >= 0 && value < 1e15) || value != static_cast<double>(static_cast<std::int64_t>(value)))
    return std::nullopt;
  return static_cast<std::int64_t>(value);
}

bool is_padded(const std::string& cell) { return cell.size() > 1 && cell[0] == '0' && io::parse_integer(cell); }

}  // namespace

/// The input files that a box file may mean by a name.
class FrameBoxes::Names {
 public:
  explicit Names(const std::vector<std::string>& files) {
    for (std::size_t i = 0; i < files.size(); ++i) {
      const std::filesystem::path path = files[i];
      names_[full(path)].push_back(i);
      names_[path.filename().string()].push_back(i);
      if (path.has_extension()) names_[path.stem().string()].push_back(i);
      if (const auto number = io::parse_integer(path.stem().string())) names_[numbered(*number)].push_back(i);
    }
  }

  /// By the path, by its last part with or without the extension, or by number: a spreadsheet makes 7 of 0007.
  std::vector<std::size_t> find(const std::string& cell) const {
    if (cell.empty()) return {};
    const std::optional<std::int64_t> number = index_in(cell);
    for (const std::string& name :
         {full(cell), cell.substr(cell.find_last_of("/\\") + 1), numbered(number.value_or(-1))}) {
      if (const auto found = names_.find(name); found != names_.end()) return found->second;
    }
    return {};
  }

  static std::string full(const std::filesystem::path& path) {
    return std::filesystem::absolute(path).lexically_normal().generic_string();
  }

 private:
  // No file's name has a slash, so these keys and the full paths are apart from the others.
  static std::string numbered(std::int64_t number) { return number < 0 ? "" : std::to_string(number) + "/"; }

  std::map<std::string, std::vector<std::size_t>> names_;
};

FrameBoxes::FrameBoxes(const Settings& settings, const Pipeline& pipeline, const Feed& feed) : path_(settings.boxes) {
  if (path_.empty()) return;
  if (const int columns = pipeline.engine().graph().box_columns(); columns != 4) {
    const Matrix rows = read_kernel(path_);
    if (std::ssize(rows[0]) != columns)
      fail<IoError>("{}: each line must have the {} numbers of one box, not {}", path_, columns, rows[0].size());
    turned_ = array_of(rows, {std::ssize(rows), columns});
    return;
  }
  files_ = feed.files();
  const auto any_node = [&](auto is_so) {
    return std::ranges::any_of(pipeline.engine().graph().entries(),
                               [&](const auto& entry) { return is_so(*entry.node); });
  };
  const bool corners = any_node(ops::takes_corners);
  const bool must_be_valid = any_node(ops::refuses_invalid_boxes);
  table_ = io::read_box_table(path_, corners ? BoxFormat::xyxy : BoxFormat::xywh, settings.box_format);
  for (std::size_t i = 0; must_be_valid && i < table_.boxes.size(); ++i) {
    const Box& box = table_.boxes[i];
    if (box[2] > (corners ? box[0] : 0) && box[3] > (corners ? box[1] : 0)) continue;
    io::fail_at_line(path_, table_.lines[i], "the box has no area; invalid=zero gives a patch of zeros for it");
  }
  if (table_.boxes.empty()) return;
  const Names names(files_);
  if (!table_.images.empty()) {
    assign_images(names);
  } else if (table_.frame && table_.frame->meaning == Meaning::from_one) {
    assign_from_one(names, feed.first_origin().last);
  } else if (table_.frame) {
    assign_frames(names, *table_.frame);
  }
  for (const io::BoxColumn& column : table_.others) check_other_column(names, column);
}

void FrameBoxes::assign_frames(const Names& names, const io::BoxColumn& column) {
  for (std::size_t i = 0; i < table_.lines.size(); ++i) {
    const io::TableLine& line = table_.lines[i];
    const std::string cell = column.cell(line);
    const std::optional<std::int64_t> index = column.meaning == Meaning::name ? std::nullopt : index_in(cell);
    const bool may_be_name = !index || (column.meaning != Meaning::index && is_padded(cell));
    const std::vector<std::size_t> matches = may_be_name ? names.find(cell) : std::vector<std::size_t>();
    if (matches.empty() && index) {
      by_index_[index.value_or(0)].push_back(i);
    } else if (matches.empty() && column.meaning == Meaning::name) {
      io::fail_at_line(path_, line,
                       "the {} '{}' is not an input file; for an index from 0, name the column frame_index",
                       column.title, cell);
    } else if (matches.empty()) {
      io::fail_at_line(path_, line, "the frame '{}' is neither an input file nor an index from 0", cell);
    }
    for (const std::size_t file : matches) {
      if (files_[file] != files_[matches[0]])
        io::fail_at_line(path_, line, "the frame '{}' could be {} or {}", cell, files_[matches[0]], files_[file]);
      by_file_[file].push_back(i);
    }
  }
  if (column.meaning != Meaning::index && !by_index_.empty()) check_numbers_are_indexes(names);
}

/// A data set's images that are not inputs are passed over.
void FrameBoxes::assign_images(const Names& names) {
  std::map<std::size_t, std::set<std::string>> candidates;
  for (const std::string& image : table_.images) {
    for (const std::size_t file : names.find(image)) candidates[file].insert(image);
  }
  if (candidates.empty())
    fail<IoError>("{}: none of its images, such as {}, is an input file", path_, table_.images[0]);
  std::map<std::string, std::vector<std::size_t>> files_of;
  for (auto& [file, images] : candidates) {
    const std::string path = Names::full(files_[file]);
    const std::set<std::string> all = images;
    if (all.size() > 1) std::erase_if(images, [&](const std::string& image) { return !path.ends_with("/" + image); });
    if (images.size() != 1)
      fail<IoError>("{}: the input {} could be its {} or its {}", path_, files_[file], *all.begin(), *all.rbegin());
    std::vector<std::size_t>& files = files_of[*images.begin()];
    if (!files.empty() && files_[files[0]] != files_[file])
      fail<IoError>("{}: the image '{}' could be {} or {}", path_, *images.begin(), files_[files[0]], files_[file]);
    files.push_back(file);
  }
  for (std::size_t i = 0; i < table_.lines.size(); ++i) {
    for (const std::size_t file : files_of[table_.frame->cell(table_.lines[i])]) by_file_[file].push_back(i);
  }
}

/// MOT's sequences are videos, or folders of images that are numbered as the frames are.
void FrameBoxes::assign_from_one(const Names& names, bool are_stills) {
  const auto is_numbered = [](const std::filesystem::path& file) {
    return io::parse_integer(file.stem().string()) > 0;
  };
  std::vector<std::string> numbers;
  for (const io::TableLine& line : table_.lines) numbers.push_back(table_.frame->cell(line));
  if (are_stills && std::ranges::all_of(files_, is_numbered) &&
      std::ranges::any_of(numbers, [&](const std::string& number) { return !names.find(number).empty(); })) {
    table_.images = std::move(numbers);
    return assign_images(names);
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<std::int64_t> number = index_in(numbers[i]);
    if (!number) io::fail_at_line(path_, table_.lines[i], "the frame '{}' is not a whole number", numbers[i]);
    by_index_[*number - 1].push_back(i);
  }
}

void FrameBoxes::check_numbers_are_indexes(const Names& names) const {
  constexpr std::string_view advice = "name the column file for files' names, or frame_index for indexes from 0";
  const auto line_of = [&](const auto& entry) -> const io::TableLine& { return table_.lines[entry.second.front()]; };
  const auto file_of = [&](const auto& entry) { return names.find(std::to_string(entry.first)); };
  if (std::ranges::none_of(by_index_, [&](const auto& entry) { return file_of(entry).empty(); })) {
    for (const auto& entry : by_index_) {
      const std::size_t file = file_of(entry)[0];
      if (static_cast<std::int64_t>(file) == entry.first) continue;
      io::fail_at_line(path_, line_of(entry), "the frame {} could be {} or an index from 0; {}", entry.first,
                       files_[file], advice);
    }
  }
}

void FrameBoxes::check_other_column(const Names& names, const io::BoxColumn& column) {
  const auto files_of = [&](const io::TableLine& line) {
    const std::string cell = column.cell(line);
    // A class or a score may happen to be a file's number.
    const bool is_number = column.meaning != Meaning::name && io::parse_number(cell) && !is_padded(cell);
    return is_number ? std::vector<std::size_t>() : names.find(cell);
  };
  if (!table_.frame) {
    if (std::ranges::any_of(table_.lines, [&](const io::TableLine& line) { return files_of(line).empty(); })) return;
    io::fail_at_line(path_, table_.lines[0], "the column '{}' has the names of input files; name it file, or remove it",
                     column.title);
  }
  for (std::size_t i = 0; column.meaning != Meaning::none && i < table_.lines.size(); ++i) {
    if (const std::vector<std::size_t> files = files_of(table_.lines[i]); files.size() == 1) named_files_[i] = files[0];
  }
}

Image FrameBoxes::of(const Origin& frame) const {
  if (turned_) return *turned_;
  const auto boxes = std::make_shared<std::vector<Box>>(upright_boxes(frame.index, frame.file));
  for (Box& box : *boxes) box = table_.is_relative ? io::in_pixels(box, frame.size) : box;
  return {View(boxes->data(), Spec::table(std::ssize(*boxes), 4, f32), packed, Memory::pageable), boxes};
}

std::vector<Box> FrameBoxes::upright_boxes(std::int64_t index, std::size_t file) const {
  if (!table_.frame) return table_.boxes;
  std::vector<std::size_t> places;
  if (const auto found = by_index_.find(index); found != by_index_.end()) places = found->second;
  if (const auto found = by_file_.find(file); found != by_file_.end()) {
    places.insert(places.end(), found->second.begin(), found->second.end());
  }
  std::ranges::sort(places);
  std::vector<Box> boxes;
  boxes.reserve(places.size());
  for (const std::size_t place : places) {
    if (const auto named = named_files_.find(place); named != named_files_.end() && named->second != file) {
      io::fail_at_line(path_, table_.lines[place],
                       "it names {}, but its frame is in {}; frames count through all files, from 0",
                       files_[named->second], files_[file]);
    }
    boxes.push_back(table_.boxes[place]);
  }
  return boxes;
}

void FrameBoxes::check_frame_count(std::int64_t frames) const {
  const auto past = by_index_.lower_bound(frames);
  if (past == by_index_.end()) return;
  const int first = table_.frame->meaning == Meaning::from_one ? 1 : 0;
  io::fail_at_line(path_, table_.lines[past->second.front()], "the box is for frame {}, but the frames are {} to {}",
                   past->first + first, first, frames - 1 + first);
}

}  // namespace pixlane::cli
