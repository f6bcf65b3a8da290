#include <cmath>
#include <numeric>
#include <pixlane/operators/neighborhood.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/weights.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;
using Weights = std::vector<double>;

constexpr int max_size = 4095;
/// Beyond this, 8-bit weights are too coarse to follow the curve.
constexpr int max_fixed_point_size = 31;
/// Below this the exact filter is as quick as boxes, whose whole widths would fit the curve badly.
constexpr double least_box_sigma = 5;
/// Its boxes are the widest that `box` takes.
constexpr double max_box_sigma = 1023;

double sigma_for(int size) { return 0.3 * (0.5 * (size - 1) - 1) + 0.8; }

double sigma_of(const NodeData& node) {
  return node.has("sigma") ? node.number("sigma") : sigma_for(node.integer("size"));
}

bool asks_for_boxes(const NodeData& node) { return node.choice<GaussianMethod>("method") == GaussianMethod::boxes; }

/// Three odd widths, at most 2 apart, whose variances add up nearest to that of the Gaussian.
std::array<int, 3> box_widths(double sigma) {
  // A box of width w has the variance (w * w - 1) / 12.
  const double wanted = 12 * sigma * sigma + 3;
  const int narrow = (static_cast<int>(std::sqrt(wanted / 3)) - 1) | 1;
  const double wide_count = (wanted - 3 * narrow * narrow) / (4 * narrow + 4);
  const auto width = [&](int place) { return wide_count > 2.5 - place ? narrow + 2 : narrow; };
  return {width(0), width(1), width(2)};
}

int size_for(const NodeData& node, Type type) {
  if (node.has("size")) return node.integer("size");
  const double sigma = node.number("sigma");
  const double size = round_even((type == u8 ? 6 : 8) * sigma + 1);
  if (size > max_size) {
    fail("gaussian: sigma={} needs size {} on {}, and the largest is {}: lower sigma, or give size too", sigma, size,
         to_string(type), max_size);
  }
  return static_cast<int>(size) | 1;
}

