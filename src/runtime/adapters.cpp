#include "runtime/adapters.hpp"

#include <algorithm>
#include <functional>
#include <pixlane/formula.hpp>

#include "ops/conventions.hpp"
#include "runtime/engine.hpp"

namespace pixlane::runtime {
namespace {

/// `replace` gives a node in place of one that reads the input, or else that node is given `adapted` for it.
Pipeline with_adapted_input(
    const Pipeline& pipeline, int index, const Node& adapted,
    const std::function<std::optional<Node>(const graph::NodeData&, std::vector<Node>)>& replace) {
  const graph::Graph& graph = pipeline.engine().graph();
  const auto is_input = [&](const Node& node) { return node.data().input_index == index; };
  std::vector<Node> nodes;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    std::vector<Node> operands;
    for (const int operand : entry.inputs) operands.push_back(nodes[static_cast<std::size_t>(operand)]);
    const std::optional<Node> replaced =
        std::ranges::any_of(operands, is_input) ? replace(*entry.node, operands) : std::nullopt;
    std::ranges::replace_if(operands, is_input, adapted);
    nodes.push_back(replaced ? *replaced : graph::with_inputs(*entry.node, std::move(operands)));
  }
  std::vector<Node> outputs = graph.outputs_among(nodes);
  std::ranges::replace_if(outputs, is_input, adapted);
  return Pipeline(outputs, pipeline.options());
}

}  // namespace

Pipeline for_yuv_input(const Pipeline& pipeline, int index, const RgbOptions& standard) {
  RgbOptions chosen = standard;
  for (const graph::Graph::Entry& entry : pipeline.engine().graph().entries()) {
    const std::optional<RgbOptions> asked = ops::yuv_conversion(*entry.node);
    if (!asked || entry.node->inputs[0].data().input_index != index) continue;
    if (asked->matrix != RgbOptions().matrix) chosen.matrix = asked->matrix;
    if (asked->range != RgbOptions().range) chosen.range = asked->range;
  }
  const Node colours = rgb(input(index), chosen);
  const Node luma = gray(input(index));
  return with_adapted_input(
      pipeline, index, colours, [&](const graph::NodeData& node, const auto&) -> std::optional<Node> {
        if (ops::yuv_conversion(node)) return colours;
        if (node.op != luma.data().op) return std::nullopt;
        constexpr double black = 16;
        constexpr double scale = 255.0 / 219;
        return chosen.range == YuvRange::full ? luma : convert(luma, u8, {.scale = scale, .offset = -black * scale});
      });
}

Pipeline for_f64_input(const Pipeline& pipeline, int index) {
  return with_adapted_input(pipeline, index, cast(input(index), f32),
                            [](const graph::NodeData& node, std::vector<Node> operands) -> std::optional<Node> {
                              if (std::ranges::count(node.op->info.types, f64) == 0) return std::nullopt;
                              return graph::with_inputs(node, std::move(operands));
                            });
}

}  // namespace pixlane::runtime
