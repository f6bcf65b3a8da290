#include "cli/parts.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <pixlane/operators.hpp>

#include "core/fail.hpp"
#include "ops/frames.hpp"
#include "ops/parameters.hpp"
#include "runtime/engine.hpp"

namespace pixlane::cli {
namespace {

bool reduces(const graph::NodeData& node) {
  return node.op != nullptr && node.op->kind == graph::StageKind::frame_reduction;
}

/// An accumulator takes three axes, and a histogram has two.
ConstView with_three_axes(const ConstView& frame) {
  const Dims& dims = frame.spec().dims();
  if (dims.rank() != 2) return frame;
  return {frame.data(), Spec::array({dims[0], 1, dims[1]}, frame.type()), frame.stride(), frame.memory()};
}

}  // namespace

void Reduction::add(const ConstView& frame, const Options& options, std::int64_t window) {
  if (!accumulator_) {
    frame_ = frame.spec();
    options_ = options;
    window_ = window;
    accumulator_.emplace(with_three_axes(frame).spec(),
                         AccumulatorOptions{.window = window, .device = options.device, .threads = options.threads});
  }
  if (frame.spec() != frame_) {
    fail("{} needs frames that are alike, but the first is {} and this one {}", is_mean_ ? "mean_frames" : "sum_frames",
         to_string(frame_), to_string(frame.spec()));
  }
  accumulator_->add(with_three_axes(frame));
}

Image Reduction::result() const {
  Image image = reduced();
  if (frame_.dims().rank() != 2) return image;
  return {View(image.data(), Spec::array(frame_.dims(), image.type()), image.stride(), image.memory()), image.owner()};
}

Image Reduction::reduced() const {
  if (!accumulator_) fail("there are no frames to add up");
  if (is_mean_) return accumulator_->mean(type_);
  // The total had to be wide enough for any number of frames.
  const Type type = ops::sum_type(frame_.type(), std::max(window_, accumulator_->count()), type_);
  const Image sum = accumulator_->sum();
  return sum.type() == type ? sum : Pipeline(convert(input(), type), options_)(sum);
}

Parts::Parts(Pipeline pipeline)
    : pipeline_(std::move(pipeline)), slot_count_(static_cast<std::size_t>(pipeline_.input_count())) {
  for (const graph::Graph::Entry& entry : pipeline_.engine().graph().entries()) {
    std::optional<Slot>& slot = slots_.emplace_back();
    if (entry.node->input_index >= 0) slot = entry.node->input_index;
    if (reduces(*entry.node)) slot = slot_count_++;
  }
}

Part Parts::extract(const std::vector<int>& entries) const {
  const graph::Graph& graph = pipeline_.engine().graph();
  std::vector<Slot> inputs;
  std::map<int, Node> built;
  const std::function<Node(int)> build = [&](int index) {
    if (const auto found = built.find(index); found != built.end()) return found->second;
    const graph::NodeData& node = *graph[index].node;
    if (node.constant) return constant(*node.constant);
    if (const std::optional<Slot>& slot = slots_[static_cast<std::size_t>(index)]) {
      inputs.push_back(*slot);
      return built.emplace(index, input(static_cast<int>(inputs.size()) - 1)).first->second;
    }
    std::vector<Node> operands;
    std::ranges::transform(graph[index].inputs, std::back_inserter(operands), build);
    return built.emplace(index, graph::with_inputs(node, std::move(operands))).first->second;
  };
  std::vector<Node> outputs;
  std::ranges::transform(entries, std::back_inserter(outputs), build);
  return {Pipeline(outputs, pipeline_.options()), inputs};
}

std::vector<ReductionPass> Parts::reduction_passes() const {
  const graph::Graph& graph = pipeline_.engine().graph();
  // Reductions that read the same slots share a pass. Their entries are in order, and so are the passes' first ones.
  struct Group {
    std::vector<Slot> reads;
    std::vector<int> entries{};
    std::vector<Reduction> reductions{};
  };
  std::vector<Group> groups;
  for (int index = 0; const graph::Graph::Entry& entry : graph.entries()) {
    const std::optional<Slot>& slot = slots_[static_cast<std::size_t>(index++)];
    if (!slot || !reduces(*entry.node)) continue;
    std::vector<Slot> reads = extract(entry.inputs).inputs;
    std::ranges::sort(reads);
    auto group = std::ranges::find(groups, reads, &Group::reads);
    if (group == groups.end()) group = groups.insert(group, {reads});
    group->entries.push_back(entry.inputs[0]);
    group->reductions.emplace_back(*slot, entry.node->op->info.name == "mean_frames", ops::type_argument(*entry.node));
  }
  std::vector<ReductionPass> passes;
  passes.reserve(groups.size());
  for (Group& group : groups) passes.push_back({extract(group.entries), std::move(group.reductions)});
  return passes;
}

Part Parts::for_outputs(const std::vector<std::size_t>& outputs) const {
  std::vector<int> entries;
  entries.reserve(outputs.size());
  for (const std::size_t output : outputs) entries.push_back(pipeline_.engine().graph().outputs()[output]);
  return extract(entries);
}

}  // namespace pixlane::cli
