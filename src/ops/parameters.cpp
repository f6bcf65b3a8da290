#include "ops/parameters.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/samples.hpp"

namespace pixlane::ops {

ParameterInfo choice_parameter(std::string_view name, std::string_view help, std::vector<std::string_view> words,
                               std::string_view default_word) {
  return {.name = name,
          .kind = ParameterKind::choice,
          .help = help,
          .required = default_word.empty(),
          .default_value = default_word.empty() ? Argument() : Argument(std::string(default_word)),
          .words = std::move(words)};
}

ParameterInfo whole_parameter(std::string_view name, std::string_view help, double min, double max,
                              std::optional<double> default_value) {
  return {.name = name,
          .kind = ParameterKind::integer,
          .help = help,
          .required = !default_value,
          .default_value = default_value ? Argument(*default_value) : Argument(),
          .min = min,
          .max = max};
}

ParameterInfo flag_parameter(std::string_view name, std::string_view help) {
  return {.name = name, .kind = ParameterKind::flag, .help = help, .default_value = std::string("false")};
}

ParameterInfo border_parameter() {
  return choice_parameter("border", "How the image goes on past its edges.",
                          {"mirror", "reflect", "replicate", "constant"}, "mirror");
}

ParameterInfo blank_border_parameter() {
  ParameterInfo parameter = border_parameter();
  parameter.default_value = std::string("constant");
  return parameter;
}

ParameterInfo border_value_parameter() {
  return {.name = "value", .help = "The sample outside the image, for border=constant.", .default_value = 0.0};
}

ParameterInfo norm_parameter(std::string_view default_word) {
  return choice_parameter("norm", "How a gradient's length is measured.", {"l1", "l2"}, default_word);
}

ParameterInfo type_parameter(std::string_view help, bool required) {
  return {.name = "type",
          .kind = ParameterKind::choice,
          .help = help,
          .required = required,
          .words = {"u8", "u16", "i16", "u32", "f32"}};
}

graph::Halo halo_of(const graph::NodeData& node, std::size_t width, std::size_t height, Type type) {
  const auto columns = static_cast<int>(width);
  const auto rows = static_cast<int>(height);
  return {.top = rows / 2,
          .bottom = (rows - 1) / 2,
          .left = columns / 2,
          .right = (columns - 1) / 2,
          .border = node.choice<Border>("border"),
          .value = saturate(node.number("value"), type)};
}

std::optional<Type> type_argument(const graph::NodeData& node) {
  if (!node.has("type")) return std::nullopt;
  return parse_type(node.word("type"));
}

void require_one_channel(const graph::NodeData& node, const graph::Element& input) {
  if (input.channels != 1) {
    fail<TypeError>("{} takes one channel, not {}: add gray before it", node.op->info.name, to_string(input.format));
  }
}

graph::Element common_element(const graph::NodeData& node, const graph::Operands& in) {
  const auto name = [](const graph::Element& element) {
    return element.kind == Kind::image ? std::string(to_string(element.format))
                                       : fmt::format("an array of {} channel(s)", element.channels);
  };
  for (const graph::Element& other : in.elements) {
    if (other.with_type(in[0].type) != in[0]) {
      const bool is_mask = std::minmax(in[0].format, other.format) == std::minmax(Format::gray, Format::rgb);
      fail<TypeError>("{}: the inputs must have the same channels, but one is {} and the other {}{}",
                      node.op->info.name, name(in[0]), name(other), is_mask ? "; put rgb after the gray one" : "");
    }
  }
  return in[0];
}

bool is_whole(double value) { return value == std::floor(value) && std::abs(value) <= 0x1p53; }

NamedArgument word_argument(std::string_view op, std::string_view parameter, std::size_t index) {
  const OperatorInfo& info = describe(op);
  const auto& words = info.parameters[graph::parameter_index(info, parameter)].words;
  if (index >= words.size()) fail("{}: {} has no choice number {}", op, parameter, index);
  return {std::string(parameter), std::string(words[index])};
}

NamedArgument flag_argument(std::string name, bool value) {
  return {std::move(name), std::string(value ? "true" : "false")};
}

NamedArgument type_argument(std::optional<Type> type) {
  return {"type", type ? Argument(std::string(to_string(*type))) : Argument()};
}

NamedArgument number_argument(std::string_view name, std::optional<double> value) {
  return {std::string(name), value ? Argument(*value) : Argument()};
}

std::vector<NodeArgument> node_argument(std::string name, const std::optional<Node>& value) {
  if (!value) return {};
  return {{std::move(name), *value}};
}

}  // namespace pixlane::ops
