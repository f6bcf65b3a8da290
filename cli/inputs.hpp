// The files that the command line names, and the boxes for their frames.
#pragma once

#include <cstdint>
#include <map>
#include <pixlane/pipeline.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cli/settings.hpp"

namespace pixlane::cli {

/// Compares runs of digits as numbers, so that frame9 comes before frame10.
bool natural_less(std::string_view a, std::string_view b);

/// Opens up folders and patterns, in natural order. Numbered files that a shell has put in alphabetical order are put
/// in natural order too; all others keep theirs.
std::vector<std::string> list_files(const std::vector<std::string>& arguments, bool raw);

/// `--raw` is for `in0` alone.
ReadOptions read_options(const Settings& settings, std::size_t input);

class FrameBoxes {
 public:
  /// `files` are those of `in0`.
  FrameBoxes(const Settings& settings, const Pipeline& pipeline, const std::vector<std::string>& files);

  /// For frame `index` of the batch, which is in `files[file]`.
  std::vector<Box> of(std::int64_t index, std::size_t file) const;
  /// Throws if a box is for a frame past the last.
  void check_frame_count(std::int64_t frames) const;

 private:
  std::string path_;
  BoxFile table_;
  /// Places in the table.
  std::map<std::int64_t, std::vector<std::size_t>> by_index_;
  std::map<std::size_t, std::vector<std::size_t>> by_file_;
};

}  // namespace pixlane::cli
