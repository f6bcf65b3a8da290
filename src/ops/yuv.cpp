#include "ops/yuv.hpp"

#include <cmath>
#include <pixlane/operators/formats.hpp>

#include "core/encoding.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "formula/builder.hpp"
#include "ops/mix.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

/// The shares of red, green and blue in Y.
std::array<double, 3> shares_of(YuvMatrix matrix) {
  const double red = std::array{0.299, 0.2126, 0.2627}[static_cast<std::size_t>(matrix)];
  const double blue = std::array{0.114, 0.0722, 0.0593}[static_cast<std::size_t>(matrix)];
  return {red, 1 - red - blue, blue};
}

std::int32_t in_fixed_point(double weight) {
  return static_cast<std::int32_t>(round_even(std::ldexp(weight, YuvToRgb::bits)));
}

/// YuvToRgb::Weights from `luma` on, for these gains.
std::array<double, 5> exact_weights(YuvMatrix matrix, double luma, double chroma) {
  const auto [red, green, blue] = shares_of(matrix);
  chroma *= 2;
  return {luma, chroma * (1 - red), -chroma * (1 - blue) * blue / green, -chroma * (1 - red) * red / green,
          chroma * (1 - blue)};
}

YuvToRgb::Weights weights_for(YuvMatrix matrix, YuvRange range) {
  const bool limited = range == YuvRange::limited;
  // OpenCV's, which are the standard's to three decimals.
  if (matrix == YuvMatrix::bt601 && limited) return {16, 1220542, 1673527, -409993, -852492, 2116026};
  const std::array exact = exact_weights(matrix, limited ? 255.0 / 219 : 1, limited ? 255.0 / 224 : 1);
  const auto at = [&](std::size_t i) { return in_fixed_point(exact[i]); };
  return {limited ? 16 : 0, at(0), at(1), at(2), at(3), at(4)};
}

std::array<RgbToYuv::Weights, 3> encoding_weights(YuvMatrix matrix, YuvRange range) {
  const bool limited = range == YuvRange::limited;
  const std::int32_t black = in_fixed_point(limited ? 16.5 : 0.5);
  const std::int32_t middle = in_fixed_point(128.5);
  // OpenCV's again.
  if (matrix == YuvMatrix::bt601 && limited)
    return {{{269484, 528482, 102760, black}, {-155188, -305135, 460324, middle}, {460324, -385875, -74448, middle}}};
  const std::array shares = shares_of(matrix);
  std::array<RgbToYuv::Weights, 3> weights{{{0, 0, 0, black}, {0, 0, 0, middle}, {0, 0, 0, middle}}};
  for (std::size_t c = 0; c < 3; ++c) {
    const auto difference = [&](std::size_t own) { return ((c == own ? 1 : 0) - shares[c]) / (2 * (1 - shares[own])); };
    weights[0][c] = in_fixed_point(shares[c] * (limited ? 219.0 / 255 : 1));
    weights[1][c] = in_fixed_point(difference(2) * (limited ? 224.0 / 255 : 1));
    weights[2][c] = in_fixed_point(difference(0) * (limited ? 224.0 / 255 : 1));
  }
  return weights;
}

