// The kernel of a stage from `define`, which hands bands to the user's function.
#pragma once

#include "cpu/kernel.hpp"
#include "ops/defined.hpp"

namespace pixlane::simd {

KernelPtr make_defined_kernel(const ops::Defined& stage, Inputs inputs);

}  // namespace pixlane::simd
