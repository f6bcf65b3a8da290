// The kernel of draw_boxes, which only copies and fills, and so is the same for every instruction set.
#pragma once

#include "cpu/kernel.hpp"

namespace pixlane::simd {

void add_drawing(KernelTable& table);

}  // namespace pixlane::simd
