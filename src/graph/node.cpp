#include "graph/node.hpp"

#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "graph/arguments.hpp"

namespace pixlane {
namespace graph {
namespace {

void check_inputs(const Operator& op, const std::vector<Node>& inputs) {
  const OperatorInfo& info = op.info;
  if (inputs.size() > info.inputs.size() || inputs.size() + op.optional_inputs < info.inputs.size()) {
    fail("{} takes {}{} input(s), not {}", info.name,
         op.optional_inputs > 0 ? fmt::format("{} to ", info.inputs.size() - op.optional_inputs) : "",
         info.inputs.size(), inputs.size());
  }
  const auto numbers = std::ranges::count_if(inputs, [](const Node& node) { return node.data().constant.has_value(); });
  if (numbers > 0 && !info.takes_number) fail("{}: an input must be an image, not a number", info.name);
  if (numbers > 0 && numbers == std::ssize(inputs) && op.term == nullptr)
    fail("{}: at least one input must be an image", info.name);
  if (!op.takes_lists && std::ranges::any_of(inputs, [](const Node& node) { return !node.data().list.empty(); }))
    fail("{}: an input must be an image or one number, not a list", info.name);
}

std::optional<Node> folded(const Operator& op, const std::vector<Node>& inputs) {
  const auto is_scalar = [](const Node& node) { return node.data().constant && node.data().list.empty(); };
  if (op.fold == nullptr || !std::ranges::all_of(inputs, is_scalar)) return std::nullopt;
  const double value = op.fold(inputs.front().data().constant.value_or(0), inputs.back().data().constant.value_or(0));
  if (!(std::abs(value) <= std::numeric_limits<float>::max()))
    fail("{} of these numbers is {}, which f32 does not hold", op.info.name, value);
  return constant(value);
}

/// Works out what the node passes on from its inputs.
void inherit(NodeData& node) {
  const auto all = [&](bool NodeData::*flag) {
    return std::ranges::all_of(node.inputs, [&](const Node& input) { return input.data().*flag; });
  };
  const Operator& op = *node.op;
  node.has_no_image = all(&NodeData::has_no_image);
  node.has_param = node.is(Origin::param);
  node.has_free_place = node.inputs.empty() && op.optional_inputs > 0;
  bool are_small = true;
  bool lack_size = true;
  for (const Node& each : node.inputs) {
    const NodeData& input = each.data();
    node.depth = std::max(node.depth, input.depth + 1);
    node.has_param |= input.has_param;
    node.has_free_place |= input.has_free_place && op.continues_formula();
    are_small &= input.is_small || (input.has_no_image && !input.has_free_place);
    lack_size &= input.is_small || input.has_no_image || input.is_free;
    if (input.open_loop == nullptr) continue;
    if (node.open_loop != nullptr && node.open_loop != input.open_loop)
      fail("{}: a value can feed back only on itself; merge the two into the channels of one", op.info.name);
    node.open_loop = input.open_loop;
  }
  node.is_free = op.continues_formula() && (node.has_free_place ? lack_size : node.has_no_image && !node.has_param);
  node.is_small = op.measures || (are_small && !node.is_free);
  if (node.is(Origin::feedback)) node.open_loop = nullptr;
  if (!node.is(Origin::recalled)) return;
  if (node.open_loop != nullptr) fail("previous: first cannot come from a value that is still being bound");
  node.open_loop = node.loop.get();
}

void set_arguments(NodeData& node, std::vector<NamedArgument> arguments, std::vector<NodeArgument> nodes) {
  const OperatorInfo& info = node.op->info;
  std::map<std::size_t, Node> by_index;
  for (const NodeArgument& given : nodes) {
    const NodeData& value = given.value.data();
    if (value.constant) {
      arguments.push_back({given.name, value.list.empty() ? Argument(*value.constant) : Argument(value.list)});
      continue;
    }
    const std::size_t index = parameter_index(info, given.name);
    check_node_argument(info, info.parameters[index], value);
    const Node tied = tied_to(node.inputs.front(), given.value);
    if (!by_index.emplace(index, node.op->adapt_argument != nullptr ? node.op->adapt_argument(tied) : tied).second)
      fail("{}: {} is given twice", info.name, given.name);
  }
  node.arguments.resize(info.parameters.size());
  for (NamedArgument& given : arguments) {
    const std::size_t index = parameter_index(info, given.name);
    if (given.value.index() == 0) continue;
    if (node.arguments[index].index() != 0 || by_index.contains(index))
      fail("{}: {} is given twice", info.name, given.name);
    node.arguments[index] = checked_argument(info, info.parameters[index], std::move(given.value));
  }
  for (std::size_t i = 0; i < info.parameters.size(); ++i) {
    if (node.arguments[i].index() != 0 || by_index.contains(i)) continue;
    if (info.parameters[i].required)
      fail("{}: {} is missing; write {}", info.name, info.parameters[i].name, signature(info));
    node.arguments[i] = info.parameters[i].default_value;
  }
  for (const auto& [index, value] : by_index) {
    node.node_arguments.push_back(index);
    node.inputs.push_back(value);
  }
}

/// Builds graphs again from their leaves up.
class Rebuilder {
 public:
  /// Gives a node's replacement, or nothing to go on to its inputs.
  std::function<std::optional<Node>(const Node&)> leaf;