Weights normalised(Weights weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

Weights weights_for(int size, std::optional<double> given_sigma) {
  if (!given_sigma) {
    if (size == 3) return normalised({64, 128, 64});
    if (size == 5) return normalised({16, 64, 96, 64, 16});
    if (size == 7) return normalised({8, 28, 56, 72, 56, 28, 8});
    if (size == 9) return normalised({4, 13, 30, 51, 60, 51, 30, 13, 4});
  }
  const int radius = size / 2;
  const double sigma = given_sigma.value_or(sigma_for(size));
  Weights weights;
  for (int x = -radius; x <= radius; ++x) weights.push_back(x == 0 ? 1 : std::exp(-(x * x) / (2 * sigma * sigma)));
  return normalised(std::move(weights));
}

/// Whole numbers that add up to 256.
Weights in_256ths(Weights weights) {
  const std::size_t radius = weights.size() / 2;
  double error = 0;
  double centre = 256;
  for (std::size_t i = 0; i < radius; ++i) {
    const double wanted = 256 * weights[i] + error;
    weights[i] = weights[weights.size() - 1 - i] = round_even(wanted);
    error = wanted - weights[i];
    centre -= 2 * weights[i];
  }
  weights[radius] = centre;
  return weights;
}

Weights without_outer_zeros(const Weights& weights) {
  const auto zeros =
      std::ranges::find_if(weights, [](double w) { return static_cast<float>(w) != 0; }) - weights.begin();
  return {weights.begin() + zeros, weights.end() - zeros};
}

FilterFrame frame_for(const NodeData& node, const graph::Element& input, const Weights& weights) {
  return {.input = input, .output = input.type, .halo = halo_of(node, weights.size(), weights.size(), input.type)};
}

std::shared_ptr<graph::Stage> exact_gaussian(const NodeData& node, const graph::Element& input) {
  const int size = size_for(node, input.type);
  const auto sigma = node.has("sigma") ? std::optional(node.number("sigma")) : std::nullopt;
  if (input.type != u8 || size > max_fixed_point_size) {
    using enum FloatSeparable::Order;
    return float_gaussian(node, input, size, input.type == f32 ? paired : centred, sigma);
  }
  const Weights weights = without_outer_zeros(in_256ths(weights_for(size, sigma)));
  FilterFrame frame = frame_for(node, input, weights);
  frame.divisor = 65536;
  frame.half_up = true;
  return separable_filter(frame, weights, weights);
}

Expansion::Value expand_gaussian(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  Expansion::Value image = in[0];
  const graph::Element element = steps.element(image);
  if (asks_for_boxes(node) && element.type == f32)
    fail<TypeError>("gaussian: method=boxes is for integer images; leave it out for f32, or cast to u16 first");
  if (!asks_for_boxes(node) || sigma_of(node) < least_box_sigma) return steps.add(exact_gaussian(node, element), in);
  BoxOptions options{.border = node.choice<Border>("border"), .value = node.number("value")};
  for (std::optional<int>* side : {&options.height, &options.width}) {
    for (const int width : box_widths(sigma_of(node))) {
      *side = width;
      image = steps.apply(box(input(), 1, options), {image});
    }
    side->reset();
  }
  return image;
}

void check_gaussian(const NodeData& node) {
  if (!node.has("sigma") && !node.has("size")) fail("gaussian: give sigma=, size= or both");
  if (node.has("sigma") && node.number("sigma") <= 0)
    fail("gaussian: sigma must be positive, not {}", node.number("sigma"));
  if (node.has("size") && node.integer("size") % 2 == 0)
    fail("gaussian: size must be odd, not {}", node.integer("size"));
  if (!asks_for_boxes(node)) {
    size_for(node, u8);
  } else if (node.has("sigma") && node.has("size")) {
    fail("gaussian: method=boxes cannot be cut to a size; give sigma= or size=, not both");
  } else if (sigma_of(node) > max_box_sigma) {
    fail("gaussian: method=boxes takes a sigma of at most {}, not {}", max_box_sigma, sigma_of(node));
  }
}

constexpr std::string_view gaussian_details =
    R"(Give `sigma`, `size` or both, by name. The size from sigma is `round(6 sigma + 1) | 1` for `u8` and
`round(8 sigma + 1) | 1` otherwise. Sigma from the size is `0.3 ((size - 1) / 2 - 1) + 0.8`, except that sizes 3 to 9
with no sigma use these weights over 256: `64 128 64`, `16 64 96 64 16`, `8 28 56 72 56 28 8` and
`4 13 30 51 60 51 30 13 4`. Weights are normalised in `f64`.

`u8` up to size 31 gives the bytes of OpenCV's `GaussianBlur`. The weights are scaled by 256 and rounded from the
outermost inwards, each error carried into the next, and the centre takes what is left of 256. The result is
`(sum of wy * wx * sample + 32768) >> 16`.

Larger sizes and other types use `f32` weights, first down the columns and then along the rows, and come within one
level of the `f64` result. (OpenCV keeps 8-bit weights there, and can be many levels off.) With `a` and `b` the samples
at one distance from the centre `c`, outermost first: `f32` images add `fma(w, a + b, sum)` and then `fma(w, c, sum)`;
integer images add `fma(w, (a + b) - (c + c), sum)` and then `c`, which keeps a flat image flat.

`method=boxes` is an approximation for integer images, whose time does not grow with sigma. It applies `box` three times
down the columns and then three times along the rows, each rounded to the image's type. The widths are odd, rising and at
most 2 apart, and their variances `(w * w - 1) / 12` add up nearest to sigma's square. Beside the true Gaussian, the result
is off by at most 1.8% of the height of a straight edge, and by at most 6% of the image's range on any image, plus 3
levels of rounding. Each box has the border anew, so `replicate` and `constant` differ more near the image's edge. Below a
sigma of 5 it is the exact filter, which is then as quick.)";

}  // namespace

std::shared_ptr<graph::Stage> float_gaussian(const NodeData& node, const graph::Element& input, int size,
                                             FloatSeparable::Order order, std::optional<double> sigma) {
  const Weights weights = without_outer_zeros(weights_for(size, sigma));
  return float_separable_filter(frame_for(node, input, weights), weights, weights, order);
}

Family gaussian_family() {
  ParameterInfo method =
      choice_parameter("method", "The Gaussian itself, or a quicker likeness of it.", {"exact", "boxes"}, "exact");
  method.named_only = true;
  return {{.info = {.name = "gaussian",
                    .summary = "Gaussian blur.",
                    .details = gaussian_details,
                    .example = "gaussian(size=5)",
                    .types = {u8, u16, i16, f32},
                    .parameters = {{.name = "sigma", .help = "The standard deviation in pixels.", .named_only = true},
                                   {.name = "size",
                                    .kind = ParameterKind::integer,
                                    .help = "The kernel's width and height; odd.",
                                    .named_only = true,
                                    .min = 1,
                                    .max = max_size},
                                   border_parameter(),
                                   border_value_parameter(),
                                   std::move(method)}},
           .check = check_gaussian,
           .expand = expand_gaussian}};
}

}  // namespace ops

Node gaussian(const Node& image, const GaussianOptions& options) {
  return apply("gaussian", {image},
               {ops::number_argument("sigma", options.sigma),
                ops::number_argument("size", options.size),
                ops::choice_argument("gaussian", "border", options.border),
                {"value", options.value},
                ops::choice_argument("gaussian", "method", options.method)});
}

}  // namespace pixlane
