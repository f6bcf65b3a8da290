// Takes the frames of all inputs side by side, in as many passes as a job needs.
#pragma once

#include <cstdint>
#include <vector>

#include "cli/item.hpp"
#include "cli/reductions.hpp"

namespace pixlane::cli {

/// Where frames end in one total or one stream, more than this many under way only cost memory.
inline constexpr int most_frames_in_line = 8;

class FrameReader {
 public:
  FrameReader(std::vector<Feed>& feeds, std::size_t slot_count, bool counts_frames, const Settings& settings,
              Report& report)
      : feeds_(feeds), known_(slot_count), counts_frames_(counts_frames), settings_(settings), report_(report) {}

  /// Those of `slots` that are read from files as a pass goes: the inputs with many frames, or all if none has many.
  std::vector<Slot> streams_of(std::vector<Slot> slots) const;
  /// Gives a slot the value that it has for all later frames.
  void set(Slot slot, Image image) { known_[slot].image = std::move(image); }

  /// Gets `slots` ready for a pass, and chooses how many frames are under way at once.
  void begin_pass(const std::vector<Slot>& slots, int most_frames);
  int frames_at_once() const { return frames_at_once_; }
  /// False after the last frame.
  bool take(Item& item);
  /// Reports an item's error, or throws it if the pass cannot go on without the frame.
  void report_error(const Item& item, bool needs_all_frames);
  /// The frames of the pass that has ended. Absent if an error has left that unknown.
  std::optional<std::int64_t> frame_count() const { return lost_frames_ ? std::nullopt : std::optional(taken_); }

 private:
  std::vector<Feed>& feeds_;
  /// The slots that are the same for every frame.
  std::vector<Operand> known_;
  /// Boxes or params go by a frame's index, which is unknown once frames are lost.
  bool counts_frames_;
  const Settings& settings_;
  Report& report_;

  std::vector<Slot> streams_;
  int frames_at_once_ = 1;
  std::int64_t taken_ = 0;
  /// The rest of the last item's files cannot be read. Later frames could then meet the wrong partners or boxes.
  bool lost_frames_ = false;
};

}  // namespace pixlane::cli
