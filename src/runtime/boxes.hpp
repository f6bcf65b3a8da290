// Lists a call's boxes frame by frame, and checks them.
#pragma once

#include <pixlane/batch.hpp>

#include "plan/call.hpp"
#include "runtime/call_memory.hpp"

namespace pixlane::runtime {

/// Sets the call's `boxes` and `patches`.
void list_boxes(const Boxes& boxes, int columns, CallMemory& memory, plan::Call& call);

/// Throws ArgumentError for the first box that a stage refuses.
void check_boxes(const Boxes& boxes, const plan::Call& call);

}  // namespace pixlane::runtime
