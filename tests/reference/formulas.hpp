// Formulas, one whole value at a time.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "reference/operators.hpp"

namespace pixlane::reference {

/// `field` is left out, since it is defined as an operator.
inline bool is_formula(const Op& op) { return op.op != nullptr && op.op->term != nullptr && !op.op->takes_tables; }

/// The nodes other than numbers and parts of formulas that the formula up to `root` reads.
std::vector<const Op*> images_in(const Op& root);
/// The image that it ends as, given those.
Image formula_result(const Op& root, const std::map<const Op*, ConstView>& images);

/// A maths function by its name in text. Each is defined by its polynomial, so this alone comes from the library: its
/// expression, worked out one node at a time. tests/generic/formulas_test.cpp compares them with the C library's.
float polynomial_function(std::string_view name, float a, float b = 0);

}  // namespace pixlane::reference
