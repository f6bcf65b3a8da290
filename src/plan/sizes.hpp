// Works out the size of every value of a call from those of its inputs.
#pragma once

#include "plan/call.hpp"

namespace pixlane::plan {

/// The call has its lengths, and the sizes of its sources. Throws ArgumentError for sizes that a stage does not take.
void measure_stages(Call& call);

}  // namespace pixlane::plan
