// Replaces an operation by a cheaper one that gives the same bits.
#pragma once

#include <optional>
#include <span>

#include "formula/builder.hpp"

namespace pixlane::formula {

/// Absent if it knows of none.
std::optional<Value> simplified(Op op, std::span<const Value> operands);

/// The integer that the float `value` was made from, if nothing was rounded.
std::optional<Value> exact_integer(Value value);

}  // namespace pixlane::formula
