// Queues the launches of one call: each at once, or those of a list of frames as one launch for each kernel.
#pragma once

#include "cuda/conveyor.hpp"
#include "cuda/loaded_schedule.hpp"

namespace pixlane::gpu {

class Launcher {
 public:
  Launcher(const LoadedSchedule& loaded, Workspace& workspace, Conveyor& conveyor)
      : loaded_(loaded), workspace_(workspace), conveyor_(conveyor) {}

  void launch(const Launch& launch, const Unit& unit);

  /// From now on `launch` only takes notes. Each frame, or run of a frame's patches, must have the same launches,
  /// after a call of `next_frame`.
  void start_list();
  void next_frame() { next_ = 0, repeats_tilings_ = false; }
  /// Says that the frame in hand is cut into tiles as the one before it was.
  void repeat_tilings() { repeats_tilings_ = true; }
  /// Queues them. `drop_list` does not.
  void finish_list();
  void drop_list() { is_listing_ = false; }

 private:
  void note(const Launch& launch, const Unit& unit);
  /// Adds the rows of its grid to the workspace's table.
  void add_rows(ListedLaunch& listed);
  void queue(const Launch& launch, Form form, std::int64_t across, std::int64_t down, std::int64_t deep,
             std::span<const std::byte> argument);

  const LoadedSchedule& loaded_;
  Workspace& workspace_;
  Conveyor& conveyor_;
  bool is_listing_ = false;
  bool repeats_tilings_ = false;
  /// The launches that a frame of the list has, and which of them comes next.
  std::size_t count_ = 0;
  std::size_t next_ = 0;
  std::int64_t most_instances_ = 0;
};

}  // namespace pixlane::gpu
