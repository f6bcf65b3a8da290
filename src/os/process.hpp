// This process: its environment, its forks and its exit.
#pragma once

#include <string>

namespace pixlane::os {

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);

/// Registers what to do around `fork`; any of the three may be null. Windows has no `fork`.
void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// Names the one function that waits for work in the background. It runs at exit, maybe twice, while the other threads
/// and CUDA's libraries are still whole. Not on Windows, which ends those threads before it tears any library down, and
/// where exit holds a lock that loading a library needs.
void wait_at_exit(void (*wait)());

/// Writes "pixlane: warning: ..." to standard error.
void warn(const std::string& message);

/// The CPU time that all threads of this process have used.
double process_cpu_seconds();

}  // namespace pixlane::os
