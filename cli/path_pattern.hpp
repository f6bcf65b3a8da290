// The paths that -o gives, with their placeholders.
#pragma once

#include <cstdint>
#include <string>

#include "cli/frames.hpp"

namespace pixlane::cli {

/// A path with placeholders such as {stem} or {index:04}.
class PathPattern {
 public:
  /// How many files it names.
  enum class Each : std::uint8_t { job, file, frame, box };

  /// A folder stands for folder/{name}. Throws UsageError for an unknown placeholder.
  explicit PathPattern(std::string text);

  const std::string& text() const { return text_; }
  Each each() const { return each_; }
  /// Whether no two frames can have one path: it has {index}, and no other placeholder runs into that.
  bool is_unique() const { return counts_frames_ && text_.find("}{") == std::string::npos; }
  std::string path(const Origin& origin, std::int64_t box = 0) const;

 private:
  std::string text_;
  Each each_ = Each::job;
  bool counts_frames_ = false;
};

}  // namespace pixlane::cli
