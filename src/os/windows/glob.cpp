// Shell patterns as on Linux, since Windows leaves them to each program. Case does not matter, and a backslash is a
// separator and no escape.
#include <algorithm>
#include <filesystem>

#include "os/files.hpp"
#include "os/windows/win32.hpp"

namespace pixlane::os {
namespace {

constexpr std::size_t nowhere = std::wstring_view::npos;

/// How much of `pattern` its first element takes, which is `?`, a `[set]` or a letter; 0 unless it matches `letter`.
std::size_t match_letter(std::wstring_view pattern, wchar_t letter) {
  const bool excludes = pattern.starts_with(L"[!") || pattern.starts_with(L"[^");
  const std::size_t first = excludes ? 2 : 1;
  const std::size_t end = pattern[0] == L'[' ? pattern.find(L']', first + 1) : nowhere;
  if (end == nowhere) return pattern[0] == L'?' || pattern[0] == letter ? 1 : 0;
  bool is_in_set = false;
  for (std::size_t at = first; at < end; ++at) {
    const wchar_t least = pattern[at];
    if (pattern[at + 1] == L'-' && at + 2 < end) at += 2;
    is_in_set = is_in_set || (letter >= least && letter <= pattern[at]);
  }
  return is_in_set != excludes ? end + 1 : 0;
}

bool matches(std::wstring_view pattern, std::wstring_view name) {
  if (name.starts_with(L'.') && !pattern.starts_with(L'.')) return false;
  // After a mismatch, the last star takes one more letter.
  std::size_t after_star = nowhere;
  std::size_t star_end = 0;
  std::size_t at = 0;
  for (std::size_t letter = 0; letter < name.size();) {
    if (at < pattern.size() && pattern[at] == L'*') {
      after_star = ++at;
      star_end = letter;
    } else if (const std::size_t taken = at < pattern.size() ? match_letter(pattern.substr(at), name[letter]) : 0) {
      at += taken;
      ++letter;
    } else if (after_star != nowhere) {
      at = after_star;
      letter = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of(L'*', at) == nowhere;
}

/// Adds the paths that start with `folder`, which is empty or ends with a separator, and go on as `pattern` says.
void add_matches(const std::string& folder, const std::string& pattern, std::vector<std::string>& paths) {
  std::error_code error;
  const std::size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == nowhere) {
    if (std::filesystem::exists(folder + pattern, error)) paths.push_back(folder + pattern);
    return;
  }
  const std::size_t start = pattern.find_last_of("/\\:", wildcard) + 1;
  const std::size_t end = std::min(pattern.find_first_of("/\\", wildcard), pattern.size());
  const std::string parent = folder + pattern.substr(0, start);
  const std::wstring wanted = to_utf16(comparable_name(pattern.substr(start, end - start)));
  for (const auto& entry : std::filesystem::directory_iterator(parent + ".", error)) {
    const std::string name = to_utf8(entry.path().filename().native());
    if (matches(wanted, to_utf16(comparable_name(name)))) add_matches(parent + name, pattern.substr(end), paths);
  }
}

}  // namespace

std::vector<std::string> glob(const std::string& pattern) {
  std::vector<std::string> paths;
  const std::size_t close = pattern.find('}');
  const std::size_t open = close == nowhere ? nowhere : pattern.rfind('{', close);
  if (open == nowhere) {
    add_matches("", pattern, paths);
    return paths;
  }
  for (std::size_t start = open + 1, end = 0; start <= close; start = end + 1) {
    end = std::min(pattern.find(',', start), close);
    for (std::string& path :
         glob(pattern.substr(0, open) + pattern.substr(start, end - start) + pattern.substr(close + 1)))
      paths.push_back(std::move(path));
  }
  // Braces within braces give their neighbours once for each of their choices.
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

}  // namespace pixlane::os
