#include "os/threads.hpp"

#include <process.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "os/windows/processor_groups.hpp"
#include "os/windows/win32.hpp"

// It needs windows.h before it.
#include <tlhelp32.h>

namespace pixlane::os {
namespace {

/// As on Linux. Only the pages that are touched take memory.
constexpr unsigned stack_bytes = 8 << 20;

/// The cores of an affinity mask that leaves some out, as `start /affinity` sets it; otherwise 0.
int confined_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  return GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all ? std::popcount(own) : 0;
}

/// What the CPU limit of the process's job, which is how containers set theirs, leaves of `cores`.
int within_job_limit(int cores) {
  constexpr int whole_machine = 10000;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION limit{};
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &limit, sizeof limit, nullptr) ||
      (limit.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP) == 0)
    return cores;
  return (cores * static_cast<int>(limit.CpuRate) + whole_machine - 1) / whole_machine;
}

void place_in_a_group(HANDLE thread) {
  std::vector<int> cores(GetActiveProcessorGroupCount());
  if (cores.size() < 2 || confined_cores() > 0) return;
  for (WORD group = 0; int& count : cores) count = static_cast<int>(GetActiveProcessorCount(group++));
  static const WORD home = [] {
    GROUP_AFFINITY own{};
    GetThreadGroupAffinity(GetCurrentThread(), &own);
    return own.Group;
  }();
  static std::atomic<int> threads = 1;
  GROUP_AFFINITY affinity{};
  affinity.Group = static_cast<WORD>(group_of_thread(threads++, cores, home));
  affinity.Mask = ~KAFFINITY{0} >> (64 - cores[affinity.Group]);
  SetThreadGroupAffinity(thread, &affinity, nullptr);
}

struct Start {
  void* (*body)(void*);
  void* argument;
};

unsigned run_worker(void* given) {
  const std::unique_ptr<Start> start(static_cast<Start*>(given));
  start->body(start->argument);
  return 0;
}

/// The system lists a process's threads in the order of their creation.
DWORD first_thread_id() {
  const Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 thread{};
  thread.dwSize = sizeof thread;
  for (BOOL more = Thread32First(snapshot.get(), &thread); more; more = Thread32Next(snapshot.get(), &thread)) {
    if (thread.th32OwnerProcessID == GetCurrentProcessId()) return thread.th32ThreadID;
  }
  return 0;
}

}  // namespace

int usable_cores() {
  const int allowed = within_job_limit(static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
  const int confined = confined_cores();
  return std::max(confined > 0 ? std::min(confined, allowed) : allowed, 1);
}

bool start_worker_thread(void* (*body)(void*), void* argument) {
  auto start = std::make_unique<Start>(body, argument);
  const Handle thread(reinterpret_cast<HANDLE>(_beginthreadex(
      nullptr, stack_bytes, run_worker, start.get(), CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)));
  if (!thread) return false;
  std::ignore = start.release();
  place_in_a_group(thread.get());
  ResumeThread(thread.get());
  return true;
}

bool is_first_thread() {
  static const DWORD first = first_thread_id();
  return GetCurrentThreadId() == first;
}

void sleep_while(const std::atomic<std::uint32_t>& word, std::uint32_t value, std::chrono::milliseconds longest) {
  WaitOnAddress(const_cast<std::atomic<std::uint32_t>*>(&word), &value, sizeof value,
                longest.count() > 0 ? static_cast<DWORD>(longest.count()) : INFINITE);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  WakeByAddressAll(const_cast<std::atomic<std::uint32_t>*>(&word));
}

std::chrono::nanoseconds coarse_time() { return std::chrono::milliseconds(GetTickCount64()); }

}  // namespace pixlane::os
