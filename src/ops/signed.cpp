#include "ops/signed.hpp"

#include "core/samples.hpp"
#include "ops/formula.hpp"

namespace pixlane::ops {

graph::Expansion::Value as_unsigned(graph::Expansion& steps, graph::Expansion::Value image) {
  const graph::Element element = steps.element(image);
  if (element.type != i16) return image;
  return steps.shared("unsigned", {image}, [&] {
    return add_formula(steps, {image}, element.with_type(u16), [](auto samples) { return samples[0] + signed_offset; });
  });
}

graph::Expansion::Value apply_to_signed(const graph::NodeData& node, graph::Expansion& steps,
                                        std::vector<graph::Expansion::Value> in) {
  auto moved = std::make_shared<graph::NodeData>(node);
  for (std::size_t i = 0; i < moved->arguments.size(); ++i) {
    double* const value = std::get_if<double>(&moved->arguments[i]);
    if (value != nullptr && node.op->info.parameters[i].name == "value") *value = saturate(*value, i16) + signed_offset;
  }
  in[0] = as_unsigned(steps, in[0]);
  const graph::Expansion::Value result = steps.apply(Node(std::move(moved)), std::move(in));
  if (steps.element(result).type != u16) return result;
  return add_formula(steps, {result}, steps.element(result).with_type(i16),
                     [](auto samples) { return samples[0] - signed_offset; });
}

}  // namespace pixlane::ops
