#include "graph/node.hpp"

#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "core/words.hpp"

namespace pixlane {
namespace graph {
namespace {

constexpr std::array<std::string_view, 2> flag_words{"true", "false"};

/// Checks one argument against its parameter.
class ArgumentCheck {
 public:
  ArgumentCheck(const OperatorInfo& info, const ParameterInfo& parameter) : info_(info), parameter_(parameter) {}

  Argument operator()(Argument value) const {
    switch (parameter_.kind) {
      case ParameterKind::integer:
      case ParameterKind::number:
        if (!parameter_.words.empty() && !std::holds_alternative<double>(value))
          return word(value, parameter_.words, "a number, or ");
        return number(value);
      case ParameterKind::flag:
        return word(value, flag_words, "");
      case ParameterKind::choice:
        return word(value, parameter_.words, "");
      case ParameterKind::list:
        if (auto* numbers = std::get_if<std::vector<double>>(&value)) return list(std::move(*numbers));
        if (const auto* one = std::get_if<double>(&value); one != nullptr && parameter_.min <= 1) return list({*one});
        refuse("a list of numbers such as [1, 2, 1]", value);
      case ParameterKind::matrix:
        if (auto* rows = std::get_if<Matrix>(&value)) return matrix(std::move(*rows));
        if (auto* row = std::get_if<std::vector<double>>(&value)) return matrix({std::move(*row)});
        if (parameter_.words.empty()) refuse("rows of numbers such as [[1, 2], [3, 4]]", value);
        return word(value, parameter_.words, "rows of numbers such as [[1, 2], [3, 4]], or ");
    }
    fail<InternalError>("{}: {} has no kind", info_.name, parameter_.name);
  }

 private:
  [[noreturn]] void refuse(std::string_view expected, const Argument& value, std::string_view hint = "") const {
    const bool is_list = std::holds_alternative<std::vector<double>>(value) || std::holds_alternative<Matrix>(value);
    fail("{}: {} must be {}, not {}{}", info_.name, parameter_.name, expected, is_list ? "that list" : to_string(value),
         hint);
  }

  /// Adding 0 turns -0 into 0, so that pipelines that compare equal compute the same.
  double finite(double value) const {
    if (!(std::abs(value) <= std::numeric_limits<float>::max())) refuse("finite, and within the range of f32", value);
    return value + 0.0;
  }

  double number(const Argument& value) const {
    const bool whole = parameter_.kind == ParameterKind::integer;
    const double* given = std::get_if<double>(&value);
    if (given == nullptr || (whole && *given != std::floor(*given))) {
      const auto rows = std::ranges::find(info_.parameters, ParameterKind::matrix, &ParameterInfo::kind);
      const bool is_misplaced = std::holds_alternative<Matrix>(value) && rows != info_.parameters.end();
      refuse(whole ? "a whole number" : "a number", value,
             is_misplaced ? fmt::format("; give it as {}=", rows->name) : "");
    }
    if (*given < parameter_.min || *given > parameter_.max) {
      refuse(std::isinf(parameter_.max) ? fmt::format("at least {}", parameter_.min)
                                        : fmt::format("from {} to {}", parameter_.min, parameter_.max),
             value);
    }
    return finite(*given);
  }

  std::string word(const Argument& value, std::span<const std::string_view> words, std::string_view others) const {
    const auto* given = std::get_if<std::string>(&value);
    std::string lower = given != nullptr ? lower_case(*given) : "";
    if (std::ranges::find(words, lower) != words.end()) return lower;
    refuse(std::string(others) + one_of(words), value, given != nullptr ? did_you_mean(lower, words) : "");
  }

  void check_length(std::size_t length, std::string_view what) const {
    if (static_cast<double>(length) < parameter_.min || static_cast<double>(length) > parameter_.max) {
      fail("{}: {} must have {} to {} {}, not {}", info_.name, parameter_.name, parameter_.min, parameter_.max, what,
           length);
    }
  }

  std::vector<double> list(std::vector<double> numbers) const {
    check_length(numbers.size(), parameter_.kind == ParameterKind::list ? "numbers" : "columns");
    for (double& value : numbers) value = finite(value);
    return numbers;
  }

  Matrix matrix(Matrix rows) const {
    check_length(rows.size(), "rows");
    for (std::size_t y = 0; y < rows.size(); ++y) {
      if (rows[y].size() != rows[0].size()) {
        fail("{}: the rows of {} must be equally long, but row 1 has {} numbers and row {} has {}", info_.name,
             parameter_.name, rows[0].size(), y + 1, rows[y].size());
      }
      rows[y] = list(std::move(rows[y]));
    }
    return rows;
  }

