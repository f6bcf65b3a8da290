// The files that -o names: which frame goes to which, and when each is complete.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cli/claims.hpp"
#include "cli/frames.hpp"
#include "cli/moves.hpp"
#include "cli/report.hpp"
#include "io/writer.hpp"

namespace pixlane::cli {

/// One for each output. Throws UsageError if -o does not give them.
std::vector<std::string> output_patterns(const Settings& settings, const Pipeline& pipeline);

class Destination {
 public:
  /// `wanted` counts the outputs that someone still reads. A closed pipe ends the job only if it was the last.
  Destination(std::string pattern, const Settings& settings, const Node& output, Claims& claims,
              std::atomic<int>& wanted, Report& report);

  const PathPattern& pattern() const { return pattern_; }
  /// The inputs that its results are computed from.
  const std::vector<std::size_t>& sources() const { return sources_; }
  bool has_columns() const { return !columns_.empty(); }
  /// Says that it is one result for the whole job, and not one for each frame.
  void set_once() { is_once_ = true; }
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
  io::Provenance provenance_of(const Origin& origin) const;

  PathPattern pattern_;
  const Settings& settings_;
  Moves moves_;
  bool is_once_ = false;
  bool signed_bins_ = false;
  std::vector<std::string> columns_;
  bool channels_first_ = false;
  bool has_spare_rows_ = false;
  bool per_box_ = false;
  std::vector<std::size_t> sources_;
  Claims& claims_;
  std::atomic<int>& wanted_;
  Report& report_;
  std::unique_ptr<io::Writer> shared_;
  std::size_t shared_file_ = 0;
};

}  // namespace pixlane::cli
