#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/weights.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using Weights = std::vector<double>;

constexpr int max_size = 4095;
/// Beyond this, 8-bit weights are too coarse to follow the curve.
constexpr int max_fixed_point_size = 31;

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
  const double sigma = given_sigma.value_or(0.3 * (radius - 1) + 0.8);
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

std::shared_ptr<graph::Stage> resolve_gaussian(const NodeData& node, const graph::Operands& in) {
  const int size = size_for(node, in[0].type);
  const auto sigma = node.has("sigma") ? std::optional(node.number("sigma")) : std::nullopt;
  if (in[0].type != u8 || size > max_fixed_point_size) {
    using enum FloatSeparable::Order;
    return float_gaussian(node, in[0], size, in[0].type == f32 ? paired : centred, sigma);
  }
  const Weights weights = without_outer_zeros(in_256ths(weights_for(size, sigma)));
  FilterFrame frame = frame_for(node, in[0], weights);
  frame.divisor = 65536;
  frame.half_up = true;
  return separable_filter(frame, weights, weights);
}

void check_gaussian(const NodeData& node) {
  if (!node.has("sigma") && !node.has("size")) fail("gaussian: give sigma=, size= or both");
  if (node.has("sigma") && node.number("sigma") <= 0)
    fail("gaussian: sigma must be positive, not {}", node.number("sigma"));
  if (node.has("size") && node.integer("size") % 2 == 0)
    fail("gaussian: size must be odd, not {}", node.integer("size"));
  size_for(node, u8);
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
integer images add `fma(w, (a + b) - (c + c), sum)` and then `c`, which keeps a flat image flat.)";

}  // namespace

std::shared_ptr<graph::Stage> float_gaussian(const NodeData& node, const graph::Element& input, int size,
                                             FloatSeparable::Order order, std::optional<double> sigma) {
  const Weights weights = without_outer_zeros(weights_for(size, sigma));
  return float_separable_filter(frame_for(node, input, weights), weights, weights, order);
}

Family gaussian_family() {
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
                                   border_value_parameter()}},
           .check = check_gaussian,
           .resolve = resolve_gaussian}};
}

}  // namespace ops

Node gaussian(const Node& image, const GaussianOptions& options) {
  return apply("gaussian", {image},
               {ops::number_argument("sigma", options.sigma),
                ops::number_argument("size", options.size),
                ops::choice_argument("gaussian", "border", options.border),
                {"value", options.value}});
}

}  // namespace pixlane
