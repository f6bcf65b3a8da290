// Cuts a pass into units: groups or lists of frames or patches that one launch can take, and bands of their rows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cuda/schedule.hpp"

namespace pixlane::gpu {

/// Where each stored value of a call is, its temporaries included.
class Storage {
 public:
  Storage(const plan::Call& call, std::vector<plan::Surface>& surfaces) : call_(call), surfaces_(surfaces) {
    surfaces = call.surfaces;
  }

  const plan::Call& call() const { return call_; }
  const plan::Value& value(plan::ValueId id) const { return (*call_.program)[id]; }
  plan::Surface surface(plan::ValueId id, std::int64_t frame) const {
    return call_.surface_among(surfaces_.data(), id, frame);
  }
  /// For one of the call's `placed_frames`.
  plan::Surface& entry(plan::ValueId id, std::int64_t frame) const { return surfaces_[call_.slot(id, frame)]; }
  plan::BoxList boxes(std::int64_t frame) const { return call_.boxes_of(frame, surfaces_.data()); }
  bool on_host(plan::ValueId id, std::int64_t frame) const { return surface(id, frame).memory != Memory::device; }
  std::int64_t row_bytes(plan::ValueId id, std::int64_t frame) const {
    return call_.size(id, frame).width * value(id).element.pixel_bytes();
  }
  /// Of one instance.
  std::int64_t bytes(plan::ValueId id, std::int64_t frame) const {
    return call_.size(id, frame).height * row_bytes(id, frame);
  }

 private:
  const plan::Call& call_;
  std::vector<plan::Surface>& surfaces_;
};

struct Budget {
  /// The most that one copy should move.
  std::int64_t strip_bytes = 0;
  /// Starting a step takes as long as moving this much.
  std::int64_t step_overhead_bytes = 0;
  /// The device memory that one unit should need.
  std::int64_t unit_bytes = 0;
  /// A grid's second axis ends here.
  std::int64_t instances = 65535;
};

/// The first upload and the last download overlap nothing, and each copy takes time to start. Where both directions
/// are equally busy, even bands balance the two. Where one has slack, bands can be taller towards the other's end.
struct BandHeights {
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// A band may have these shares of the rows before it and of the rows that remain.
  double of_done = 0;
  double of_rest = 0;

  /// Of the band that starts at `y`.
  std::int64_t at(std::int64_t y, Rows all) const;
};

class Grouping {
 public:
  /// For the pass's share of `frames`. It sees later changes to `budget`.
  Grouping(const Pass& pass, Range frames, const Storage& storage, const Budget& budget)
      : pass_(pass), frames_(frames), storage_(storage), call_(storage.call()), budget_(budget) {}

  /// The frames or patches that the pass computes.
  Range instances() const { return call_.instances_in(pass_.goals[0], frames_); }
  /// The frames that the frame reduction `task` adds up.
  Range frames_into(const Task& task) const { return call_.instances_in(task.feeder->goals[0], frames_); }

  /// Sets `frame`, `instances` and `parts` of the group that starts at `unit.first_instance`. The parts come from
  /// `spare`, with their `frame`, `boxes` and `window`.
  void take_group(Unit& unit, std::span<Unit> spare);
  /// Frames or patches that one launch takes through a table, and the bytes that they move across the link, with room
  /// to align each.
  struct List {
    std::int64_t instances = 0;
    std::int64_t up = 0;
    std::int64_t down = 0;
    /// The most patches in a row of the table.
    std::int64_t row_instances = 1;
  };
  /// The list from the first instance of `group` on, if that has more of them than the group.
  std::optional<List> longer_list(const Unit& group) const;
  /// As `take_group`, for one row of a list, which has at most `most` instances.
  void take_row(Unit& unit, std::int64_t most, std::span<Unit> spare) const;
  /// The room in which the small windows and boxes of a group of patches cross the link as one copy, or 0.
  std::int64_t gathered_bytes(const Unit& group) const;
  /// For the group's bands, in `pass` or in its emission.
  BandHeights band_heights(const Pass& pass, const Unit& unit) const;
  /// How the launches of a frame reduction take their frames.
  struct Feeding {
    std::int64_t at_once = 0;
    /// They are the instances of one unit.
    bool is_spaced = false;
    /// If not 0, they cross the link together, with this much room for each.
    std::int64_t gathered_bytes = 0;
    /// About how much device memory each needs.
    std::int64_t device_bytes = 0;
  };
  /// For the unit's rows of the reduction `task`.
  Feeding feeding_of(const Task& task, const Unit& unit) const;

 private:
  /// For one whole instance.
  struct Load {
    std::int64_t largest_copy = 0;
    std::int64_t up = 0;
    std::int64_t down = 0;
    std::int64_t device_bytes = 0;
  };

  Load load_of(const Pass& pass, std::int64_t frame) const;
  /// With its emissions and its work memory.
  Load whole_load_of(std::int64_t frame) const;
  std::int64_t most_instances() const;
  std::int64_t instances_that_fit(std::int64_t frame, std::int64_t strip_bytes) const;
  bool continues_run(const Pass& pass, std::int64_t first, std::int64_t frame) const;
  std::int64_t patches_that_fit(std::int64_t first) const;
  List list_of_frames(std::int64_t first) const;
  List list_of_patches(std::int64_t first) const;
  void take_patches(Unit& unit, std::span<Unit> spare);
  Rect window_of(const plan::BoxList& boxes) const;
  std::int64_t window_bytes(const Rect& window, std::int64_t frame) const;
  bool moves_boxes_singly(std::int64_t frame);

  const Pass& pass_;
  Range frames_;
  const Storage& storage_;
  const plan::Call& call_;
  const Budget& budget_;
  std::int64_t judged_frame_ = -1;
  bool singly_ = false;
};

/// The pixels of one plane of an image that `window` reads, since those outside it repeat its edge. An array is a
/// small input, and is read whole.
Rect clipped(const Rect& window, Size image, const graph::Element& plane);

}  // namespace pixlane::gpu
