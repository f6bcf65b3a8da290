#include "plan/program.hpp"

#include <algorithm>

namespace pixlane::plan {
namespace {

void collect(const Segment& segment, std::vector<ValueId>& values) {
  for (const Step& step : segment.steps) {
    if (step.feeder) collect(*step.feeder, values);
    values.push_back(step.value);
  }
}

}  // namespace

std::vector<ValueId> values_of(const Segment& segment) {
  std::vector<ValueId> values;
  collect(segment, values);
  std::ranges::sort(values);
  return values;
}

std::vector<ValueId> reads_of(const Program& program, const Segment& segment) {
  const std::vector<ValueId> own = values_of(segment);
  std::vector<ValueId> reads;
  for (const ValueId id : own) {
    for (const ValueId input : program[id].inputs) {
      if (!std::ranges::binary_search(own, input)) reads.push_back(input);
    }
  }
  std::ranges::sort(reads);
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  return reads;
}

std::optional<ValueId> band_obstacle(const Program& program) {
  for (ValueId id = 0; id < program.count(); ++id) {
    const auto& stage = program[id].stage;
    if (!stage) continue;
    if (waits_for_whole_image(stage->kind) || stage->kind == graph::StageKind::patch_gather ||
        stage->kind == graph::StageKind::lookup)
      return id;
  }
  if (program.segments.size() == 1) return std::nullopt;
  // The stage that reads the first segment's result, or else the second output.
  const ValueId first_result = program.segments[0].steps.back().value;
  for (ValueId id = first_result; id < program.count(); ++id) {
    if (std::ranges::count(program[id].inputs, first_result) > 0) return id;
  }
  return program.segments[1].steps.back().value;
}

}  // namespace pixlane::plan