  Node operator()(const Node& node) {
    const NodeData& data = node.data();
    if (const auto found = known_.find(&data); found != known_.end()) return found->second;
    const std::optional<Node> replacement = leaf(node);
    return known_.emplace(&data, replacement ? *replacement : made_again(data)).first->second;
  }

  std::vector<Node> operator()(std::span<const Node> nodes) {
    std::vector<Node> results;
    results.reserve(nodes.size());
    for (const Node& node : nodes) results.push_back((*this)(node));
    return results;
  }

 private:
  Node made_again(const NodeData& data) {
    const auto name_of = [&](std::size_t index) { return std::string(data.op->info.parameters[index].name); };
    const std::vector<Node> operands = (*this)(std::span(data.inputs).first(data.operand_count()));
    std::vector<NodeArgument> nodes;
    for (const std::size_t index : data.node_arguments)
      nodes.push_back({name_of(index), (*this)(data.inputs[operands.size() + nodes.size()])});
    std::vector<NamedArgument> arguments;
    arguments.reserve(data.arguments.size());
    for (const Argument& value : data.arguments) arguments.push_back({name_of(arguments.size()), value});
    // Each copy of a loop remembers for itself.
    auto& loop = loops_[data.loop.get()];
    if (data.loop && !loop) loop = std::make_shared<char>();
    return written_at(make_node(*data.op, operands, std::move(arguments), std::move(nodes), loop), data.source,
                      data.source_offset);
  }

