#include "ops/sensor.hpp"

#include <pixlane/operators/sensor.hpp>

#include "core/fail.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;

std::shared_ptr<graph::Stage> resolve_demosaic(const NodeData& node, const graph::Operands& in) {
  if (in[0].channels != 1) {
    fail<TypeError>("demosaic takes a sensor's one channel, not {}", to_string(in[0].format));
  }
  auto stage = std::make_shared<Demosaic>();
  const int order = node.choice<int>("order") % 4;
  stage->red_x = order % 2;
  stage->red_y = order / 2;
  stage->malvar = node.choice<Demosaicing>("method") == Demosaicing::malvar;
  stage->output = {.type = in[0].type, .format = Format::rgb, .channels = 3};
  stage->halo = {2, 2, 2, 2};
  stage->work = size_of(in[0].type) * (stage->malvar ? 6 : 3);
  return stage;
}

void check_flat_field(const NodeData& node) {
  const auto is_number = [&](std::size_t i) {
    return node.inputs[i].data().constant || node.inputs[i].data().is_small;
  };
  if (is_number(0) || is_number(2))
    fail("flat_field: only dark may be a number; write flat_field(image, dark, flat, level)");
  if (node.has("level") && node.number("level") <= 0)
    fail("flat_field: level must be positive, not {}", node.number("level"));
}

std::shared_ptr<graph::Stage> resolve_flat_field(const NodeData& node, const graph::Operands& in) {
  const graph::Element common = common_element(node, in[1].is_single() ? graph::Operands{{in[0], in[2]}} : in);
  if (in[1].is_single() && in[1].channels != 1 && in[1].channels != common.channels)
    fail<TypeError>("flat_field: dark has {} numbers, and the image {} channel(s)", in[1].channels, common.channels);
  return make_formula(in.elements, common.with_type(type_argument(node).value_or(in[0].type)), [&](auto samples) {
    const formula::Value image = as_float(samples.front());
    const std::optional<double>& black = node.inputs[1].data().constant;
    const formula::Value dark = black ? image.like(*black) : as_float(samples[1]);
    const formula::Value signal = image - dark;
    const formula::Value gain = as_float(samples.back()) - dark;
    const formula::Value level = as_float(numbers_of(node, in, "level").at(image.builder(), 0));
    return select(gain > 0, signal * level / gain, signal);
  });
}

constexpr std::string_view demosaic_details =
    R"(The order names the first two pixels of the first row, as GenICam does, or the first two of two rows: `bayerrg` is
`rggb`. OpenCV names the second row's second and third, so its `BayerBG` is `bayerrg`. A crop at an odd offset changes the
order. Each pixel keeps its own colour. Below, `c` is its sample, `h` and `v` are the sums of its two neighbours across
and down, `H` and `V` the same two pixels away, and `d` is the sum of the upper two diagonal neighbours plus that of the
lower two.

| colour | `bilinear` | `malvar`, in 16ths |
|---|---|---|
| green, at red or blue | `(h + v) / 4` | `8 c + 4 (h + v) - 2 (H + V)` |
| that of the diagonal neighbours | `d / 4` | `12 c + 4 d - 3 (H + V)` |
| at green, that of its row | `h / 2` | `(10 c - 2 d) + 8 h - 2 H + V` |
| at green, that of its column | `v / 2` | `(10 c - 2 d) + 8 v - 2 V + H` |

Integers round halves up and saturate; `f32` works from left to right and fuses nothing. The image is mirrored at its
edges, except that with `bilinear` the outermost rows and columns repeat their neighbours, on a side of at least 3
pixels. That gives the bytes of OpenCV's `cvtColor`. `malvar` is the sharper filter of Malvar, He and Cutler.)";

constexpr std::string_view flat_field_details =
    R"(`(image - dark) * level / (flat - dark)` in `f32`, from left to right, then rounded and saturated. `dark` is a frame
taken with no light, or a number, the black level. `flat` is a frame of an evenly lit blank, with the dark not taken from
it. With the mean of `flat - dark` as `level` the image keeps its brightness; with `level=1, type=f32` it becomes a
fraction of the blank. Where `flat` is not above `dark`, the pixel is dead and gets `image - dark`.

The three may have different types, such as `f32` frames from `mean_frames`, and `dark` and `flat` may be single images
beside a batch. For a dark frame alone, use `subtract`.)";

}  // namespace

Family sensor_family() {
  return {
      {.info = {.name = "demosaic",
                .summary = "A Bayer sensor's samples to RGB.",
                .details = demosaic_details,
                .example = "gray | demosaic(bayerrg)",
                .parameters =
                    {choice_parameter("order", "The sensor's pattern of colours.",
                                      {"bayerrg", "bayergr", "bayergb", "bayerbg", "rggb", "grbg", "gbrg", "bggr"}, ""),
                     choice_parameter("method", "How missing colours are found.", {"bilinear", "malvar"}, "bilinear")}},
       .resolve = resolve_demosaic},
      {.info = {.name = "flat_field",
                .summary = "Takes out a sensor's dark signal, and its uneven gain and lighting.",
                .details = flat_field_details,
                .example = "flat_field(16, gaussian(sigma=10), level=128)",
                .inputs = {"image", "dark", "flat"},
                .takes_number = true,
                .parameters = {{.name = "level",
                                .help = "The result where the image equals the flat.",
                                .required = true,
                                .may_vary = true},
                               type_parameter("The result's type. Default: the image's.")}},
       .check = check_flat_field,
       .refuse_given = refuse_unless_positive,
       .resolve = resolve_flat_field}};
}

}  // namespace ops

Node demosaic(const Node& image, Bayer order, const DemosaicOptions& options) {
  return apply(
      "demosaic", {image},
      {ops::choice_argument("demosaic", "order", order), ops::choice_argument("demosaic", "method", options.method)});
}

Node flat_field(const Node& image, const Operand& dark, const Node& flat, double level, const ResultOptions& options) {
  return apply("flat_field", {image, dark, flat}, {{"level", level}, ops::type_argument(options.type)});
}

}  // namespace pixlane
