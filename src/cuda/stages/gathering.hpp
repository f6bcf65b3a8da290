// What the stages that resample or read boxes share.
#pragma once

#include "cuda/task_builder.hpp"
#include "ops/scaling.hpp"
#include "ops/warp.hpp"

namespace pixlane::gpu {

/// Shapes the kernel that stores a source of scattered pixels. More pixels to a thread share its work on the row and
/// have more loads in flight; fewer keep a warp's loads together. With `by_columns`, a thread has few pixels in each of
/// several rows, which pays where finding a column's taps is much of the work.
inline void note_gathering(TaskBuilder& build, const graph::Element& element, bool by_columns, int widest_tile = 1024,
                           int rows_at_once = 1) {
  const int bytes = element.pixel_bytes();
  build.note_pixels(by_columns || bytes > 4 ? 2 : (bytes == 1 && widest_tile > 32 ? 8 : 4), widest_tile);
  by_columns ? build.note_columns(8, 2) : build.note_columns(2, rows_at_once);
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
