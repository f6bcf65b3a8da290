#include "cuda/driver.hpp"

#include <atomic>

#include "core/fail.hpp"
#include "os/library.hpp"
#include "os/library_names.hpp"
#include "os/process.hpp"

namespace pixlane::gpu {
namespace {

constexpr int oldest_version = 11080;

constinit std::atomic<bool> is_child = false;
/// The parent had the driver loaded, and the child cannot use what it may have started.
constinit std::atomic<bool> inherited_driver = false;
constinit std::atomic<bool> seen_driver = false;

[[maybe_unused]] const bool watches_forks = [] {
  // The child may not take the loader's lock, so the parent looks.
  os::at_fork([] { driver_present(); }, nullptr,
              [] {
                is_child = true;
                inherited_driver = seen_driver.load();
              });
  return true;
}();

Driver open_driver() {
  Driver loaded;
  const os::Library library(os::cuda_driver_name);
  if (!library.error().empty()) {
    loaded.obstacle = fmt::format("no NVIDIA driver was found ({})", library.error());
    return loaded;
  }
  const char* missing = nullptr;
// Quoting after expansion gives the versioned name, such as cuMemAlloc_v2.
#define PIXLANE_QUOTE(name) #name
#define PIXLANE_FIND(name)                                                \
  loaded.name = library.find<decltype(loaded.name)>(PIXLANE_QUOTE(name)); \
  if (loaded.name == nullptr) missing = #name;
  PIXLANE_DRIVER_FUNCTIONS(PIXLANE_FIND)
#undef PIXLANE_FIND
#undef PIXLANE_QUOTE
  loaded.capture_info = library.find<decltype(loaded.capture_info)>("cuStreamGetCaptureInfo_v2");
  if (loaded.capture_info == nullptr) missing = "cuStreamGetCaptureInfo";
  if (loaded.cuDriverGetVersion != nullptr) loaded.cuDriverGetVersion(&loaded.version);
  if (loaded.version >= 12000) loaded.stream_id = library.find<decltype(loaded.stream_id)>("cuStreamGetId");
  if (loaded.version > 0 && loaded.version < oldest_version) {
    loaded.obstacle = fmt::format("the NVIDIA driver is for CUDA {}.{}, and pixlane needs 11.8 or newer",
                                  loaded.version / 1000, loaded.version % 1000 / 10);
  } else if (missing != nullptr) {
    loaded.obstacle = fmt::format("the NVIDIA driver has no {}", missing);
  }
  return loaded;
}

std::string describe(CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver().cuGetErrorName(result, &name);
  driver().cuGetErrorString(result, &text);
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", text, name)
                                            : fmt::format("error {}", static_cast<int>(result));
}

}  // namespace

const Driver& driver() {
  // Never destroyed, since images in static storage may outlive it.
  static const Driver* const loaded = new Driver(open_driver());
  return *loaded;
}

bool driver_present() {
  static constinit std::atomic<unsigned long long> loads_when_absent = 0;
  if (seen_driver.load(std::memory_order_relaxed)) return true;
  const unsigned long long loads = os::library_loads();
  if (loads == loads_when_absent.load(std::memory_order_relaxed)) return false;
  if (os::library_is_loaded(os::cuda_driver_name)) return seen_driver = true;
  loads_when_absent = loads;
  return false;
}

bool forked() { return is_child; }
bool inherited() { return inherited_driver; }

int count_devices() {
  if (!driver().obstacle.empty()) fail<DeviceError>("CUDA is not available: {}", driver().obstacle);
  int count = 0;
  CUresult result = driver().cuInit(0);
  if (result == CUDA_SUCCESS) result = driver().cuDeviceGetCount(&count);
  if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_SUCCESS && count == 0)) {
    fail<DeviceError>("CUDA is not available: no GPU is visible to this process");
  }
  if (result != CUDA_SUCCESS) {
    fail<DeviceError>("CUDA is not available: {}{}", describe(result),
                      inherited() ? "; a process cannot use CUDA if it was forked from one that had started it" : "");
  }
  return count;
}

void report(CUresult result, const char* call) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) fail<MemoryError>("out of device memory in {}", call);
  fail<DeviceError>("CUDA failed in {}: {}", call, describe(result));
}

CurrentContext::CurrentContext(CUcontext context) {
  CUcontext current = nullptr;
  // A failure shows in the call that needs the context, which lets destructors use this.
  if (driver().cuCtxGetCurrent(&current) != CUDA_SUCCESS) return;
  pushed_ = current != context && driver().cuCtxPushCurrent(context) == CUDA_SUCCESS;
  relaxed_ = driver().cuThreadExchangeStreamCaptureMode(&capture_mode_) == CUDA_SUCCESS;
}

CurrentContext::~CurrentContext() {
  if (relaxed_) driver().cuThreadExchangeStreamCaptureMode(&capture_mode_);
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

StreamId id_of(CUstream stream) {
  static constinit std::atomic<StreamId> last = 0;
  if (driver().stream_id == nullptr) return stream == nullptr || stream == CU_STREAM_LEGACY ? 0 : ++last;
  StreamId id = 0;
  check(driver().stream_id(stream, &id), "cuStreamGetId");
  return id;
}

Event::Event(Waiting waiting) {
  PIXLANE_CUDA(cuEventCreate, &event_,
               CU_EVENT_DISABLE_TIMING | (waiting == Waiting::sleep ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT));
}

}  // namespace pixlane::gpu
