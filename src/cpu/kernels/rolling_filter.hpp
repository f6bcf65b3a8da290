// The kernel of Gaussians on `u8`, and of filters like them.
#pragma once

#include "cpu/kernels/families.hpp"
#include "cpu/kernels/word_division.hpp"
#include "ops/filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// A quicker kernel that leaves only low bands to `plain`, or else that one. Its scratch memory must not depend on the
/// extent. `division` is given if the filter's sums fit 16 bits.
KernelPtr with_rolling_sums(KernelPtr plain, const ops::IntegerFilter& filter,
                            const std::optional<WordDivision>& division);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
