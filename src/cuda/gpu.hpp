// A started GPU: its primary context, its pools and its loaded kernels.
#pragma once

#include <pixlane/device.hpp>
#include <span>

#include "core/pool.hpp"
#include "cuda/driver.hpp"
#include "cuda/modules.hpp"
#include "cuda/workspace.hpp"

namespace pixlane::gpu {

/// Needs CUDA started, but no context.
GpuInfo read_info(int index);

/// Never destroyed, and its context is never released or reset: other libraries share it.
class Gpu {
 public:
  static constexpr int max_count = 64;

  /// Starts it if need be, or throws DeviceError with the reason.
  static Gpu& get(int index);
  static Gpu* if_started(int index);

  /// Throws DeviceError in a forked child of the process that started it.
  void check_process() const;
  CUcontext context() const { return context_; }
  const GpuInfo& info() const { return info_; }
  /// Whether kernels reach any host memory as they do their own.
  bool reaches_pageable() const { return reaches_pageable_; }
  Pool& pool(Memory memory) { return memory == Memory::device ? device_pool_ : pinned_pool_; }
  Workspaces& workspaces() { return workspaces_; }
  Modules& modules() { return modules_; }

  /// Waits for the memory that queued work holds, if it must, before it throws MemoryError.
  Block take(Memory memory, std::int64_t bytes);
  /// New device memory that holds `bytes` on return. No stream of a call has a part in that.
  Block copy_of(std::span<const std::byte> bytes);
  /// Gives a block back to its pool once queued work is over. Any thread may call it, at any time.
  void give_back_later(Block block) noexcept;

 private:
  explicit Gpu(int index);

  GpuInfo info_;
  CUcontext context_;
  bool reaches_pageable_;
  Pool device_pool_;
  Pool pinned_pool_;
  Workspaces workspaces_;
  Modules modules_;
  int index_;
};

}  // namespace pixlane::gpu
