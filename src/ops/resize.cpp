#include "ops/resize.hpp"

#include <algorithm>
#include <pixlane/operators/geometry.hpp>

#include "core/fail.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

void check_resize(const NodeData& node) {
  const bool has_side = node.has("width") || node.has("height");
  if (!has_side && !node.has("scale")) fail("resize: width is missing; give a width, a height, both, or a scale");
  if (has_side && node.has("scale")) fail("resize: give a size or a scale, not both");
  if (node.has("scale") && !(node.number("scale") > 0))
    fail("resize: scale must be positive, not {}", node.number("scale"));
  if (node.choice<Fit>("fit") != Fit::stretch && !(node.has("width") && node.has("height")))
    fail("resize: fit={} needs a width and a height; one side alone keeps the aspect ratio", node.word("fit"));
}

Expansion::Value expand_resize(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  return add_scaled(node, steps, in[0], [&](const graph::Element& element, const Scaling& scaling) {
    auto stage = scaling.filter ? std::make_shared<FilteredResize>() : std::make_shared<Resize>();
    stage->output = element;
    stage->is_channelwise = std::count(scaling.fill.begin(), scaling.fill.begin() + std::min(element.channels, 4),
                                       scaling.fill[0]) == element.channels;
    stage->size = {node.has("height") ? node.integer("height") : 0, node.has("width") ? node.integer("width") : 0};
    stage->scale = node.has("scale") ? node.number("scale") : 0;
    stage->scaling = scaling;
    stage->work = scaling.work();
    return stage;
  });
}

constexpr std::string_view resize_details =
    R"(`resize(width=640)` keeps the aspect ratio, and so does `resize(scale=0.5)`; a side is rounded to nearest even. With both
sides, `fit` says what becomes of an image of another shape. Each frame of a batch gets its own scale.

| fit | the image | as in |
|---|---|---|
| `stretch` | takes that size | |
| `inside` | is as large as fits, and the result has its size | a thumbnail |
| `pad` | is that, centred on `value`, with an odd row or column of padding last | the letterbox of Ultralytics |
| `cover` | fills the size, with its long side rounded down, and its middle is kept | torchvision's `Resize` and `CenterCrop` |
| `height` | takes the height, and at most the width, and is padded on the right | PaddleOCR's lines of text |

`linear` samples at pixel centres. From `n` pixels to `m`, the source position is
`(1 / (m / n)) * (x + 0.5) - 0.5` in unfused `f64`, clamped at the edges.
`u8` gives the bytes of OpenCV's `INTER_LINEAR_EXACT`: the second weight is `round(256 * fraction)`, the first is the rest
of 256, and the result is `(sum of wy * wx * sample + 32768) >> 16`. Other types blend in `f32`, first down the columns and
then along the row, as `fma(w, b, (1 - w) * a)`, or `a` where `w` is 0.

`nearest` takes the pixel under each centre, number `floor((x + 0.5) * n / m)`. That is OpenCV's `INTER_NEAREST_EXACT`, except
that a centre on the line between two pixels always takes the second. It alone takes `u32` and `i32`, such as labels.

`area` gives the mean of all that a pixel covers, which is the way to shrink. With `n / m` rounded down to 32 binary places,
a source pixel's weight is the part of it that is covered. Sums are `f32` fused multiply-adds, down each column and then
along the row, and are divided once by the area. They are unfused `f64` where a sum of integers could reach 2^23, or where
the two factors of an `f32` image add up to more than 64. So on integers, whole factors give the exact mean, rounded once.
As in OpenCV's `INTER_AREA`, an integer image that is halved both ways rounds ties up.

`cubic` and `lanczos` are OpenCV's `INTER_CUBIC` (Keys's, with a = -0.75) and `INTER_LANCZOS4`, within one level on `u8`.
Weights are made in `f64`, divided by their sum and rounded to `f32`. Sums are `f32` fused multiply-adds, along each row and
then down the columns.

`antialias=true` gives Pillow's `BILINEAR`, `BOX`, `BICUBIC` (a = -0.5) and `LANCZOS` (three lobes) for `linear`, `area`,
`cubic` and `lanczos`, and leaves `nearest` as it is. `u8` has Pillow's bytes: weights of 22 bits, and a rounding after the
rows and after the columns. Other types add as `cubic` does.

`alpha=true` keeps the colour of transparent pixels out of the result. Colours are multiplied by alpha before, and divided
by it after, in `f32`; with `antialias=true`, `u8` does so in Pillow's integers and has its bytes for `RGBA` and `LA`.)";

}  // namespace

framing::Framing Resize::framing_of(Size input) const {
  const auto height = static_cast<double>(std::max<std::int64_t>(input.height, 1));
  const auto width = static_cast<double>(std::max<std::int64_t>(input.width, 1));
  const auto given_height = static_cast<int>(size.height);
  const auto given_width = static_cast<int>(size.width);
  if (size.pixels() > 0) return framing::unchecked(scaling.fit, height, width, given_height, given_width);
  const double factor = scale > 0 ? scale : (given_width > 0 ? given_width / width : given_height / height);
  return {{given_height > 0 ? given_height : framing::nearest_length(height * factor), 0},
          {given_width > 0 ? given_width : framing::nearest_length(width * factor), 0}};
}

Size Resize::scaled(Size input) const {
  const framing::Framing framing = framing_of(input);
  return {framing.down.length, framing.across.length};
}

