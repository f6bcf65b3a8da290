#include "ops/box.hpp"

#include <algorithm>
#include <cmath>
#include <pixlane/operators/neighborhood.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"
#include "ops/weights.hpp"
#include "ops/window.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

/// A sum of `u8` samples then fits 31 bits.
constexpr int max_window = 2047;
/// The most that running sums cost, in the unit of Stage::work.
constexpr double running_work = 16;

std::shared_ptr<graph::Stage> mean_over(const NodeData& node, const graph::Element& input, Size window) {
  const std::vector<double> row(static_cast<std::size_t>(window.width), 1);
  const std::vector<double> column(static_cast<std::size_t>(window.height), 1);
  auto stage = separable_filter({.input = input,
                                 .output = input.type,
                                 .halo = halo_of(node, row.size(), column.size(), input.type),
                                 .divisor = static_cast<double>(window.pixels())},
                                row, column);
  if (is_integer(input.type)) stage->work = std::min(stage->work, running_work * size_of(input.type));
  return stage;
}

std::shared_ptr<graph::Stage> resolve_box(const NodeData& node, const graph::Operands& in) {
  const Size window = window_of(node);
  std::shared_ptr<graph::Stage> stage = mean_over(node, in[0], window);
  const double border = stage->halo.border == Border::constant ? stage->halo.value : 0;
  auto* const floats = dynamic_cast<FloatSeparable*>(stage.get());
  if (floats == nullptr || !in.whole_numbers || !is_whole(border)) return stage;
  const double largest = std::max(
      {-static_cast<double>(in.whole_numbers->low), static_cast<double>(in.whole_numbers->high), std::abs(border)});
  // A running sum has one sample more for a moment.
  floats->has_exact_columns = largest * static_cast<double>(window.height + 1) <= 0x1p24;
  floats->has_exact_windows = floats->has_exact_columns && largest * static_cast<double>(window.pixels()) <= 0x1p24;
  return stage;
}

Expansion::Value expand_adaptive_threshold(const NodeData& node, Expansion& steps,
                                           const std::vector<Expansion::Value>& in) {
  const graph::Element input = steps.element(in[0]);
  const int size = node.integer("size");
  const bool is_box_mean = node.choice<LocalMean>("method") == LocalMean::mean;
  const std::shared_ptr<graph::Stage> mean = is_box_mean
                                                 ? mean_over(node, input, {size, size})
                                                 : float_gaussian(node, input, size, FloatSeparable::Order::centred);

  const Expansion::Value local = steps.add(mean, {in[0]});
  const bool inverts = node.flag("invert");
  const int box_size = is_box_mean && input.type == f32 ? size : 0;
  const auto exceeds = [&](double margin, bool is_inverted) {
    auto stage = std::make_shared<Exceeds>();
    stage->output = input.with_type(u8);
    stage->inverts = is_inverted;
    stage->is_channelwise = true;
    stage->margin = margin;
    stage->box_size = box_size;
    stage->work = 2;
    return steps.add(std::move(stage), {in[0], local});
  };
  if (!varies(node)) {
    const double offset = node.number("offset");
    return exceeds(input.type == f32 ? static_cast<float>(-offset)
                                     : std::clamp(-(inverts ? std::floor(offset) : std::ceil(offset)), -0x1p16, 0x1p16),
                   inverts);
  }

  std::vector inputs{in[0], local, in[1]};
  // Between these two margins lies only 0, which is how the difference of a flat window counts.
  if (box_size > 0) inputs.insert(inputs.end(), {exceeds(0, true), exceeds(-0x1p-149, false)});
  return add_formula(steps, inputs, input.with_type(u8), [&](auto samples) {
    using formula::Op;
    formula::Value offset = as_float(samples[2], formula::Domain::f64);
    if (input.type != f32) offset = apply(inverts ? Op::floor : Op::ceil, offset);
    formula::Value difference = as_float(samples[0] - samples[1]);
    if (box_size > 0) difference = select(as_truth(samples[3] & samples[4]), difference.like(0), difference);
    formula::Builder& builder = offset.builder();
    return select(difference > as_float(-offset), builder.integer(inverts ? 0 : 255),
                  builder.integer(inverts ? 255 : 0));
  });
}

void check_threshold(const NodeData& node) {
  if (node.integer("size") % 2 == 0) fail("adaptive_threshold: size must be odd, not {}", node.integer("size"));
}

