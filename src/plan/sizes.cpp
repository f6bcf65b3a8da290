#include "plan/sizes.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace pixlane::plan {
namespace {

std::string to_string(Size size) { return fmt::format("{}x{}", size.width, size.height); }

void measure_stage(Call& call, ValueId id) {
  const Value& value = (*call.program)[id];
  const graph::Stage& stage = *value.stage;
  const bool reduces = stage.merge == graph::Merge::frames;
  const auto per_frame =
      std::ranges::find(value.inputs, Scope::frame, [&](ValueId input) { return (*call.program)[input].scope; });
  const std::int64_t frames = call.sized_frames(per_frame != value.inputs.end() ? *per_frame : id);
  if (value.scope == Scope::call && call.frames == 0)
    fail("{}: the batch is empty, so nothing can be computed once for all its frames", value.label);
  const ValueId first = value.inputs[value.sizing_input()];
  const ValueId whole = value.inputs[stage.whole_input.value_or(0)];
  call.sizes[call.size_slot(id, 0)] = stage.output_size_beside(call.image_size(first), call.image_size(whole));
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    const auto in_frame = [&] { return frames > 1 ? fmt::format(" in frame {}", frame) : ""; };
    const Size size = call.image_size(first, frame);
    const bool makes_patches_of_frames = value.scope == Scope::patch && stage.footprint != graph::Footprint::box;
    if ((reduces || makes_patches_of_frames) && size != call.size(first)) {
      fail("{}: the frames must have one size, but frame 0 is {} and frame {} is {}", value.label,
           to_string(call.size(first)), frame, to_string(size));
    }
    for (std::size_t i = 0; const ValueId other : value.inputs) {
      if (stage.reads_whole(i++) || call.image_size(other, frame) == size) continue;
      const bool is_level = std::min(size.pixels(), call.image_size(other, frame).pixels()) == 1;
      fail("{}: the inputs must have one size, but one is {} and the other {}{}{}", value.label, to_string(size),
           to_string(call.image_size(other, frame)), in_frame(),
           is_level ? "; give a level as a number or a param, or compute it in the same pipeline" : "");
    }
    const Size whole_size = call.image_size(whole, frame);
    if (const std::string why = stage.refuse_size_beside(call.image_size(value.inputs[0], frame), whole_size);
        !why.empty()) {
      fail("{}: {}{}", value.label, why, in_frame());
    }
    call.sizes[call.size_slot(id, frame)] = stage.output_size_beside(size, whole_size);
  }
}

}  // namespace

void measure_stages(Call& call) {
  for (ValueId id = 0; id < call.program->count(); ++id) {
    const Value& value = (*call.program)[id];
    if (value.stage) measure_stage(call, id);
    for (std::int64_t frame = 0; value.sized_like && frame < call.sized_frames(id); ++frame) {
      const Size size = call.sizes[call.size_slot(id, frame)] = call.size(*value.sized_like, frame);
      if (size == call.size(id)) continue;
      fail("previous: the frames must have one size, but frame 0 is {} and frame {} is {}", to_string(call.size(id)),
           frame, to_string(size));
    }
  }
}

std::int64_t longest_side_for(const Call& call) {
  std::int64_t longest = 0;
  for (ValueId id = 0; id < call.program->count(); ++id) {
    const auto& stage = (*call.program)[id].stage;
    for (std::int64_t frame = 0; stage && stage->uses_position && frame < call.sized_frames(id); ++frame)
      longest = std::max({longest, call.size(id, frame).height, call.size(id, frame).width});
  }
  // In steps of 16, so that few plans serve all sizes.
  std::int64_t side = call.program->longest_side;
  while (side < longest) side *= 16;
  return side;
}

}  // namespace pixlane::plan
