#include "plan/call.hpp"

#include <algorithm>

namespace pixlane::plan {

std::int64_t Call::frame_of(std::int64_t patch) const {
  return std::ranges::upper_bound(boxes, patch, {}, &BoxList::first_patch) - boxes.begin() - 1;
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
