#include "ops/varying.hpp"

namespace pixlane::ops {

using formula::Builder;
using formula::Value;

Numbers numbers_of(const Matrix& rows) {
  const std::size_t columns = rows[0].size();
  return {static_cast<int>(rows.size()), static_cast<int>(columns), [=](Builder& builder, int index) {
            const auto at = static_cast<std::size_t>(index);
            return builder.constant(formula::Domain::f64, rows[at / columns][at % columns]);
          }};
}

Numbers numbers_of(const graph::NodeData& node, const graph::Operands& in, std::string_view name, double otherwise) {
  if (const std::optional<std::size_t> given = node.node_argument(name)) {
    const graph::Element single = in.arguments[*given];
    const auto input = static_cast<int>(in.elements.size() + *given);
    return {single.rows, single.columns(), [=](Builder& builder, int index) {
              return exact_number(builder.load({.input = input, .channel = index, .is_small = true}, single.type),
                                  single.type);
            }};
  }
  if (const auto* rows = std::get_if<Matrix>(&node.argument(name))) return numbers_of(*rows);
  if (const auto* list = std::get_if<std::vector<double>>(&node.argument(name))) return numbers_of(Matrix{*list});
  return numbers_of(Matrix{{node.has(name) ? node.number(name) : otherwise}});
}

graph::Operands operands_of(const graph::NodeData& node, const graph::Expansion& steps,
                            const std::vector<graph::Expansion::Value>& in) {
  graph::Operands operands;
  for (std::size_t i = 0; i < in.size(); ++i)
    (i + node.node_arguments.size() < in.size() ? operands.elements : operands.arguments)
        .push_back(steps.element(in[i]));
  return operands;
}

graph::Expansion::Value add_from_arguments(const graph::NodeData& node, graph::Expansion& steps,
                                           const std::vector<graph::Expansion::Value>& in, const graph::Element& output,
                                           Size size,
                                           const std::function<Value(Builder&, const graph::Operands&)>& rule) {
  const std::vector arguments(in.end() - std::ssize(node.node_arguments), in.end());
  Builder builder(size.width);
  auto stage =
      std::make_shared<Formula>(output, to_sample(rule(builder, operands_of(node, steps, arguments)), output.type));
  stage->size = size;
  stage->set_small(0, arguments.size());
  return steps.add(stage, arguments);
}

std::string_view refuse_unless_positive(const graph::NodeData& /*node*/, const graph::Element& /*input*/,
                                        std::string_view /*name*/, const graph::Given& numbers) {
  return numbers.all([](double each) { return static_cast<float>(each) > 0; }) ? "" : "must be positive";
}

Value holds_whole(Value number) {
  return formula::equal(apply(formula::Op::floor, number), number) & (absolute(number) <= 0x1p53);
}

Value exact_where(Value is_needed, Value exact, Value plain, Type type) {
  return is_needed.builder().apply(formula::Op::rarely, {is_needed, to_sample(exact, type), to_sample(plain, type)});
}

}  // namespace pixlane::ops
