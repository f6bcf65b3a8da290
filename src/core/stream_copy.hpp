// A copy for data that will not be read again soon.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane {

/// `memcpy` with stores that bypass the cache, at any alignment. Others see them after `fence_streaming_stores`.
void stream_copy(std::byte* to, const std::byte* from, std::int64_t bytes);

/// Orders this thread's streaming stores before its later stores, so that other threads see them.
inline void fence_streaming_stores() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

}  // namespace pixlane
