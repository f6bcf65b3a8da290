// Memory straight from the operating system.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane::os {

/// Aligned to 64 bytes, and backed by huge pages where that is large enough to pay. Null if there is no more.
std::byte* allocate(std::int64_t bytes);
void deallocate(std::byte* data, std::int64_t bytes) noexcept;

}  // namespace pixlane::os
