#include "ops/formula.hpp"

#include "core/fail.hpp"
#include "core/samples.hpp"

namespace pixlane::ops {
namespace {

bool is_totals(const graph::Element& input) {
  return input.kind == Kind::array && input.axes == graph::Axes::rows && input.type == f64;
}

}  // namespace

Formula::Formula(const graph::Element& element, formula::Value sample)
    : expression(sample.builder().finish({&sample, 1})) {
  output = element;
  uses_position = sample.builder().has_place();
  if (is_integer(element.type)) bounds = sample.bounds();
  if (const formula::Node& last = expression[expression.outputs[0]];
      element.type == f32 && last.op == formula::Op::convert && !expression[last.in[0]].is_float()) {
    whole_numbers = expression[last.in[0]].bounds;
  }
  work = std::max(expression.work(), 1.0);
  is_channelwise = std::ranges::none_of(expression.nodes, [](const formula::Node& node) {
    return node.op == formula::Op::by_channel ||
           (node.op == formula::Op::load && node.tap.channel != formula::Tap::own);
  });
}

std::string Formula::refuse_size(Size input) const {
  if (!uses_position || std::max(input.width, input.height) <= longest_side) return {};
  return fmt::format("column and row need sides of at most {}, not {}x{}", longest_side, input.width, input.height);
}

formula::Value Formula::express(formula::Inputs& inputs) const {
  return inputs.builder().copy(expression, [&](const formula::Node& load) { return inputs.read(load.tap); }).front();
}

formula::Value load_sample(formula::Builder& builder, int index, const graph::Element& input,
                           const std::optional<formula::Bounds>& bounds) {
  return builder.load({.input = index, .channel = input.channels == 1 ? 0 : formula::Tap::own}, input.type, bounds);
}

formula::Value load_small(formula::Builder& builder, int index, const graph::Element& input,
                          const std::optional<formula::Bounds>& bounds) {
  if (input.channels > 4)
    fail<TypeError>("beside an image, a value has one number or one for each of up to 4 channels, not {}",
                    input.channels);
  return by_channel(input.channels, [&](int channel) {
    return builder.load({.input = index, .channel = channel, .is_small = true}, input.type, bounds);
  });
}

formula::Value load_column(formula::Builder& builder, int index, int column, int rows) {
  return by_channel(rows, [&](int row) {
    return builder.load({.input = index, .channel = column, .dy = row, .is_small = true}, f64);
  });
}

formula::Value exact_number(formula::Value sample, Type type) {
  return as_float(type == f64 ? sample : from_sample(sample, type), formula::Domain::f64) + 0;
}

formula::Value by_channel(int channels, const std::function<formula::Value(int)>& value) {
  std::vector<formula::Value> values;
  values.reserve(static_cast<std::size_t>(channels));
  for (int channel = 0; channel < channels; ++channel) values.push_back(value(channel));
  return values.front().builder().apply(formula::Op::by_channel, values);
}

std::vector<bool> small_among(std::span<const graph::Element> inputs) {
  const bool has_larger = !std::ranges::all_of(inputs, &graph::Element::is_single);
  // Kernels spread one channel of a pixel over at most four.
  const bool is_wide = std::ranges::max(inputs, {}, &graph::Element::channels).channels > 4;
  std::vector<bool> small;
  for (const graph::Element& input : inputs)
    small.push_back(is_totals(input) || (input.is_single() && (has_larger || (is_wide && input.channels == 1))));
  if (std::ranges::count(small, true) == 0) small.clear();
  return small;
}

std::shared_ptr<Formula> make_formula(std::span<const graph::Element> inputs, const graph::Element& output,
                                      const std::function<formula::Value(std::span<const formula::Value>)>& rule) {
  formula::Builder builder(1);
  std::vector<bool> small = small_among(inputs);
  std::vector<formula::Value> values;
  for (const graph::Element& input : inputs) {
    const auto index = static_cast<int>(values.size());
    if (is_totals(input)) {
      values.push_back(builder.integer(0));
      continue;
    }
    const bool is_small = !small.empty() && small[values.size()];
    const formula::Value sample = is_small ? load_small(builder, index, input) : load_sample(builder, index, input);
    values.push_back(input.is_number ? exact_number(sample, input.type) : as_number(from_sample(sample, input.type)));
  }
  auto stage = std::make_shared<Formula>(output, to_sample(rule(values), output.type));
  stage->small_inputs = std::move(small);
  return stage;
}

graph::Expansion::Value add_formula(graph::Expansion& steps, const std::vector<graph::Expansion::Value>& inputs,
                                    const graph::Element& output,
                                    const std::function<formula::Value(std::span<const formula::Value>)>& rule) {
  std::vector<graph::Element> elements;
  elements.reserve(inputs.size());
  for (const graph::Expansion::Value input : inputs) elements.push_back(steps.element(input));
  return steps.add(make_formula(elements, output, rule), inputs);
}

formula::Value numbers_by_channel(formula::Builder& builder, formula::Domain domain, std::span<const double> numbers) {
  std::vector<formula::Value> values;
  values.reserve(numbers.size());
  for (const double number : numbers) values.push_back(builder.constant(domain, number));
  return builder.apply(formula::Op::by_channel, values);
}

}  // namespace pixlane::ops
