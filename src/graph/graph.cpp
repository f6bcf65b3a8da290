#include "graph/graph.hpp"

#include <map>
#include <set>
#include <tuple>

#include "core/fail.hpp"

namespace pixlane::graph {
namespace {

/// Everything that decides what an entry computes.
auto identity(const Graph::Entry& entry) {
  const NodeData& node = *entry.node;
  return std::tie(entry.inputs, node.op, node.input_index, node.constant, node.list, node.arguments, node.stage);
}

class Flattener {
 public:
  explicit Flattener(std::vector<Graph::Entry>& entries) : entries_(entries), distinct_(ByIdentity{&entries}) {}

  int add(const NodeData& node) {
    if (const auto seen = seen_.find(&node); seen != seen_.end()) return seen->second;
    Graph::Entry entry{&node, {}, 0};
    for (const Node& input : node.inputs) entry.inputs.push_back(add(input.data()));
    entries_.push_back(std::move(entry));
    const auto [index, is_new] = distinct_.insert(entries_.size() - 1);
    if (!is_new) entries_.pop_back();
    return seen_[&node] = static_cast<int>(*index);
  }

 private:
  struct ByIdentity {
    const std::vector<Graph::Entry>* entries;
    bool operator()(std::size_t a, std::size_t b) const { return identity((*entries)[a]) < identity((*entries)[b]); }
  };

  std::vector<Graph::Entry>& entries_;
  std::map<const NodeData*, int> seen_;
  std::set<std::size_t, ByIdentity> distinct_;
};

}  // namespace

Graph::Graph(std::vector<Node> outputs) : output_nodes_(std::move(outputs)) {
  if (output_nodes_.empty()) fail("a pipeline needs at least one output");
  Flattener flattener(entries_);
  for (Node& output : output_nodes_) {
    output = tied_to(input(), output);
    if (output.data().constant) fail("a pipeline's output must be an image, not a number");
    outputs_.push_back(flattener.add(output.data()));
  }
  for (const Entry& entry : entries_) {
    input_count_ = std::max(input_count_, entry.node->input_index + 1);
    if (const Operator* op = entry.node->op) {
      takes_boxes_ |= op->takes_boxes;
      reduces_frames_ |= op->reduces_frames();
    }
    for (const int input : entry.inputs) ++entries_[static_cast<std::size_t>(input)].uses;
  }
  for (const int output : outputs_) ++entries_[static_cast<std::size_t>(output)].uses;
}

bool Graph::operator==(const Graph& other) const {
  return outputs_ == other.outputs_ && std::ranges::equal(entries_, other.entries_, {}, identity, identity);
}

}  // namespace pixlane::graph
