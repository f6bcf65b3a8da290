// The sources of patches, from kernels/resize.cuh and matrices.cuh.
#include "ops/regions.hpp"

#include <fmt/format.h>

#include "cuda/stages/gathering.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

Recipe patch_size(ValueId id) {
  return per_launch([=](const Unit& unit) { return unit.extent(id); });
}

Recipe regions(TaskBuilder& build, ValueId id) {
  const Recipe source = build.fed_source(id);
  note_gathering(build, build[id].element, false);
  const auto& stage = *build[id].stage->as<ops::Regions>();
  const std::string type =
      fmt::format("Regions<{}, {}, {}, {}>", stage.output.channels, stage.format == BoxFormat::xyxy,
                  static_cast<int>(stage.scaling.fit), source.type);
  return fitted(build, id, stage.scaling, compose(type, {patch_size(id), box_parts(build, id), source}), {});
}

void filtered_regions(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Regions>();
  const std::string type = fmt::format("BoxOfFrame<{}, {}, {}>", stage.format == BoxFormat::xyxy,
                                       static_cast<int>(stage.scaling.fit), stage.longest_side);
  add_resampled(build, id, stage.scaling, compose(type, {patch_size(id), box_parts(build, id)}));
}

Recipe projected_regions(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::ProjectedRegions>();
  // Under a narrow tile, a warp's pixels stay on few rows of a turned box.
  note_gathering(build, stage.output, false, 32);
  const Recipe at =
      compose(fmt::format("ProjectedByBox<{}, {}>", static_cast<int>(stage.form), static_cast<int>(stage.scaling.fit)),
              {patch_size(id), box_parts(build, id)});
  const Recipe source = build.fed_source(id);
  const Recipe padding = fixed(kernels::Padding{{}, stage.value, static_cast<kernels::Border>(stage.border)});
  return fitted(build, id, stage.scaling, sampled_at(stage, padding, at, source), {});
}

}  // namespace

Recipe box_parts(const TaskBuilder& build, ValueId id) {
  Recipe recipe = per_launch([input = build[id].inputs[0]](const Unit& unit) {
    kernels::BoxParts all{};
    for (std::size_t i = 0; const Unit& part : unit.parts) {
      const kernels::Address& boxes = part.boxes_on_device;
      const std::int64_t first = part.boxes.first_patch - unit.first_instance;
      all.part[i++] = {boxes.data - first * boxes.stride,
                       boxes.stride,
                       part.extent(input),
                       static_cast<int>(first + part.boxes.count),
                       part.boxes.type == f64,
                       part.window.x <= 0 && part.window.x + part.window.width >= part.size(input).width};
    }
    return all;
  });
  recipe.blanks[0].listed_bytes = sizeof(kernels::BoxParts::Part);
  return recipe;
}

void add_regions(FamilyTable& table) {
  table.add<ops::Regions>({.source = regions, .pixelwise = true, .unless_gray = true});
  table.add<ops::FilteredRegions>({.task = filtered_regions, .samplewise = true});
  table.add<ops::ProjectedRegions>({.source = projected_regions, .pixelwise = true});
}

}  // namespace pixlane::gpu
