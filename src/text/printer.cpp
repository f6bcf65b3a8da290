#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/infix.hpp"
#include "text/text.hpp"

namespace pixlane::text {
namespace {

/// The operator applied to `operands` and to those of its arguments that are not defaults. `nodes` has the text of each
/// argument that is a node.
std::string call_text(const graph::NodeData& node, const std::vector<std::string>& operands, std::size_t longest,
                      const std::vector<std::string>& nodes = {}) {
  const OperatorInfo& info = node.op->info;
  std::string list;
  const auto append = [&](const std::string& item) { list.append(list.empty() ? "" : ", ").append(item); };
  std::ranges::for_each(operands, append);
  bool has_named = false;
  for (std::size_t i = 0; i < info.parameters.size(); ++i) {
    const ParameterInfo& parameter = info.parameters[i];
    const auto found = std::ranges::find(node.node_arguments, i);
    const bool given = found != node.node_arguments.end();
    if (!given && node.arguments[i] == parameter.default_value) {
      has_named |= i < node.op->unnamed_parameters;
      continue;
    }
    std::string value =
        given ? nodes[static_cast<std::size_t>(found - node.node_arguments.begin())] : to_string(node.arguments[i]);
    if (value.size() > longest) value = "[...]";
    has_named |= given || !(parameter.required || i < node.op->unnamed_parameters);
    append(has_named ? fmt::format("{}={}", parameter.name, value) : value);
  }
  return std::string(info.name) + (list.empty() ? "" : "(" + list + ")");
}

/// Text, and how tightly its outermost operator binds.
struct Printed {
  static constexpr int pipe = 0;

  std::string text;
  int precedence = ops::binds::exponent + 1;

  std::string at_least(int wanted) const { return precedence < wanted ? "(" + text + ")" : text; }
};

Printed number_text(const graph::NodeData& node) {
  if (!node.list.empty()) return {to_string(Argument(node.list))};
  const double number = node.constant.value_or(0);
  return number < 0 ? Printed{to_string(number), ops::binds::minus} : Printed{to_string(number)};
}

Printed formula_text(const graph::NodeData& node, const std::vector<Printed>& operands) {
  const int own = node.op->precedence;
  const std::string_view sign = node.op->info.name;
  if (own == 0) {
    std::vector<std::string> texts;
    texts.reserve(operands.size());
    for (const Printed& operand : operands) texts.push_back(operand.text);
    return {call_text(node, texts, std::string::npos)};
  }
  if (operands.size() == 1)
    return {fmt::format("{}{}{}", sign, own == ops::binds::negation ? " " : "", operands[0].at_least(own)), own};
  const bool leans_left = own != ops::binds::exponent && own != ops::binds::comparison;
  return {fmt::format("{} {} {}", operands[0].at_least(leans_left ? own : own + 1), sign,
                      operands[1].at_least(own == ops::binds::exponent ? ops::binds::minus : own + 1)),
          own};
}

Printed outline(const graph::NodeData& node, int levels) {
  if (node.constant) return number_text(node);
  if (node.op == nullptr) return {fmt::format("in{}", node.input_index)};
  if (node.is(graph::Origin::param)) return {fmt::format("param({})", node.word("name"))};
  if (node.op->term == nullptr) return {std::string(node.op->info.name)};
  if (levels == 0) return {"..."};
  std::vector<Printed> operands;
  operands.reserve(node.inputs.size());
  for (const Node& input : node.inputs) operands.push_back(outline(input.data(), levels - 1));
  return formula_text(node, operands);
}

class Printer {
 public:
  explicit Printer(const graph::Graph& graph) : graph_(graph), names_(graph.entries().size()) {}

  std::string run() && {
    std::string text;
    int bound = 0;
    for (int index = 0; index < std::ssize(names_); ++index) {
      const graph::NodeData& node = *graph_[index].node;
      // What is inside a loop can only be written in the statement that binds the loop's name.
      const bool ends_loop = node.is(graph::Origin::feedback);
      if (!ends_loop && (node.op == nullptr || graph_[index].uses < 2 || node.open_loop != nullptr)) continue;
      const std::string name = being_bound_ = fmt::format("v{}", ++bound);
      text += fmt::format("{} = {}; ", name, expression(ends_loop ? graph_[index].inputs[0] : index).text);
      names_[static_cast<std::size_t>(index)] = name;
    }
    const char* comma = "";
    for (const int output : graph_.outputs()) text += std::exchange(comma, ", ") + expression(output).text;
    return text;
  }

 private:
  Printed expression(int index) const {
    if (const std::string& name = names_[static_cast<std::size_t>(index)]; !name.empty()) return {name};
    const graph::Graph::Entry& entry = graph_[index];
    const graph::NodeData& node = *entry.node;
    if (node.constant) return number_text(node);
    if (node.op == nullptr) return {graph_.input_count() == 1 ? "in" : fmt::format("in{}", node.input_index)};
    if (node.op->term != nullptr) {
      std::vector<Printed> operands;
      operands.reserve(entry.inputs.size());
      for (const int input : entry.inputs) operands.push_back(expression(input));
      return formula_text(node, operands);
    }

    if (node.is(graph::Origin::recalled)) {
      return {fmt::format("previous({}, first={})", being_bound_,
                          node.has("first") ? to_string(node.argument("first")) : expression(entry.inputs[0]).text)};
    }
    const std::span<const int> own = std::span(entry.inputs).first(node.operand_count());
    if (own.empty()) return {call_text(node, {}, std::string::npos)};
    std::vector<std::string> nodes;
    for (const std::size_t index : node.node_arguments) {
      std::string& text = nodes.emplace_back(expression(entry.inputs[own.size() + nodes.size()]).text);
      // `level=otsu` would be the parameter's word.
      if (std::ranges::count(node.op->info.parameters[index].words, text) > 0) text += "(in)";
    }

    // The first input is piped in where it is the only image.
    const auto is_number = [&](int input) { return graph_[input].node->constant.has_value(); };
    const bool piped = std::ranges::all_of(own.subspan(1), is_number);
    std::vector<std::string> operands;
    for (const int input : own.subspan(piped ? 1 : 0)) operands.push_back(expression(input).text);
    std::string call = call_text(node, operands, std::string::npos, nodes);
    if (!piped || (graph_[own[0]].node->input_index == 0 && graph_.input_count() == 1)) return {call};
    return {expression(own[0]).text + " | " + call, Printed::pipe};
  }

  const graph::Graph& graph_;
  std::vector<std::string> names_;
  std::string being_bound_;
};

}  // namespace

std::string print(const graph::Graph& graph) { return Printer(graph).run(); }

std::string label(const graph::NodeData& node) {
  constexpr std::size_t longest_argument = 48;
  if (node.op == nullptr || node.op->term != nullptr) {
    for (int levels = 4;; --levels) {
      std::string text = outline(node, levels).text;
      if (text.size() <= longest_argument || levels == 1) return text;
    }
  }
  std::vector<std::string> numbers;
  std::vector<std::string> nodes;
  for (std::size_t i = 0; const Node& input : node.inputs) {
    if (i++ >= node.operand_count()) nodes.push_back(outline(input.data(), 2).text);
    if (input.data().constant) numbers.push_back(number_text(input.data()).text);
  }
  return call_text(node, numbers, longest_argument, nodes);
}

}  // namespace pixlane::text
