#include "cli/path_pattern.hpp"

#include <algorithm>
#include <filesystem>

#include "cli/settings.hpp"
#include "core/fail.hpp"
#include "core/words.hpp"
#include "io/samples.hpp"
#include "os/files.hpp"

namespace pixlane::cli {
namespace {

namespace fs = std::filesystem;

/// Replaces each {name} or {name:width} by `value_of(name)`, padded with zeros. {{ and }} are braces.
template <class ValueOf>
std::string expand(const std::string& pattern, ValueOf value_of) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    const bool doubled = (c == '{' || c == '}') && pattern[at + 1] == c;
    if (c != '{' || doubled) {
      path += c;
      at += doubled ? 1 : 0;
      continue;
    }
    const std::size_t end = pattern.find('}', at);
    if (end == std::string::npos) fail<UsageError>("{}: a '{{' is not closed", pattern);
    std::string field = pattern.substr(at + 1, end - at - 1);
    std::int64_t width = 0;
    if (const std::size_t colon = field.find(':'); colon != std::string::npos) {
      if (field.ends_with('d')) field.pop_back();
      width = io::parse_integer(field.substr(colon + 1)).value_or(-1);
      if (width < 0 || width > 20) fail<UsageError>("{}: a width is written like {{index:04}}", pattern);
      field.resize(colon);
    }
    path += fmt::format("{:0>{}}", value_of(field), width);
    at = end;
  }
  return path;
}

}  // namespace

PathPattern::PathPattern(std::string text) : text_(std::move(text)) {
  std::error_code ignored;
  if (text_.empty()) fail<UsageError>("an output's name is empty");
  if (text_ != "-" && (!fs::path(text_).has_filename() || fs::is_directory(text_, ignored)))
    text_ = os::path_in(text_, "{name}");
  expand(text_, [&](const std::string& field) {
    constexpr std::array<std::string_view, 6> names{"stem", "name", "dir", "index", "frame", "box"};
    constexpr std::array<Each, 6> each{Each::file, Each::file, Each::file, Each::frame, Each::frame, Each::box};
    const auto* found = std::ranges::find(names, field);
    if (found == names.end())
      fail<UsageError>("{}: '{}' is not a placeholder: expected {}", text_, field, one_of(names));
    each_ = std::max(each_, each[static_cast<std::size_t>(found - names.begin())]);
    counts_frames_ = counts_frames_ || field == "index";
    return "";
  });
}

std::string PathPattern::path(const Origin& origin, std::int64_t box) const {
  const fs::path input = origin.path == "-" ? "stdin" : origin.path;
  return expand(text_, [&](const std::string& field) -> std::string {
    if (field == "stem") return input.stem().string();
    if (field == "name") return input.filename().string();
    if (field == "dir") return input.has_parent_path() ? input.parent_path().string() : ".";
    if (field == "box") return std::to_string(box);
    return std::to_string(field == "index" ? origin.index : origin.frame);
  });
}

}  // namespace pixlane::cli
