// The sources of kernels/pointwise.cuh.
#include <fmt/format.h>

#include "cuda/expression_text.hpp"
#include "cuda/task_builder.hpp"
#include "ops/channels.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

Recipe one_channel(TaskBuilder& build, ValueId id) {
  const auto* gray = build[id].stage->as<ops::Gray>();
  const int channel = gray != nullptr ? gray->red : build[id].stage->as<ops::PickChannel>()->channel;
  const ValueId input = build[id].inputs[0];
  const Recipe source = build.source(input);
  return compose(
      fmt::format("OneChannel<{}, {}, {}, {}>", gray != nullptr, channel, build[input].element.channels, source.type),
      {source});
}

Recipe interleave(TaskBuilder& build, ValueId id) {
  build.note_pixels(16 / size_of(build[id].element.type));
  std::vector<Recipe> planes;
  for (const ValueId input : build[id].inputs)
    planes.push_back(build.in_memory(input, sample_name(build[id].element.type)));
  return compose(fmt::format("Interleave<{}, {}>", planes.size(), planes[0].type), planes);
}

Recipe copy(TaskBuilder& build, ValueId id) { return build.source(build[id].inputs[0]); }

}  // namespace

void add_pointwise(FamilyTable& table) {
  table.add<ops::Copy>({.source = copy, .samplewise = true, .joins_chains = true});
  table.add<ops::Gray, ops::PickChannel>({.source = one_channel, .joins_chains = true});
  table.add<ops::Interleave>({.source = interleave});
}

}  // namespace pixlane::gpu
