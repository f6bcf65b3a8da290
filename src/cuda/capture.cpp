#include "cuda/capture.hpp"

#include <atomic>

#include "core/fail.hpp"

namespace pixlane::gpu {
namespace {

struct HeldByGraph {
  std::shared_ptr<void> resources;
  HeldByGraph* next = nullptr;
};

/// CUDA tells of a graph's end on a thread that may not call it, so freeing is left to a later call.
constinit std::atomic<HeldByGraph*> left_by_graphs = nullptr;

void leave(void* object) {
  auto* const held = static_cast<HeldByGraph*>(object);
  held->next = left_by_graphs.load();
  while (!left_by_graphs.compare_exchange_weak(held->next, held)) {
  }
}

}  // namespace

bool is_captured(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver().cuStreamIsCapturing(stream, &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
    fail<DeviceError>(
        "a call on the default stream cannot be captured in a CUDA graph, and would wait for a stream that is");
  }
  check(result, "cuStreamIsCapturing");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void refuse_capture(CUstream stream, std::string_view why) {
  if (is_captured(stream)) fail<DeviceError>("this call cannot be captured in a CUDA graph: {}", why);
}

void keep_with_graph(CUstream stream, std::shared_ptr<void> resources) {
  free_what_graphs_have_left();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  check(driver().capture_info(stream, &status, nullptr, &graph, nullptr, nullptr), "cuStreamGetCaptureInfo");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) fail<DeviceError>("the capture of this CUDA graph has failed already");
  auto held = std::make_unique<HeldByGraph>(HeldByGraph{std::move(resources)});
  CUuserObject object = nullptr;
  PIXLANE_CUDA(cuUserObjectCreate, &object, held.get(), leave, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): the object owns it
  PIXLANE_CUDA(cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

void free_what_graphs_have_left() {
  for (HeldByGraph* held = left_by_graphs.exchange(nullptr); held != nullptr;) delete std::exchange(held, held->next);
}

}  // namespace pixlane::gpu