Expansion::Value expand_rgb(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element input = steps.element(in[0]);
  const auto matrix = node.choice<YuvMatrix>("matrix");
  const auto range = node.choice<YuvRange>("range");
  if (!is_yuv(input.format) && (matrix != YuvMatrix::bt601 || range != YuvRange::limited)) {
    fail<TypeError>(
        "rgb: matrix and range are for YUV, not {}. Y4M and yuv420p become RGB as they are read: in the "
        "command, put rgb first, and in a program, give the matrix to read",
        to_string(input.format));
  }
  if (input.format == Format::rgb) return in[0];
  const graph::Element output{.type = input.type, .format = Format::rgb, .channels = 3};
  if (!is_yuv(input.format)) {
    const bool is_bgr = input.format == Format::bgr || input.format == Format::bgra;
    auto selection = std::make_shared<SelectChannels>();
    selection->output = output;
    if (input.channels >= 3) selection->from = is_bgr ? std::array{2, 1, 0, 0} : std::array{0, 1, 2, 0};
    return steps.add(selection, in);
  }
  if (input.format == Format::p010) {
    auto wide = std::make_shared<P010ToRgb>();
    wide->output = output;
    // Its full range ends at 1023 times 64.
    const bool limited = range == YuvRange::limited;
    std::ranges::transform(exact_weights(matrix, limited ? 65535.0 / (219 * 256) : 65535.0 / 65472,
                                         limited ? 65535.0 / (224 * 256) : 65535.0 / 65472),
                           wide->weights.begin() + 1, [](double weight) { return static_cast<float>(weight); });
    wide->weights[0] = limited ? 16 * 256 : 0;
    wide->work = 30;
    return steps.add(wide, in);
  }
  auto stage = std::make_shared<YuvToRgb>();
  stage->output = output;
  stage->format = packing_of(input.format);
  stage->weights = weights_for(matrix, input.format == Format::yuv422_8 ? YuvRange::full : range);
  stage->work = 10;
  return steps.add(stage, in);
}

template <bool IsPlanar>
std::shared_ptr<graph::Stage> resolve_to_yuv(const NodeData& node, const graph::Operands& in) {
  if (in[0].channels < 3)
    fail<TypeError>("{} takes colour, not {}: add rgb before it", node.op->info.name, to_string(in[0].format));
  auto stage = std::make_shared<RgbToYuv>();
  stage->weights = encoding_weights(node.choice<YuvMatrix>("matrix"), node.choice<YuvRange>("range"));
  for (RgbToYuv::Weights& each : stage->weights) {
    if (in[0].format == Format::bgr || in[0].format == Format::bgra) std::swap(each[0], each[2]);
  }
  stage->is_planar = IsPlanar;
  stage->averages = node.choice<Chroma>("chroma") == Chroma::mean;
  stage->work = 30;
  return stage;
}

constexpr std::string_view rgb_details =
    R"(Takes a view in the format `nv12`, `nv21`, `i420`, `yuyv` or `uyvy`. Chroma is repeated, not blended. With
`y = max(Y - 16, 0)`, or `Y` for the full range, `u = U - 128` and `v = V - 128`, each channel is
`(weights . (y, u, v) + 2^19) >> 20`, saturated. The weights are the standard's times 2^20, rounded. The defaults have OpenCV's
weights, and give the bytes of its `cvtColor`. HD video is usually `bt709`, HDR video `bt2020`, and JPEG's YUV is `full`.
GenICam's `YUV422_8` is `yuyv` that always has the full range.

`p010` gives `u16` from 0 to 65535, by the same equations in `f32` with fused multiply-adds. Its transfer function, such as
PQ or HLG, is left as it is.

Other images come out as RGB too: gray is repeated, BGR is turned round, and alpha is dropped. For them `matrix` and
`range` must keep their defaults.)";

constexpr std::string_view to_nv12_details =
    R"(The result is one gray image of `height * 3 / 2` rows, as in OpenCV: those of Y, and then those of U and V side by side. That
is what an encoder reads, and what a view with the format `nv12` takes. Both sides must be even, and alpha is dropped.

Each sample is `(weights . (r, g, b) + 2^19) >> 20` plus its offset, with the standard's weights times 2^20. The defaults
give the bytes of OpenCV's `cvtColor`, which takes the chroma of the top left of each 2x2 pixels. `chroma=mean` keeps thin
coloured lines from flickering. It needs its input whole in memory.)";

Node apply_to_yuv(std::string_view name, const Node& image, const ToYuvOptions& options) {
  return apply(name, {image},
               {choice_argument(name, "matrix", options.matrix), choice_argument(name, "range", options.range),
                choice_argument(name, "chroma", options.chroma)});
}

}  // namespace

