// This process: its environment, its forks and its exit.
#pragma once

#include <string>

namespace pixlane::os {

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);

/// Registers what to do around `fork`; any of the three may be null.
void at_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// Writes "pixlane: warning: ..." to standard error.
void warn(const std::string& message);

/// The CPU time that all threads of this process have used.
double process_cpu_seconds();

}  // namespace pixlane::os
