#include "cuda/backend.hpp"

#include <array>

#include "core/fail.hpp"
#include "cuda/capture.hpp"
#include "cuda/executor.hpp"
#include "cuda/gpu.hpp"

namespace pixlane::gpu {
namespace {

/// Dropped images wait for queued work, so a loop that runs ahead of the device would take new memory for each result.
/// Past this much, or this many of the size asked for, it waits instead.
constexpr std::int64_t max_parked_bytes = 256 << 20;
constexpr std::int64_t max_parked_images = 4;

template <class Function>
void for_each_started(const Function& function) {
  for (int index = 0; index < Gpu::max_count; ++index) {
    if (Gpu* gpu = Gpu::if_started(index)) {
      const CurrentContext current(gpu->context());
      function(*gpu);
    }
  }
}

/// Pinning needs a context, and any GPU's will do.
Gpu& any_gpu() {
  for (int index = 0; index < Gpu::max_count; ++index) {
    if (Gpu* gpu = Gpu::if_started(index)) return *gpu;
  }
  return Gpu::get(0);
}

}  // namespace

std::unique_ptr<Executable> compile(const plan::Program& program, int device) {
  return std::make_unique<Executor>(program, Gpu::get(device));
}

Location locate(const void* data, std::int64_t bytes) {
  if (!driver_present() || !driver().obstacle.empty()) return {};
  unsigned type = 0;
  int device = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  unsigned managed = 0;
  void* on_host = nullptr;
  std::array wanted{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                    CU_POINTER_ATTRIBUTE_IS_MANAGED,       CU_POINTER_ATTRIBUTE_HOST_POINTER};
  std::array<void*, wanted.size()> answers{&type, &device, &start, &size, &managed, static_cast<void*>(&on_host)};
  // This fails where CUDA has not been started, and then no memory is CUDA's.
  if (driver().cuPointerGetAttributes(wanted.size(), wanted.data(), answers.data(), device_pointer(data)) !=
      CUDA_SUCCESS) {
    return {};
  }
  if (type == CU_MEMORYTYPE_DEVICE) {
    return {Memory::device,
            device,
            managed != 0,
            nullptr,
            {static_cast<std::int64_t>(start), static_cast<std::int64_t>(start + size)}};
  }
  const bool whole = device_pointer(data) - start + static_cast<std::size_t>(bytes) <= size;
  return {type == CU_MEMORYTYPE_HOST && whole ? Memory::pinned : Memory::pageable, std::max(device, 0), false, on_host};
}

bool is_built() { return true; }

bool started(int device) { return Gpu::if_started(device) != nullptr; }

std::string known_obstacle() { return driver().obstacle; }

void describe(SystemInfo& info) {
  const int version = driver().version;
  if (version > 0) info.cuda_driver = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  try {
    for (int index = 0, count = count_devices(); index < count; ++index) {
      const GpuInfo found = read_info(index);
      info.nvrtc = Nvrtc(version, found.compute_capability).version();
      info.gpus.push_back(found);
    }
    info.kernel_cache = DiskCache(DiskCache::default_folder()).folder().string();
  } catch (const Error& error) {
    if (info.gpus.empty()) info.no_gpu_reason = error.what();
  }
}

bool shares_host_memory(int device) {
  const Gpu* gpu = Gpu::if_started(device);
  return gpu != nullptr && gpu->info().shares_host_memory;
}

void start(int device) { Gpu::get(device); }

Pool& pool(Memory memory, int device) { return Gpu::get(device).pool(memory); }

Image allocate(const Spec& spec, Memory memory, int device) {
  Gpu& gpu = Gpu::get(device);
  const CurrentContext current(gpu.context());
  gpu.workspaces().collect(std::max(max_parked_bytes, max_parked_images * spec.bytes()));
  const auto give_back = [&gpu](Block* block) {
    gpu.give_back_later(std::move(*block));
    delete block;
  };
  const std::shared_ptr<Block> owner(new Block(gpu.take(memory, spec.bytes())), give_back);
  return {View(owner->data(), spec, packed, memory), owner};
}

void collect_memory() {
  free_what_graphs_have_left();
  for_each_started([](Gpu& gpu) { gpu.workspaces().collect(std::numeric_limits<std::int64_t>::max()); });
}

void release_memory() {
  free_what_graphs_have_left();
  for_each_started([](Gpu& gpu) {
    gpu.modules().trim(0);
    gpu.workspaces().collect_all();
    gpu.pool(Memory::device).release();
    gpu.pool(Memory::pinned).release();
  });
}

std::shared_ptr<void> pin(const void* data, std::int64_t bytes) {
  CUcontext context = nullptr;
  try {
    context = any_gpu().context();
  } catch (const Error&) {
    return nullptr;
  }
  const CurrentContext current(context);
  void* const start = const_cast<void*>(data);
  // Memory that is pinned already stays with whoever pinned it.
  if (locate(data, bytes).memory == Memory::pinned) return {start, [](void* /*data*/) {}};
  if (driver().cuMemHostRegister(start, static_cast<std::size_t>(bytes),
                                 CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) != CUDA_SUCCESS) {
    return nullptr;
  }
  return {start, [context](void* registered) {
            const CurrentContext again(context);
            driver().cuMemHostUnregister(registered);
          }};
}

void mark(std::shared_ptr<void>& work, int device, Stream stream) {
  const CurrentContext current(Gpu::get(device).context());
  if (!work) work = std::make_shared<Event>(Waiting::spin);
  static_cast<const Event*>(work.get())->record(stream);
}

void order_after(const std::shared_ptr<void>& work, int device, std::optional<Stream> stream) {
  const CurrentContext current(Gpu::get(device).context());
  const Event& event = *static_cast<const Event*>(work.get());
  if (!stream) return event.wait();
  refuse_capture(*stream, "it follows work on another stream");
  event.hold(*stream);
}

void refuse_capture(int device, Stream stream, const char* why) {
  const CurrentContext current(Gpu::get(device).context());
  refuse_capture(stream, why);
}

void synchronize(int device, Stream stream) {
  const CurrentContext current(Gpu::get(device).context());
  refuse_capture(stream, "it waits for the GPU");
  PIXLANE_CUDA(cuStreamSynchronize, stream);
}

}  // namespace pixlane::gpu