std::string Resize::refuse_size(Size input) const {
  constexpr std::int64_t most_for_weights = 1 << 30;
  if (input.pixels() == 0) return "the image is empty";
  if ((scaling.method == Interpolation::area || scaling.filter) &&
      std::max(input.height, input.width) > most_for_weights)
    return "a side may have at most 2^30 pixels";
  const Size result = scaled(input);
  if (result.pixels() == 0) {
    return fmt::format("{}x{} would become {}x{}, which has no pixels", input.width, input.height, result.width,
                       result.height);
  }
  if (std::max(result.height, result.width) <= framing::longest_side) return {};
  return fmt::format("{}x{} would get a side of more than 2^29 pixels", input.width, input.height);
}

Rows Resize::input_rows(Rows rows, Size input) const {
  const framing::Span down = framing_of(input).down;
  // A row of padding counts as the nearest of the image, so that the input still comes in order.
  const auto in_image = [&](std::int64_t y) { return std::clamp<std::int64_t>(y - down.offset, 0, down.length - 1); };
  const std::int64_t first = in_image(rows.begin);
  const std::int64_t last = in_image(rows.end - 1);
  if (scaling.filter) {
    const resampling::Weights weights(*scaling.filter, static_cast<int>(input.height), down.length);
    const resampling::Taps lowest = weights.taps(static_cast<int>(last));
    return {std::max(weights.taps(static_cast<int>(first)).first, 0),
            std::min(lowest.first + lowest.count + resampled_rows_ahead, input.height)};
  }
  if (scaling.method == Interpolation::nearest) {
    const double step = nearest_step(input.height, down.length);
    return {nearest_index(first, step), nearest_index(last, step) + 1};
  }
  if (scaling.method == Interpolation::area) {
    const std::int64_t step = area_step(input.height, down.length);
    return {first * step >> 32, (((last + 1) * step - 1) >> 32) + 1};
  }
  const double step = linear_step(input.height, down.length);
  return {linear_tap(first, step, input.height).index,
          std::min(linear_tap(last, step, input.height).index + 2, input.height)};
}

std::int64_t Resize::rows_at_once(Size input) const {
  if (!scaling.filter && scaling.method != Interpolation::area) return 3;
  const std::int64_t covered = ceil_div(input.height, std::max<std::int64_t>(scaled(input).height, 1)) + 1;
  if (!scaling.filter) return covered;
  return resampling::most_taps * (resampling::antialiases(*scaling.filter) ? covered : 1) + resampled_rows_ahead;
}

Family resize_family() {
  const auto side = [](std::string_view name, std::string_view help) -> ParameterInfo {
    return {.name = name, .kind = ParameterKind::integer, .help = help, .min = 1, .max = max_side};
  };
  std::vector<ParameterInfo> parameters = scaling_parameters();
  parameters.insert(parameters.begin() + 1, {.name = "scale", .help = "A factor for both sides, in place of a size."});
  parameters.insert(parameters.begin(), {side("width", "The result's width. Default: by the aspect ratio."),
                                         side("height", "The result's height. Default: by the aspect ratio.")});
  return {{.info = {.name = "resize",
                    .summary = "Scales the image to a new size, as a letterbox or a centre crop too.",
                    .details = resize_details,
                    .example = "resize(320, 240)",
                    .types = {u8, u16, i16, i32, u32, f32},
                    .parameters = std::move(parameters)},
           .check = check_resize,
           .expand = expand_resize,
           .unnamed_parameters = 2}};
}

}  // namespace ops

Node resize(const Node& image, std::int64_t width, std::int64_t height, const ResizeOptions& options) {
  return resize(image, NewSize{.width = width, .height = height}, options);
}

Node resize(const Node& image, const NewSize& size, const ResizeOptions& options) {
  std::vector<NamedArgument> arguments = ops::scaling_arguments(options);
  arguments.insert(arguments.end(),
                   {ops::number_argument("width", size.width), ops::number_argument("height", size.height),
                    ops::number_argument("scale", size.scale)});
  return apply("resize", {image}, std::move(arguments));
}

Rect fitted_rect(Shape frame, std::int64_t width, std::int64_t height, Fit fit) {
  if (std::min(width, height) < 1 || std::max(width, height) > framing::longest_side)
    fail("fitted_rect: each side must be from 1 to 2^29, but the size is {}x{}", width, height);
  ops::Resize stage;
  stage.size = {height, width};
  stage.scaling.fit = static_cast<framing::Rule>(fit);
  const Size input{std::max<std::int64_t>(frame.height, 0), std::max<std::int64_t>(frame.width, 0)};
  if (const std::string why = stage.refuse_size(input); !why.empty()) fail("fitted_rect: {}", why);
  const auto [down, across] = stage.framing_of(input);
  return {across.offset, down.offset, across.length, down.length};
}

Box box_in_frame(const Box& box, Shape frame, const Rect& fitted, BoxFormat format) {
  if (format > BoxFormat::xyxy) fail("box_in_frame: the format must be xywh or xyxy");
  Box result{};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto length = static_cast<double>(axis == 0 ? frame.width : frame.height);
    const auto back = [&](double position) {
      const double moved = position - static_cast<double>(axis == 0 ? fitted.x : fitted.y);
      return std::clamp(moved * length / static_cast<double>(axis == 0 ? fitted.width : fitted.height), 0.0, length);
    };
    const bool has_size = format == BoxFormat::xywh;
    const double begin = back(box[axis]);
    const double end = back(double{box[axis + 2]} + (has_size ? box[axis] : 0));
    result[axis] = static_cast<float>(begin);
    result[axis + 2] = static_cast<float>(has_size ? end - begin : end);
  }
  return result;
}

}  // namespace pixlane
