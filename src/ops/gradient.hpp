// The pointwise stages behind magnitude and angle. Both convert their two inputs, of any types, to `f32`.
#pragma once

#include <array>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// `|x| + |y|`, or `sqrt(fma(x, x, y * y))`.
struct Magnitude : graph::Stage {
  Norm norm = Norm::l2;
};

/// With `t` the smaller of |x| and |y| over the larger (1 if they are equal) and `s = t * t`:
/// `a = t * polynomial(s)` by Horner's rule with fma. Then `a = 90 - a` if |y| > |x|, `a = 180 - a` if x < 0, and
/// `a = 360 - a` if y < 0. The result is 0 if `a >= 360` or both inputs are zero.
struct Angle : graph::Stage {
  /// In degrees, highest power first. It gives exactly 45 at t = 1.
  static constexpr std::array<float, 6> polynomial{-0.6547728F, 2.9750576F, -6.633874F,
                                                   11.074935F,  -19.05573F, 57.294384F};
};

}  // namespace pixlane::ops
