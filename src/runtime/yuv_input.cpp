#include "runtime/yuv_input.hpp"

#include <algorithm>

#include "ops/conventions.hpp"
#include "runtime/engine.hpp"

namespace pixlane::runtime {

Pipeline for_yuv_input(const Pipeline& pipeline, int index, const RgbOptions& standard) {
  const graph::Graph& graph = pipeline.engine().graph();
  const auto is_input = [&](const Node& node) { return node.data().input_index == index; };
  RgbOptions chosen = standard;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    const std::optional<RgbOptions> asked = ops::yuv_conversion(*entry.node);
    if (!asked || !is_input(entry.node->inputs[0])) continue;
    if (asked->matrix != RgbOptions().matrix) chosen.matrix = asked->matrix;
    if (asked->range != RgbOptions().range) chosen.range = asked->range;
  }
  const Node colours = rgb(input(index), chosen);
  const Node luma = gray(input(index));
  constexpr double black = 16;
  constexpr double scale = 255.0 / 219;
  const Node brightness =
      chosen.range == YuvRange::full ? luma : convert(luma, u8, {.scale = scale, .offset = -black * scale});

  std::vector<Node> nodes;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    const graph::NodeData& node = *entry.node;
    const bool reads_input = !node.inputs.empty() && is_input(node.inputs[0]);
    if (node.input_index == index || (reads_input && ops::yuv_conversion(node))) {
      nodes.push_back(colours);
    } else if (reads_input && node.op == luma.data().op) {
      nodes.push_back(brightness);
    } else {
      std::vector<Node> operands;
      for (const int operand : entry.inputs) operands.push_back(nodes[static_cast<std::size_t>(operand)]);
      nodes.push_back(graph::with_inputs(node, std::move(operands)));
    }
  }
  return Pipeline(graph.outputs_among(nodes), pipeline.options());
}

}  // namespace pixlane::runtime
