// Starting threads, putting them to sleep, and finding how many this process may run.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace pixlane::os {

/// The cores in the process's affinity mask, capped by the CPU quota of its cgroup or job. At least 1.
int usable_cores();

/// Starts a detached thread that takes no signals meant for the process. False if the system refuses.
bool start_worker_thread(void* (*body)(void*), void* argument);

/// Whether this is the thread with which the process began.
bool is_first_thread();

/// Sleeps if `word` holds `value`, until `wake_all`, and for at most `longest` unless that is 0. It may return early.
void sleep_while(const std::atomic<std::uint32_t>& word, std::uint32_t value, std::chrono::milliseconds longest = {});
void wake_all(const std::atomic<std::uint32_t>& word);

/// A steady time that is right to some milliseconds, and takes only nanoseconds to read.
std::chrono::nanoseconds coarse_time();

/// One turn of a spin loop.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace pixlane::os
