#include "ops/gradient.hpp"

#include "core/fail.hpp"
#include "formula/maths.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/weights.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

/// A row of binomial coefficients of `size`, with its last factor replaced by a difference if `derivative`.
std::vector<double> sobel_pass(std::size_t size, bool derivative) {
  std::vector<double> weights{1};
  while (weights.size() < size) {
    const double sign = derivative && weights.size() + 1 == size ? -1 : 1;
    weights.push_back(0);
    for (std::size_t i = weights.size() - 1; i > 0; --i) weights[i] = weights[i - 1] + sign * weights[i];
    weights[0] *= sign;
  }
  return weights;
}

std::shared_ptr<graph::Stage> resolve_sobel(const NodeData& node, const Operands& in) {
  const auto size = static_cast<std::size_t>(node.integer("size"));
  const bool along_x = node.choice<Axis>("axis") == Axis::x;
  return separable_filter({.input = in[0],
                           .output = in[0].type == u8 && size <= 5 ? i16 : f32,
                           .halo = halo_of(node, size, size, in[0].type)},
                          sobel_pass(size, along_x), sobel_pass(size, !along_x));
}

void check_sobel(const NodeData& node) {
  if (node.integer("size") % 2 == 0) fail("sobel: size must be 3, 5 or 7, not {}", node.integer("size"));
}

std::shared_ptr<graph::Stage> resolve_magnitude(const NodeData& node, const Operands& in) {
  return make_formula(in.elements, common_element(node, in).with_type(f32), [&](auto samples) {
    const formula::Value x = as_float(samples[0]);
    const formula::Value y = as_float(samples[1]);
    return node.choice<Norm>("norm") == Norm::l1 ? absolute(x) + absolute(y)
                                                 : apply(formula::Op::root, fused(x, x, y * y));
  });
}

std::shared_ptr<graph::Stage> resolve_angle(const NodeData& node, const Operands& in) {
  return make_formula(in.elements, common_element(node, in).with_type(f32), [](auto samples) {
    const formula::Value x = as_float(samples[0]);
    const formula::Value y = as_float(samples[1]);
    const formula::Value across = absolute(x);
    const formula::Value down = absolute(y);
    const formula::Value is_steep = down > across;
    const formula::Value t =
        select(equal(across, down), x.like(1), select(is_steep, across, down) / select(is_steep, down, across));
    formula::Value angle = polynomial(t * t, Angle::polynomial) * t;
    angle = select(is_steep, x.like(90) - angle, angle);
    angle = select(x < 0, x.like(180) - angle, angle);
    angle = select(y < 0, x.like(360) - angle, angle);
    return select((angle >= 360) | equal(across + down, 0), x.like(0), angle);
  });
}

constexpr std::string_view angle_details =
    R"(In [0, 360), with y pointing down; within 0.001 degrees of `atan2`, and 0 for a zero gradient. In `f32`, with `t` the
smaller of `|gx|` and `|gy|` over the larger (1 if they are equal), the angle in the first octant is `t * P(t * t)`. `P`
has the coefficients -0.6547728, 2.9750576, -6.633874, 11.074935, -19.05573 and 57.294384, highest first, and is
evaluated by Horner's rule with `fma`. The angle is then taken from 90 if `|gy| > |gx|`, from 180 if `gx < 0`, and from
360 if `gy < 0`.)";

}  // namespace

Family gradient_family() {
  return {
      {.info = {.name = "sobel",
                .summary = "The derivative along x or y.",
                .details =
                    "Unscaled, with y pointing down; on `u8` the values of OpenCV's `Sobel`. The result is `i16` "
                    "for `u8` at sizes 3 and 5, and otherwise `f32`, rounded once from the exact sum for integer "
                    "images. `f32` images are summed as by `separable`.",
                .example = "gray | sobel(x)",
                .types = {u8, u16, i16, f32},
                .parameters = {choice_parameter("axis", "The direction of the derivative.", {"x", "y"}, ""),
                               {.name = "size",
                                .kind = ParameterKind::integer,
                                .help = "The kernel's width and height: 3, 5 or 7.",
                                .default_value = 3.0,
                                .min = 3,
                                .max = 7},
                               border_parameter(),
                               border_value_parameter()}},
       .check = check_sobel,
       .resolve = resolve_sobel},
      {.info = {.name = "magnitude",
                .summary = "The length of a gradient, as f32.",
                .details = "`sqrt(fma(gx, gx, gy * gy))` for `l2` and `|gx| + |gy|` for `l1`, in `f32`.",
                .example = "magnitude(sobel(x), sobel(y))",
                .inputs = {"gx", "gy"},
                .types = {u8, u16, i16, f32},
                .parameters = {norm_parameter("l2")}},
       .resolve = resolve_magnitude},
      {.info = {.name = "angle",
                .summary = "The direction of a gradient in degrees, as f32.",
                .details = angle_details,
                .example = "angle(sobel(x), sobel(y))",
                .inputs = {"gx", "gy"},
                .types = {u8, u16, i16, f32}},
       .resolve = resolve_angle},
  };
}

}  // namespace ops

Node sobel(const Node& image, Axis axis, const SobelOptions& options) {
  return apply("sobel", {image},
               {ops::choice_argument("sobel", "axis", axis),
                ops::number_argument("size", options.size),
                ops::choice_argument("sobel", "border", options.border),
                {"value", options.value}});
}

Node magnitude(const Node& gx, const Node& gy, const MagnitudeOptions& options) {
  return apply("magnitude", {gx, gy}, {ops::choice_argument("magnitude", "norm", options.norm)});
}

Node angle(const Node& gx, const Node& gy) { return apply("angle", {gx, gy}); }

}  // namespace pixlane
