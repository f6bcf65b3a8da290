// The launches of a program on a GPU, for explanations, estimates and tests. Finding them needs no GPU.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "plan/call.hpp"

namespace pixlane::gpu {

/// One launch for images that are in the GPU's memory. It is repeated for each band that crosses the link, and for each
/// run of frames.
struct OutlinedLaunch {
  std::string kernel;
  /// In rising order. Only the first launch of a stage that has several lists it.
  std::vector<plan::ValueId> stages{};
  std::vector<plan::ValueId> reads{};
  std::vector<plan::ValueId> writes{};
  /// The bytes that it reads and writes of the memory that a stage keeps between its launches. Either may be null.
  std::function<std::int64_t(const plan::Call&)> work_read{};
  std::function<std::int64_t(const plan::Call&)> work_written{};

  std::int64_t bytes_read(const plan::Call& call) const {
    return bytes(call, reads) + (work_read ? work_read(call) : 0);
  }
  std::int64_t bytes_written(const plan::Call& call) const {
    return bytes(call, writes) + (work_written ? work_written(call) : 0);
  }

 private:
  static std::int64_t bytes(const plan::Call& call, const std::vector<plan::ValueId>& ids) {
    std::int64_t sum = 0;
    for (const plan::ValueId id : ids) sum += call.bytes(id);
    return sum;
  }
};

/// In order, as a card of compute capability 9.0 runs them. Empty in a build for the CPU only.
std::vector<OutlinedLaunch> outline(const plan::Program& program);

/// How many kernels this thread has launched.
std::int64_t& launches_of_this_thread();

}  // namespace pixlane::gpu
