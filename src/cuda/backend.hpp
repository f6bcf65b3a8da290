// The CUDA back end, as the runtime sees it. Whatever needs a GPU starts it, or throws DeviceError with the reason.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <pixlane/device.hpp>
#include <pixlane/view.hpp>
#include <string>
#include <vector>

#include "core/pool.hpp"
#include "plan/call.hpp"
#include "plan/program.hpp"

namespace pixlane::gpu {

/// How the calling thread waits for the GPU.
enum class Waiting : std::uint8_t { spin, sleep };

/// A program with its kernels chosen for one GPU. Many threads may run it at once.
class Executable {
 public:
  virtual ~Executable() = default;
  /// Returns when host outputs are complete and host inputs have been read. Device memory is ordered on the stream.
  virtual void run(const plan::Call& call, Waiting waiting) const = 0;
  /// Compiles the fastest kernels, allocates all that `run` would, and touches none of the call's samples.
  virtual void prepare(const plan::Call& call, Waiting waiting) const = 0;
};

/// `program` outlives the result.
std::unique_ptr<Executable> compile(const plan::Program& program, int device);

struct Location {
  Memory memory = Memory::pageable;
  int device = 0;
  /// Managed memory counts as device memory, although the host can reach it too.
  bool is_managed = false;
  /// For pinned memory, the host's address of it, which need not be the one that kernels use.
  void* on_host = nullptr;
  /// For device memory, the addresses of the allocation that holds it.
  Range allocation{};
};

/// Where `bytes` bytes at `data` are. Partly pinned memory is pageable. Never starts CUDA.
Location locate(const void* data, std::int64_t bytes);

/// The same for the many views of one call, which mostly lie in few allocations.
class Locator {
 public:
  Location locate(const void* data, std::int64_t bytes) {
    const auto address = reinterpret_cast<std::intptr_t>(data);
    if (address < last_.allocation.begin || address >= last_.allocation.end) last_ = gpu::locate(data, bytes);
    return last_;
  }

 private:
  Location last_;
};

/// False in a build for the CPU only.
bool is_built();
/// Whether anything in this process has loaded the driver; until then all memory is pageable.
bool driver_present();
/// Whether this process is a forked child.
bool forked();
/// Whether pixlane has started this GPU.
bool started(int device);
/// Why no GPU can be used, as far as that shows without starting CUDA; empty if one may be usable.
std::string known_obstacle();

/// Fills in the fields about GPUs. Does not throw.
void describe(SystemInfo& info);
/// False for a GPU that has not been started.
bool shares_host_memory(int device);
void start(int device);

/// For pinned or device memory.
Pool& pool(Memory memory, int device);
/// Its memory is not reused until the work that pixlane has queued on the device is complete.
Image allocate(const Spec& spec, Memory memory, int device);
/// Gives back to their pools the blocks that queued work no longer needs. Starts no GPU, nor does `release_memory`.
void collect_memory();
void release_memory();

/// Null if the memory cannot be pinned; it is unpinned when the result dies.
std::shared_ptr<void> pin(const void* data, std::int64_t bytes);

/// Sets `work` to stand for all that has been queued on the stream so far.
void mark(std::shared_ptr<void>& work, int device, Stream stream);
/// Makes what is queued on `stream` from now on wait for such work. Without a stream, this thread waits.
void order_after(const std::shared_ptr<void>& work, int device, std::optional<Stream> stream);

/// Throws DeviceError with the reason `why`, and leaves the capture intact, if work on the stream would join or disturb
/// the capture of a CUDA graph.
void refuse_capture(int device, Stream stream, const char* why);

/// Throws DeviceError if the stream is being captured in a CUDA graph.
void synchronize(int device, Stream stream);

}  // namespace pixlane::gpu
