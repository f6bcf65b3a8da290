// Orders vector code so that a core finds independent instructions close together.
#pragma once

#include "cpu/formula/vector_code.hpp"

namespace pixlane::simd {

/// Moves later instructions of the loop up to where earlier ones would wait for their operands. A core looks only some
/// dozens of instructions ahead, which is less than one channel's share of a long formula.
void interleave_chains(VectorCode& code);

}  // namespace pixlane::simd
