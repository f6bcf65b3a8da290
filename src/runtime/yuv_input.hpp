// Fits a pipeline to the YUV frames of a video or a camera, whose matrix and range are known.
#pragma once

#include <pixlane/operators/formats.hpp>
#include <pixlane/pipeline.hpp>

namespace pixlane::runtime {

/// The pipeline that treats input `index` as the picture that it stands for. `rgb` follows
/// the standard where it has its defaults, `gray` spans 0 to 255, and all other operators are given RGB.
Pipeline for_yuv_input(const Pipeline& pipeline, int index, const RgbOptions& standard);

}  // namespace pixlane::runtime
