#include "ops/measurements.hpp"

#include <limits>
#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/functions.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Value;
using graph::Element;
using graph::Expansion;
using graph::NodeData;
using Values = std::vector<Expansion::Value>;

/// `image` in a type that Stats takes and that holds its samples.
Expansion::Value measurable(Expansion& steps, Expansion::Value image) {
  const Element element = steps.element(image);
  const Type own = element.type;
  const Type type = own == i16 ? i32 : (own == Type::boolean ? u8 : (own == f16 || own == f64 ? f32 : own));
  if (type == own) return image;
  return steps.shared("measurable", {image}, [&] {
    return add_formula(steps, {image}, element.with_type(type), [](auto samples) { return samples[0]; });
  });
}

/// The samples outside the mask take a value that leaves the wanted column alone.
template <Stats::Column Which>
Expansion::Value masked_totals(const NodeData& node, Expansion& steps, Expansion::Value image, const Mask& mask) {
  const Element element = steps.element(image);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  double blank = 0;
  if (Which == Stats::minimum) blank = element.type == f32 ? infinity : static_cast<double>(highest(element.type));
  if (Which == Stats::maximum) blank = element.type == f32 ? -infinity : static_cast<double>(lowest(element.type));
  return steps.shared(fmt::format("totals with {} outside", blank), {image, mask.image}, [&] {
    return totals_of(node, steps, add_formula(steps, {image, mask.image}, element, [&](auto samples) {
                       return select(as_truth(samples[1]), samples[0], samples[0].like(blank));
                     }));
  });
}

/// The samples outside the mask become the sample nearest the mean. They then add nothing to the squares about that
/// sample, and little has to be taken from those.
Expansion::Value masked_deviation(const NodeData& node, Expansion& steps, Expansion::Value image, const Mask& mask) {
  const Element element = steps.element(image);
  const Expansion::Value sums = masked_totals<Stats::sum>(node, steps, image, mask);
  // The inputs 0 and 1 of both formulas are `sums` and the mask's totals.
  const auto count = [&](formula::Builder& builder) { return load_column(builder, 1, Stats::sum, mask.channels); };
  const auto mean = [&](formula::Builder& builder) {
    return load_column(builder, 0, Stats::sum, element.channels) / count(builder);
  };
  const Expansion::Value filled =
      add_formula(steps, {sums, mask.totals, image, mask.image}, element, [&](auto samples) {
        return select(as_truth(samples[3]), samples[2], to_sample(mean(samples[2].builder()), element.type));
      });
  return add_formula(
      steps, {sums, mask.totals, totals_of(node, steps, filled)}, measured_element(element), [&](auto in) {
        formula::Builder& builder = in[0].builder();
        const auto cell = [&](int column) { return load_column(builder, 2, column, element.channels); };
        const Value off = mean(builder) - as_float(to_sample(mean(builder), element.type), formula::Domain::f64);
        const Value share = count(builder) / cell(Stats::count);
        const Value variance = cell(Stats::deviation) * cell(Stats::deviation) / share + off * off * (share - 1);
        return apply(formula::Op::root, formula::maximum(variance, 0));
      });
}

template <Stats::Column Which>
Expansion::Value expand_measurement(const NodeData& node, Expansion& steps, const Values& in) {
  const Expansion::Value image = measurable(steps, in[0]);
  const Element output = measured_element(steps.element(image));
  const std::optional<Mask> mask = mask_argument(node, steps, in);
  if (!mask) {
    return add_formula(steps, {totals_of(node, steps, image, Which)}, output,
                       [&](auto tables) { return load_column(tables[0].builder(), 0, Which, output.channels); });
  }
  if (Which == Stats::deviation) return masked_deviation(node, steps, image, *mask);
  return add_formula(steps, {masked_totals<Which>(node, steps, image, *mask), mask->totals}, output, [&](auto tables) {
    formula::Builder& builder = tables[0].builder();
    const Value count = load_column(builder, 1, Stats::sum, mask->channels);
    const Value cell = load_column(builder, 0, Which == Stats::mean ? Stats::sum : Which, output.channels);
    if (Which == Stats::sum) return cell;
    return Which == Stats::mean ? cell / count
                                : select(count > 0, cell, cell.like(std::numeric_limits<double>::quiet_NaN()));
  });
}

constexpr std::string_view measurement_details =
    R"(Gives one row with an `f64` for each channel of each frame or patch. In a formula that is `f32`, and as an operator's
argument it stands for those numbers. The arithmetic is that of `stats`, in which `i16`, `i32` and `u32` add up as floats
do. With a `mask`, only the samples count where that is not 0; none give NaN, or a sum of 0.)";

constexpr std::string_view percentile_details =
    R"(Of `n` samples in rising order it is number `floor((n - 1) * (q / 100))`, as NumPy's `method="lower"` gives it. A NaN makes
it NaN. It is exact for every type, and takes two passes over 32-bit and `f16` samples. The result and `mask` are as for
`mean`.)";

