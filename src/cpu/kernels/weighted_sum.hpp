// The arithmetic of a resize with a filter, as ops::Scaling defines it.
#pragma once

#include "cpu/kernels/simd.hpp"
#include "ops/resampling_weights.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// The input pixels of one output pixel.
struct TapRun {
  std::int32_t first;
  std::int32_t count;
};

/// `Sum` is `float`, or `std::int32_t` for Pillow's arithmetic on `u8`. No integer sum leaves 31 bits, since the
/// weights' sizes add up to less than 2.
template <class Sum>
struct WeightedSum {
  static constexpr bool is_float = std::is_same_v<Sum, float>;

  static HWY_INLINE Vec<Sum> of(I32 samples) {
    if constexpr (is_float) {
      return hn::ConvertTo(tag<float>, samples);
    } else {
      return samples;
    }
  }
  static HWY_INLINE Vec<Sum> start() { return splat<Sum>(is_float ? -0.0 : 1 << (resampling::weight_bits - 1)); }
  static HWY_INLINE Vec<Sum> add(Vec<Sum> weight, Vec<Sum> sample, Vec<Sum> sum) {
    if constexpr (is_float) {
      return fused(weight, sample, sum);
    } else {
      return sum + weight * sample;
    }
  }
  /// It is not yet saturated.
  static HWY_INLINE Vec<Sum> finish(Vec<Sum> sum) {
    if constexpr (is_float) {
      return sum;
    } else {
      return hn::ShiftRight<resampling::weight_bits>(sum);
    }
  }

  /// The same as an integer, for a sum of `u8`.
  static HWY_INLINE I32 whole(Vec<Sum> sum) {
    if constexpr (is_float) {
      return nearest(sum);
    } else {
      return finish(sum);
    }
  }
  /// What the pass along the rows hands on.
  static HWY_INLINE Vec<Sum> between_passes(Vec<Sum> sum) {
    if constexpr (is_float) {
      return sum;
    } else {
      return hn::Clamp(finish(sum), splat<Sum>(0), splat<Sum>(255));
    }
  }

  /// Gives the weight of each of the `taps` to `take(k, weight)`.
  template <class Take>
  static void weigh(const resampling::Weights& weights, const resampling::Taps& taps, const Take& take) {
    std::array<double, 64> first;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    double total = 0;
    for (int k = 0; k < taps.count; ++k) {
      const double raw = weights.raw(taps, k);
      if (k < std::ssize(first)) first.data()[k] = raw;
      total += raw;
    }
    for (int k = 0; k < taps.count; ++k)
      take(k, resampling::finished<Sum>(k < std::ssize(first) ? first.data()[k] : weights.raw(taps, k), total));
  }
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
