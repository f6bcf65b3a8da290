// The CUDA back end of a build without the CUDA headers.
#include <pixlane/error.hpp>

#include "cuda/backend.hpp"
#include "cuda/outline.hpp"

namespace pixlane::gpu {
namespace {

[[noreturn]] void refuse() { throw DeviceError("CUDA is not available: " + known_obstacle()); }

}  // namespace

std::string known_obstacle() {
  return "this build of pixlane is for the CPU only; it was made without the CUDA headers";
}
void describe(SystemInfo& info) { info.no_gpu_reason = known_obstacle(); }

Location locate(const void* /*data*/, std::int64_t /*bytes*/) { return {}; }
std::vector<OutlinedLaunch> outline(const plan::Program& /*program*/) { return {}; }
bool is_built() { return false; }
bool shares_host_memory(int /*device*/) { return false; }
bool driver_present() { return false; }
bool forked() { return false; }
bool started(int /*device*/) { return false; }
void collect_memory() {}
void release_memory() {}
std::shared_ptr<void> pin(const void* /*data*/, std::int64_t /*bytes*/) { return nullptr; }

std::unique_ptr<Executable> compile(const plan::Program& /*program*/, int /*device*/) { refuse(); }
void start(int /*device*/) { refuse(); }
Pool& pool(Memory /*memory*/, int /*device*/) { refuse(); }
Image allocate(const Spec& /*spec*/, Memory /*memory*/, int /*device*/) { refuse(); }
void mark(std::shared_ptr<void>& /*work*/, int /*device*/, Stream /*stream*/) { refuse(); }
void order_after(const std::shared_ptr<void>& /*work*/, int /*device*/, std::optional<Stream> /*stream*/) { refuse(); }
void refuse_capture(int /*device*/, Stream /*stream*/, const char* /*why*/) {}
void synchronize(int /*device*/, Stream /*stream*/) { refuse(); }

}  // namespace pixlane::gpu
