// Reductions over the frames of a batch, beside `sum_frames` and `mean_frames`. docs/operators.md defines them.
#pragma once

#include <pixlane/operators.hpp>

namespace pixlane {

PIXLANE_API Node min_frames(const Node& frames);
PIXLANE_API Node max_frames(const Node& frames);
PIXLANE_API Node argmax_frames(const Node& frames, const ResultOptions& options = {});
PIXLANE_API Node std_frames(const Node& frames);
PIXLANE_API Node median_frames(const Node& frames, const ResultOptions& options = {});

struct ClippedMeanOptions {
  double sigma = 3;
  int iterations = 1;
  std::optional<Type> type{};
};
PIXLANE_API Node clipped_mean_frames(const Node& frames, const ClippedMeanOptions& options = {});

}  // namespace pixlane
