#include "os/memory.hpp"

#include <malloc.h>

#include <algorithm>
#include <vector>

#include "os/windows/win32.hpp"

namespace pixlane::os {
namespace {

/// From here on a block has pages of its own. They are small ones, since large pages need a privilege.
constexpr std::int64_t own_pages_bytes = std::int64_t{2} << 20;
constexpr std::size_t cache_line = 64;

}  // namespace

std::byte* allocate(std::int64_t bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  if (bytes < own_pages_bytes) return static_cast<std::byte*>(_aligned_malloc(size, cache_line));
  return static_cast<std::byte*>(VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

void deallocate(std::byte* data, std::int64_t bytes) noexcept {
  if (bytes < own_pages_bytes) {
    _aligned_free(data);
  } else {
    VirtualFree(data, 0, MEM_RELEASE);
  }
}

std::int64_t level_3_cache_bytes() {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!GetLogicalProcessorInformation(parts.data(), &bytes)) return 0;
  const auto cache = std::ranges::find_if(
      parts, [](const auto& part) { return part.Relationship == RelationCache && part.Cache.Level == 3; });
  return cache == parts.end() ? 0 : cache->Cache.Size;
}

}  // namespace pixlane::os
