#include "plan/call.hpp"

#include <algorithm>

#include "ops/components.hpp"

namespace pixlane::plan {

BoxList Call::boxes_of(std::int64_t frame, const Surface* all) const {
  BoxList list = boxes[static_cast<std::size_t>(frame)];
  if (!box_table) return list;
  const Surface table = surface_among(all, *box_table, frame);
  list.data = table.data + std::int64_t{ops::Components::box_column} * size_of(list.type);
  list.stride = table.stride;
  list.memory = table.memory;
  return list;
}

std::int64_t Call::frame_of(std::int64_t patch) const {
  return std::ranges::upper_bound(boxes, patch, {}, &BoxList::first_patch) - boxes.begin() - 1;
}

Point Call::cut_at(ValueId id, std::int64_t frame) const {
  const Value& value = (*program)[id];
  if (!value.stage->cut_at) return {};
  const Point own = place(id, frame).origin;
  const Point input = place(value.inputs[0], frame).origin;
  return {value.stage->cut_at->x + own.x - input.x, value.stage->cut_at->y + own.y - input.y};
}

Rows Call::input_rows(ValueId id, std::size_t index, Rows rows, std::int64_t frame) const {
  const Value& value = (*program)[id];
  const ValueId input = value.inputs[index];
  if (value.stage->reads_whole(index)) return {0, size(input, frame).height};
  if (const int down = (*program)[input].element.down; down > 1) return {rows.begin / down, ceil_div(rows.end, down)};
  return value.stage->input_rows(rows, size(input, frame)).moved(cut_at(id, frame).y);
}

Range Call::instances_in(ValueId id, Range group) const {
  const Scope scope = (*program)[id].scope;
  if (scope == Scope::call) return {0, 1};
  if (scope == Scope::frame) return {group.begin, std::clamp(frames_of(id), group.begin, group.end)};
  const auto first_patch = [&](std::int64_t frame) {
    return frame < frames ? boxes[static_cast<std::size_t>(frame)].first_patch : patches;
  };
  return {first_patch(group.begin), first_patch(group.end)};
}

std::int64_t Call::bytes(ValueId id) const {
  const Value& value = (*program)[id];
  if (value.scope != Scope::frame || has_even_sizes)
    return instances(id) * size(id).pixels() * value.element.pixel_bytes();
  std::int64_t pixels = 0;
  for (std::int64_t frame = 0; frame < frames_of(id); ++frame) pixels += size(id, frame).pixels();
  return pixels * value.element.pixel_bytes();
}

}  // namespace pixlane::plan
