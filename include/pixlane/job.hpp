// A call that runs in the background.
#pragma once

#include <memory>
#include <pixlane/export.hpp>
#include <utility>

namespace pixlane {

namespace runtime {
class JobState;
}

/// Destroying or overwriting a job waits for it, and drops its error.
class PIXLANE_API Job {
 public:
  Job() = default;
  /// For the library's own use.
  explicit Job(std::shared_ptr<runtime::JobState> state) : state_(std::move(state)) {}
  Job(Job&&) noexcept = default;
  Job& operator=(Job&& other) noexcept;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// Whether `wait` would return at once.
  bool done() const;
  /// Returns when `run` would have, or throws what it would have thrown.
  void wait();

 private:
  std::shared_ptr<runtime::JobState> state_;
};

}  // namespace pixlane
