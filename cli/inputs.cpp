#include "cli/inputs.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>

#include "cli/pipeline_text.hpp"
#include "core/fail.hpp"
#include "io/codec.hpp"
#include "io/table.hpp"

namespace pixlane::cli {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view digits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Takes the digits at the start of `text`, and gives them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(number.size());
  return number.substr(std::min(number.find_first_not_of('0'), number.size()));
}

/// The name with each run of digits as one 0.
std::string skeleton(std::string name) {
  std::ranges::replace_if(name, is_digit, '0');
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '0' && b == '0'; }), name.end());
  return name;
}

/// How most locales other than C sort.
std::string without_punctuation(std::string name) {
  std::erase_if(name, [](unsigned char c) { return std::ispunct(c) != 0 || c == ' '; });
  return name;
}

void undo_alphabetical_order(std::vector<std::string>& paths) {
  for (auto first = paths.begin(); first != paths.end();) {
    const std::string form = skeleton(*first);
    const auto end = std::find_if(first, paths.end(), [&](const std::string& path) { return skeleton(path) != form; });
    if (std::is_sorted(first, end) || std::ranges::is_sorted(first, end, {}, without_punctuation)) {
      std::sort(first, end, natural_less);
    }
    first = end;
  }
}

std::vector<std::string> images_in(const std::string& folder, bool raw) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    if (entry.path().filename().string().starts_with('.') || !entry.is_regular_file(ignored)) continue;
    const io::Codec* codec = io::codec_by_extension(entry.path().string());
    const bool wanted =
        raw ? codec == nullptr || codec->format == FileFormat::raw : codec != nullptr && codec->recognises != nullptr;
    if (wanted) paths.push_back(entry.path());
  }
  if (error) fail<IoError>("{}: cannot open: {}", folder, error.message());
  if (paths.empty()) fail<IoError>("{}: the folder has no image files", folder);
  return paths;
}

/// The files that a box file may mean by each name: the path as given, its last part, and that without the extension.
std::multimap<std::string, std::size_t> files_by_name(const std::vector<std::string>& files) {
  std::multimap<std::string, std::size_t> names;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const fs::path path = files[i];
    names.emplace("/" + fs::absolute(path).lexically_normal().string(), i);
    names.emplace(path.filename(), i);
    if (path.has_extension()) names.emplace(path.stem(), i);
  }
  return names;
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const bool plain_less = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view first = take_number(a);
      const std::string_view second = take_number(b);
      if (first != second) return std::pair(first.size(), first) < std::pair(second.size(), second);
    } else if (a[0] != b[0]) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? plain_less : a.empty();
}

std::vector<std::string> list_files(const std::vector<std::string>& arguments, bool raw) {
  std::vector<std::string> paths;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    std::vector<std::string> found{argument};
    if (argument != "-" && fs::is_directory(argument, ignored)) {
      found = images_in(argument, raw);
    } else if (argument.find_first_of("*?[") != std::string::npos && !fs::exists(argument, ignored)) {
      found = os::glob(argument);
      if (found.empty()) fail<IoError>("{}: no file matches this pattern", argument);
    }
    std::ranges::sort(found, natural_less);
    paths.insert(paths.end(), found.begin(), found.end());
  }
  undo_alphabetical_order(paths);
  return paths;
}

ReadOptions read_options(const Settings& settings, std::size_t input) {
  ReadOptions options = settings.read;
  const auto is_raw = [](const std::string& name) {
    const io::Codec* codec = io::codec_by_extension(name);
    return codec != nullptr && codec->format == FileFormat::raw;
  };
  if (input > 0 && !std::ranges::all_of(settings.inputs[input], is_raw)) options.raw.clear();
  return options;
}

FrameBoxes::FrameBoxes(const Settings& settings, const Pipeline& pipeline, const std::vector<std::string>& files)
    : path_(settings.boxes) {
  if (path_.empty()) return;
  const bool corners = has_argument(pipeline, "format", "xyxy");
  const bool must_be_valid = has_argument(pipeline, "invalid", "error");
  table_ = read_boxes(path_, corners ? BoxFormat::xyxy : BoxFormat::xywh);
  const std::multimap<std::string, std::size_t> names = files_by_name(files);
  for (std::size_t i = 0; i < table_.boxes.size(); ++i) {
    const io::TableLine line{table_.lines[i], {}};
    const Box& box = table_.boxes[i];
    if (must_be_valid && !(box[2] > (corners ? box[0] : 0) && box[3] > (corners ? box[1] : 0))) {
      io::fail_at_line(path_, line, "the box has no area; invalid=zero gives a patch of zeros for it");
    }
    if (table_.frames.empty()) continue;
    const std::string& frame = table_.frames[i];
    // 0007 is more likely the name of a file than an index.
    const bool padded_name = frame.size() > 1 && frame[0] == '0' && names.contains(frame);
    const double index = padded_name ? -1 : io::parse_number(frame).value_or(-1);
    if (index >= 0 && index < 1e15 && index == std::floor(index)) {
      by_index_[static_cast<std::int64_t>(index)].push_back(i);
      continue;
    }
    std::string name = frame.empty() ? "" : "/" + fs::absolute(frame).lexically_normal().string();
    if (!names.contains(name)) name = frame.substr(frame.find_last_of("/\\") + 1);
    if (!names.contains(name))
      io::fail_at_line(path_, line, "the frame '{}' is neither an input file nor an index from 0", frame);
    const auto [first, end] = names.equal_range(name);
    for (auto match = first; match != end; ++match) {
      if (files[match->second] != files[first->second]) {
        io::fail_at_line(path_, line, "the frame '{}' could be {} or {}", frame, files[first->second],
                         files[match->second]);
      }
      by_file_[match->second].push_back(i);
    }
  }
}

std::vector<Box> FrameBoxes::of(std::int64_t index, std::size_t file) const {
  if (table_.frames.empty()) return table_.boxes;
  std::vector<std::size_t> places;
  if (const auto found = by_index_.find(index); found != by_index_.end()) places = found->second;
  if (const auto found = by_file_.find(file); found != by_file_.end()) {
    places.insert(places.end(), found->second.begin(), found->second.end());
  }
  std::ranges::sort(places);
  std::vector<Box> boxes;
  boxes.reserve(places.size());
  for (const std::size_t place : places) boxes.push_back(table_.boxes[place]);
  return boxes;
}

void FrameBoxes::check_frame_count(std::int64_t frames) const {
  const auto past = by_index_.lower_bound(frames);
  if (past == by_index_.end()) return;
  io::fail_at_line(path_, {table_.lines[past->second.front()], {}},
                   "the box is for frame {}, but the frames are 0 to {}", past->first, frames - 1);
}

}  // namespace pixlane::cli
