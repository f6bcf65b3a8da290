// A copy for data that will not be read again soon.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane {

/// `memcpy` with stores that bypass the cache, at any alignment. They are fenced before it returns.
void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes);

}  // namespace pixlane
