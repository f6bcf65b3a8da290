// Lets rgb's matrix and range apply to Y4M and planar YUV, which become RGB in their decoder.
#pragma once

#include <pixlane/pipeline.hpp>
#include <vector>

#include "cli/frames.hpp"

namespace pixlane::cli {

/// Where `rgb` reads such an input, hands its arguments to the feed. Gives the pipeline without them.
Pipeline with_rgb_in_decoders(const Pipeline& pipeline, std::vector<Feed>& feeds);

}  // namespace pixlane::cli
