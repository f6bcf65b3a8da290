// Works out the size of every value of a call from those of its inputs.
#pragma once

#include "plan/call.hpp"

namespace pixlane::plan {

/// The call has its lengths, and the sizes of its sources. Throws ArgumentError for sizes that a stage does not take.
void measure_stages(Call& call);

/// The Signature::longest_side that a call needs, once it has been measured.
std::int64_t longest_side_for(const Call& call);

}  // namespace pixlane::plan
