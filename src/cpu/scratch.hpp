// Pooled memory for a need that changes from call to call.
#pragma once

#include <atomic>
#include <cstdint>
#include <pixlane/error.hpp>

#include "core/pool.hpp"

namespace pixlane::simd {

/// Always asks the pool for the most that it has needed, so that after the largest call every call finds a block.
class Scratch {
 public:
  Block take(std::int64_t bytes) const {
    const std::int64_t most = most_.load(std::memory_order_relaxed);
    if (most > bytes) {
      if (Block block = host_pool().try_take(most); block.data() != nullptr) return block;
    }
    Block block = host_pool().take(bytes);
    if (most != bytes) most_.store(bytes, std::memory_order_relaxed);
    return block;
  }

 private:
  mutable std::atomic<std::int64_t> most_{0};
};

}  // namespace pixlane::simd
