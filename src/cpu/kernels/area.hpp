// The area resize, which the linear one also uses.
#pragma once

#include "cpu/kernel.hpp"
#include "cpu/kernels/simd.hpp"
#include "ops/resize.hpp"

namespace pixlane::simd::HWY_NAMESPACE {

/// Whatever the stage's method.
KernelPtr make_area(const ops::Resize& stage);

}  // namespace pixlane::simd::HWY_NAMESPACE
