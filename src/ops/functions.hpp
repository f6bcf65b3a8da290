// What the descriptions of a formula's functions share.
#pragma once

#include "graph/node.hpp"
#include "ops/terms.hpp"

namespace pixlane::ops {

inline std::vector<Type> formula_types() { return {u8, u16, i16, i32, u32, f16, f32, f64, Type::boolean}; }

/// It takes every sample type, numbers and lists.
graph::Operator formula_function(OperatorInfo info, decltype(graph::Operator::term) term);

}  // namespace pixlane::ops
