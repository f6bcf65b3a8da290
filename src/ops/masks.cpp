#include "ops/masks.hpp"

#include <pixlane/operators/inspection.hpp>

#include "core/fail.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/shape.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

std::shared_ptr<graph::Stage> resolve_distance(const NodeData& node, const graph::Operands& in) {
  require_one_channel(node, in[0]);
  auto stage = std::make_shared<Distance>();
  stage->output = {.type = f32};
  stage->work = 200;
  return stage;
}

Expansion::Value expand_fill_holes(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  auto stage = std::make_shared<FillHoles>();
  stage->read_arguments(node, steps.element(in[0]));
  const auto is_background = [](auto samples) { return formula::equal(samples[0], 0); };
  return steps.add(stage, {add_formula(steps, in, stage->output, is_background)});
}

Expansion::Value expand_properties(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  auto stage = std::make_shared<ComponentProperties>();
  const graph::Element mask = steps.element(in[0]);
  stage->read_arguments(node, mask);
  require_one_channel(node, steps.element(in[1]));
  stage->work *= 3;
  const auto is_set = [](auto samples) { return as_truth(samples[0]); };
  return steps.add(stage, {mask.type == u8 ? in[0] : add_formula(steps, {in[0]}, mask.with_type(u8), is_set), in[1]});
}

std::string refuse_sides(Size image, std::int64_t longest) {
  if (std::max(image.height, image.width) <= longest) return {};
  return fmt::format("a side may have at most {} pixels, and this image is {}x{}", longest, image.width, image.height);
}

constexpr std::string_view distance_details =
    R"(The exact Euclidean distance transform. Takes one channel and gives `f32`: the root of `dx * dx + dy * dy`, which is
rounded to `f32` before it. That is SciPy's `distance_transform_edt`, and OpenCV's `distanceTransform` with
`DIST_MASK_PRECISE`. The image's edge is not background, so a mask without a 0 gives infinity. A side may have up to 32767
pixels.)";

constexpr std::string_view fill_holes_details =
    R"(Takes one channel, in which all but 0 is foreground. Gives `u8` 0 for the background that is connected to the image's
edge, and 255 for all else, as SciPy's `binary_fill_holes` does. The default suits components of connectivity 8.)";

constexpr std::string_view properties_details =
    R"(The table of `components` for `mask`, with more columns, like scikit-image's `regionprops`. Both inputs have one channel.
`keep`, `regions` and `draw_boxes` take it too. A side may have up to 65535 pixels, and the image up to 2^31.

- `orientation` is the direction of the major axis in degrees, from -90 to 90, with 0 along x and y pointing down. It is
  `atan2(2 * mu11, mu20 - mu02) / 2` of the central moments, rounded to `f32`. scikit-image measures from the y axis.
- `major_axis` and `minor_axis` are the lengths of the ellipse with the same moments: four times the roots of the
  eigenvalues of the pixels' covariance.
- `perimeter` is the length of the outlines through the centres of the edge pixels, in steps of 1 and the root of 2. It is
  the sum of OpenCV's `arcLength` over the component's contours, those of its holes too. One pixel has 0. scikit-image
  weighs corners differently.
- The intensities are those of `image` under the component. Their sum is exact until it is rounded to `f64`, for floats
  too. A NaN makes all four NaN.)";

}  // namespace

std::string Distance::refuse_size(Size input) const { return refuse_sides(input, longest_side); }

std::string ComponentProperties::refuse_size(Size input) const {
  if (input.pixels() < std::int64_t{1} << 31) return refuse_sides(input, shape::longest_side);
  return fmt::format("an image must have fewer than 2^31 pixels, and this is {}x{}", input.width, input.height);
}

Family masks_family() {
  graph::Operator properties = components_family().front();
  properties.info.name = "component_properties";
  properties.info.summary = "The shape and the intensities of each connected component.";
  properties.info.details = properties_details;
  properties.info.example = "g = gray; component_properties(threshold(g, otsu(g)), g)";
  properties.info.inputs = {"mask", "image"};
  properties.info.types = {u8, u16, i16, f32};
  properties.info.columns.insert(properties.info.columns.end(),
                                 {"orientation", "major_axis", "minor_axis", "perimeter", "intensity_mean",
                                  "intensity_min", "intensity_max", "intensity_sum"});
  properties.resolve = nullptr;
  properties.expand = expand_properties;

  ParameterInfo connectivity = properties.info.parameters.front();
  connectivity.help = "8 if the background leaks out between pixels that meet at a corner, else 4.";
  connectivity.default_value = 4.0;
  return {properties,
          {.info = {.name = "distance",
                    .summary = "Each pixel's distance from the nearest 0.",
                    .details = distance_details,
                    .example = "gray | threshold(otsu) | distance",
                    .inputs = {"mask"},
                    .types = {u8}},
           .resolve = resolve_distance},
          {.info = {.name = "fill_holes",
                    .summary = "Fills the background that the foreground encloses.",
                    .details = fill_holes_details,
                    .example = "gray | threshold(otsu) | fill_holes",
                    .inputs = {"mask"},
                    .types = {u8},
                    .parameters = {connectivity}},
           .check = properties.check,
           .expand = expand_fill_holes}};
}

}  // namespace ops

Node distance(const Node& mask) { return apply("distance", {mask}); }

Node fill_holes(const Node& mask, const FillHolesOptions& options) {
  return apply("fill_holes", {mask}, {ops::number_argument("connectivity", options.connectivity)});
}

Node component_properties(const Node& mask, const Node& image, const ComponentsOptions& options) {
  return apply(
      "component_properties", {mask, image},
      {ops::number_argument("connectivity", options.connectivity), ops::number_argument("limit", options.limit)});
}

}  // namespace pixlane
