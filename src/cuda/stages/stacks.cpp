// The launches of kernels/stacks.cuh.
#include "ops/stacks.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/samples.hpp"
#include "cuda/kernels/inspection_parameters.cuh"
#include "cuda/task_builder.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// The most frames whose samples a thread holds in registers.
constexpr std::int64_t max_held_frames = 32;

Type frame_type(const TaskBuilder& build, ValueId id) { return build[build[id].inputs[0]].element.type; }
std::int64_t frame_count(const TaskBuilder& build, ValueId id) {
  return build[id].stage->as<ops::StackStage>()->frames;
}

/// `kind` is the source's template, and `at_once` its first argument.
void reduce_frames(TaskBuilder& build, ValueId id, std::string_view kind, std::int64_t at_once, const Recipe& rule,
                   std::int64_t work_sample_bytes) {
  constexpr int warps = 8;
  const Recipe run = per_launch([=, channels = build[id].element.channels](const Unit& unit) {
    return kernels::StackRun{unit.work_of(id), static_cast<int>(unit.parts.front().frame), unit.frames_in_parts(),
                             unit.extent(id).width * channels};
  });
  const Recipe frame = build.fed_source(id, frame_count(build, id));
  const Recipe reduction = compose(
      fmt::format("{}<{}, {}, {}, {}>", kind, at_once, to_string(build[id].element.type), rule.type, frame.type),
      {run, rule, frame});
  Task& task = build.task();
  task.work_sample_bytes = static_cast<int>(work_sample_bytes);
  const Tiler tiler = build.tiles(kernels::span_tile_width, warps);
  task.partial =
      build.launch("keep_frames", 32 * warps,
                   compose(fmt::format("KeepFrames<{}>", reduction.type), {per_launch(tiler), reduction}), tiler);
  build.mark_rare(*task.partial);
  build.note_slow_loads();
  // Without a bound, the compiler spills registers to fit more blocks.
  build.set_store_threads(512);
  task.launches.push_back(build.store("reduce_frames", reduction));
}

void running_frames(TaskBuilder& build, ValueId id, const Recipe& rule, int total_bytes) {
  // More loads at once hide more latency, and take more registers.
  constexpr std::int64_t batch = 8;
  reduce_frames(build, id, "RunningFrames", frame_count(build, id) > 4 ? batch : batch / 2, rule, total_bytes);
}

/// A few counts of slots serve all counts of frames, so a window that grows compiles few kernels.
void held_frames(TaskBuilder& build, ValueId id, const Recipe& rule) {
  const std::int64_t frames = frame_count(build, id);
  const auto slots =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(frames, 4))));
  reduce_frames(build, id, "HeldFrames", slots <= max_held_frames ? slots : 0, rule,
                frames * size_of(frame_type(build, id)));
  build.task().always_has_work = slots > max_held_frames;
}

void extreme_frames(TaskBuilder& build, ValueId id) {
  const Type type = frame_type(build, id);
  const bool is_greatest = build[id].stage->as<ops::ExtremeOfFrames>()->is_greatest;
  running_frames(build, id, fixed(kernels::u64{}, fmt::format("ExtremeRule<{}, {}>", to_string(type), is_greatest)),
                 size_of(type));
}

void argmax_frames(TaskBuilder& build, ValueId id) {
  running_frames(build, id, fixed(kernels::u64{}, fmt::format("ArgmaxRule<{}>", to_string(frame_type(build, id)))), 8);
}

void deviation_frames(TaskBuilder& build, ValueId id) {
  const Type type = frame_type(build, id);
  const std::string rule = fmt::format("DeviationRule<{}, {}>", to_string(type), is_integer(type) ? "i64" : "f64");
  running_frames(build, id, fixed(build[id].stage->as<ops::DeviationOfFrames>()->scale(), rule), 3 * 8);
}

void median_of_frames(TaskBuilder& build, ValueId id) {
  held_frames(build, id, fixed(kernels::u64{}, fmt::format("MedianRule<{}>", to_string(frame_type(build, id)))));
}

void clipped_mean(TaskBuilder& build, ValueId id) {
  const auto& stage = *build[id].stage->as<ops::ClippedMeanOfFrames>();
  held_frames(build, id,
              fixed(kernels::Clipping{stage.sigma, stage.iterations},
                    fmt::format("ClippedMeanRule<{}>", to_string(frame_type(build, id)))));
}

}  // namespace

void add_stacks(FamilyTable& table) {
  table.add<ops::ExtremeOfFrames>({.task = extreme_frames, .samplewise = true});
  table.add<ops::ArgmaxOfFrames>({.task = argmax_frames, .samplewise = true});
  table.add<ops::DeviationOfFrames>({.task = deviation_frames, .samplewise = true});
  table.add<ops::MedianOfFrames>({.task = median_of_frames, .samplewise = true});
  table.add<ops::ClippedMeanOfFrames>({.task = clipped_mean, .samplewise = true});
}

}  // namespace pixlane::gpu
