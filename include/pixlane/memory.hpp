// Pinned and device memory, copies between them, and the pools behind them.
#pragma once

#include <cstdint>
#include <memory>
#include <pixlane/device.hpp>
#include <pixlane/export.hpp>
#include <pixlane/view.hpp>

namespace pixlane {

/// An uninitialised, packed value from the pool for `memory`. Pinned and device memory need a GPU.
/// Work that the caller has queued on the value must be complete before its last copy is destroyed.
PIXLANE_API Image empty(const Spec& spec, Memory memory = Memory::pageable, Device device = automatic());

/// Copies between views of one spec in any kinds of memory. A host destination is complete on return, and a device
/// destination is ordered on `stream`.
PIXLANE_API void copy(const ConstView& from, const View& to, Stream stream = nullptr);

/// A packed copy of `from` in `memory`, complete on return.
PIXLANE_API Image clone(const ConstView& from, Memory memory = Memory::pageable, Device device = automatic());

/// The kind of memory that `pointer` points into. Starts no GPU.
PIXLANE_API Memory memory_of(const void* pointer);

/// Keeps the caller's own buffer pinned while it lives; it must be destroyed before that buffer is freed.
/// Pinning is slow, so pin a buffer once and reuse it.
class PIXLANE_API Pin {
 public:
  Pin(const void* data, std::int64_t bytes);
  explicit Pin(const ConstView& view);

  /// False if there is no GPU or the system refused. Calls on the buffer then stage it, with the same result.
  bool pinned() const { return registration_ != nullptr; }

 private:
  std::shared_ptr<void> registration_;
};

struct MemoryStats {
  std::int64_t used_bytes = 0;    ///< Held by images, pipelines and running calls.
  std::int64_t cached_bytes = 0;  ///< Free, and kept for the next call.
  std::int64_t allocations = 0;   ///< How often the pool has asked the system or the driver for memory.
};

PIXLANE_API MemoryStats memory_stats(Memory memory, Device device = automatic());

/// Caps the used and cached bytes of one pool; 0 lifts the cap. An image too large for a device's cap goes through
/// in strips, and what cannot fit throws MemoryError.
PIXLANE_API void set_memory_limit(Memory memory, std::int64_t bytes, Device device = automatic());

/// Gives every pool's cached memory back to the system and the driver.
PIXLANE_API void release_memory();

}  // namespace pixlane
