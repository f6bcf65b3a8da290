#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "support/system.hpp"

namespace pixlane::test {

void set_environment(const char* name, const char* value) {
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

FencedPages fenced_pages(std::size_t least_bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (least_bytes + page - 1) / page * page;
  const std::size_t total = usable + 2 * page;
  void* const pages = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* const first = static_cast<std::byte*>(pages) + page;
  if (pages == MAP_FAILED || mprotect(first, usable, PROT_READ | PROT_WRITE) != 0)
    throw std::runtime_error("cannot map a fenced buffer");
  return {{pages, [total](void* mapped) { munmap(mapped, total); }}, first, first + usable};
}

void let_anyone_write(const std::filesystem::path& folder) {
  std::filesystem::permissions(folder, std::filesystem::perms::others_write, std::filesystem::perm_options::add);
}

}  // namespace pixlane::test
