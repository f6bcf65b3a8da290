#include <cstdlib>
#include <stdexcept>

#include "os/windows/win32.hpp"
#include "support/system.hpp"

// It needs windows.h before it.
#include <sddl.h>

namespace pixlane::test {

void set_environment(const char* name, const char* value) {
  _wputenv_s(os::to_utf16(name).c_str(), os::to_utf16(value != nullptr ? value : "").c_str());
}

FencedPages fenced_pages(std::size_t least_bytes) {
  constexpr std::size_t page = 4096;
  const std::size_t usable = (least_bytes + page - 1) / page * page;
  void* const pages = VirtualAlloc(nullptr, usable + 2 * page, MEM_RESERVE, PAGE_NOACCESS);
  std::byte* const first = static_cast<std::byte*>(pages) + page;
  if (pages == nullptr || (usable > 0 && VirtualAlloc(first, usable, MEM_COMMIT, PAGE_READWRITE) == nullptr))
    throw std::runtime_error("cannot map a fenced buffer");
  return {{pages, [](void* mapped) { VirtualFree(mapped, 0, MEM_RELEASE); }}, first, first + usable};
}

void let_anyone_write(const std::filesystem::path& folder) {
  PSECURITY_DESCRIPTOR rights = nullptr;
  ConvertStringSecurityDescriptorToSecurityDescriptorW(L"D:(A;;FA;;;WD)", SDDL_REVISION_1, &rights, nullptr);
  const os::LocalMemory owner(rights);
  if (!SetFileSecurityW(folder.c_str(), DACL_SECURITY_INFORMATION, rights))
    throw std::runtime_error("cannot change the rights of " + folder.string());
}

}  // namespace pixlane::test
