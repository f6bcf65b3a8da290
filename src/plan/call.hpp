// One checked call of a program, as a back end receives it: sizes, memory and boxes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <pixlane/device.hpp>
#include <pixlane/view.hpp>
#include <span>
#include <vector>

#include "core/geometry.hpp"
#include "core/pool.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

/// Where the rows of one value are. Nothing in it need be aligned, even to a sample.
struct Surface {
  std::byte* data = nullptr;  ///< Row 0 (of patch 0).
  std::int64_t stride = 0;
  std::int64_t patch_stride = 0;
  Memory memory = Memory::pageable;
  /// To the next frame's, in a call that `is_evenly_spaced`.
  std::int64_t frame_stride = 0;

  std::byte* row(std::int64_t y, std::int64_t patch = 0) const { return data + patch * patch_stride + y * stride; }
};

/// The boxes of one frame.
struct BoxList {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  std::int64_t count = 0;
  std::int64_t first_patch = 0;
  Memory memory = Memory::pageable;
  int columns = 4;
  /// `f32` or `f64`.
  Type type = f32;

  std::int64_t row_bytes() const { return std::int64_t{columns} * size_of(type); }
  /// For host memory.
  graph::BoxNumbers operator[](std::int64_t index) const {
    graph::BoxNumbers box{};
    const graph::Given row{data + index * stride, type};
    for (int i = 0; i < columns; ++i) box[static_cast<std::size_t>(i)] = row[i];
    return box;
  }
  /// For host memory. Empty unless they are aligned `f32`, with no gaps between the rows.
  std::span<const float> packed() const {
    if (type != f32 || stride != row_bytes() || reinterpret_cast<std::uintptr_t>(data) % sizeof(float) != 0) return {};
    return {reinterpret_cast<const float*>(data), static_cast<std::size_t>(count * columns)};
  }
};

/// Where the tile that a call computes of a value lies in the whole value.
struct Place {
  Point origin;
  Size whole;

  bool operator==(const Place&) const = default;
};

/// The scratch memory that a bound call keeps from one run to the next. Each back end decides what goes in its part.
struct KeptScratch {
  std::array<Block, 3> on_host;
  std::shared_ptr<void> on_gpu;
};

/// No output overlaps another, or an input, with one exception: where every stage is pointwise and there is one
/// output, it may be exactly an input of the same pixel size. An output may have no pixels; an input always has some.
struct Call {
  const Program* program = nullptr;
  /// The frames of each input; 1 for a single image. Only batches that a stage reduces may differ in length.
  std::vector<std::int64_t> lengths;
  /// Those of the program's `leading_batch`, or 1. A call with none never reaches a back end.
  std::int64_t frames = 1;
  std::int64_t patches = 0;
  /// One for each of `frames`, if a stage takes boxes.
  std::vector<BoxList> boxes;
  /// The table whose rows they are, if the program finds them itself. They then have no data but in `boxes_of`.
  std::optional<ValueId> box_table;
  /// The frames of each batch are alike, so `sizes` and `places` have entries for the first alone.
  bool has_even_sizes = false;
  /// The same for `surfaces`, whose frames are then a `frame_stride` apart. Only a GPU is given such a call.
  bool is_evenly_spaced = false;
  /// A param whose numbers are the caller's own array in host memory, if there is one.
  std::optional<ValueId> host_array_param;
  /// An output shares memory with an input, so a call that has failed part of the way cannot be run again.
  bool overwrites_input = false;
  /// No GPU could be faster for host memory.
  bool is_brief = false;
  int threads = 1;
  Stream stream = nullptr;
  /// If set, only these output rows are wanted, and only the input rows in their footprint exist. Surfaces still
  /// address row 0. For programs of one pass with no obstacle to bands, on frames of one size.
  std::optional<Rows> band;
  /// Null takes scratch memory from the pools, for this run alone.
  KeptScratch* kept = nullptr;

  /// Of what the call computes, which is the image that its stage sees. A value of call or patch scope has one size and
  /// one surface, whatever `frame` is.
  Size size(ValueId id, std::int64_t frame = 0) const { return sizes[size_slot(id, frame)]; }
  /// The size of the image that it is a plane of, which may be larger.
  Size image_size(ValueId id, std::int64_t frame = 0) const {
    const Value& value = (*program)[id];
    // Chroma may be rounded up. The planes of an input have ids in a row, and Y is the first.
    if (value.element.down > 1) return size(id - value.source.value_or(Port{}).plane, frame);
    return {size(id, frame).height, size(id, frame).width * value.element.across};
  }
  /// In the pixels of that image.
  Place place(ValueId id, std::int64_t frame = 0) const {
    return places.empty() ? Place{{}, image_size(id, frame)} : places[size_slot(id, frame)];
  }
  /// Where a crop's first pixel is in what the call has of its input; 0 for any other stage.
  Point cut_at(ValueId id, std::int64_t frame) const;
  /// The footprint: the rows of its input number `index` that the non-empty `rows` of the domain of `id` need.
  Rows input_rows(ValueId id, std::size_t index, Rows rows, std::int64_t frame) const;
  /// For inputs and outputs; the back end supplies the temporaries.
  Surface surface(ValueId id, std::int64_t frame = 0) const { return surface_among(surfaces.data(), id, frame); }
  /// `all` are like `surfaces`, with the back end's temporaries.
  Surface surface_among(const Surface* all, ValueId id, std::int64_t frame) const {
    if (!is_evenly_spaced) return all[slot(id, frame)];
    Surface own = all[id];
    own.data += frame * own.frame_stride;
    return own;
  }

  std::int64_t longest_batch() const { return std::ranges::max(lengths); }
  /// How many sizes and surfaces the value has: its batch's length if it has frame scope, and else 1.
  std::int64_t frames_of(ValueId id) const {
    const Value& value = (*program)[id];
    return value.scope == Scope::frame ? lengths[static_cast<std::size_t>(value.batch)] : 1;
  }
  /// Those of them that have entries in `sizes`, and in `surfaces`.
  std::int64_t sized_frames(ValueId id) const { return std::min(frames_of(id), has_even_sizes ? 1 : frames_of(id)); }
  std::int64_t placed_frames(ValueId id) const { return is_evenly_spaced ? sized_frames(id) : frames_of(id); }
  /// `all` are as for `surface_among`.
  BoxList boxes_of(std::int64_t frame, const Surface* all) const;
  /// The frame whose box makes `patch`.
  std::int64_t frame_of(std::int64_t patch) const;
  /// How many of the value this call has.
  std::int64_t instances(ValueId id) const { return (*program)[id].scope == Scope::patch ? patches : frames_of(id); }
  /// Those of them that belong to the frames of `group`.
  Range instances_in(ValueId id, Range group) const;
  /// The bytes of all of them, packed.
  std::int64_t bytes(ValueId id) const;

  /// Those of all values for a frame of a batch. Only the entries of values of that scope mean anything.
  std::span<const Size> sizes_of(std::int64_t frame) const {
    return std::span(sizes).subspan(has_even_sizes ? 0 : static_cast<std::size_t>(frame * program->count()),
                                    program->values.size());
  }

  std::size_t slot(ValueId id, std::int64_t frame) const {
    return static_cast<std::size_t>(((*program)[id].scope == Scope::frame ? frame : 0) * program->count() + id);
  }
  std::size_t size_slot(ValueId id, std::int64_t frame) const { return slot(id, has_even_sizes ? 0 : frame); }
  std::vector<Size> sizes;
  std::vector<Surface> surfaces;
  /// Empty if the call computes all of every value.
  std::vector<Place> places;
};

}  // namespace pixlane::plan
