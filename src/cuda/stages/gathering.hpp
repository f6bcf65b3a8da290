// What the stages that resample or read boxes share.
#pragma once

#include "cuda/task_builder.hpp"
#include "ops/scaling.hpp"
#include "ops/warp.hpp"

namespace pixlane::gpu {

/// More pixels to a thread share its work on the row and have more loads in flight; fewer keep a warp's loads together.
inline int pixels_at_once(const graph::Element& element) {
  const int bytes = element.pixel_bytes();
  return bytes == 1 ? 8 : (bytes <= 4 ? 4 : 2);
}

/// The kernels::BoxParts of a stage that takes boxes.
Recipe box_parts(const TaskBuilder& build, plan::ValueId id);

/// `scaled`, padded or cut if the fit asks for that. Patches have no `placement`, since their boxes give it.
Recipe fitted(const TaskBuilder& build, plan::ValueId id, const ops::Scaling& scaling, const Recipe& scaled,
              const std::optional<Recipe>& placement);

/// The launch for a stage with a Scaling::filter. `frame` is a WholeFrame or a BoxOfFrame.
void add_resampled(TaskBuilder& build, plan::ValueId id, const ops::Scaling& scaling, const Recipe& frame);

/// The source that samples `source` at the positions `at`.
Recipe sampled_at(const ops::Sampling& stage, const Recipe& padding, const Recipe& at, const Recipe& source);

}  // namespace pixlane::gpu