  std::map<const NodeData*, Node> known_;
  std::map<const void*, std::shared_ptr<const void>> loops_;
};

}  // namespace

const Argument& NodeData::argument(std::string_view name) const { return arguments[parameter_index(op->info, name)]; }

std::optional<std::size_t> NodeData::node_argument(std::string_view name) const {
  const auto found = std::ranges::find(node_arguments, parameter_index(op->info, name));
  return found != node_arguments.end() ? std::optional<std::size_t>(found - node_arguments.begin()) : std::nullopt;
}

std::ptrdiff_t NodeData::word_index(std::string_view name) const {
  const auto& words = op->info.parameters[parameter_index(op->info, name)].words;
  return std::ranges::find(words, word(name)) - words.begin();
}

std::size_t parameter_index(const OperatorInfo& info, std::string_view name) {
  const auto found = std::ranges::find(info.parameters, name, &ParameterInfo::name);
  if (found != info.parameters.end()) return static_cast<std::size_t>(found - info.parameters.begin());
  std::vector<std::string_view> names;
  names.reserve(info.parameters.size());
  for (const ParameterInfo& parameter : info.parameters) names.push_back(parameter.name);
  if (names.empty()) fail("{} takes no arguments, but was given '{}'", info.name, name);
  fail("{} has no argument '{}': expected {}{}", info.name, name, one_of(names), did_you_mean(name, names));
}

Node make_node(const Operator& op, std::vector<Node> inputs, std::vector<NamedArgument> arguments,
               std::vector<NodeArgument> nodes, std::shared_ptr<const void> loop) {
  if (op.of_one_input != nullptr && inputs.size() == 1)
    return make_node(*op.of_one_input, std::move(inputs), std::move(arguments), std::move(nodes));
  check_inputs(op, inputs);
  if (const std::optional<Node> number = nodes.empty() ? folded(op, inputs) : std::nullopt) return *number;
  auto node = std::make_shared<NodeData>();
  node->op = &op;
  node->loop = std::move(loop);
  if (!op.continues_formula()) {
    for (Node& operand : inputs) operand = tied_to(input(), operand);
  }
  node->inputs = std::move(inputs);
  set_arguments(*node, std::move(arguments), std::move(nodes));
  inherit(*node);
  if (node->depth > max_depth) fail("{}: a chain may have at most {} operators", op.info.name, max_depth);
  if (op.check != nullptr) op.check(*node);
  return Node(std::move(node));
}

Node written_at(const Node& node, std::shared_ptr<const std::string> source, std::size_t offset) {
  auto placed = std::make_shared<NodeData>(node.data());
  placed->source = std::move(source);
  placed->source_offset = offset;
  return Node(std::move(placed));
}

Node tied_to(const Node& image, const Node& node) {
  if (!node.data().is_free) return node;
  Rebuilder rebuild;
  rebuild.leaf = [&](const Node& each) -> std::optional<Node> {
    if (!each.data().is_free) return each;
    const bool is_place = each.data().has_free_place && each.data().inputs.empty();
    return is_place ? std::optional(make_node(*each.data().op, {image}, {})) : std::nullopt;
  };
  Node tied = rebuild(node);
  if (tied.data().is_free)
    fail("{} of numbers alone is no image; use it in a formula that has one", node.data().op->info.name);
  return tied;
}

std::vector<Node> substituted(std::span<const Node> outputs, std::span<const Node> inputs) {
  Rebuilder rebuild;
  rebuild.leaf = [&](const Node& each) -> std::optional<Node> {
    if (each.data().op != nullptr) return std::nullopt;
    return each.data().constant ? each : inputs[static_cast<std::size_t>(each.data().input_index)];
  };
  return rebuild(outputs);
}

Node stage_node(std::shared_ptr<const Stage> stage, std::vector<Node> inputs, std::string label) {
  static const auto* const op = new Operator{.info = {.name = "stage"}};
  auto node = std::make_shared<NodeData>();
  node->op = op;
  node->inputs = std::move(inputs);
  node->stage = std::move(stage);
  node->label = std::move(label);
  node->has_no_image = std::ranges::all_of(node->inputs, [](const Node& each) { return each.data().has_no_image; });
  return Node(std::move(node));
}

}  // namespace graph

Node input(int index) {
  if (index < 0 || index >= graph::max_inputs) fail("inputs are in0 to in{}, not in{}", graph::max_inputs - 1, index);
  auto node = std::make_shared<graph::NodeData>();
  node->input_index = index;
  return Node(std::move(node));
}

Node constant(double value) {
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) {
    fail("a number in place of an image must be finite, and within the range of f32, not {}", value);
  }
  auto node = std::make_shared<graph::NodeData>();
  node->constant = value + 0.0;
  node->has_no_image = true;
  return Node(std::move(node));
}

Node per_channel(std::vector<double> numbers) {
  if (numbers.empty() || numbers.size() > 4)
    fail("a list in a formula has a number for each of 1 to 4 channels, not {}", numbers.size());
  for (double& number : numbers) number = constant(number).data().constant.value_or(0);
  auto node = std::make_shared<graph::NodeData>(constant(numbers.front()).data());
  if (numbers.size() > 1) node->list = std::move(numbers);
  return Node(std::move(node));
}

}  // namespace pixlane
