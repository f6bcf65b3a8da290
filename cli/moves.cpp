#include "cli/moves.hpp"

#include <algorithm>

#include "ops/conventions.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {

using ops::Movement;

Moves::Moves(const Node& output) {
  const graph::Graph graph({output});
  for (int index = 0; index < graph.input_count(); ++index) {
    // For each entry: the one before it on the way from the input, itself for the input, and none off that way.
    std::vector<std::optional<int>> before;
    for (const graph::Graph::Entry& entry : graph.entries()) {
      const auto operand =
          std::ranges::find_if(entry.inputs, [&](int each) { return before.data()[each].has_value(); });
      std::optional<int>& from = before.emplace_back();
      if (entry.node->input_index == index) from = static_cast<int>(before.size()) - 1;
      if (operand != entry.inputs.end() && !entry.node->is_small) from = *operand;
    }
    int at = graph.outputs()[0];
    if (!before.data()[at]) continue;
    std::vector<const graph::NodeData*> nodes;
    for (; graph[at].node->op != nullptr; at = *before.data()[at]) {
      if (ops::movement_of(*graph[at].node) != Movement::none) nodes.insert(nodes.begin(), graph[at].node);
    }
    std::optional<std::vector<Pipeline>>& steps = steps_[static_cast<std::size_t>(index)];
    if (std::ranges::any_of(nodes, [](const auto* node) {
          return ops::movement_of(*node) == Movement::other || node->inputs.size() > 1;
        }))
      continue;
    steps.emplace();
    for (const graph::NodeData* node : nodes) steps->emplace_back(graph::with_inputs(*node, {input()}));
  }
}

std::optional<io::Change> Moves::of(std::size_t input, Size size) const {
  const auto found = steps_.find(input);
  if (found == steps_.end()) return std::nullopt;
  const io::Change unknown{.in_place = false};
  if (!found->second) return unknown;
  io::Change change{.in_place = found->second->empty()};
  for (const Pipeline& step : *found->second) {
    Shape shape;
    try {
      shape = step.output_specs({ConstView(nullptr, Shape{size.height, size.width, 4}, u8)})[0].specs[0].shape();
    } catch (const Error&) {
      return unknown;  // A stage before it has changed the size, or the call itself will say what is wrong.
    }
    const Movement movement = ops::movement_of(step.outputs()[0].data());
    double x = static_cast<double>(shape.width) / static_cast<double>(size.width);
    double y = static_cast<double>(shape.height) / static_cast<double>(size.height);
    size = {shape.height, shape.width};
    if (movement == Movement::swaps_axes) {
      change.swaps_axes = !change.swaps_axes;
      std::swap(change.scale_x, change.scale_y);
    }
    if (movement == Movement::shifts || movement == Movement::swaps_axes) continue;
    if (movement == Movement::fits) x = y = std::min(x, y);
    if (movement == Movement::covers) x = y = std::max(x, y);
    if (movement == Movement::to_height) x = std::min(x, y);
    change.scale_x *= x;
    change.scale_y *= y;
  }
  change.size = size;
  return change;
}

}  // namespace pixlane::cli
