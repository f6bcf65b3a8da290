// Copies between the caller's host memory and packed, pinned buffers, on several threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/thread_pool.hpp"

namespace pixlane::gpu {

/// Some rows of some instances on their way to or from the device, where they are packed.
struct Transfer {
  std::byte* host = nullptr;  ///< The first row. Null for a copy of what other transfers have staged.
  std::int64_t stride = 0;
  std::int64_t instance_stride = 0;
  std::int64_t row_bytes = 0;
  std::int64_t rows = 0;
  std::int64_t instances = 1;
  /// Null if the copy engine reaches the host's rows itself.
  std::byte* staging = nullptr;
  /// Null if kernels reach the staging buffer themselves.
  std::byte* device = nullptr;

  std::int64_t bytes() const { return row_bytes * rows * instances; }
  /// The same bytes as the fewest and longest rows.
  Transfer merged() const;
};

enum class Direction : std::uint8_t { up, down };

/// Fills or empties the staging buffers of those `transfers` that have one. The calling thread runs `first` before it
/// joins in.
void stage(std::span<const Transfer> transfers, Direction direction, int threads, TaskRef first);

}  // namespace pixlane::gpu