  const OperatorInfo& info_;
  const ParameterInfo& parameter_;
};

bool has_no_image(const Node& node) { return node.data().constant || node.data().is_free; }

void check_inputs(const Operator& op, const std::vector<Node>& inputs) {
  const OperatorInfo& info = op.info;
  if (inputs.size() > info.inputs.size() || inputs.size() + op.optional_inputs < info.inputs.size()) {
    fail("{} takes {}{} input(s), not {}", info.name,
         op.optional_inputs > 0 ? fmt::format("{} to ", info.inputs.size() - op.optional_inputs) : "",
         info.inputs.size(), inputs.size());
  }
  const auto numbers = std::ranges::count_if(inputs, [](const Node& node) { return node.data().constant.has_value(); });
  if (numbers > 0 && !info.takes_number) fail("{}: an input must be an image, not a number", info.name);
  if (numbers == std::ssize(inputs) && op.term == nullptr) fail("{}: at least one input must be an image", info.name);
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

/// Builds a graph again from its leaves up. `leaf` gives a node's replacement, or nothing to go on to its inputs.
template <class Leaf>
Node rebuilt(const Node& node, const Leaf& leaf, std::map<const NodeData*, Node>& known) {
  const NodeData& data = node.data();
  if (const auto found = known.find(&data); found != known.end()) return found->second;
  std::optional<Node> made = leaf(node);
  if (!made) {
    std::vector<Node> inputs;
    inputs.reserve(data.inputs.size());
    for (const Node& input : data.inputs) inputs.push_back(rebuilt(input, leaf, known));
    std::vector<NamedArgument> arguments;
    arguments.reserve(data.arguments.size());
    for (const Argument& argument : data.arguments)
      arguments.push_back({std::string(data.op->info.parameters[arguments.size()].name), argument});
    made = written_at(make_node(*data.op, std::move(inputs), std::move(arguments)), data.source, data.source_offset);
  }
  return known.emplace(&data, *made).first->second;
}

}  // namespace

const Argument& NodeData::argument(std::string_view name) const { return arguments[parameter_index(op->info, name)]; }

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

Argument checked_argument(const OperatorInfo& info, const ParameterInfo& parameter, Argument value) {
  return ArgumentCheck(info, parameter)(std::move(value));
}

Node make_node(const Operator& op, std::vector<Node> inputs, std::vector<NamedArgument> arguments) {
  const OperatorInfo& info = op.info;
  check_inputs(op, inputs);
  if (const std::optional<Node> number = folded(op, inputs)) return *number;
  auto node = std::make_shared<NodeData>();
  node->op = &op;
  node->is_free = op.continues_formula() && std::ranges::all_of(inputs, has_no_image);
  if (!op.continues_formula()) {
    for (Node& operand : inputs) operand = tied_to(input(), operand);
  }
  node->inputs = std::move(inputs);
  for (const Node& input : node->inputs) node->depth = std::max(node->depth, input.data().depth + 1);
  if (node->depth > max_depth) fail("{}: a chain may have at most {} operators", info.name, max_depth);

  node->arguments.resize(info.parameters.size());
  for (NamedArgument& given : arguments) {
    const std::size_t index = parameter_index(info, given.name);
    if (given.value.index() == 0) continue;
    if (node->arguments[index].index() != 0) fail("{}: {} is given twice", info.name, given.name);
    node->arguments[index] = checked_argument(info, info.parameters[index], std::move(given.value));
  }
  for (std::size_t i = 0; i < info.parameters.size(); ++i) {
    if (node->arguments[i].index() != 0) continue;
    if (info.parameters[i].required)
      fail("{}: {} is missing; write {}", info.name, info.parameters[i].name, signature(info));
    node->arguments[i] = info.parameters[i].default_value;
  }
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
  const auto leaf = [&](const Node& each) -> std::optional<Node> {
    const NodeData& data = each.data();
    if (data.constant) return each;
    return data.inputs.empty() && data.op->optional_inputs > 0 ? std::optional(make_node(*data.op, {image}, {}))
                                                               : std::nullopt;
  };
  std::map<const NodeData*, Node> known;
  Node tied = rebuilt(node, leaf, known);
  if (tied.data().is_free)
    fail("{} of numbers alone is no image; use it in a formula that has one", node.data().op->info.name);
  return tied;
}

std::vector<Node> substituted(std::span<const Node> outputs, std::span<const Node> inputs) {
  const auto leaf = [&](const Node& each) -> std::optional<Node> {
    if (each.data().op != nullptr) return std::nullopt;
    return each.data().constant ? each : inputs[static_cast<std::size_t>(each.data().input_index)];
  };
  std::map<const NodeData*, Node> known;
  std::vector<Node> results;
  results.reserve(outputs.size());
  for (const Node& output : outputs) results.push_back(rebuilt(output, leaf, known));
  return results;
}

Node stage_node(std::shared_ptr<const Stage> stage, std::vector<Node> inputs, std::string label) {
  static const auto* const op = new Operator{.info = {.name = "stage"}};
  auto node = std::make_shared<NodeData>();
  node->op = op;
  node->inputs = std::move(inputs);
  node->stage = std::move(stage);
  node->label = std::move(label);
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
