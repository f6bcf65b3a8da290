// The limit on the pixels that a job holds in memory.
#pragma once

#include "runtime/pieces.hpp"

namespace pixlane::cli {

/// For so many rows of a result.
void check_pixels(const Spec& spec, std::int64_t rows, std::int64_t most);
/// For the values that lie in memory between the passes of a call.
void check_temporaries(const runtime::PiecewiseCall& call, std::int64_t most);

}  // namespace pixlane::cli
