// A weighted sum of `u8` samples in 16-bit lanes, two taps to a multiply-add. It is a whole small filter, or the column
// pass of a separable one, or a part of a large one.
#pragma once

#include <span>
#include <vector>

#include "cpu/kernels/sweep.hpp"
#include "cpu/kernels/word_division.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// Two samples of the halo, each as a row and a distance along it, and their weights as a `byte_pair`.
struct TapPair {
  std::array<std::int32_t, 2> rows{};
  std::array<std::int32_t, 2> offsets{};
  std::int32_t weights = 0;
  /// The sums of the positive weights and of the negative ones' sizes. Neither is over 128, so no pair saturates.
  std::int16_t positive = 0;
  std::int16_t negative = 0;
};

/// The pairs for a kernel `width` wide; at least one. A weight beyond 8 bits takes several taps.
std::vector<TapPair> pair_taps(std::span<const std::int64_t> weights, int width, int channels);

/// About how many pairs that would be, without making them.
double count_pairs(std::span<const std::int64_t> weights);

/// Sums modulo 2^16 from sample `x` of `rows` on, reading less than a line beyond the last tap. `Out` is std::uint8_t,
/// for the saturated quotient, or std::int16_t, for the sum itself. Lines from `upcoming` on are prefetched.
template <class Out>
void sum_bytes(std::span<const TapPair> pairs, const WordDivision& division, RowList rows, std::int64_t x,
               const std::byte* upcoming, Target target);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
