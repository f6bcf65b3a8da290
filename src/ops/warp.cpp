#include "ops/warp.hpp"

#include <pixlane/operators/geometry.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

/// The matrix that takes the result's pixels to the input's.
std::array<float, 9> backward_matrix(const NodeData& node) {
  Matrix m = std::get<Matrix>(node.argument("matrix"));
  if (m[0].size() != 3) fail("warp: matrix must be 2x3 or 3x3, not {}x{}", m.size(), m[0].size());
  if (m.size() == 2) m.push_back({0, 0, 1});
  const auto cofactor = [&](std::size_t i, std::size_t j) {
    return m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
           m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
  };
  const double determinant = m[0][0] * cofactor(0, 0) + m[0][1] * cofactor(0, 1) + m[0][2] * cofactor(0, 2);
  std::array<float, 9> backward{};
  for (std::size_t i = 0; i < backward.size(); ++i) {
    const double value = node.flag("inverse") ? m[i / 3][i % 3] : cofactor(i % 3, i / 3) / determinant;
    if (!(std::abs(value) <= std::numeric_limits<float>::max())) fail("warp: the matrix has no inverse");
    backward[i] = static_cast<float>(value);
  }
  return backward;
}

template <class Sampler>
std::shared_ptr<Sampler> make_sampler(const NodeData& node, const graph::Element& image) {
  auto stage = std::make_shared<Sampler>();
  stage->output = image;
  stage->method = node.choice<Interpolation>("method");
  stage->border = node.choice<Border>("border");
  stage->value = saturate(node.number("value"), image.type);
  stage->work = (stage->method == Interpolation::linear ? 400.0 : 200.0) / image.channels;
  return stage;
}

std::shared_ptr<graph::Stage> resolve_warp(const NodeData& node, const Operands& in) {
  auto stage = make_sampler<Warp>(node, in[0]);
  stage->matrix = backward_matrix(node);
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

std::string refuse_sampled(Size input) {
  if (input.pixels() == 0) return "the image is empty";
  if (std::max(input.height, input.width) <= Sampling::reach) return {};
  return fmt::format("a side may have at most {} pixels", Sampling::reach);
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
Pixels outside the image follow `border`.)";

}  // namespace

std::string Warp::refuse_size(Size input) const { return refuse_sampled(input); }
std::string Remap::refuse_size(Size input) const { return refuse_sampled(input); }

Family warp_family() {
  const ParameterInfo method = choice_parameter("method", "How samples are blended.", {"linear", "nearest"}, "linear");
  const auto side = [](std::string_view name, std::string_view help) -> ParameterInfo {
    return {.name = name, .kind = ParameterKind::integer, .help = help, .min = 1, .max = Sampling::reach};
  };
  return {
      {.info = {.name = "warp",
                .summary = "An affine or perspective transform.",
                .details = warp_details,
                .example = "warp([[0.98, 0.17, -12], [-0.17, 0.98, 30]])",
                .parameters = {{.name = "matrix",
                                .kind = ParameterKind::matrix,
                                .help = "Two or three rows of three numbers.",
                                .required = true,
                                .min = 2,
                                .max = 3},
                               side("width", "The result's width; by default the input's."),
                               side("height", "The result's height; by default the input's."),
                               method,
                               flag_parameter("inverse",
                                              "Whether the matrix takes the result's pixels to the input's."),
                               blank_border_parameter(),
                               border_value_parameter()}},
       .check = [](const NodeData& node) { backward_matrix(node); },
       .resolve = resolve_warp},
      {.info = {.name = "remap",
                .summary = "Samples the image at the positions in a map, as to undo a lens's distortion.",
                .details = remap_details,
                .example = "remap(in0, in1)",
                .inputs = {"image", "map"},
                .parameters = {method, blank_border_parameter(), border_value_parameter()}},
       .resolve = resolve_remap},
  };
}

}  // namespace ops

Node warp(const Node& image, const Matrix& matrix, const WarpOptions& options) {
  return apply("warp", {image},
               {{"matrix", matrix},
                ops::number_argument("width", options.width),
                ops::number_argument("height", options.height),
                ops::choice_argument("resize", "method", options.method),
                ops::flag_argument("inverse", options.inverse),
                ops::choice_argument("warp", "border", options.border),
                {"value", options.value}});
}

Node remap(const Node& image, const Node& map, const RemapOptions& options) {
  return apply("remap", {image, map},
               {ops::choice_argument("resize", "method", options.method),
                ops::choice_argument("remap", "border", options.border),
                {"value", options.value}});
}

}  // namespace pixlane
