// The sources of kernels/pointwise.cuh.
#include "ops/pointwise.hpp"

#include <fmt/format.h>

#include <array>

#include "cuda/task_builder.hpp"
#include "ops/channels.hpp"
#include "ops/gradient.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;
using Precision = ops::Arithmetic::Precision;

constexpr std::array<std::string_view, 3> work_types{"i32", "f32", "f64"};

Recipe number(double value, Precision precision) {
  std::string type = fmt::format("Number<{}>", work_types[static_cast<std::size_t>(precision)]);
  if (precision == Precision::i32) return fixed(static_cast<std::int32_t>(value), std::move(type));
  return precision == Precision::f32 ? fixed(static_cast<float>(value), std::move(type))
                                     : fixed(value, std::move(type));
}

/// `how` gives the working type and any numbers.
Recipe combine(TaskBuilder& build, ValueId id, std::string_view function, const ops::Arithmetic& how) {
  std::vector<Recipe> members{number(how.offset, how.precision)};
  for (const ValueId input : build[id].inputs) members.push_back(build.source(input));
  if (how.number_is != ops::Arithmetic::Number::neither) {
    members.insert(members.begin() + static_cast<int>(how.number_is), number(how.number, how.precision));
  }
  return compose(fmt::format("Combine<Function::{}, {}, {}, {}, {}>", function,
                             work_types[static_cast<std::size_t>(how.precision)], to_string(build[id].element.type),
                             members[1].type, members[2].type),
                 members);
}

Recipe arithmetic(TaskBuilder& build, ValueId id) {
  constexpr std::array<std::string_view, 10> functions{"add",     "subtract", "multiply", "divide",  "absdiff",
                                                       "minimum", "maximum",  "equal",    "greater", "scale"};
  const auto& stage = *build[id].stage->as<ops::Arithmetic>();
  return combine(build, id, functions[static_cast<std::size_t>(stage.function)], stage);
}

Recipe magnitude(TaskBuilder& build, ValueId id) {
  return combine(build, id, build[id].stage->as<ops::Magnitude>()->norm == Norm::l1 ? "l1" : "l2", {});
}

Recipe angle(TaskBuilder& build, ValueId id) { return combine(build, id, "angle", {}); }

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
  build.note_scalar();
  std::vector<Recipe> planes;
  for (const ValueId input : build[id].inputs)
    planes.push_back(build.in_memory(input, to_string(build[id].element.type)));
  return compose(fmt::format("Interleave<{}, {}>", planes.size(), planes[0].type), planes);
}

Recipe spread(TaskBuilder& build, ValueId id) {
  const ValueId single = build[id].inputs[1];
  const Recipe source = build.fed_source(id);
  return compose(fmt::format("Spread<{}, {}>", build[single].element.channels, source.type), {source});
}

Recipe copy(TaskBuilder& build, ValueId id) { return build.source(build[id].inputs[0]); }

}  // namespace

std::span<const Family> pointwise_families() {
  static constexpr std::array families{Family{.handles = is<ops::Arithmetic>, .source = arithmetic, .samplewise = true},
                                       Family{.handles = is<ops::Magnitude>, .source = magnitude, .samplewise = true},
                                       Family{.handles = is<ops::Angle>, .source = angle, .samplewise = true},
                                       Family{.handles = is<ops::Copy>, .source = copy, .samplewise = true},
                                       Family{.handles = is<ops::Spread>, .source = spread},
                                       Family{.handles = is<ops::Gray>, .source = one_channel},
                                       Family{.handles = is<ops::PickChannel>, .source = one_channel},
                                       Family{.handles = is<ops::Interleave>, .source = interleave}};
  return families;
}

}  // namespace pixlane::gpu
