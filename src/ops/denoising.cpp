#include "ops/denoising.hpp"

#include <numbers>
#include <pixlane/operators/neighborhood.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

/// A window's samples must number less than 2^16.
constexpr int max_median_side = 255;
constexpr int max_bilateral_side = 63;

void check_odd_size(const NodeData& node) {
  if (node.has("size") && node.integer("size") % 2 == 0)
    fail("{}: size must be odd, not {}", node.op->info.name, node.integer("size"));
}

Expansion::Value expand_median(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const int size = node.integer("size");
  if (size == 1) return in[0];
  const graph::Element image = steps.element(in[0]);
  auto stage = std::make_shared<Median>();
  stage->output = image.with_type(image.type == i16 ? u16 : image.type);
  stage->halo = halo_of(node, static_cast<std::size_t>(size), static_cast<std::size_t>(size), image.type);
  const int bytes = size_of(image.type);
  stage->work = size <= Median::longest_sorted ? bytes * (size == 3 ? 6 : (size == 5 ? 24 : 90))
                                               : 8 * bytes * bytes * size * size;
  if (image.type == u8) stage->work = std::min(stage->work, 1500.0);
  if (image.type != i16) return steps.add(stage, in);
  // `u16` has the same order.
  stage->halo.value += 0x8000;
  const Expansion::Value raised =
      add_formula(steps, in, stage->output, [](auto samples) { return samples[0] + 0x8000; });
  return add_formula(steps, {steps.add(stage, {raised})}, image, [](auto samples) { return samples[0] - 0x8000; });
}

/// OpenCV's.
int bilateral_size(const NodeData& node) {
  return node.has("size") ? node.integer("size")
                          : 2 * static_cast<int>(std::max(round_even(1.5 * node.number("sigma_space")), 1.0)) + 1;
}

void check_bilateral(const NodeData& node) {
  check_odd_size(node);
  if (bilateral_size(node) > max_bilateral_side) {
    fail("bilateral: a sigma_space of {} needs a window of {}, and the largest is {}; give a size",
         node.number("sigma_space"), bilateral_size(node), max_bilateral_side);
  }
}

Expansion::Value expand_bilateral(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  constexpr double gaussian_power = -0.5 * std::numbers::log2e;
  const auto power_for = [](double sigma) { return static_cast<float>(gaussian_power / (sigma * sigma)); };
  const auto size = static_cast<std::size_t>(bilateral_size(node));
  auto stage = std::make_shared<Bilateral>();
  stage->output = steps.element(in[0]);
  stage->halo = halo_of(node, size, size, stage->output.type);
  stage->space = power_for(node.number("sigma_space"));
  stage->work = static_cast<double>(size * size) * (8 + 24.0 / stage->output.channels);
  if (!varies(node)) {
    stage->color = power_for(node.number("sigma_color"));
    return steps.add(stage, in);
  }
  stage->set_small(1, 2);
  const auto color = [&](formula::Builder& builder, const graph::Operands& given) {
    const formula::Value sigma = numbers_of(node, given, "sigma_color").at(builder, 0);
    return sigma.like(gaussian_power) / (sigma * sigma);
  };
  return steps.add(stage, {in[0], add_from_arguments(node, steps, in, graph::single_of(f32, 1), {1, 1}, color)});
}

constexpr std::string_view median_details =
    R"(Each channel by itself, with the bytes of OpenCV's `medianBlur`. -0 is below +0, and NaN is above all numbers, so a lone NaN
is removed. On the CPU, `u8` takes no longer as the size grows past 13. Other types, and a GPU, take time in proportion to
the window's area.)";

constexpr std::string_view bilateral_details =
    R"(Each pixel becomes the weighted mean of the disc that fits the window. A weight is the product of two Gaussians: of the
distance, and of the sum of the channels' differences from the centre's. That is OpenCV's `bilateralFilter`, within one
level. The sums are `f32`, and the weights come from a polynomial that all devices share, within 4e-6.)";

}  // namespace

Family denoising_family() {
  const std::vector types{u8, u16, i16, f32};
  ParameterInfo replicated = border_parameter();
  replicated.default_value = std::string("replicate");
  const auto sigma = [](std::string_view name, std::string_view help, bool may_vary) -> ParameterInfo {
    return {.name = name, .help = help, .required = true, .min = 1e-9, .max = 1e8, .may_vary = may_vary};
  };
  return {
      {.info = {.name = "median",
                .summary = "The middle sample of a square window, which removes speckles.",
                .details = median_details,
                .example = "median(5)",
                .types = types,
                .parameters = {whole_parameter("size", "The window's width and height, which is odd.", 1,
                                               max_median_side, 3),
                               replicated, border_value_parameter()}},
       .check = check_odd_size,
       .expand = expand_median},
      {.info = {.name = "bilateral",
                .summary = "A blur that keeps edges.",
                .details = bilateral_details,
                .example = "bilateral(25, 3)",
                .types = types,
                .parameters =
                    {sigma("sigma_color", "The standard deviation of the differences, in the image's levels.", true),
                     sigma("sigma_space", "The standard deviation of the distances, in pixels.", false),
                     {.name = "size",
                      .kind = ParameterKind::integer,
                      .help = "The window's width and height, which is odd. Default: 3 sigma_space + 1, or near.",
                      .min = 3,
                      .max = max_bilateral_side},
                     border_parameter(),
                     border_value_parameter()}},
       .check = check_bilateral,
       .expand = expand_bilateral}};
}

}  // namespace ops

Node median(const Node& image, int size, const MedianOptions& options) {
  return apply("median", {image},
               {ops::number_argument("size", size),
                ops::choice_argument("median", "border", options.border),
                {"value", options.value}});
}

Node bilateral(const Node& image, double sigma_color, double sigma_space, const BilateralOptions& options) {
  return apply("bilateral", {image},
               {{"sigma_color", sigma_color},
                {"sigma_space", sigma_space},
                ops::number_argument("size", options.size),
                ops::choice_argument("bilateral", "border", options.border),
                {"value", options.value}});
}

}  // namespace pixlane
