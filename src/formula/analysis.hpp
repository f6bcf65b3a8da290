// The domain of each operation's result, and range analysis for integers and truth values.
#pragma once

#include <span>

#include "formula/builder.hpp"

namespace pixlane::formula {

Domain domain_of(Op op, std::span<const Value> operands);
/// Throws TypeError if they do not fit 64 bits.
Bounds bounds_of(Op op, std::span<const Value> operands);
/// Those of `floor_divide` and `remainder`, also where a divisor of 0 gives 0.
Bounds quotient_bounds(Bounds a, Bounds b);
Bounds remainder_bounds(Bounds a, Bounds b);
/// Whether its first two operands may change places.
bool commutes(Op op);

}  // namespace pixlane::formula
