// One checked call of a program, as a back end receives it: sizes, memory and boxes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <pixlane/device.hpp>
#include <pixlane/view.hpp>
#include <span>
#include <vector>

#include "core/geometry.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

/// Where the rows of one value are. Nothing in it need be aligned, even to a sample.
struct Surface {
  std::byte* data = nullptr;  ///< Row 0 (of patch 0).
  std::int64_t stride = 0;
  std::int64_t patch_stride = 0;
  Memory memory = Memory::pageable;

  std::byte* row(std::int64_t y, std::int64_t patch = 0) const { return data + patch * patch_stride + y * stride; }
};

/// The boxes of one frame.
struct BoxList {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  std::int64_t count = 0;
  std::int64_t first_patch = 0;
  Memory memory = Memory::pageable;

  /// For host memory.
  Box operator[](std::int64_t index) const {
    Box box;
    std::memcpy(box.data(), data + index * stride, sizeof box);
    return box;
  }
};

/// No output overlaps another, or an input, with one exception: where every stage is pointwise and there is one
/// output, it may be exactly an input of the same pixel size. An output may have no pixels; an input always has some.
struct Call {
  const Program* program = nullptr;
  /// 1 if no input is a batch. A call with no frames never reaches a back end.
  std::int64_t frames = 1;
  std::int64_t patches = 0;
  /// One for each frame, if the program has a patch_gather.
  std::vector<BoxList> boxes;
  /// An output shares memory with an input, so a call that has failed part of the way cannot be run again.
  bool overwrites_input = false;
  /// No GPU could be faster for host memory.
  bool is_brief = false;
  int threads = 1;
  Stream stream = nullptr;
  /// If set, only these output rows are wanted, and only the input rows in their footprint exist. Surfaces still
  /// address row 0. For programs without a `band_obstacle`, on frames of one size.
  std::optional<Rows> band;

  /// A value of call or patch scope has one size and one surface, whatever `frame` is.
  Size size(ValueId id, std::int64_t frame = 0) const { return sizes[slot(id, frame)]; }
  /// The size of the image that it is a plane of, which may be larger.
  Size image_size(ValueId id, std::int64_t frame = 0) const {
    const graph::Element& element = (*program)[id].element;
    return {size(id, frame).height * element.down, size(id, frame).width * element.across};
  }
  /// The footprint: the rows of its input number `index` that the non-empty `rows` of the domain of `id` need.
  Rows input_rows(ValueId id, std::size_t index, Rows rows, std::int64_t frame) const;
  /// For inputs and outputs; the back end supplies the temporaries.
  const Surface& surface(ValueId id, std::int64_t frame = 0) const { return surfaces[slot(id, frame)]; }
  /// The frame whose box makes `patch`.
  std::int64_t frame_of(std::int64_t patch) const;
  /// How many of the value this call has.
  std::int64_t instances(ValueId id) const;
  /// The bytes of all of them, packed.
  std::int64_t bytes(ValueId id) const;

  std::size_t slot(ValueId id, std::int64_t frame) const {
    return static_cast<std::size_t>(((*program)[id].scope == Scope::frame ? frame : 0) * program->count() + id);
  }
  std::vector<Size> sizes;
  std::vector<Surface> surfaces;
};

/// Spreads footprints backwards. `rows` has an entry for each value: on entry the rows wanted of it, if any, and on
/// return also those that the others need of it. It stops at values for which `is_ready(id)` holds.
template <class IsReady>
void spread_rows(const Call& call, std::int64_t frame, std::span<Rows> rows, IsReady is_ready) {
  for (ValueId id = call.program->count() - 1; id >= 0; --id) {
    const Value& value = (*call.program)[id];
    const Rows wanted = rows[static_cast<std::size_t>(id)];
    if (wanted.empty() || !value.stage || is_ready(id)) continue;
    for (std::size_t i = 0; i < value.inputs.size(); ++i) {
      Rows& needed = rows[static_cast<std::size_t>(value.inputs[i])];
      needed = hull(needed, call.input_rows(id, i, wanted, frame));
    }
  }
}

}  // namespace pixlane::plan
