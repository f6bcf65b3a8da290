// The operators of a formula that are written as a sign or a word, such as `+` and `not`, and `nan` and `inf`, which
// have no operands.
#pragma once

#include <string_view>

#include "graph/node.hpp"

namespace pixlane::ops {

/// Operator::precedence, loosest first.
namespace binds {
inline constexpr int either = 1;
inline constexpr int both = 2;
inline constexpr int negation = 3;
inline constexpr int comparison = 4;
inline constexpr int shift = 5;
inline constexpr int sum = 6;
inline constexpr int product = 7;
inline constexpr int minus = 8;
inline constexpr int exponent = 9;
}  // namespace binds

/// Null if there is none with that many operands.
const graph::Operator* find_infix(std::string_view sign, std::size_t operands);

/// Throws ArgumentError if there is none.
Node apply_infix(std::string_view sign, std::vector<Node> operands);

}  // namespace pixlane::ops
