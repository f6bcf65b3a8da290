// Memory straight from the operating system.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane::os {

/// Aligned to 64 bytes, and backed by huge pages where that is large enough to pay. Null if there is no more.
std::byte* allocate(std::int64_t bytes);
void deallocate(std::byte* data, std::int64_t bytes) noexcept;

/// Of one such cache, where the machine has several. 0 if it is not known.
std::int64_t level_3_cache_bytes();

}  // namespace pixlane::os
