#include "plan/groups.hpp"

namespace pixlane::plan {
namespace {

/// Below this, keeping every frame's temporaries costs less than the passes that groups add.
constexpr std::int64_t least_bytes_for_groups = 64 << 20;
/// Each group reads and writes the running total, which is wider than a frame.
constexpr std::int64_t least_frames_to_reduce = 4;

std::int64_t padded_bytes(const Call& call, ValueId id, std::int64_t frame, std::int64_t alignment) {
  const Size size = call.size(id, frame);
  return size.height * round_up(size.width * (*call.program)[id].element.pixel_bytes(), alignment);
}

}  // namespace

std::int64_t bytes_for_a_frame(const Call& call, ValueId id, std::int64_t alignment) {
  std::int64_t most = 0;
  if ((*call.program)[id].scope == Scope::patch) {
    for (const BoxList& list : call.boxes) most = std::max(most, list.count);
    return most * padded_bytes(call, id, 0, alignment);
  }
  for (std::int64_t frame = 0; frame < call.sized_frames(id); ++frame)
    most = std::max(most, padded_bytes(call, id, frame, alignment));
  return most;
}

std::int64_t bytes_for_a_group(const Call& call, ValueId id, std::int64_t frames, std::int64_t alignment) {
  std::int64_t all = 0;
  for (std::int64_t frame = 0; frame < call.sized_frames(id); ++frame) all += padded_bytes(call, id, frame, alignment);
  if ((*call.program)[id].scope == Scope::patch || call.has_even_sizes) all *= call.instances(id);
  return std::min(all, frames * bytes_for_a_frame(call, id, alignment));
}

std::int64_t frames_per_group(const Call& call, std::int64_t frame_bytes, std::int64_t budget) {
  const Program& program = *call.program;
  const std::int64_t frames = call.longest_batch();
  if (program.states > 0) return 1;
  if (frame_bytes == 0) return frames;
  if (program.tuning.group_bytes > 0)
    return std::clamp<std::int64_t>(program.tuning.group_bytes / frame_bytes, 1, frames);
  const bool reduces = std::ranges::any_of(
      program.values, [](const Value& value) { return value.stage && value.stage->merge == graph::Merge::frames; });
  const std::int64_t most = std::max(budget / frame_bytes, reduces ? least_frames_to_reduce : 1);
  // Even groups leave no small one at the end, for which there would be too few threads' worth of work.
  return ceil_div(frames, ceil_div(frames, most));
}

bool needs_groups(const Call& call) {
  const Program& program = *call.program;
  std::int64_t bytes = 0;
  for (ValueId id = 0; id < program.count(); ++id) {
    if (program[id].is_temporary() && program[id].scope != Scope::call) bytes += call.bytes(id);
  }
  if (program.tuning.group_bytes > 0) return bytes > program.tuning.group_bytes;
  // A stage that holds its frames must hold all of their rows from one group to the next.
  std::int64_t held = 0;
  for (const Value& value : program.values) {
    if (value.stage && value.stage->holds_frames) held = std::max(held, call.bytes(value.inputs[0]));
  }
  return bytes - held > least_bytes_for_groups && call.longest_batch() > 2 * least_frames_to_reduce;
}

}  // namespace pixlane::plan
