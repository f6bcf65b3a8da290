// The cubic blend of warp, remap and turned regions, as ops::Sampling defines it.
#pragma once

#include "cpu/kernels/sweep.hpp"
#include "cpu/sampler.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

inline constexpr std::int64_t most_cubic_pixels = 128;

/// `at` has the floors of the positions, and `rests` what is left of them across and down, in whole vectors.
void blend_cubic(const graph::Element& element, const Sampler& sampler, const Positions& at,
                 const std::array<const float*, 2>& rests, std::byte* to);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
