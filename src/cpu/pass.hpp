// Runs a chain over all its frames or patches, in strips, on threads.
#pragma once

#include "cpu/cursor.hpp"
#include "cpu/scratch.hpp"

namespace pixlane::simd {

void run_pass(const Context& context, const Chain& chain, const Scratch& scratch);

}  // namespace pixlane::simd
