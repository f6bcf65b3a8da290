// The kernel of exact filters on `u8` that do not factor, and whose sums need 32 bits.
#pragma once

#include "cpu/kernels/convert.hpp"
#include "ops/filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

KernelPtr make_wide_filter(const ops::IntegerFilter& filter, const Quotient& quotient);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
