// The maths functions of `f32`, each written once as an expression, so that every back end gives the same bits. The
// polynomials are minimax fits. docs/formulas.md has each function's greatest error.
#pragma once

#include <span>

#include "formula/builder.hpp"

namespace pixlane::formula {

/// By Horner's rule with fused multiply-adds. The highest power comes first.
Value polynomial(Value x, std::span<const float> coefficients);

Value exponential(Value x);
Value logarithm(Value x);
Value sine(Value x);
Value cosine(Value x);
Value hyperbolic_tangent(Value x);
Value arc_tangent(Value y, Value x);
/// With the special cases of C's `pow`.
Value power(Value x, Value y);

}  // namespace pixlane::formula
