#include "os/process.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace pixlane::os {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) { pthread_atfork(before, in_parent, in_child); }

void warn(const std::string& message) { std::fputs(("pixlane: warning: " + message + "\n").c_str(), stderr); }

double process_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace pixlane::os
