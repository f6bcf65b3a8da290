#include "os/process.hpp"

#include <cstdint>
#include <cstdio>

#include "os/windows/win32.hpp"

namespace pixlane::os {

std::string environment(const char* name) {
  return to_utf8(text_from(
      [&](wchar_t* buffer, DWORD room) { return GetEnvironmentVariableW(to_utf16(name).c_str(), buffer, room); }));
}

void at_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

void wait_at_exit(void (* /*wait*/)()) {}

void warn(const std::string& message) { std::fputs(("pixlane: warning: " + message + "\n").c_str(), stderr); }

double process_cpu_seconds() {
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  GetProcessTimes(GetCurrentProcess(), &unused, &unused, &kernel, &user);
  const auto ticks = [](FILETIME time) { return std::uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime; };
  return 1e-7 * static_cast<double>(ticks(kernel) + ticks(user));
}

}  // namespace pixlane::os
