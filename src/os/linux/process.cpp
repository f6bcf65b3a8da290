#include "os/process.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace pixlane::os {
namespace {

/// It has no destructor and no lock, so it serves at any point of an exit or after a fork.
constinit std::atomic<void (*)()> exit_handler = nullptr;

/// CUDA's libraries register exit handlers as they go, which then run before ours and would tear them down under a
/// task. The exiting thread's thread-local objects are destroyed before any handler, so the thread that loads this
/// library keeps one that runs ours.
struct ExitGuard {
  ~ExitGuard() {
    if (const auto handler = exit_handler.load()) handler();
  }
};

[[maybe_unused]] const bool exit_guarded = [] {
  thread_local const ExitGuard guard;
  return true;
}();

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) { pthread_atfork(before, in_parent, in_child); }

void wait_at_exit(void (*wait)()) {
  exit_handler = wait;
  std::atexit(wait);
}

void warn(const std::string& message) { std::fputs(("pixlane: warning: " + message + "\n").c_str(), stderr); }

double process_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace pixlane::os
