#include "cuda/gpu.hpp"

#include <array>

#include "core/fail.hpp"
#include "cuda/trace.hpp"
#include "os/process.hpp"

namespace pixlane::gpu {
namespace {

constinit std::array<std::atomic<Gpu*>, Gpu::max_count> started_gpus{};
std::mutex starting;

/// A child cannot use its parent's GPUs, and a thread that it lacks may have held the lock.
[[maybe_unused]] const bool forgets_gpus_in_a_child = [] {
  os::at_fork(nullptr, nullptr, [] {
    for (auto& gpu : started_gpus) gpu = nullptr;
    std::construct_at(&starting);
  });
  return true;
}();

CUdevice handle_of(int index) {
  CUdevice device = 0;
  PIXLANE_CUDA(cuDeviceGet, &device, index);
  return device;
}

int attribute(int index, CUdevice_attribute which) {
  int value = 0;
  PIXLANE_CUDA(cuDeviceGetAttribute, &value, which, handle_of(index));
  return value;
}

CUcontext primary_context(int index) {
  CUcontext context = nullptr;
  PIXLANE_CUDA(cuDevicePrimaryCtxRetain, &context, handle_of(index));
  return context;
}

class DriverAllocator : public Allocator {
 public:
  DriverAllocator(CUcontext context, Memory memory) : context_(context), memory_(memory) {}

  std::byte* allocate(std::int64_t bytes) override {
    const CurrentContext current(context_);
    const Trace trace("allocate");
    const auto size = static_cast<std::size_t>(bytes);
    CUdeviceptr on_device = 0;
    void* on_host = nullptr;
    const CUresult result =
        memory_ == Memory::device
            ? driver().cuMemAlloc(&on_device, size)
            : driver().cuMemHostAlloc(&on_host, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, memory_ == Memory::device ? "cuMemAlloc" : "cuMemHostAlloc");
    return memory_ == Memory::device ? bytes_at(on_device) : static_cast<std::byte*>(on_host);
  }

  void deallocate(std::byte* data, std::int64_t /*bytes*/) noexcept override {
    const CurrentContext current(context_);
    if (memory_ == Memory::device) {
      driver().cuMemFree(device_pointer(data));
    } else {
      driver().cuMemFreeHost(data);
    }
  }

 private:
  CUcontext context_;
  Memory memory_;
};

}  // namespace

GpuInfo read_info(int index) {
  std::array<char, 256> name{};
  PIXLANE_CUDA(cuDeviceGetName, name.data(), static_cast<int>(name.size()) - 1, handle_of(index));
  std::size_t memory = 0;
  PIXLANE_CUDA(cuDeviceTotalMem, &memory, handle_of(index));
  return {
      name.data(),
      10 * attribute(index, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
          attribute(index, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      static_cast<std::int64_t>(memory),
      attribute(index, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 || os::environment("PIXLANE_SHARES_HOST_MEMORY") == "1"};
}

Gpu::Gpu(int index)
    : info_(read_info(index)),
      context_(primary_context(index)),
      reaches_pageable_(info_.shares_host_memory && attribute(index, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0),
      device_pool_("device", std::make_unique<DriverAllocator>(context_, Memory::device)),
      pinned_pool_("pinned", std::make_unique<DriverAllocator>(context_, Memory::pinned)),
      modules_(context_, info_.compute_capability, workspaces_),
      index_(index) {}

Gpu* Gpu::if_started(int index) {
  return index >= 0 && index < max_count ? started_gpus[static_cast<std::size_t>(index)].load() : nullptr;
}

Gpu& Gpu::get(int index) {
  if (Gpu* gpu = if_started(index)) return *gpu;
  const std::lock_guard lock(starting);
  if (Gpu* gpu = if_started(index)) return *gpu;
  const Trace trace("start CUDA");
  const int count = std::min(count_devices(), max_count);
  if (index < 0 || index >= count) fail<DeviceError>("there is no cuda:{}; this process sees {} GPU(s)", index, count);
  return *(started_gpus[static_cast<std::size_t>(index)] = new Gpu(index));
}

void Gpu::check_process() const {
  if (if_started(index_) != this)
    fail<DeviceError>("a process cannot use CUDA if it was forked from one that had started it");
}

Block Gpu::take(Memory memory, std::int64_t bytes) {
  if (Block block = pool(memory).try_take(bytes); block.data() != nullptr) return block;
  workspaces_.collect_all();
  return pool(memory).take(bytes);
}

Block Gpu::copy_of(std::span<const std::byte> bytes) {
  Block block = take(Memory::device, std::ssize(bytes));
  const OwnStream stream;
  PIXLANE_CUDA(cuMemcpyHtoDAsync, device_pointer(block.data()), bytes.data(), bytes.size(), stream);
  PIXLANE_CUDA(cuStreamSynchronize, stream);
  return block;
}

void Gpu::give_back_later(Block block) noexcept {
  if (if_started(index_) != this) return block.abandon();
  const CurrentContext current(context_);
  workspaces_.park(std::move(block));
}

}  // namespace pixlane::gpu
