// Takes a batch through several passes a group of frames at a time, so that the temporaries between them need memory
// for only one group.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "plan/call.hpp"

namespace pixlane::plan {

/// The most memory that one frame's share of `id` takes, if each row has a multiple of `alignment` bytes. That of a
/// value of call scope is all of it.
std::int64_t bytes_for_a_frame(const Call& call, ValueId id, std::int64_t alignment);
/// The most that the share of any `frames` frames takes.
std::int64_t bytes_for_a_group(const Call& call, ValueId id, std::int64_t frames, std::int64_t alignment);

/// How many frames a group has if each takes `frame_bytes`, and all should take `budget`.
std::int64_t frames_per_group(const Call& call, std::int64_t frame_bytes, std::int64_t budget);

/// Whether a program that reduces frames keeps so many of them whole that it should be lowered `in_groups`.
bool needs_groups(const Call& call);

/// Calls `run(pass, frames)` for each of `passes` in order. Those of one `loop` get a `group` of frames at a time.
template <class Passes, class Run>
void for_each_pass(const Call& call, const Passes& passes, std::int64_t group, const Run& run) {
  const std::int64_t frames = call.longest_batch();
  for (auto first = passes.begin(); first != passes.end();) {
    const auto end = first->loop
                         ? std::find_if(first, passes.end(), [&](const auto& pass) { return pass.loop != first->loop; })
                         : std::next(first);
    const std::int64_t step = first->loop ? group : frames;
    for (std::int64_t begin = 0; begin < frames; begin += step) {
      for (auto pass = first; pass != end; ++pass) run(*pass, Range{begin, std::min(begin + step, frames)});
    }
    first = end;
  }
}

}  // namespace pixlane::plan
