// The lesser or the greater of each lane, as `minimum` and `maximum` choose: NaN is passed on, and -0 is below +0.
#pragma once

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

template <class T, bool Greatest>
struct Extreme {
  using Lane = T;

  static HWY_INLINE Vec<T> of(Vec<T> a, Vec<T> b) {
    if constexpr (std::is_integral_v<T>) {
      return Greatest ? hn::Max(a, b) : hn::Min(a, b);
    } else if constexpr (PIXLANE_X86) {
      // x86 gives the second operand if they are equal or one is NaN. The bits of a NaN or-ed with any are a NaN.
      const F32 one = Greatest ? hn::Max(a, b) : hn::Min(a, b);
      const F32 other = Greatest ? hn::Max(b, a) : hn::Min(b, a);
      return Greatest ? (one | other) ^ ((one ^ other) & splat<float>(-0.0F)) : one | other;
    } else {
      const F32 ordered =
          hn::IfThenElse(a == b, Greatest ? a & b : a | b, hn::IfThenElse(Greatest ? b < a : a < b, a, b));
      return hn::IfThenElse(hn::IsNaN(a), a, ordered);
    }
  }
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
