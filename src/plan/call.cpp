#include "plan/call.hpp"

#include <algorithm>

namespace pixlane::plan {

std::int64_t Call::frame_of(std::int64_t patch) const {
  return std::ranges::upper_bound(boxes, patch, {}, &BoxList::first_patch) - boxes.begin() - 1;
}

Rows Call::input_rows(ValueId id, std::size_t index, Rows rows, std::int64_t frame) const {
  const Value& value = (*program)[id];
  const ValueId input = value.inputs[index];
  if (value.stage->reads_whole(index)) return {0, size(input, frame).height};
  if (const int down = (*program)[input].element.down; down > 1) return {rows.begin / down, ceil_div(rows.end, down)};
  return value.stage->kind == graph::StageKind::lookup ? rows : value.stage->input_rows(rows, size(input, frame));
}

std::int64_t Call::instances(ValueId id) const {
  const Scope scope = (*program)[id].scope;
  if (scope == Scope::call) return 1;
  return scope == Scope::frame ? frames : patches;
}

std::int64_t Call::bytes(ValueId id) const {
  const Value& value = (*program)[id];
  if (value.scope != Scope::frame) return instances(id) * size(id).pixels() * value.element.pixel_bytes();
  std::int64_t pixels = 0;
  for (std::int64_t frame = 0; frame < frames; ++frame) pixels += size(id, frame).pixels();
  return pixels * value.element.pixel_bytes();
}

}  // namespace pixlane::plan
