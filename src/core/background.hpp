// Threads for work that a caller does not wait for: jobs in flight, starting a GPU, and compiling its kernels.
#pragma once

#include <functional>

namespace pixlane {

/// Tasks start in order and must not throw. The process waits for them before it exits, and a forked child has none.
void run_in_background(std::function<void()> task);

/// Whether the process is waiting for the tasks in order to exit, so that optional work should stop.
bool exiting();

}  // namespace pixlane
