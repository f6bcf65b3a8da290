// Fits a pipeline to an input that comes from a file or a camera in a form that most operators do not take.
#pragma once

#include <pixlane/operators/formats.hpp>
#include <pixlane/pipeline.hpp>

namespace pixlane::runtime {

/// For YUV of a known standard, the pipeline that treats input `index` as the picture that it stands for. `rgb` follows
/// the standard where it has its defaults, `gray` spans 0 to 255, and all other operators are given RGB.
Pipeline for_yuv_input(const Pipeline& pipeline, int index, const RgbOptions& standard);

/// The pipeline that rounds input `index`, which is `f64`, to `f32` for an output and for the operators that do not
/// take it.
Pipeline for_f64_input(const Pipeline& pipeline, int index);

}  // namespace pixlane::runtime
