// `auto` for one plan on host memory: times its calls, asks the policy, and starts the GPU in the background.
#pragma once

#include <atomic>
#include <mutex>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

#include "plan/estimate.hpp"
#include "plan/placement.hpp"

namespace pixlane::runtime {

class Plan;

class Automatic {
 public:
  Automatic(Plan& plan, Prefer prefer) : plan_(plan), prefer_(prefer) {}

  void run(const plan::Call& call);
  /// Starts the GPU now if it could win, and runs the call until the choice is made.
  void settle(const plan::Call& call);
  /// Fills in all but the hints.
  void explain(const plan::Call& call, Explanation& explanation);

 private:
  enum class GpuState : std::uint8_t { cold, starting, ready, unusable };

  /// What is known of calls of about one size, with one kind of memory and one number of threads.
  struct Experience {
    std::int64_t key = -1;
    plan::Chooser chooser{};
    /// Such a call has failed on the GPU.
    bool failed = false;
  };

  struct Appraisal {
    plan::Estimates estimates;
    std::int64_t key;
  };

  Appraisal appraise(const plan::Call& call) const;
  Experience& experience_of(std::int64_t key);
  void run(const plan::Call& call, const Appraisal& appraisal, bool may_start);
  /// What the GPU must still have saved before it is started.
  double missing_savings() const;
  void start_gpu(const plan::Call& call);
  void start_in_background(const plan::Call& call);
  void give_up(const std::string& reason);

  Plan& plan_;
  Prefer prefer_;
  /// Whether estimates come from the GPU's schedule. That takes longer to make than a small call does to run, so until
  /// the GPU is in question they come from the program's passes.
  std::atomic<bool> counts_launches_ = false;
  std::mutex mutex_;
  GpuState state_ = GpuState::cold;
  std::string obstacle_;
  double savings_ = 0;
  /// Made on the first call that is long enough to time, with room for all. The most recently used first.
  std::vector<Experience> experiences_;
};

/// The machine as far as it is known without starting CUDA.
plan::Machine this_machine();

}  // namespace pixlane::runtime