formula::Value YuvToRgb::express(formula::Inputs& inputs) const {
  using formula::Value;
  const bool is_packed = !is_420(format);
  const int first_y = format == Format::uyvy ? 1 : 0;
  const auto chroma = [&](int index) {
    if (is_packed) return inputs.read({.channel = 1 - first_y + 2 * index}) - 128;
    return inputs.read(format == Format::i420 ? formula::Tap{1 + index, 0}
                                              : formula::Tap{1, format == Format::nv21 ? 1 - index : index}) -
           128;
  };
  const Value y = maximum(inputs.read({.channel = first_y, .step = is_packed ? 2 : 0}) - weights.black, 0);
  const Value u = chroma(0);
  const Value v = chroma(1);
  const Value luma = y * weights.luma + (1 << (bits - 1));
  const auto level = [&](Value colour) { return to_sample((luma + colour) >> bits, u8); };
  return inputs.builder().apply(
      formula::Op::by_channel,
      {level(v * weights.red_v), level(u * weights.green_u + v * weights.green_v), level(u * weights.blue_u)});
}

formula::Value P010ToRgb::express(formula::Inputs& inputs) const {
  using formula::Value;
  const auto [black, luma, red_v, green_u, green_v, blue_u] = weights;
  const Value y = as_float(maximum(inputs.read({.channel = 0}) - black, 0)) * luma;
  const Value u = as_float(inputs.read({1, 0}) - 32768);
  const Value v = as_float(inputs.read({1, 1}) - 32768);
  return inputs.builder().apply(formula::Op::by_channel, {to_sample(fused(v, red_v, y), u16),
                                                          to_sample(fused(v, green_v, fused(u, green_u, y)), u16),
                                                          to_sample(fused(u, blue_u, y), u16)});
}

std::string RgbToYuv::refuse_size(Size input) const {
  if ((input.height | input.width) % 2 == 0) return {};
  return fmt::format("an encoder needs even sides, not {}x{}; crop or pad it first", input.width, input.height);
}

Family yuv_family() {
  const ParameterInfo matrix =
      choice_parameter("matrix", "The standard that the YUV follows.", {"bt601", "bt709", "bt2020"}, "bt601");
  const ParameterInfo range =
      choice_parameter("range", "Whether Y is from 16 to 235, or from 0 to 255.", {"limited", "full"}, "limited");
  const ParameterInfo chroma =
      choice_parameter("chroma", "Which of 2x2 pixels give their colour.", {"first", "mean"}, "first");
  return {
      {.info = {.name = "rgb",
                .summary = "YUV, or any other image, to RGB.",
                .details = rgb_details,
                .example = "rgb(matrix=bt709)",
                .types = {u8, u16, i16, f32},
                .parameters = {matrix, range}},
       .expand = expand_rgb,
       .takes_yuv = true},
      {.info = {.name = "to_nv12",
                .summary = "Colour to the bytes of NV12, for a video encoder.",
                .details = to_nv12_details,
                .example = "to_nv12(matrix=bt709)",
                .types = {u8},
                .parameters = {matrix, range, chroma}},
       .resolve = resolve_to_yuv<false>},
      {.info = {.name = "to_i420",
                .summary = "Colour to the bytes of I420, which ffmpeg calls yuv420p.",
                .details = "As `to_nv12`, with all of U and then all of V after the rows of Y. Each row of the result "
                           "holds two of theirs.",
                .example = "to_i420",
                .types = {u8},
                .parameters = {matrix, range, chroma}},
       .resolve = resolve_to_yuv<true>},
  };
}

}  // namespace ops

Node rgb(const Node& image, const RgbOptions& options) {
  return apply(
      "rgb", {image},
      {ops::choice_argument("rgb", "matrix", options.matrix), ops::choice_argument("rgb", "range", options.range)});
}

Node to_nv12(const Node& image, const ToYuvOptions& options) { return ops::apply_to_yuv("to_nv12", image, options); }
Node to_i420(const Node& image, const ToYuvOptions& options) { return ops::apply_to_yuv("to_i420", image, options); }

}  // namespace pixlane
