#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "text/text.hpp"

namespace pixlane::text {
namespace {

/// The operator applied to `operands` and to those of its arguments that are not defaults.
std::string call_text(const graph::NodeData& node, const std::vector<std::string>& operands, std::size_t longest) {
  const OperatorInfo& info = node.op->info;
  std::string list;
  const auto append = [&](const std::string& item) { list += (list.empty() ? "" : ", ") + item; };
  std::ranges::for_each(operands, append);
  for (std::size_t i = 0; i < info.parameters.size(); ++i) {
    const ParameterInfo& parameter = info.parameters[i];
    if (node.arguments[i] == parameter.default_value) continue;
    std::string value = to_string(node.arguments[i]);
    if (value.size() > longest) value = "[...]";
    append(parameter.required ? value : fmt::format("{}={}", parameter.name, value));
  }
  return list.empty() ? std::string(info.name) : fmt::format("{}({})", info.name, list);
}

class Printer {
 public:
  explicit Printer(const graph::Graph& graph) : graph_(graph), names_(graph.entries().size()) {}

  std::string run() && {
    std::string text;
    int bound = 0;
    for (int index = 0; index < std::ssize(names_); ++index) {
      if (graph_[index].node->op == nullptr || graph_[index].uses < 2) continue;
      const std::string name = fmt::format("v{}", ++bound);
      text += fmt::format("{} = {}; ", name, expression(index));
      names_[static_cast<std::size_t>(index)] = name;
    }
    const char* comma = "";
    for (const int output : graph_.outputs()) text += std::exchange(comma, ", ") + expression(output);
    return text;
  }

 private:
  std::string expression(int index) const {
    if (const std::string& name = names_[static_cast<std::size_t>(index)]; !name.empty()) return name;
    const graph::Graph::Entry& entry = graph_[index];
    const graph::NodeData& node = *entry.node;
    if (node.constant) return to_string(*node.constant);
    if (node.op == nullptr) return graph_.input_count() == 1 ? "in" : fmt::format("in{}", node.input_index);

    // The first input is piped in where it is the only image.
    const auto is_number = [&](int input) { return graph_[input].node->constant.has_value(); };
    const bool piped = std::all_of(entry.inputs.begin() + 1, entry.inputs.end(), is_number);
    std::vector<std::string> operands;
    for (std::size_t i = piped ? 1 : 0; i < entry.inputs.size(); ++i) operands.push_back(expression(entry.inputs[i]));
    std::string call = call_text(node, operands, std::string::npos);
    if (!piped || (graph_[entry.inputs[0]].node->input_index == 0 && graph_.input_count() == 1)) return call;
    return expression(entry.inputs[0]) + " | " + call;
  }

  const graph::Graph& graph_;
  std::vector<std::string> names_;
};

}  // namespace

std::string print(const graph::Graph& graph) { return Printer(graph).run(); }

std::string label(const graph::NodeData& node) {
  constexpr std::size_t longest_argument = 48;
  std::vector<std::string> numbers;
  for (const Node& input : node.inputs) {
    if (const auto& number = input.data().constant) numbers.push_back(to_string(*number));
  }
  return call_text(node, numbers, longest_argument);
}

}  // namespace pixlane::text
