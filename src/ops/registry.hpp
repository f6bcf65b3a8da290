// Every operator, by name.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/node.hpp"

namespace pixlane::ops {

/// One of pixlane's own, or one from `define`. Null if there is no such operator.
const graph::Operator* find(std::string_view name);
/// Of pixlane's own, in order.
std::span<const std::string_view> names();

/// Each family's file defines its descriptions and its public functions.
using Family = std::vector<graph::Operator>;
Family components_family();
Family formats_family();
Family statistics_family();
Family filter_family();
Family gaussian_family();
Family box_family();
Family morphology_family();
Family sensor_family();
Family tone_family();
Family channels_family();
Family gradient_family();
Family canny_family();
Family resize_family();
Family color_spaces_family();
Family contrast_family();
Family denoising_family();
Family yuv_family();
Family move_family();
Family warp_family();
Family mix_family();
Family blocks_family();
Family orientation_histogram_family();
Family frames_family();
Family stacks_family();
Family matching_family();
Family project_family();
Family masks_family();
Family drawing_family();
Family pointwise_family();
Family functions_family();
Family places_family();
Family regions_family();
Family measurements_family();
Family changing_family();
Family keep_family();

}  // namespace pixlane::ops
