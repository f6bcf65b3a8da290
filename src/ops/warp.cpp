#include "ops/warp.hpp"

#include <pixlane/operators/changing.hpp>
#include <pixlane/operators/geometry.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/scaling.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

void check_shape(std::size_t rows, std::size_t columns) {
  if (columns != 3) fail("warp: matrix must be 2x3 or 3x3, not {}x{}", rows, columns);
}

/// The matrix that takes the result's pixels to the input's, if it is written out.
projection::Backward backward_matrix(const NodeData& node) {
  const auto* rows = std::get_if<Matrix>(&node.argument("matrix"));
  if (rows == nullptr) return {};
  check_shape(rows->size(), rows->front().size());
  const auto number = [&](int i) { return (*rows)[static_cast<std::size_t>(i / 3)][static_cast<std::size_t>(i % 3)]; };
  const projection::Backward matrix =
      projection::of_matrix(number, 3 * static_cast<int>(rows->size()), node.flag("inverse"));
  if (!matrix.is_valid) fail("warp: the matrix has no inverse");
  return matrix;
}

projection::Backward backward_matrix(const graph::Given& numbers, bool is_backward) {
  return projection::of_matrix([&](int i) { return numbers[i]; }, numbers.count(), is_backward);
}

std::string_view refuse_matrix(const NodeData& node, const graph::Element& /*input*/, std::string_view /*name*/,
                               const graph::Given& numbers) {
  return backward_matrix(numbers, node.flag("inverse")).is_valid ? "" : "has no inverse";
}

template <class Sampler>
std::shared_ptr<Sampler> make_sampler(const NodeData& node, const graph::Element& image) {
  auto stage = std::make_shared<Sampler>();
  stage->output = image;
  stage->method = method_of(node);
  stage->border = node.choice<Border>("border");
  stage->value = saturate(node.number("value"), image.type);
  stage->work = sampling_work(stage->method) / image.channels;
  return stage;
}

std::shared_ptr<graph::Stage> resolve_warp(const NodeData& node, const Operands& in) {
  auto stage = make_sampler<Warp>(node, in[0]);
  stage->matrix = backward_matrix(node);
  stage->is_backward = node.flag("inverse");
  for (const graph::Element& given : in.arguments) {
    check_shape(static_cast<std::size_t>(given.rows), static_cast<std::size_t>(given.columns()));
    stage->given = {nullptr, given.type, given.rows, given.columns()};
  }
  if (node.has("width")) stage->width = node.integer("width");
  if (node.has("height")) stage->height = node.integer("height");
  return stage;
}

std::shared_ptr<graph::Stage> resolve_remap(const NodeData& node, const Operands& in) {
  if (in[1].type != f32 || in[1].channels != 2) {
    fail<TypeError>("remap: the map must have x and y as two channels of f32, not {} of {}", in[1].channels,
                    to_string(in[1].type));
  }
  return make_sampler<Remap>(node, in[0]);
}

constexpr std::string_view warp_details =
    R"(The matrix takes the input's pixels to the result's, as in OpenCV's `warpAffine` (2x3) and `warpPerspective` (3x3), with
pixel centres at whole numbers. Unless `inverse`, it is inverted in `f64`, as its cofactors over its determinant. It is then
rounded to `f32`. Each of its rows `a b c` gives `fma(a, x, fma(b, y, c))` for a pixel of the result, and the position in the
input is the first two times the reciprocal of the third. That is sampled as by `remap`.

It needs its input whole in memory.)";

constexpr std::string_view remap_details =
    R"(The map has the result's size and two channels of `f32`: the input's x and y for each pixel, as OpenCV's
`initUndistortRectifyMap` makes with `CV_32FC2`. One map may serve a whole batch. Each coordinate is clamped to 2^22 either
way, and NaN counts as -2^22. The image must be whole in memory, with sides of at most 2^22.

`nearest` takes the pixel at the rounded position, ties to even: the bytes of OpenCV's `remap`. `linear` blends four pixels
as `resize` does, on `u8` after rounding the position to 256ths, which comes within one level of exact interpolation.
`cubic` blends 4x4 pixels in `f32` with the weights of OpenCV's `INTER_CUBIC` (Keys's, with a = -0.75), down the columns and
then along the row. Pixels outside the image follow `border`.)";

}  // namespace

std::string Sampling::refuse_size(Size input) const {
  if (input.pixels() == 0) return "the image is empty";
  if (std::max(input.height, input.width) <= reach) return {};
  return fmt::format("a side may have at most {} pixels", reach);
}

projection::Backward Warp::matrix_for(const std::byte* numbers) const {
  return backward_matrix({numbers, given.type, given.rows, given.columns}, is_backward);
}

Family warp_family() {
  const ParameterInfo method =
      choice_parameter("method", "How samples are blended.", {"linear", "nearest", "cubic"}, "linear");
  const auto side = [](std::string_view name, std::string_view help) -> ParameterInfo {
    return {.name = name, .kind = ParameterKind::integer, .help = help, .min = 1, .max = Sampling::reach};
  };
  return {
      {.info = {.name = "warp",
                .summary = "An affine or perspective transform.",
                .details = warp_details,
                .example = "warp([[0.98, 0.17, -12], [-0.17, 0.98, 30]])",
                .types = {u8, u16, i16, f32},
                .parameters = {{.name = "matrix",
                                .kind = ParameterKind::matrix,
                                .help = "Two or three rows of three numbers.",
                                .required = true,
                                .min = 2,
                                .max = 3,
                                .may_vary = true},
                               side("width", "The result's width; by default the input's."),
                               side("height", "The result's height; by default the input's."),
                               method,
                               flag_parameter("inverse",
                                              "Whether the matrix takes the result's pixels to the input's."),
                               blank_border_parameter(),
                               border_value_parameter()}},
       .check = [](const NodeData& node) { backward_matrix(node); },
       .refuse_given = refuse_matrix,
       .resolve = resolve_warp},
      {.info = {.name = "remap",
                .summary = "Samples the image at the positions in a map, as to undo a lens's distortion.",
                .details = remap_details,
                .example = "remap(in0, in1)",
                .inputs = {"image", "map"},
                .types = {u8, u16, i16, f32},
                .parameters = {method, blank_border_parameter(), border_value_parameter()}},
       .resolve = resolve_remap},
  };
}

namespace {

std::vector<NamedArgument> arguments_for(const WarpOptions& options) {
  return {number_argument("width", options.width),
          number_argument("height", options.height),
          choice_argument("resize", "method", options.method),
          flag_argument("inverse", options.inverse),
          choice_argument("warp", "border", options.border),
          {"value", options.value}};
}

}  // namespace
}  // namespace ops

Node warp(const Node& image, const Matrix& matrix, const WarpOptions& options) {
  std::vector<NamedArgument> arguments = ops::arguments_for(options);
  arguments.push_back({"matrix", matrix});
  return apply("warp", {image}, std::move(arguments));
}

Node warp(const Node& image, const Node& matrix, const WarpOptions& options) {
  return apply("warp", {image}, ops::arguments_for(options), {{"matrix", matrix}});
}

Node remap(const Node& image, const Node& map, const RemapOptions& options) {
  return apply("remap", {image, map},
               {ops::choice_argument("resize", "method", options.method),
                ops::choice_argument("remap", "border", options.border),
                {"value", options.value}});
}

}  // namespace pixlane
