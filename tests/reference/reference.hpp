// The plain scalar definition of what a pipeline computes, against which every back end is checked.
#pragma once

#include <optional>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

namespace pixlane::reference {

/// What `pipeline.evaluate` must return, for a valid call on host memory.
std::vector<Result> evaluate(const Pipeline& pipeline, List<Input> inputs, const RunOptions& options = {});

/// Describes the first sample in which two host values differ, if there is one. All NaNs are alike, -0 is not +0, and
/// the layouts need not agree.
std::optional<std::string> difference(const ConstView& actual, const ConstView& expected);

}  // namespace pixlane::reference
