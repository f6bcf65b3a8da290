// Calls on a stream that is being captured in a CUDA graph.
#pragma once

#include <memory>

#include "cuda/driver.hpp"

namespace pixlane::gpu {

/// Whether work on `stream` would join a graph. Throws DeviceError, and leaves the capture intact, if it would ruin
/// one.
bool is_captured(CUstream stream);

/// Throws DeviceError with the reason `why` in both cases.
void refuse_capture(CUstream stream, std::string_view why);

/// Keeps `resources` for as long as the graph that `stream` is joining, or a copy of it, can run.
void keep_with_graph(CUstream stream, std::shared_ptr<void> resources);

/// Frees those of the graphs that are gone.
void free_what_graphs_have_left();

}  // namespace pixlane::gpu
