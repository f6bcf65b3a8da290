// The sources of kernels/formats.cuh.
#include "ops/formats.hpp"

#include <fmt/format.h>

#include "cuda/task_builder.hpp"
#include "ops/yuv.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

Recipe yuv_to_rgb(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::YuvToRgb>();
  build.note_pixels(16);
  std::vector<Recipe> members{fixed(stage.weights)};
  for (const ValueId plane : build[id].inputs) members.push_back(build.source(plane));
  return compose(fmt::format("YuvToRgb<Yuv::{}, {}>", to_string(stage.format), members[1].type), members);
}

Recipe p010_to_rgb(TaskBuilder& build, ValueId id) {
  build.note_pixels(8);
  const Recipe luma = build.source(build[id].inputs[0]);
  const Recipe chroma = build.source(build[id].inputs[1]);
  return compose(fmt::format("P010ToRgb<{}>", luma.type),
                 {fixed(build[id].stage->as<ops::P010ToRgb>()->weights), luma, chroma});
}

Recipe rgb_to_yuv(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::RgbToYuv>();
  const ValueId input = build[id].inputs[0];
  build.note_pixels(8);
  const Recipe source = build.fed_source(id);
  return compose(fmt::format("RgbToYuv<{}, {}, {}, {}>", build[input].element.channels, stage.is_planar, stage.averages,
                             source.type),
                 {fixed(stage.weights), per_launch([=](const Unit& unit) { return unit.extent(input); }), source});
}

Recipe yuyv_luma(TaskBuilder& build, ValueId id) {
  const Recipe source = build.source(build[id].inputs[0]);
  return compose(
      fmt::format("OneChannel<false, {:d}, 2, {}>", build[id].stage->as<ops::YuyvLuma>()->is_second, source.type),
      {source});
}

Recipe unpack(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::Unpack>();
  build.note_pixels(16);
  const Recipe source = stage.resamples() ? build.fed_source(id) : build.source(build[id].inputs[0]);
  return compose(fmt::format("Unpack<{}, {}, {}>", stage.bits(), stage.is_split(), source.type), {source});
}

}  // namespace

void add_formats(FamilyTable& table) {
  table.add<ops::YuvToRgb>({.source = yuv_to_rgb, .pixelwise = true});
  table.add<ops::P010ToRgb>({.source = p010_to_rgb, .pixelwise = true});
  table.add<ops::RgbToYuv>({.source = rgb_to_yuv, .pixelwise = true});
  table.add<ops::YuyvLuma>({.source = yuyv_luma});
  table.add<ops::Unpack>({.source = unpack, .pixelwise = true});
}

}  // namespace pixlane::gpu
