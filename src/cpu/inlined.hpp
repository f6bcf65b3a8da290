// One kernel for a group of stages that are one expression.
#pragma once

#include <span>
#include <vector>

#include "cpu/targets.hpp"
#include "plan/inlining.hpp"

namespace pixlane::simd {

/// The group as the stage that the executor sees. Its `halo` covers those of its inputs.
struct InlinedStage : graph::Stage {
  std::vector<plan::Inliner::Input> inputs;
  std::vector<plan::ValueId> small_values;
  /// The members that are stored or read by other stages, in rising order.
  std::vector<plan::ValueId> outputs;
  /// Whether stages of the same pass read one of them, or the one that the pass feeds.
  bool is_read = false;
  KernelPtr kernel;
};

std::shared_ptr<InlinedStage> make_inlined(const plan::Program& program, const plan::Pass& pass,
                                           const plan::StepGroup& group, const FormulaTarget& target);

}  // namespace pixlane::simd
