// The boxes of --boxes, and which frame each is for.
#pragma once

#include <cstdint>
#include <map>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

#include "cli/frames.hpp"
#include "cli/settings.hpp"
#include "io/box_file.hpp"

namespace pixlane::cli {

class FrameBoxes {
 public:
  /// `feed` is that of `in0`. Throws IoError where the box file could mean more than one frame.
  FrameBoxes(const Settings& settings, const Pipeline& pipeline, const Feed& feed);

  Image of(const Origin& frame) const;
  /// Throws if a box is for a frame past the last.
  void check_frame_count(std::int64_t frames) const;

 private:
  class Names;

  std::vector<Box> upright_boxes(std::int64_t index, std::size_t file) const;
  void assign_frames(const Names& names, const io::BoxColumn& column);
  void assign_images(const Names& names);
  void assign_from_one(const Names& names, bool are_stills);
  void check_numbers_are_indexes(const Names& names) const;
  void check_other_column(const Names& names, const io::BoxColumn& column);

  std::string path_;
  io::BoxTable table_;
  /// In place of that table, for boxes that are not upright. They serve every frame.
  std::optional<Image> turned_;
  /// Places in the table.
  std::map<std::int64_t, std::vector<std::size_t>> by_index_;
  std::map<std::size_t, std::vector<std::size_t>> by_file_;
  /// For a place whose line names a file beside its frame: that file. The frame must be in it.
  std::map<std::size_t, std::size_t> named_files_;
  std::vector<std::string> files_;
};

}  // namespace pixlane::cli
