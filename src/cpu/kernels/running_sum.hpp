// Sums that run along a row, for windows that slide by adding what enters and taking away what leaves.
#pragma once

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// Only one addition waits for the vector before. The sums wrap around.
class RunningSum {
 public:
  HWY_INLINE explicit RunningSum(std::int32_t first) : total_(splat<std::int32_t>(first)) {}

  /// For each lane, `first` plus all the terms before its own.
  HWY_INLINE I32 before(I32 terms) {
    constexpr auto d = tag<std::int32_t>;
    I32 sums = terms + hn::ShiftLeftLanes<1>(d, terms);
    sums += hn::ShiftLeftLanes<2>(d, sums);
    if constexpr (n >= 8) sums += from_lower_half<4>(sums);
    if constexpr (n >= 16) sums += from_lower_half<8>(sums);
    const I32 result = total_ + (sums - terms);
    total_ += hn::TableLookupLanes(sums, hn::IndicesFromVec(d, splat<std::int32_t>(n - 1)));
    return result;
  }

 private:
  static constexpr std::int64_t n = lanes<std::int32_t>;

  /// In each run of twice `Half` lanes, the upper half gets the last lane of the lower, and the lower gets 0.
  template <int Half>
  static HWY_INLINE I32 from_lower_half(I32 v) {
    static constexpr std::array<std::int32_t, 16> counting{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const I32 lane = load<std::int32_t>(counting.data());
    const I32 last = (lane & splat<std::int32_t>(-2 * Half)) + splat<std::int32_t>(Half - 1);
    return hn::IfThenElseZero(lane > last, hn::TableLookupLanes(v, hn::IndicesFromVec(tag<std::int32_t>, last)));
  }

  I32 total_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
