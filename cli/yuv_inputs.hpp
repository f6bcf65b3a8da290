// Settles where a pipeline's YUV inputs become RGB, and by which matrix and range.
#pragma once

#include <pixlane/pipeline.hpp>
#include <vector>

#include "cli/frames.hpp"

namespace pixlane::cli {

/// Y4M and planar YUV become RGB in their decoder, which is given the arguments of the pipeline's `rgb`. A video file's
/// I420 is left for the pipeline to decode.
Pipeline with_yuv_decoded(const Pipeline& pipeline, std::vector<Feed>& feeds);

}  // namespace pixlane::cli
