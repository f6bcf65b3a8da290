// The CUDA driver's interface over host memory and the CPU, for testing the back end where there is no GPU.
//
// A stream runs its work only when something waits for it, so a missing wait gives a wrong result every time.
// PIXLANE_EMULATOR_FAULT="cuMemAlloc 2" makes that function return that error for as long as the variable says so, and
// PIXLANE_EMULATOR_VERSION sets the driver's version.
#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "host.hpp"
#include "threads.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr):
// the driver's names and types
struct CUgraph_st {
  std::vector<std::function<void()>> work;
  std::vector<std::shared_ptr<void>> objects;
  bool is_ruined = false;
};

struct CUstream_st {
  std::deque<std::function<void()>> queue;
  std::int64_t finished = 0;
  /// Takes its work while it is being captured.
  CUgraph graph = nullptr;

  /// Anything but a launch ruins a capture.
  bool refuses() const { return graph != nullptr && (graph->is_ruined = true); }

  std::int64_t queued() const { return finished + std::ssize(queue); }
  void run_until(std::int64_t count) {
    for (; finished < count; ++finished, queue.pop_front()) queue.front()();
  }
};

struct CUevent_st {
  CUstream stream = nullptr;
  std::int64_t count = 0;
  int queries = 0;

  void wait() const {
    if (stream != nullptr) stream->run_until(count);
  }
};

namespace {

using pixlane::emulator::Kernel;

struct Range {
  std::size_t bytes;
  CUmemorytype type;
};

struct State {
  std::mutex mutex;
  pid_t started_in = 0;
  std::map<CUdeviceptr, Range> ranges;
  std::deque<CUstream_st> streams{1};
};

State& state = *new State;
thread_local int context_depth = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
auto* const the_context = reinterpret_cast<CUcontext>(&state);

CUstream_st& stream_of(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD ? state.streams[0] : *stream;
}

void finish_all() {
  for (CUstream_st& stream : state.streams) stream.run_until(stream.queued());
}

enum class Needs { nothing, start, context };

template <class Function>
CUresult call(std::string_view name, Needs needs, const Function& function) {
  if (const char* fault = std::getenv("PIXLANE_EMULATOR_FAULT")) {
    const std::string_view text = fault;
    if (text.substr(0, text.find(' ')) == name.substr(0, name.find('_'))) {
      return static_cast<CUresult>(std::strtol(fault + text.find(' '), nullptr, 10));
    }
  }
  if (state.started_in != getpid() && (needs != Needs::nothing || state.started_in != 0))
    return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::context && context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  const std::lock_guard lock(state.mutex);
  if constexpr (std::is_void_v<decltype(function())>) {
    function();
    return CUDA_SUCCESS;
  } else {
    return function();
  }
}

#define STARTED(...) call(__func__, Needs::start, [&] { __VA_ARGS__; })
#define IN_CONTEXT(...) call(__func__, Needs::context, [&] { __VA_ARGS__; })

const std::pair<const CUdeviceptr, Range>* range_at(CUdeviceptr address) {
  auto after = state.ranges.upper_bound(address);
  if (after == state.ranges.begin()) return nullptr;
  --after;
  return address - after->first < after->second.bytes ? &*after : nullptr;
}

bool holds(const void* data, std::size_t bytes, CUmemorytype type) {
  const auto address = reinterpret_cast<CUdeviceptr>(data);
  const auto* range = range_at(address);
  return range != nullptr && range->second.type == type && address + bytes <= range->first + range->second.bytes;
}

void* allocate(std::size_t bytes, CUmemorytype type) {
  void* data = operator new (bytes, std::align_val_t{256});
  std::memset(data, 0xCD, bytes);
  state.ranges[reinterpret_cast<CUdeviceptr>(data)] = {bytes, type};
  return data;
}

void forget(void* data) {
  finish_all();
  state.ranges.erase(reinterpret_cast<CUdeviceptr>(data));
}

CUresult copy(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
              std::size_t rows, bool up, CUstream stream) {
  const std::size_t to_bytes = (rows - 1) * to_pitch + width;
  const std::size_t from_bytes = (rows - 1) * from_pitch + width;
  if (!holds(up ? to : from, up ? to_bytes : from_bytes, CU_MEMORYTYPE_DEVICE)) return CUDA_ERROR_INVALID_VALUE;
  const bool is_pinned = holds(up ? from : to, up ? from_bytes : to_bytes, CU_MEMORYTYPE_HOST);
  if (!is_pinned && holds(up ? from : to, 1, CU_MEMORYTYPE_HOST)) return CUDA_ERROR_INVALID_VALUE;
  CUstream_st& queue = stream_of(stream);
  if (queue.refuses()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  queue.queue.emplace_back([=] {
    for (std::size_t y = 0; y < rows; ++y) {
      std::memcpy(static_cast<char*>(to) + y * to_pitch, static_cast<const char*>(from) + y * from_pitch, width);
    }
  });
  if (!is_pinned) queue.run_until(queue.queued());
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) {
  return call(__func__, Needs::nothing, [] { state.started_in = getpid(); });
}

CUresult cuDriverGetVersion(int* version) {
  const char* chosen = std::getenv("PIXLANE_EMULATOR_VERSION");
  *version = chosen != nullptr ? std::stoi(chosen) : 13000;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  thread_local std::string text;
  *name = (text = "CUDA_ERROR_" + std::to_string(error)).c_str();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = "an emulated fault";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return STARTED(*count = 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return STARTED(*device = index); }
CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  return STARTED(std::strncpy(name, "Emulator", size));
}
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) { return STARTED(*bytes = std::size_t{8} << 30); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  return STARTED(*value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) { return STARTED(*context = the_context); }
CUresult cuCtxGetCurrent(CUcontext* context) { return STARTED(*context = context_depth > 0 ? the_context : nullptr); }
CUresult cuCtxPushCurrent(CUcontext /*context*/) { return STARTED(++context_depth); }
CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return IN_CONTEXT(--context_depth); }

CUresult cuMemAlloc(CUdeviceptr* data, std::size_t bytes) {
  return IN_CONTEXT(*data = reinterpret_cast<CUdeviceptr>(allocate(bytes, CU_MEMORYTYPE_DEVICE)));
}
CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  return IN_CONTEXT(*data = allocate(bytes, CU_MEMORYTYPE_HOST));
}
CUresult cuMemFree(CUdeviceptr data) { return cuMemFreeHost(reinterpret_cast<void*>(data)); }
CUresult cuMemFreeHost(void* data) { return IN_CONTEXT(forget(data); operator delete (data, std::align_val_t{256})); }
CUresult cuMemHostUnregister(void* data) { return IN_CONTEXT(forget(data)); }

