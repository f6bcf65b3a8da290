// The sources of kernels/resize.cuh.
#include "ops/resize.hpp"

#include <fmt/core.h>

#include <array>

#include "cuda/task_builder.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

Recipe resize(TaskBuilder& build, ValueId id) {
  build.note_scalar();
  const ValueId input = build[id].inputs[0];
  const auto from = [=](const Unit& unit) { return unit.extent(input); };
  const auto steps = [=](const Unit& unit) {
    return kernels::Steps{ops::linear_step(unit.size(input).height, unit.size(id).height),
                          ops::linear_step(unit.size(input).width, unit.size(id).width)};
  };
  const Recipe source = build.fed_source(id);
  return compose(fmt::format("Resize<{}, {}>", build[id].element.channels, source.type),
                 {per_launch(from), per_launch(steps), source});
}

Recipe regions(TaskBuilder& build, ValueId id) {
  build.note_scalar();
  const auto size = [=](const Unit& unit) { return unit.extent(id); };
  const auto boxes = [input = build[id].inputs[0]](const Unit& unit) {
    kernels::BoxParts all{};
    for (std::size_t i = 0; const Unit& part : unit.parts) {
      all.part[i] = {part.boxes_on_device.data, part.boxes_on_device.stride, part.extent(input)};
      all.end[i++] = static_cast<int>(part.boxes.first_patch + part.boxes.count - unit.first_instance);
    }
    return all;
  };
  const Recipe source = build.fed_source(id);
  const bool corners = build[id].stage->as<ops::Regions>()->format == BoxFormat::xyxy;
  return compose(fmt::format("Regions<{}, {}, {}>", build[id].element.channels, corners, source.type),
                 {per_launch(size), per_launch(boxes), source});
}

}  // namespace

std::span<const Family> resize_families() {
  static constexpr std::array families{Family{.handles = is<ops::Resize>, .source = resize},
                                       Family{.handles = is<ops::Regions>, .source = regions}};
  return families;
}

}  // namespace pixlane::gpu
