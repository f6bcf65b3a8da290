#include "cli/inputs.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/fail.hpp"
#include "io/codec.hpp"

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
    // A link that leads nowhere is a file that cannot be read.
    const bool is_file = entry.is_regular_file(ignored) || !entry.exists(ignored);
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') || !is_file) continue;
    const std::string path = os::path_in(folder, name);
    const io::Codec* codec = io::codec_by_extension(path);
    if (raw ? codec == nullptr || codec->format == FileFormat::raw : io::is_image_file(path)) paths.push_back(path);
  }
  if (error) fail<IoError>("{}: cannot open: {}", folder, error.message());
  if (paths.empty()) fail<IoError>("{}: the folder has no image files", folder);
  return paths;
}

/// `--raw` is for `in0`, and for other inputs whose names say so.
ReadOptions read_options(const Settings& settings, std::size_t input) {
  ReadOptions options = settings.read;
  const auto is_raw = [](const std::string& name) {
    const io::Codec* codec = io::codec_by_extension(name);
    return codec != nullptr && codec->format == FileFormat::raw;
  };
  if (input > 0 && !std::ranges::all_of(settings.inputs[input], is_raw)) options.raw.clear();
  return options;
}

}  // namespace

std::string skeleton(std::string name) {
  std::ranges::replace_if(name, is_digit, '0');
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '0' && b == '0'; }), name.end());
  return name;
}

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

std::vector<Feed> open_feeds(const Settings& settings, const Pipeline& pipeline) {
  std::vector<Feed> feeds;
  for (std::size_t input = 0; input < static_cast<std::size_t>(pipeline.input_count()); ++input) {
    const ReadOptions options = read_options(settings, input);
    feeds.emplace_back(input, list_files(settings.inputs[input], !options.raw.empty()), options);
  }
  return feeds;
}

}  // namespace pixlane::cli
