#include "ops/resize.hpp"

#include <algorithm>

#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

constexpr double bilinear_work = 40;

ParameterInfo side_parameter(std::string_view name, std::string_view help) {
  return whole_parameter(name, help, 1, max_side);
}

template <class Gather>
std::shared_ptr<Gather> make_gather(const NodeData& node, const Operands& in) {
  auto stage = std::make_shared<Gather>();
  stage->output = in[0];
  stage->size = {node.integer("height"), node.integer("width")};
  stage->work = bilinear_work;
  return stage;
}

std::shared_ptr<graph::Stage> resolve_resize(const NodeData& node, const Operands& in) {
  auto stage = make_gather<Resize>(node, in);
  stage->method = node.choice<Interpolation>("method");
  if (stage->method == Interpolation::nearest) stage->work = 4;
  return stage;
}

std::shared_ptr<graph::Stage> resolve_regions(const NodeData& node, const Operands& in) {
  auto stage = make_gather<Regions>(node, in);
  stage->format = node.choice<BoxFormat>("format");
  stage->invalid = node.choice<InvalidBox>("invalid");
  return stage;
}

/// Rounds to nearest even in the default rounding mode, for values within 2^51.
double nearest(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

constexpr std::string_view resize_details =
    R"(`linear` samples at pixel centres, with no antialiasing. From `n` pixels to `m`, the source position is
`(1 / (m / n)) * (x + 0.5) - 0.5` in unfused `f64`, clamped at the edges.

`u8` gives the bytes of OpenCV's `INTER_LINEAR_EXACT`: the second weight is `round(256 * fraction)`, the first is the rest
of 256, and the result is `(sum of wy * wx * sample + 32768) >> 16`. Other types blend in `f32`, first down the columns and
then along the row, as `fma(w, b, (1 - w) * a)`, or `a` where `w` is 0.

`nearest` takes the pixel under each centre, number `floor((x + 0.5) * n / m)`. That is OpenCV's `INTER_NEAREST_EXACT`, except
that a centre on the line between two pixels always takes the second.

`area` gives the mean of all that a pixel covers, which is the way to shrink. With `n / m` rounded down to 32 binary places,
a source pixel's weight is the part of it that is covered. Sums are `f32` fused multiply-adds, down each column and then
along the row, and are divided once by the area. They are unfused `f64` where a sum of integers could reach 2^23, or where
the two factors of an `f32` image add up to more than 64. So on integers, whole factors give the exact mean, rounded once.
As in OpenCV's `INTER_AREA`, an integer image that is halved both ways rounds ties up.)";

constexpr std::string_view regions_details =
    R"(Crops each box and resizes the crop as an image of its own, as `resize` does. What follows in the pipeline runs on each
patch, and the result is one array of all patches, frame by frame. The boxes come with each call; none give an empty array.

Corners are rounded to whole pixels, ties to even. Parts of a box outside the frame repeat the frame's edge. A box is
invalid if it has no area, a value that is not finite, or a corner farther than 2^29 from the origin. Boxes in device
memory need `invalid=zero`, since the host cannot check them without waiting for the device.)";

}  // namespace

std::string Resize::refuse_size(Size input) const {
  constexpr std::int64_t most_for_area = 1 << 30;
  if (input.pixels() == 0) return "the image is empty";
  const bool fits = method != Interpolation::area || std::max(input.height, input.width) <= most_for_area;
  return fits ? "" : "a side may have at most 2^30 pixels";
}

Rows Resize::input_rows(Rows rows, Size input) const {
  if (method == Interpolation::nearest) {
    const double step = nearest_step(input.height, size.height);
    return {nearest_index(rows.begin, step), nearest_index(rows.end - 1, step) + 1};
  }
  if (method == Interpolation::area) {
    const std::int64_t step = area_step(input.height, size.height);
    return {rows.begin * step >> 32, ((rows.end * step - 1) >> 32) + 1};
  }
  const double step = linear_step(input.height, size.height);
  return {linear_tap(rows.begin, step, input.height).index,
          std::min(linear_tap(rows.end - 1, step, input.height).index + 2, input.height)};
}

std::optional<Rect> Regions::rect_of(const Box& box) const {
  std::array<double, 4> corners{box[0], box[1], box[2], box[3]};
  if (format == BoxFormat::xywh) {
    corners[2] += corners[0];
    corners[3] += corners[1];
  }
  if (!std::ranges::all_of(corners, [](double c) { return std::abs(c) <= max_corner; })) return std::nullopt;
  const auto corner = [&](std::size_t i) { return static_cast<std::int64_t>(nearest(corners[i])); };
  const Rect rect{corner(0), corner(1), corner(2) - corner(0), corner(3) - corner(1)};
  if (rect.width <= 0 || rect.height <= 0) return std::nullopt;
  return rect;
}

const char* Regions::refuse_box(const Box* box) const {
  if (invalid == InvalidBox::zero) return nullptr;
  if (box == nullptr) return "are in device memory, where they cannot be checked";
  // Sides of two pixels survive any rounding, which settles nearly every box at a glance.
  const auto [x, y, third, fourth] = *box;
  const bool sized = format == BoxFormat::xywh;
  const bool is_near = std::abs(x) + std::abs(y) + std::abs(third) + std::abs(fourth) < max_corner / 2;
  if (is_near && (sized ? third : third - x) >= 2 && (sized ? fourth : fourth - y) >= 2) return nullptr;
  if (rect_of(*box)) return nullptr;
  if (!std::ranges::all_of(*box, [](float value) { return std::isfinite(value); }))
    return "has a value that is not finite";
  if (std::ranges::any_of(*box, [](float value) { return std::abs(value) > max_corner / 2; })) return "is too far out";
  return "has no area";
}

Family resize_family() {
  return {
      {.info = {.name = "resize",
                .summary = "Scales the image to a new size.",
                .details = resize_details,
                .example = "resize(320, 240)",
                .parameters = {side_parameter("width", "The result's width."),
                               side_parameter("height", "The result's height."),
                               choice_parameter("method", "How samples are blended.", {"linear", "nearest", "area"},
                                                "linear")}},
       .resolve = resolve_resize},
      {.info = {.name = "regions",
                .summary = "Cuts out each box as a patch of one size.",
                .details = regions_details,
                .example = "gray | regions(24, 24)",
                .parameters = {side_parameter("width", "A patch's width."),
                               side_parameter("height", "A patch's height."),
                               choice_parameter("format", "Whether a box is a corner and a size, or two corners.",
                                                {"xywh", "xyxy"}, "xywh"),
                               choice_parameter("invalid", "Whether an invalid box is an error or a patch of zeros.",
                                                {"error", "zero"}, "error")}},
       .takes_boxes = true,
       .resolve = resolve_regions},
  };
}

}  // namespace ops

Node resize(const Node& image, std::int64_t width, std::int64_t height, const ResizeOptions& options) {
  return apply("resize", {image},
               {{"width", static_cast<double>(width)},
                {"height", static_cast<double>(height)},
                ops::choice_argument("resize", "method", options.method)});
}

Node regions(const Node& image, std::int64_t width, std::int64_t height, const RegionsOptions& options) {
  return apply("regions", {image},
               {{"width", static_cast<double>(width)},
                {"height", static_cast<double>(height)},
                ops::choice_argument("regions", "format", options.format),
                ops::choice_argument("regions", "invalid", options.invalid)});
}

}  // namespace pixlane
