#include "os/threads.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <ctime>
#include <fstream>
#include <sstream>

#include "os/linux/cgroup.hpp"

namespace pixlane::os {
namespace {

int affinity_cores() {
  std::array<cpu_set_t, 8> mask{};  // 8192 cores.
  if (sched_getaffinity(getpid(), sizeof mask, mask.data()) == 0) return CPU_COUNT_S(sizeof mask, mask.data());
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

/// The quota of one cgroup in cores, or 0. "No quota" is "max" in version 2 and -1 in version 1.
int quota_cores(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (std::ifstream unified{folder + "/cpu.max"}) {
    unified >> quota >> period;
  } else {
    std::ifstream{folder + "/cpu.cfs_quota_us"} >> quota;
    std::ifstream{folder + "/cpu.cfs_period_us"} >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, INT_MAX));
}

int tighter(int a, int b) { return a == 0 || b == 0 ? std::max(a, b) : std::min(a, b); }

}  // namespace

int cgroup_cores(const std::string& membership, const std::string& root) {
  int cores = 0;
  std::istringstream lines(membership);
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = controllers.empty() ? root : root + "/cpu";
    // In a container the mount point is often the process's own group, whatever the path says.
    cores = tighter(cores, quota_cores(mount));
    for (; path.size() > 1 && path.front() == '/'; path.resize(path.rfind('/'))) {
      cores = tighter(cores, quota_cores(mount + path));
    }
  }
  return cores;
}

int usable_cores() {
  std::string membership;
  std::ifstream file("/proc/self/cgroup");
  std::getline(file, membership, '\0');
  return tighter(std::max(affinity_cores(), 1), cgroup_cores(membership, "/sys/fs/cgroup"));
}

bool start_worker_thread(void* (*body)(void*), void* argument) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, body, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return false;
  pthread_setname_np(thread, "pixlane");
  pthread_detach(thread);
  return true;
}

bool is_first_thread() {
  thread_local const bool is_first = syscall(SYS_gettid) == getpid();
  return is_first;
}

void sleep_while(const std::atomic<std::uint32_t>& word, std::uint32_t value, std::chrono::milliseconds longest) {
  const timespec limit{longest.count() / 1000, longest.count() % 1000 * 1'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, longest.count() > 0 ? &limit : nullptr, nullptr, 0);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace pixlane::os
