#include "cli/stages.hpp"

#include <pixlane/formula.hpp>
#include <pixlane/memory.hpp>

#include "ops/conventions.hpp"
#include "runtime/engine.hpp"
#include "text/text.hpp"

namespace pixlane::cli {
namespace {

/// Whether each entry's value is one that the pipeline's author would look for.
std::vector<bool> shown_entries(const graph::Graph& graph) {
  std::vector<bool> is_reached(graph.entries().size());
  std::vector<bool> is_shown(is_reached.size());
  for (const int output : graph.outputs()) is_reached[output] = is_shown[output] = true;
  for (std::size_t index = is_shown.size(); index-- > 0;) {
    const graph::Graph::Entry& entry = graph.entries()[index];
    const graph::NodeData& node = *entry.node;
    const bool is_term = node.op != nullptr && node.op->continues_formula();
    const bool has_no_value = node.has_no_image || node.is_free || node.constant || node.open_loop != nullptr ||
                              (node.op != nullptr && node.op->defers_boxes != nullptr && node.op->defers_boxes(node));
    is_shown[index] = is_reached[index] && !has_no_value && (is_shown[index] || !is_term || entry.uses > 1);
    // A condition on a table's rows is no image.
    const bool has_condition = node.op != nullptr && !node.op->column_reader.empty();
    for (std::size_t i = 0; is_reached[index] && i < (has_condition ? 1 : entry.inputs.size()); ++i) {
      is_reached[entry.inputs[i]] = true;
      if (node.op->term == nullptr || node.op->expand != nullptr) is_shown[entry.inputs[i]] = true;
    }
  }
  return is_shown;
}

}  // namespace

Stages::Stages(const Pipeline& pipeline, std::span<const Spec> inputs)
    : pipeline_(choose(pipeline, inputs), pipeline.options()) {}

std::vector<Node> Stages::choose(const Pipeline& pipeline, std::span<const Spec> inputs) {
  const graph::Graph& graph = pipeline.engine().graph();
  const std::vector<bool> is_shown = shown_entries(graph);
  const std::vector<Node> nodes = graph.edited([](int, graph::NodeData&) {});
  std::vector<Node> outputs;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (!is_shown[index]) continue;
    const graph::NodeData& node = nodes[index].data();
    TracedStage& stage =
        stages_.emplace_back(TracedStage{text::label(node.is(graph::Origin::feedback) ? node.inputs[0].data() : node)});
    Node& output = outputs.emplace_back(nodes[index]);
    if (node.op == nullptr) {
      const auto input = static_cast<std::size_t>(node.input_index);
      const Spec spec = input < inputs.size() ? inputs[input] : Spec();
      // An output cannot be in these forms.
      if (is_yuv(spec.format())) output = rgb(output);
      if (spec.type() == f64 || spec.type() == Type::boolean) output = cast(output, f32);
      continue;
    }
    stage.columns.assign(node.op->info.columns.begin(), node.op->info.columns.end());
    stage.signed_bins = ops::makes_signed_bins(node);
    stage.are_labels = ops::makes_labels(node);
    if (node.op->layout == Layout::planar) output = node.inputs[0];
  }
  return outputs;
}

std::vector<TracedStage> Stages::with_values(const std::vector<Result>& results, std::size_t frame,
                                             Stream stream) const {
  std::vector<TracedStage> stages = stages_;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Image& image = results[i].images[std::min(frame, results[i].images.size() - 1)];
    const Spec& spec = image.spec();
    stages[i].value = Image(spec.kind() == Kind::image ? Spec::image(spec.shape(), spec.type(), spec.format()) : spec);
    copy(image, stages[i].value, stream);
  }
  return stages;
}

}  // namespace pixlane::cli
