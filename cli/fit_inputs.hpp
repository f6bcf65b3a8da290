// Fits a pipeline and the files that it reads to each other.
#pragma once

#include <pixlane/pipeline.hpp>
#include <vector>

#include "cli/frames.hpp"

namespace pixlane::cli {

/// Y4M and planar YUV become RGB in their decoder, which is given the arguments of the pipeline's `rgb`. A video file's
/// I420 is left for the pipeline to decode, and `f64` is rounded where an operator needs that.
Pipeline fitted_to(const Pipeline& pipeline, std::vector<Feed>& feeds);

}  // namespace pixlane::cli
