// Lets the program that has called pixlane end a long call early, as Python does on Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

namespace pixlane {

/// While it lives, work on its thread, and on the threads that help it, asks it now and then whether to go on.
class Interruption {
 public:
  /// How often `poll` runs. More often ends a call sooner, and makes Python's other threads give up the GIL more often.
  static constexpr std::chrono::milliseconds period{100};

  /// `poll` runs on this thread alone, and throws to end the work.
  explicit Interruption(void (*poll)()) : poll_(poll), scope_(this) {}

  /// Throws what `poll` has thrown, on any of the threads.
  void check();

  /// That of this thread's work, or null.
  static Interruption* current();

  /// Sets what `current` gives, for its own lifetime.
  class Scope {
   public:
    explicit Scope(Interruption* interruption);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Interruption* outer_;
  };

 private:
  void (*poll_)();
  Scope scope_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::exception_ptr reason_;
  std::atomic<bool> has_reason_{false};
  /// Zero until the first check. It is apart from what the other threads read.
  alignas(64) std::chrono::nanoseconds next_poll_{0};
};

}  // namespace pixlane
