// The files that -o names: which frame goes to which, and when each is complete.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cli/frames.hpp"
#include "cli/report.hpp"
#include "io/writer.hpp"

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
  /// Whether the path depends on a frame's place in the batch.
  bool counts_frames() const { return counts_frames_; }
  std::string path(const Origin& origin, std::int64_t box = 0) const;

 private:
  std::string text_;
  Each each_ = Each::job;
  bool counts_frames_ = false;
};

/// Keeps two results from going to one path, and a result from replacing an input that is not its own.
class Claims {
 public:
  /// Refuses, with a UsageError, all that the names of `files` alone show.
  static void check(const std::vector<const PathPattern*>& patterns, const std::vector<std::string>& files);
  /// Any thread may call this.
  void claim(const std::string& path);

 private:
  std::mutex mutex_;
  std::set<std::string> claimed_;
};

/// One for each output. Throws UsageError if -o does not give them.
std::vector<std::string> output_patterns(const Settings& settings, const Pipeline& pipeline);

class Destination {
 public:
  Destination(std::string pattern, const Settings& settings, const Node& output, bool signed_bins, Claims& claims,
              Report& report);

  const PathPattern& pattern() const { return pattern_; }
  bool has_columns() const { return !columns_.empty(); }
  /// Whether other frames may go to the same file as this one.
  bool is_shared(const Origin& origin) const;

  /// What to write for a result that the library has allocated. A writer would interleave its planes.
  ConstView as_stored(const Image& result) const;
  ConstView of_box(const Image& result, std::int64_t box) const;

  /// For a frame that is not shared; any thread may call these.
  std::unique_ptr<io::Writer> open(const Origin& origin, std::int64_t box = 0) const;
  void commit(io::Writer& writer) const;

  /// For shared frames, in order.
  io::Writer& shared(const Origin& origin);
  /// Null if no shared file is open.
  std::unique_ptr<io::Writer> take_shared() { return std::move(shared_); }
  bool is_writing(std::size_t file) const { return shared_ && shared_file_ == file; }

 private:
  WriteOptions options_for(const Origin& origin) const;

  PathPattern pattern_;
  const Settings& settings_;
  bool signed_bins_;
  std::vector<std::string> columns_;
  bool channels_first_ = false;
  bool has_spare_rows_ = false;
  Claims& claims_;
  Report& report_;
  std::unique_ptr<io::Writer> shared_;
  std::size_t shared_file_ = 0;
};

}  // namespace pixlane::cli
