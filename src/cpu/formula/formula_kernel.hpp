// The kernel of an expression. It runs whole steps of vector code along each row, and deals with the ends.
#pragma once

#include "cpu/formula/vectorize.hpp"
#include "cpu/kernel.hpp"

namespace pixlane::simd {

/// Runs `code`, which has `interpreted_shape`. `places` has each instruction's offset in the workspace.
using Interpreter = void (*)(const VectorCode& code, const std::int64_t* places, const StepArguments& arguments);

/// Longer vectors spread the cost of each instruction's dispatch, and waste more on short rows.
inline constexpr VectorShape interpreted_shape{128, 16};

/// How expressions run in one instruction set.
struct FormulaTarget {
  Interpreter interpreter = nullptr;
  /// Absent if they are only interpreted.
  std::optional<VectorShape> generated{};
};

/// Makes the kernel for whichever of `ways` takes the fewest instructions. They are one formula with different lanes.
/// Each list of Band::inputs starts at the top left of its `halos` entry, and Band::out has a list for each output.
KernelPtr make_formula_kernel(std::span<const RowFormula> ways, std::vector<graph::Halo> halos,
                              const FormulaTarget& target);

}  // namespace pixlane::simd
