#include "runtime/call_memory.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cuda/backend.hpp"

namespace pixlane::runtime {

using plan::ValueId;

void CallMemory::clear() {
  attached_.clear();
  resident_on_.reset();
  driver_present_.reset();
  locator_ = {};
}

Memory CallMemory::find(Memory declared, const Extent& extent) {
  if (declared == Memory::pageable || declared == Memory::pinned) return declared;
  if (!driver_present_) driver_present_ = gpu::driver_present();
  if (!*driver_present_ && declared == Memory::unknown) return Memory::pageable;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address came from the caller's pointer
  const auto* const first = reinterpret_cast<const void*>(extent.first);
  const gpu::Location location = locator_.locate(first, extent.end() - extent.first);
  if (location.memory != Memory::device) {
    if (declared == Memory::device) fail("a view is marked as device memory, but its pointer is on no GPU");
    return location.memory;
  }
  if (resident_on_.value_or(location.device) != location.device) {
    fail("a call's device memory must be on one GPU, not on both cuda:{} and cuda:{}", *resident_on_, location.device);
  }
  resident_on_ = location.device;
  return Memory::device;
}

void CallMemory::attach(plan::Call& call, ValueId id, std::int64_t frame, const ConstView& view, int plane,
                        std::int64_t step) {
  const plan::Value& value = (*call.program)[id];
  plan::Surface& surface = call.surfaces[call.slot(id, frame)];
  // The planes of patches lie within the rows of one array.
  const bool has_patches = value.scope == Scope::patch;
  const int own = has_patches ? 0 : plane;
  surface = {const_cast<std::byte*>(view.data(own)), view.stride(own), 0, Memory::pageable,
             value.scope == Scope::frame ? step : 0};
  if (view.spec().bytes() == 0) return;
  std::int64_t row_bytes = view.spec().row_bytes(own);
  if (has_patches) {
    surface.patch_stride = surface.stride;
    surface.stride = call.size(id).width * value.element.pixel_bytes();
    row_bytes = call.size(id).height * surface.stride;
    surface.data += plane * row_bytes;
  }
  if (surface.data == nullptr) {
    if (view.memory() != Memory::unknown) surface.memory = view.memory();
    if (surface.memory == Memory::device) resident_on_ = resident_on_.value_or(0);
    return;
  }
  // Filled in place, since a copy would wait for the narrower stores that made it.
  Attached& attached = attached_.emplace_back();
  attached.id = id;
  attached.frame = frame;
  attached.is_output = value.sink.has_value();
  Extent& extent = attached.extent;
  extent = Extent::of(surface.data, view.stride(own), view.spec().rows(own), row_bytes);
  const bool rows_overlap = extent.overlaps_itself();
  if (const std::int64_t frames = call.frames_of(id);
      call.is_evenly_spaced && frames > 1 && !value.comes_from(plan::Role::param)) {
    // Each frame counts as one row.
    extent = {extent.first + std::min<std::int64_t>((frames - 1) * step, 0), std::abs(step), frames,
              extent.end() - extent.first};
  }
  surface.memory = find(view.memory(), extent);
  attached.overlaps_itself = value.sink && (rows_overlap || extent.overlaps_itself());
  if (!value.tile) return;
  const Point origin = call.place(id, frame).origin;
  surface.data =
      surface.row(origin.y / value.element.down) + origin.x / value.element.across * value.element.pixel_bytes();
}

template <class OwnerOf>
std::optional<std::pair<CallMemory::Attached, CallMemory::Attached>> CallMemory::find_overlap(const OwnerOf& owner_of) {
  accesses_.clear();
  indices_.clear();
  for (std::size_t i = 0; i < attached_.size(); ++i) {
    const std::optional<std::int64_t> owner = owner_of(attached_[i], static_cast<std::int64_t>(i));
    if (!owner) continue;
    accesses_.push_back({attached_[i].extent, attached_[i].is_output, *owner});
    indices_.push_back(i);
  }
  const auto found = finder_.find(accesses_);
  if (!found) return std::nullopt;
  return {{attached_[indices_[found->first]], attached_[indices_[found->second]]}};
}

/// Whether each pixel is read just before it is overwritten, and by nothing else.
bool CallMemory::runs_in_place(const plan::Call& call) {
  const plan::Program& program = *call.program;
  const auto pointwise = [&](const plan::Value& value) {
    return value.scope == Scope::call && !is_encoded(value.element.format) &&
           (!value.stage || value.stage->is_pointwise());
  };
  const auto downwards = [](const plan::Surface& surface) { return surface.stride >= 0; };
  if (program.outcomes.size() > 1 || program.states > 0 || program.outcomes[0].in_planes ||
      !std::ranges::all_of(program.values, pointwise) || !std::ranges::all_of(call.surfaces, downwards)) {
    return false;
  }
  const Extent output = std::ranges::find_if(attached_, &Attached::is_output)->extent;
  return !find_overlap([&](const Attached& each, std::int64_t) { return each.extent == output ? 0 : 1; });
}

bool CallMemory::are_apart() {
  // Mostly not even the spans from first to last byte meet, and those are quick to sort. An input that lies beyond all
  // outputs need not be among them.
  spans_.clear();
  Range outputs;
  for (const Attached& each : attached_) {
    if (each.overlaps_itself) return false;
    if (each.is_output) outputs = hull(outputs, spans_.emplace_back(Range{each.extent.first, each.extent.end()}));
  }
  for (const Attached& each : attached_) {
    if (!each.is_output && each.extent.first < outputs.end && each.extent.end() > outputs.begin)
      spans_.push_back({each.extent.first, each.extent.end()});
  }
  std::ranges::sort(spans_, {}, &Range::begin);
  if (std::ranges::adjacent_find(spans_, [](Range a, Range b) { return a.end > b.begin; }) == spans_.end()) return true;
  std::ranges::sort(attached_, {}, [](const Attached& each) { return each.extent.first; });
  return !find_overlap([](const Attached&, std::int64_t i) { return i; });
}

plan::Overwrites CallMemory::check_overlaps(plan::Call& call) {
  const plan::Program& program = *call.program;
  const auto output_of = [&](const Attached& each) { return program[each.id].sink.value_or(plan::Port{-1}).index; };
  call.overwrites_input = !are_apart();
  if (!call.overwrites_input) return plan::Overwrites::nothing;
  if (const auto bad = std::ranges::find_if(attached_, &Attached::overlaps_itself); bad != attached_.end()) {
    fail("the rows of output {} overlap: its stride is {} bytes, and a row has {}", output_of(*bad), bad->extent.stride,
         bad->extent.row_bytes);
  }

  const auto outputs_alone = [&](const Attached& each, std::int64_t i) {
    return output_of(each) >= 0 ? std::optional(i) : std::nullopt;
  };
  if (const auto outputs = find_overlap(outputs_alone)) {
    fail("outputs must not overlap, but output {} overlaps output {}", output_of(outputs->first),
         output_of(outputs->second));
  }
  if (runs_in_place(call)) return plan::Overwrites::nothing;
  const auto reduces = [](const plan::Value& value) {
    return value.stage && value.stage->merge == graph::Merge::frames;
  };
  const auto by_frame = [&](const Attached& each, std::int64_t i) {
    return program[each.id].scope == Scope::frame && !program[each.id].comes_from(plan::Role::param) ? each.frame
                                                                                                     : -1 - i;
  };
  return std::ranges::any_of(program.values, reduces) || find_overlap(by_frame) ? plan::Overwrites::anything
                                                                                : plan::Overwrites::own_frame;
}

}  // namespace pixlane::runtime
