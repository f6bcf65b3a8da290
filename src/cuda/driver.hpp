// The CUDA driver, opened when first needed, and owners for its events and streams.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <utility>

#include "cuda/backend.hpp"

// Every function here is in the drivers from CUDA 11.8 on, under the name that the headers of 12 and 13 give it.
#define PIXLANE_DRIVER_FUNCTIONS(X)    \
  X(cuInit)                            \
  X(cuDriverGetVersion)                \
  X(cuGetErrorName)                    \
  X(cuGetErrorString)                  \
  X(cuDeviceGet)                       \
  X(cuDeviceGetCount)                  \
  X(cuDeviceGetName)                   \
  X(cuDeviceGetAttribute)              \
  X(cuDeviceTotalMem)                  \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuCtxGetCurrent)                   \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuMemAlloc)                        \
  X(cuMemFree)                         \
  X(cuMemHostAlloc)                    \
  X(cuMemFreeHost)                     \
  X(cuMemHostRegister)                 \
  X(cuMemHostUnregister)               \
  X(cuMemHostGetDevicePointer)         \
  X(cuPointerGetAttributes)            \
  X(cuMemcpyHtoDAsync)                 \
  X(cuMemcpyDtoHAsync)                 \
  X(cuMemcpy2DAsync)                   \
  X(cuMemsetD8Async)                   \
  X(cuStreamCreate)                    \
  X(cuStreamIsCapturing)               \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuUserObjectCreate)                \
  X(cuGraphRetainUserObject)           \
  X(cuStreamDestroy)                   \
  X(cuStreamSynchronize)               \
  X(cuStreamWaitEvent)                 \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventRecord)                     \
  X(cuEventQuery)                      \
  X(cuEventSynchronize)                \
  X(cuModuleLoadData)                  \
  X(cuModuleUnload)                    \
  X(cuModuleGetFunction)               \
  X(cuLaunchKernelEx)

namespace pixlane::gpu {

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define PIXLANE_DECLARE(name) decltype(&::name) name = nullptr;
  PIXLANE_DRIVER_FUNCTIONS(PIXLANE_DECLARE)
#undef PIXLANE_DECLARE
  /// `cuStreamGetCaptureInfo_v2`, which the headers of CUDA 13 no longer declare.
  CUresult (*capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*, const CUgraphNode**,
                           std::size_t*) = nullptr;
  /// `cuStreamGetId`; null before CUDA 12.
  decltype(&::cuStreamGetId) stream_id = nullptr;

  int version = 0;  ///< 13000 for 13.0.
  /// Why the functions cannot be used; empty if they can.
  std::string obstacle;
};

/// Opens the library, and does not start CUDA.
const Driver& driver();

/// Whether this process was forked from one that had loaded the driver, which it then cannot count on.
bool inherited();

/// Starts CUDA and gives the number of GPUs, or throws DeviceError with the reason why there is none.
int count_devices();

/// Throws DeviceError, or MemoryError, that names the call and its error.
[[noreturn]] void report(CUresult result, const char* call);

inline void check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) report(result, call);
}

#define PIXLANE_CUDA(function, ...) ::pixlane::gpu::check(::pixlane::gpu::driver().function(__VA_ARGS__), #function)

inline CUdeviceptr device_pointer(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }
inline std::byte* bytes_at(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): the driver's type for pointers
}

/// Makes a context current on this thread, and then restores the caller's. All work with the driver is done inside one.
///
/// It also relaxes the thread's stream capture mode. By default, while any thread captures a CUDA graph, an allocation
/// or a wait on any other fails and ruins that capture.
class CurrentContext {
 public:
  explicit CurrentContext(CUcontext context);
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext();

 private:
  bool pushed_ = false;
  /// The caller's, while this lives.
  CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool relaxed_ = false;
};

/// Unlike a handle, it is never used again for another stream.
using StreamId = unsigned long long;

/// A driver that cannot tell gives a stream another id each time, so no call takes for granted that it follows another.
StreamId id_of(CUstream stream);

class Event {
 public:
  explicit Event(Waiting waiting);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { driver().cuEventDestroy(event_); }

  void record(CUstream stream) const { PIXLANE_CUDA(cuEventRecord, event_, stream); }
  /// Makes later work on `stream` wait for it.
  void hold(CUstream stream) const { PIXLANE_CUDA(cuStreamWaitEvent, stream, event_, 0); }
  void wait() const { PIXLANE_CUDA(cuEventSynchronize, event_); }
  /// Work that has failed is over too.
  bool over() const { return driver().cuEventQuery(event_) != CUDA_ERROR_NOT_READY; }
  /// Waits until it is over, and leaves any error for the next call to report.
  void outlast() const noexcept { driver().cuEventSynchronize(event_); }

 private:
  CUevent event_ = nullptr;
};

/// A stream that never waits for the default one.
class OwnStream {
 public:
  OwnStream() { PIXLANE_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { driver().cuStreamDestroy(stream_); }

  operator CUstream() const { return stream_; }

 private:
  CUstream stream_ = nullptr;
};

}  // namespace pixlane::gpu
