// Ranks, morphology and local means. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {}  // namespace pixlane
