// The angle of a gradient, which `angle` and the kernels that bin gradients compute alike.
#pragma once

#include <array>

namespace pixlane::ops {

/// With `t` the smaller of |x| and |y| over the larger (1 if they are equal) and `s = t * t`:
/// `a = t * polynomial(s)` by Horner's rule with fma. Then `a = 90 - a` if |y| > |x|, `a = 180 - a` if x < 0, and
/// `a = 360 - a` if y < 0. The result is 0 if `a >= 360` or both inputs are zero.
struct Angle {
  /// In degrees, highest power first. It gives exactly 45 at t = 1.
  static constexpr std::array<float, 6> polynomial{-0.6547728F, 2.9750576F, -6.633874F,
                                                   11.074935F,  -19.05573F, 57.294384F};
};

}  // namespace pixlane::ops
