#include "graph/graph.hpp"

#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include "core/fail.hpp"
#include "core/work_memory.hpp"

namespace pixlane::graph {
namespace {

/// Everything that decides what an entry computes.
auto identity(const Graph::Entry& entry) {
  const NodeData& node = *entry.node;
  return std::tie(entry.inputs, node.op, node.input_index, node.constant, node.list, node.arguments,
                  node.node_arguments, entry.loop, node.stage);
}

class Flattener {
 public:
  explicit Flattener(std::vector<Graph::Entry>& entries) : entries_(entries) {}

  /// Each use of a param.
  std::vector<Node> params;

  int add(const Node& handle) {
    const NodeData& node = handle.data();
    if (const auto seen = seen_.find(&node); seen != seen_.end()) return seen->second;
    Graph::Entry entry{&node, {}, 0};
    for (const Node& input : node.inputs) entry.inputs.push_back(add(input));
    if (node.loop) entry.loop = loops_.try_emplace(node.loop.get(), std::ssize(loops_) + 1).first->second;
    if (node.is(Origin::param)) params.push_back(handle);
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
  WorkMemory memory_;
  std::pmr::map<const NodeData*, int> seen_{&memory_};
  std::map<const void*, int> loops_;
  std::pmr::set<std::size_t, ByIdentity> distinct_{ByIdentity{&entries_}, &memory_};
};

}  // namespace

Graph::Graph(std::vector<Node> outputs) : output_nodes_(std::move(outputs)) {
  if (output_nodes_.empty()) fail("a pipeline needs at least one output");
  entries_.reserve(4);
  Flattener flattener(entries_);
  for (Node& output : output_nodes_) {
    if (output.data().is_free) output = tied_to(input(), output);
    if (output.data().constant) fail("a pipeline's output must be an image, not a number");
    if (output.data().has_no_image) fail("a pipeline's output must come from an image, not from params alone");
    if (output.data().open_loop != nullptr) fail("the node that feedback gives to its rule cannot be used outside it");
    outputs_.push_back(flattener.add(output));
  }
  for (const Node& use : flattener.params) declare_param(use);
  for (const Entry& entry : entries_) {
    input_count_ = std::max(input_count_, entry.node->input_index + 1);
    if (const Operator* op = entry.node->op) {
      if (op->box_columns != nullptr) note_boxes(entry);
      has_state_ |= op->origin == Origin::previous || op->origin == Origin::recalled;
      reduces_frames_ |= op->reduces_frames();
    }
    for (const int input : entry.inputs) ++entries_[static_cast<std::size_t>(input)].uses;
  }
  for (const int output : outputs_) ++entries_[static_cast<std::size_t>(output)].uses;
}

void Graph::declare_param(const Node& node) {
  const NodeData& use = node.data();
  const std::string& name = use.word("name");
  const std::optional<std::size_t> known = find_param(name);
  DeclaredParam& param =
      known ? params_[*known] : params_.emplace_back(DeclaredParam{name, use.choice<Scope>("per"), node});
  if (param.per != use.choice<Scope>("per")) fail("param({}) is used with two values of per", name);
  if (!use.has("default")) return;
  const Argument& value = use.argument("default");
  if (param.default_value && param.node.data().argument("default") != value) fail("param({}) has two defaults", name);
  param.node = node;
  if (const auto* rows = std::get_if<Matrix>(&value)) param.default_value.emplace(name, *rows);
  if (const auto* list = std::get_if<std::vector<double>>(&value)) param.default_value.emplace(name, *list);
  if (const auto* number = std::get_if<double>(&value)) param.default_value.emplace(name, *number);
}

std::optional<std::size_t> Graph::find_param(std::string_view name) const {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  const auto found = std::ranges::find_if(
      params_, [&](const DeclaredParam& param) { return std::ranges::equal(param.name, name, {}, lower, lower); });
  return found != params_.end() ? std::optional<std::size_t>(found - params_.begin()) : std::nullopt;
}

/// A call has one list of patches.
void Graph::note_boxes(const Entry& entry) {
  const NodeData& node = *entry.node;
  const int columns = node.takes_boxes() ? node.op->box_columns(node) : 0;
  const std::optional<int> table = node.takes_boxes() ? std::nullopt : std::optional(entry.inputs.back());
  if ((takes_boxes() || box_table_) && (columns != box_columns_ || table != box_table_))
    fail("{}: all patches of a pipeline must come from the same boxes", node.op->info.name);
  box_columns_ = columns;
  box_table_ = table;
}

std::vector<Node> Graph::edited(const std::function<void(int, NodeData&)>& edit) const {
  std::vector<Node> nodes;
  for (const Entry& entry : entries_) {
    NodeData node = *entry.node;
    edit(static_cast<int>(nodes.size()), node);
    std::vector<Node> inputs;
    inputs.reserve(entry.inputs.size());
    for (const int input : entry.inputs) inputs.push_back(nodes[static_cast<std::size_t>(input)]);
    nodes.push_back(with_inputs(std::move(node), std::move(inputs)));
  }
  return nodes;
}

std::vector<Node> Graph::outputs_among(const std::vector<Node>& nodes) const {
  std::vector<Node> outputs;
  outputs.reserve(outputs_.size());
  for (const int output : outputs_) outputs.push_back(nodes[static_cast<std::size_t>(output)]);
  return outputs;
}

bool Graph::operator==(const Graph& other) const {
  return outputs_ == other.outputs_ && std::ranges::equal(entries_, other.entries_, {}, identity, identity);
}

}  // namespace pixlane::graph
