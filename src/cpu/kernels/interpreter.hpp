// The Interpreter of the instruction set that is being compiled.
#pragma once

#include "cpu/formula/formula_kernel.hpp"
#include "cpu/kernels/simd.hpp"

namespace pixlane::simd::HWY_NAMESPACE {

void interpret(const VectorCode& code, const std::int64_t* places, const StepArguments& arguments);

}  // namespace pixlane::simd::HWY_NAMESPACE
