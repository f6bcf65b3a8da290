// One call that runs in the background, with its own copy of the argument lists.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <pixlane/pipeline.hpp>

#include "runtime/arguments.hpp"
#include "runtime/history.hpp"

namespace pixlane::runtime {

class JobState {
 public:
  JobState(Pipeline pipeline, List<Input> inputs, List<Output> outputs, const RunOptions& options);

  /// `on_finish` runs on the job's thread, just before the job is done.
  static void start(const std::shared_ptr<JobState>& job, std::function<void()> on_finish);

  bool done() const;
  /// Gives the call's error, if it had one.
  std::exception_ptr wait() const;

 private:
  Pipeline pipeline_;
  Arguments arguments_;

  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  bool done_ = false;
  std::exception_ptr error_;
};

}  // namespace pixlane::runtime