graph::Operator measurement(std::string_view name, std::string_view summary, std::string_view details,
                            std::string_view example, decltype(graph::Operator::expand) expand) {
  return {.info = {.name = name,
                   .summary = summary,
                   .details = details,
                   .example = example,
                   .types = formula_types(),
                   .parameters = {{.name = "mask",
                                   .kind = ParameterKind::node,
                                   .help = "An image that is 0 where samples do not count.",
                                   .named_only = true}},
                   .columns = {"channel0", "channel1", "channel2", "channel3"}},
          .expand = expand,
          .measures = true,
          .takes_own_sizes = true};
}

Node apply_measurement(std::string_view name, const Node& image, const MeasureOptions& options) {
  return apply(name, {image}, {}, node_argument("mask", options.mask));
}

}  // namespace

Expansion::Value totals_of(const NodeData& node, Expansion& steps, Expansion::Value image, Stats::Column column) {
  const NodeData& input = node.inputs[0].data();
  const std::string name =
      has_own_sizes(input) ? fmt::format("totals of {} {}", input.word("format"), input.word("invalid")) : "totals";
  bool is_first = false;
  const Expansion::Value totals = steps.shared(name, {image}, [&] {
    is_first = true;
    return steps.add(make_stats(node, steps.element(image), Stats::columns), {image});
  });
  if (auto* const stats = dynamic_cast<Stats*>(&steps.shared_stage(totals)))
    stats->needs_only_sums = (is_first || stats->needs_only_sums) && (column == Stats::mean || column == Stats::sum);
  return totals;
}

Expansion::Value level_counts(Expansion& steps, Expansion::Value image) {
  const int levels = static_cast<int>(highest(steps.element(image).type)) + 1;
  return steps.shared("level counts", {image},
                      [&] { return steps.apply(histogram(input(), {.bins = levels}), {image}); });
}

std::optional<Mask> mask_argument(const NodeData& node, Expansion& steps, const Values& in) {
  if (!node.node_argument("mask")) return std::nullopt;
  const std::string_view name = node.op->info.name;
  if (has_own_sizes(node.inputs[0].data()))
    fail("{}: boxes at their own sizes take no mask; give regions a size", name);
  const Element mask = steps.element(in.back());
  if (mask.kind != Kind::image || is_yuv(mask.format)) fail<TypeError>("{}: mask must be an image", name);
  if (const int channels = steps.element(in[0]).channels; mask.channels != 1 && mask.channels != channels)
    fail<TypeError>("{}: the mask has {} channels, and the image {}", name, mask.channels, channels);
  const Expansion::Value totals = steps.shared("mask totals", {in.back()}, [&] {
    const auto is_set = [](std::span<const Value> samples) { return as_truth(samples[0]); };
    return totals_of(node, steps, add_formula(steps, {in.back()}, mask.with_type(u8), is_set));
  });
  return Mask{in.back(), totals, mask.channels};
}

Element measured_element(const Element& image) {
  Element element = graph::single_of(f64, image.channels);
  element.is_number = true;
  return element;
}

const graph::Operator& extreme_measurement(Stats::Column which) {
  static const auto* const least =
      new graph::Operator(measurement("min", "", "", "", expand_measurement<Stats::minimum>));
  static const auto* const most =
      new graph::Operator(measurement("max", "", "", "", expand_measurement<Stats::maximum>));
  return which == Stats::minimum ? *least : *most;
}

Family measurements_family() {
  graph::Operator percentile = measurement("percentile", "The sample below which q percent of each channel lie.",
                                           percentile_details, "u8(in * 255 / percentile(in, 99))", expand_percentile);
  percentile.info.parameters.insert(
      percentile.info.parameters.begin(),
      {.name = "q", .help = "The percent.", .required = true, .min = 0, .max = 100, .may_vary = true});
  percentile.takes_own_sizes = false;
  return {measurement("mean", "Each channel's mean.", measurement_details, "u8(in * 118 / mean(in))",
                      expand_measurement<Stats::mean>),
          measurement("std", "Each channel's standard deviation.",
                      "That of the whole population. All else is as for `mean`.", "(in - mean(in)) / std(in)",
                      expand_measurement<Stats::deviation>),
          measurement("sum", "Each channel's sum.", "All else is as for `mean`.", "sum(in, mask=gray > 128)",
                      expand_measurement<Stats::sum>),
          percentile};
}

}  // namespace ops

Node mean(const Node& image, const MeasureOptions& options) { return ops::apply_measurement("mean", image, options); }
Node standard_deviation(const Node& image, const MeasureOptions& options) {
  return ops::apply_measurement("std", image, options);
}
Node sum(const Node& image, const MeasureOptions& options) { return ops::apply_measurement("sum", image, options); }
Node min(const Node& image, const MeasureOptions& options) { return ops::apply_measurement("min", image, options); }
Node max(const Node& image, const MeasureOptions& options) { return ops::apply_measurement("max", image, options); }

Node percentile(const Node& image, const Operand& q, const MeasureOptions& options) {
  std::vector<NodeArgument> nodes = ops::node_argument("mask", options.mask);
  nodes.push_back({"q", q});
  return apply("percentile", {image}, {}, std::move(nodes));
}

}  // namespace pixlane
