// The launches of kernels/frames.cuh.
#include "ops/frames.hpp"

#include <fmt/format.h>

#include "core/samples.hpp"
#include "cuda/stages/finish.hpp"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// The frames that a thread loads at once. More hide more latency, and take more registers.
constexpr std::int64_t max_batch = 8;

Recipe double_quotient(double divisor) { return fixed(divisor, "DoubleQuotient"); }

void sum_frames(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::SumFrames>();
  const Type type = build[build[id].inputs[0]].element.type;
  const Finish finish =
      is_integer(type) ? integer_finish({stage.frames * lowest(type), stage.frames * highest(type), 0, stage.divisor},
                                        stage.output.type)
                       : Finish{double_quotient(static_cast<double>(stage.divisor)), "f64", 8};
  const Recipe run = per_launch([=](const Unit& unit) {
    return kernels::FrameRun{unit.work_of(id), unit.continues_sum ? 1 : 0, unit.frames_in_parts()};
  });
  const Recipe frame = build.fed_source(id, stage.frames);
  const auto sum = [&](const Recipe& last_step) {
    return compose(fmt::format("SumFrames<{}, {}, {}, {}>", std::min(stage.frames, max_batch), finish.accumulator,
                               last_step.type, frame.type),
                   {run, last_step, frame});
  };
  // Room for the loads in flight and the totals; left to itself, the compiler spills them.
  build.set_store_threads(finish.accumulator_bytes == 4 ? 1280 : 1024);
  Task& task = build.task();
  task.work_sample_bytes = finish.accumulator_bytes;
  task.partial =
      build.store_work("add_frames", sum(fixed(kernels::u64{}, fmt::format("Unfinished<{}>", finish.accumulator))));
  build.mark_rare(*task.partial);
  task.launches.push_back(build.store("sum_frames", sum(finish.recipe)));
}

}  // namespace

void add_frames(FamilyTable& table) { table.add<ops::SumFrames>({.task = sum_frames, .samplewise = true}); }

}  // namespace pixlane::gpu
