#include "ops/formula.hpp"

#include "core/fail.hpp"
#include "core/samples.hpp"

namespace pixlane::ops {

Formula::Formula(const graph::Element& element, formula::Value sample)
    : expression(sample.builder().finish({&sample, 1})) {
  output = element;
  uses_position = sample.builder().has_place();
  if (is_integer(element.type)) bounds = sample.bounds();
  work = std::max(expression.work(), 1.0);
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

std::shared_ptr<Formula> make_formula(std::span<const graph::Element> inputs, const graph::Element& output,
                                      const std::function<formula::Value(std::span<const formula::Value>)>& rule) {
  formula::Builder builder(1);
  std::vector<formula::Value> values;
  for (const graph::Element& input : inputs)
    values.push_back(as_number(from_sample(load_sample(builder, static_cast<int>(values.size()), input), input.type)));
  return std::make_shared<Formula>(output, to_sample(rule(values), output.type));
}

formula::Value numbers_by_channel(formula::Builder& builder, formula::Domain domain, std::span<const double> numbers) {
  std::vector<formula::Value> values;
  values.reserve(numbers.size());
  for (const double number : numbers) values.push_back(builder.constant(domain, number));
  return builder.apply(formula::Op::by_channel, values);
}

}  // namespace pixlane::ops