constexpr std::string_view box_details =
    R"(The same as `separable` with weights of 1 and the window's area as the divisor. On integers that is the exact mean,
rounded once, from running sums, whose work for each pixel does not grow with the size. `f32` adds each sample of a column and then each
column, so its time grows with the width plus the height.

Odd sizes give the bytes of OpenCV's `blur` on `u8`, except where that rounds in `f32`, beyond about 127x127, and is
rarely a level off. OpenCV rounds some halves and quarters of an even area up.)";

constexpr std::string_view threshold_details =
    R"(255 where `sample - mean > -offset`, else 0; `invert` swaps the two, which makes dark objects the foreground. Each
channel has its own mean, which is rounded to the image's type. On integers `offset` is rounded up, or down with `invert`.

`mean` is `box(size)`, and gives the bytes of OpenCV's `adaptiveThreshold` wherever `box` gives those of `blur`.
`gaussian` is `gaussian(size=size)` with `f32` weights at every size, as in OpenCV. That adds in another order, so about
one mean in a million is rounded the other way. `i16` samples have 32768 added first.

Where a window is flat, `sample - mean` is exactly 0, on `f32` too. For that, `gaussian` adds `f32` samples in the order
that it uses for integers, and `mean` takes the difference as 0 wherever `box` gives just what it would for a window
filled with the sample.)";

}  // namespace

bool is_box(const IntegerFilter& filter) {
  const auto ones = [](const std::vector<std::int64_t>& weights) {
    return !weights.empty() && std::ranges::count(weights, 1) == std::ssize(weights);
  };
  const Type type = filter.output.type;
  const std::int64_t area = std::int64_t{filter.halo.width()} * filter.halo.height();
  // The bounds of the sum tell the input's type.
  return (type == u8 || type == u16) && ones(filter.row) && ones(filter.column) && filter.divisor == area &&
         filter.bias == 0 && filter.least == 0 && filter.greatest == area * highest(type) &&
         filter.rounding == IntegerFilter::Rounding::nearest_even &&
         std::max(filter.halo.width(), filter.halo.height()) <= max_window;
}

Family box_family() {
  std::vector<ParameterInfo> box_parameters = window_parameters(max_window);
  box_parameters.insert(box_parameters.end(), {border_parameter(), border_value_parameter()});
  return {{.info = {.name = "box",
                    .summary = "The mean of a rectangular window.",
                    .details = box_details,
                    .example = "box(15)",
                    .types = {u8, u16, i16, f32},
                    .parameters = std::move(box_parameters)},
           .resolve = resolve_box,
           .offsets_signed = true},
          {.info = {.name = "adaptive_threshold",
                    .summary = "u8 255 where a sample is greater than the mean around it less an offset, else 0.",
                    .details = threshold_details,
                    .example = "gray | adaptive_threshold(31, 10, invert=true)",
                    .types = {u8, u16, i16, f32},
                    .parameters =
                        {{.name = "size",
                          .kind = ParameterKind::integer,
                          .help = "The window's width and height; odd.",
                          .required = true,
                          .min = 3,
                          .max = max_window},
                         {.name = "offset", .help = "Taken from the mean.", .default_value = 0.0, .may_vary = true},
                         choice_parameter("method", "How the window is weighted.", {"mean", "gaussian"}, "mean"),
                         {.name = "invert",
                          .kind = ParameterKind::flag,
                          .help = "Gives 255 where the sample is not greater.",
                          .default_value = std::string("false")},
                         border_parameter("replicate"),
                         border_value_parameter()}},
           .check = check_threshold,
           .expand = expand_adaptive_threshold,
           .offsets_signed = true}};
}

}  // namespace ops

Node box(const Node& image, int size, const BoxOptions& options) {
  return apply("box", {image},
               {ops::number_argument("size", size),
                ops::number_argument("width", options.width),
                ops::number_argument("height", options.height),
                ops::choice_argument("box", "border", options.border),
                {"value", options.value}});
}

Node adaptive_threshold(const Node& image, int size, const AdaptiveThresholdOptions& options) {
  constexpr std::string_view name = "adaptive_threshold";
  return apply(name, {image},
               {ops::number_argument("size", size),
                {"offset", options.offset},
                ops::choice_argument(name, "method", options.method),
                {"invert", std::string(options.invert ? "true" : "false")},
                ops::choice_argument(name, "border", options.border),
                {"value", options.value}});
}

}  // namespace pixlane
