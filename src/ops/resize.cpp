#include "ops/resize.hpp"

#include <algorithm>

#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

ParameterInfo side_parameter(std::string_view name, std::string_view help) {
  return whole_parameter(name, help, 1, max_side);
}

std::shared_ptr<graph::Stage> resolve_resize(const NodeData& node, const Operands& in) {
  auto stage = std::make_shared<Resize>();
  stage->output = in[0];
  stage->size = {node.integer("height"), node.integer("width")};
  stage->method = node.choice<Interpolation>("method");
  stage->work = stage->method == Interpolation::nearest ? 4 : bilinear_work;
  return stage;
}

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
  };
}

}  // namespace ops

Node resize(const Node& image, std::int64_t width, std::int64_t height, const ResizeOptions& options) {
  return apply("resize", {image},
               {{"width", static_cast<double>(width)},
                {"height", static_cast<double>(height)},
                ops::choice_argument("resize", "method", options.method)});
}

}  // namespace pixlane
