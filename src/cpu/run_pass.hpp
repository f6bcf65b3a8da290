// Runs a pass over the frames or patches of a group, in strips, on threads.
#pragma once

#include "cpu/cursor.hpp"
#include "cpu/scratch.hpp"

namespace pixlane::simd {

void run_pass(const Context& context, const Pass& pass, const Scratch& scratch);

}  // namespace pixlane::simd
