#include "os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace pixlane::os {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t cache_line = 64;

std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

}  // namespace

std::byte* allocate(std::int64_t bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  if (size < huge_page) return static_cast<std::byte*>(std::aligned_alloc(cache_line, round_up(size, cache_line)));

  // Only aligned ranges get huge pages, so map a page too much and trim both ends.
  const std::size_t length = round_up(size, huge_page);
  void* mapping = mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(mapping);
  const std::size_t head = round_up(address, huge_page) - address;
  std::byte* data = static_cast<std::byte*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  munmap(data + length, huge_page - head);
  madvise(data, length, MADV_HUGEPAGE);
  return data;
}

void deallocate(std::byte* data, std::int64_t bytes) noexcept {
  const auto size = static_cast<std::size_t>(bytes);
  if (size < huge_page) {
    std::free(data);
  } else {
    munmap(data, round_up(size, huge_page));
  }
}

std::int64_t level_3_cache_bytes() {
  // On AMD's chips, sysconf can give the sum of all the caches, of which a core reaches only one.
  std::int64_t kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index3/size") >> kibibytes;
  return kibibytes << 10;
}

}  // namespace pixlane::os
