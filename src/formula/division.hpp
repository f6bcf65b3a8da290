// `//` and `%` as Python defines them, from the operations that vector units have.
#pragma once

#include "formula/builder.hpp"

namespace pixlane::formula {

struct Division {
  /// Rounded down.
  Value quotient;
  /// It has the divisor's sign.
  Value remainder;
};

/// Of two integers, where a divisor of 0 gives 0 for both; or of two `f32`.
Division floor_division(Value a, Value b);

}  // namespace pixlane::formula
