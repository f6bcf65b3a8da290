// Runs a program on a GPU: chooses its kernels and its streams for each call.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "cuda/backend.hpp"
#include "cuda/loaded_schedule.hpp"

namespace pixlane::gpu {

class Executor final : public Executable {
 public:
  Executor(const plan::Program& program, Gpu& gpu);

  void run(const plan::Call& call, Waiting waiting) const override { execute(call, waiting, false); }
  void prepare(const plan::Call& call, Waiting waiting) const override { execute(call, waiting, true); }

 private:
  void execute(const plan::Call& call, Waiting waiting, bool dry) const;
  /// The fastest schedule, or with `may_stand_in` the general one while the other's kernels compile.
  const LoadedSchedule& choose_schedule(bool may_stand_in) const;
  void start_loading() const;

  const plan::Program& program_;
  Gpu& gpu_;
  /// A CUDA graph may outlive the pipeline.
  std::shared_ptr<const LoadedSchedule> fastest_;
  mutable std::once_flag started_loading_;
  /// Null unless it has had to stand in.
  mutable std::unique_ptr<const LoadedSchedule> general_;
  mutable std::atomic<bool> is_fastest_loaded_ = false;
};

}  // namespace pixlane::gpu
