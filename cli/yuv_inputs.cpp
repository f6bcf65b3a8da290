#include "cli/yuv_inputs.hpp"

#include <map>
#include <pixlane/operators/formats.hpp>

#include "cli/settings.hpp"
#include "core/fail.hpp"
#include "ops/conventions.hpp"
#include "runtime/engine.hpp"
#include "runtime/yuv_input.hpp"

namespace pixlane::cli {
namespace {

Pipeline with_rgb_in_decoders(const Pipeline& pipeline, std::vector<Feed>& feeds) {
  const graph::Graph& graph = pipeline.engine().graph();
  std::map<std::size_t, io::YuvStandard> standards;
  std::vector<Node> nodes;
  bool changed = false;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    const graph::NodeData& node = *entry.node;
    std::vector<Node> operands;
    operands.reserve(entry.inputs.size());
    for (const int operand : entry.inputs) operands.push_back(nodes[static_cast<std::size_t>(operand)]);
    const std::optional<RgbOptions> conversion = ops::yuv_conversion(node);
    const int source = conversion ? graph[entry.inputs[0]].node->input_index : -1;
    const auto input = static_cast<std::size_t>(source);
    if (!conversion || source < 0 || !feeds[input].first_origin().provenance.video) {
      nodes.push_back(graph::with_inputs(node, std::move(operands)));
      continue;
    }
    if (conversion->matrix > YuvMatrix::bt709)
      fail<UsageError>("in{} is decoded as BT.601 or BT.709; a video file that names another matrix needs no rgb",
                       input);
    const io::YuvStandard standard{conversion->matrix == YuvMatrix::bt709, conversion->range == YuvRange::full};
    if (standards.emplace(input, standard).first->second != standard) {
      fail<UsageError>("in{} becomes RGB as it is read, so each rgb of it needs the same matrix and range", input);
    }
    nodes.push_back(rgb(operands[0]));
    if (standard == io::YuvStandard{}) continue;
    feeds[input].set_yuv_standard(standard);
    changed = true;
  }
  if (!changed) return pipeline;
  std::vector<Node> outputs;
  for (const int output : graph.outputs()) outputs.push_back(nodes[static_cast<std::size_t>(output)]);
  return Pipeline(outputs, pipeline.options());
}

}  // namespace

Pipeline with_yuv_decoded(const Pipeline& pipeline, std::vector<Feed>& feeds) {
  Pipeline fitted = with_rgb_in_decoders(pipeline, feeds);
  for (int index = 0; Feed & feed : feeds) {
    if (const std::optional<io::YuvStandard> standard = feed.keep_yuv())
      fitted = runtime::for_yuv_input(fitted, index, standard->as_options());
    ++index;
  }
  return fitted;
}

}  // namespace pixlane::cli
