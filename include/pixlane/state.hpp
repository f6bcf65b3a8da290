// What a pipeline's `previous` remembers from one call to the next.
#pragma once

#include <cstdint>
#include <memory>
#include <pixlane/export.hpp>
#include <utility>

namespace pixlane {

namespace runtime {
class History;
}

/// One camera's memory, from `Pipeline::new_state`. Copies share it. Calls that are given it take turns, in the order
/// in which they were made or submitted.
class PIXLANE_API State {
 public:
  /// No state: a call with it starts afresh, and remembers nothing.
  State() = default;
  /// For the library's own use.
  explicit State(std::shared_ptr<runtime::History> history) : history_(std::move(history)) {}

  /// Forgets all frames, once the calls before have ended. The next frame may have any size.
  void reset() const;
  /// The frames that it has seen since it was made or reset.
  std::int64_t frames() const;

  /// For the library's own use.
  runtime::History* history() const { return history_.get(); }

 private:
  std::shared_ptr<runtime::History> history_;
};

}  // namespace pixlane
