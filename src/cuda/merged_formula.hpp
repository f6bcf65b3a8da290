// Finds the formulas and pointwise operators that are one expression, and so one source in a kernel.
#pragma once

#include <memory>
#include <vector>

#include "plan/inlining.hpp"

namespace pixlane::gpu {

struct MergedFormula {
  /// In rising order. Only the last is read by other stages.
  std::vector<plan::ValueId> members;
  std::vector<plan::Inliner::Input> inputs;
  /// If it is `samplewise`, it has one output, and else one for each channel.
  std::vector<plan::ValueId> small_inputs;
  formula::Expression expression;
  /// Sample i comes from sample i of each input, or from its neighbours.
  bool samplewise = false;
};

/// For each value, the expression whose last member it is; null for all others.
std::vector<std::unique_ptr<const MergedFormula>> merge_formulas(const plan::Program& program);

}  // namespace pixlane::gpu
