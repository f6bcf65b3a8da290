// Keeps two results from going to one file, and a result from replacing a file that the job reads.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cli/frames.hpp"
#include "cli/path_pattern.hpp"
#include "os/files.hpp"

namespace pixlane::cli {

/// A result may replace only its own input: the file that it is named after, or one that -o names in full and that
/// it is computed from, as a running total is. Files are compared by identity, so no spelling or link hides one.
class Claims {
 public:
  struct Output {
    const PathPattern* pattern = nullptr;
    /// The inputs that it is computed from.
    std::vector<std::size_t> sources;
    /// It is one result for the whole job.
    bool once = false;
  };

  struct Job {
    const std::vector<Feed>& feeds;
    /// The inputs whose frames go through the outputs that have a result for each frame. The first names the results.
    std::vector<std::size_t> streams;
    /// The pipeline's, the kernels' and the boxes' files.
    std::vector<std::string> texts;
    std::vector<Output> outputs;
    std::function<std::int64_t(const Origin&)> count_boxes;
  };

  /// Throws UsageError for all that shows before any sample is read.
  void check(const Job& job);
  /// For what only shows as the frames come, as they do from a pipe. Any thread may call it.
  void claim(const PathPattern& pattern, const Origin& origin, std::int64_t box);
  bool is_read(const std::string& path) const { return !readings_of(path).empty(); }
  /// For a job whose one output may replace nothing that it reads.
  static bool would_replace(const std::string& output, const std::vector<std::string>& read);

 private:
  /// A file of the job's: `feeds[input].files()[place]`, or a text.
  struct Reading {
    std::string path;
    bool is_text = false;
    std::size_t input = 0;
    std::size_t place = 0;
  };
  struct Planned {
    const PathPattern* pattern = nullptr;
    std::string input;
  };

  const std::vector<Reading>& readings_of(const std::string& path) const;
  void plan(const PathPattern& pattern, const Origin& origin);
  void check_one_result(const Job& job, const Output& output) const;
  void check_each_frame(const Job& job, const Output& output) const;
  void check_replaces_only_its_own(const PathPattern& pattern, const Origin& origin, std::int64_t box) const;

  std::map<os::FileId, std::vector<Reading>> readings_;
  /// The input that names the results.
  std::size_t lead_ = 0;
  std::vector<std::size_t> file_counts_;
  /// The patterns whose results are not computed from the file that names them.
  std::set<const PathPattern*> foreign_;
  std::map<std::string, Planned> planned_;
  std::mutex mutex_;
  std::set<std::string> claimed_;
};

}  // namespace pixlane::cli
