// Decides which stages run fused, and which values are stored between them.
#pragma once

#include "plan/program.hpp"

namespace pixlane::plan {

/// A stage whose halo is taller than this reads a stored input: fusing it would need rings that fall out of cache,
/// and every strip would recompute that many rows of the stages before it.
inline constexpr int max_fused_halo = 64;

/// Fills in the segments of a program that has only values, and marks the temporaries as stored. The values from
/// `first_deferred` on run after all others, and read stored inputs.
void cut_segments(Program& program, ValueId first_deferred);

}  // namespace pixlane::plan