CUresult cuMemHostRegister(void* data, std::size_t bytes, unsigned /*flags*/) {
  return IN_CONTEXT(state.ranges[reinterpret_cast<CUdeviceptr>(data)] = Range(bytes, CU_MEMORYTYPE_HOST));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* seen, void* data, unsigned /*flags*/) {
  *seen = reinterpret_cast<CUdeviceptr>(data);
  return IN_CONTEXT(return holds(data, 1, CU_MEMORYTYPE_HOST) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* wanted, void** answers, CUdeviceptr address) {
  return call(__func__, Needs::start, [&] {
    const auto* range = range_at(address);
    for (unsigned i = 0; i < count && range != nullptr; ++i) {
      if (wanted[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(answers[i]) = range->second.type;
      if (wanted[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *static_cast<CUdeviceptr*>(answers[i]) = range->first;
      if (wanted[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER && range->second.type == CU_MEMORYTYPE_HOST)
        *static_cast<CUdeviceptr*>(answers[i]) = address;
      if (wanted[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<std::size_t*>(answers[i]) = range->second.bytes;
    }
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  return IN_CONTEXT(return copy(reinterpret_cast<void*>(to), 0, from, 0, bytes, 1, true, stream));
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return IN_CONTEXT(return copy(to, 0, reinterpret_cast<void*>(from), 0, bytes, 1, false, stream));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
  const bool up = rows->srcMemoryType == CU_MEMORYTYPE_HOST;
  void* to = up ? reinterpret_cast<void*>(rows->dstDevice) : rows->dstHost;
  const void* from = up ? rows->srcHost : reinterpret_cast<void*>(rows->srcDevice);
  return IN_CONTEXT(
      return copy(to, rows->dstPitch, from, rows->srcPitch, rows->WidthInBytes, rows->Height, up, stream));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return call(__func__, Needs::context, [&] {
    void* const data = reinterpret_cast<void*>(to);
    if (!holds(data, bytes, CU_MEMORYTYPE_DEVICE)) return CUDA_ERROR_INVALID_VALUE;
    if (stream_of(stream).refuses()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    stream_of(stream).queue.emplace_back([=] { std::memset(data, value, bytes); });
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return IN_CONTEXT(*stream = &state.streams.emplace_back());
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return IN_CONTEXT(*id = reinterpret_cast<std::uintptr_t>(&stream_of(stream)));
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return IN_CONTEXT(*status = stream_of(stream).graph != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                                 : CU_STREAM_CAPTURE_STATUS_NONE);
}
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                                              CUgraph* graph, const CUgraphNode** /*nodes*/, std::size_t* /*count*/) {
  *graph = stream_of(stream).graph;
  return cuStreamIsCapturing(stream, status);
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return STARTED(stream_of(stream).graph = new CUgraph_st);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = std::exchange(stream_of(stream).graph, nullptr);
  return (*graph)->is_ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
CUresult cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned /*count*/,
                            unsigned /*flags*/) {
  return STARTED(*object = reinterpret_cast<CUuserObject>(new std::shared_ptr<void>(data, destroy)));
}
CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned /*count*/, unsigned /*flags*/) {
  const std::unique_ptr<std::shared_ptr<void>> moved(reinterpret_cast<std::shared_ptr<void>*>(object));
  return STARTED(graph->objects.push_back(*moved));
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long /*flags*/) {
  return STARTED(*ready = reinterpret_cast<CUgraphExec>(new CUgraph_st(*graph)));
}
CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
  const CUgraph_st& graph = *reinterpret_cast<CUgraph>(ready);
  return STARTED(std::ranges::copy(graph.work, std::back_inserter(stream_of(stream).queue)));
}
CUresult cuGraphDestroy(CUgraph graph) { return STARTED(finish_all(); delete graph); }
CUresult cuGraphExecDestroy(CUgraphExec ready) { return cuGraphDestroy(reinterpret_cast<CUgraph>(ready)); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return STARTED(std::swap(*mode, capture_mode));
}
CUresult cuStreamDestroy(CUstream /*stream*/) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) {
  if (stream_of(stream).refuses()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return IN_CONTEXT(stream_of(stream).run_until(stream_of(stream).queued()));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return IN_CONTEXT(stream_of(stream).queue.emplace_back([now = *event] { now.wait(); }));
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) { return IN_CONTEXT(*event = new CUevent_st); }
CUresult cuEventDestroy(CUevent event) { return STARTED(delete event); }
CUresult cuEventSynchronize(CUevent event) { return STARTED(event->wait()); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (stream_of(stream).refuses()) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return IN_CONTEXT(*event = CUevent_st(&stream_of(stream), stream_of(stream).queued()));
}

CUresult cuEventQuery(CUevent event) {
  return call(__func__, Needs::start, [&] {
    // Work does end, for a caller who keeps asking.
    constexpr int patience = 20;
    if (++event->queries > patience) event->wait();
    return event->stream == nullptr || event->stream->finished >= event->count ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  return IN_CONTEXT(stream_of(stream).queue.emplace_back([=] { function(argument); }));
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return call(__func__, Needs::context, [&] {
    const auto* bytes = static_cast<const char*>(image);
    *module = static_cast<CUmodule>(pixlane::emulator::load_module({bytes + 16, std::stoul(bytes)}));
    return *module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
  });
}

/// Work that is still queued then has no code to run.
CUresult cuModuleUnload(CUmodule module) { return IN_CONTEXT(pixlane::emulator::unload_module(module)); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* /*name*/) {
  return IN_CONTEXT(*function = static_cast<CUfunction>(pixlane::emulator::find_in_module(module, "emulated_kernel")));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* grid, CUfunction function, void** arguments, void** /*extra*/) {
  return call(__func__, Needs::context, [&] {
    const Kernel& kernel = *reinterpret_cast<const Kernel*>(function);
    const pixlane::emulator::Index blocks{grid->gridDimX, grid->gridDimY, grid->gridDimZ};
    if (grid->blockDimX != kernel.threads || blocks.x == 0 || blocks.y == 0 || blocks.z == 0 ||
        std::max(blocks.y, blocks.z) > 65535)
      return CUDA_ERROR_INVALID_VALUE;
    const auto* first = static_cast<const char*>(arguments[0]);
    const auto work = [=, argument = std::vector(first, first + kernel.argument_bytes)] {
      pixlane::emulator::run_grid(kernel, blocks, argument.data());
    };
    CUstream_st& stream = stream_of(grid->hStream);
    stream.graph != nullptr ? stream.graph->work.emplace_back(work) : stream.queue.emplace_back(work);
    return CUDA_SUCCESS;
  });
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
