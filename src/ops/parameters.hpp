// The parameters and checks that several operators share.
#pragma once

#include <optional>
#include <pixlane/operators.hpp>
#include <string_view>
#include <vector>

#include "graph/node.hpp"

namespace pixlane::ops {

/// The greatest width or height that an argument may give.
inline constexpr double max_side = 1 << 29;

/// One of `words`, which are in the order of the matching enum.
ParameterInfo choice_parameter(std::string_view name, std::string_view help, std::vector<std::string_view> words,
                               std::string_view default_word);
/// Required unless it has a default.
ParameterInfo whole_parameter(std::string_view name, std::string_view help, double min, double max,
                              std::optional<double> default_value = {});
ParameterInfo flag_parameter(std::string_view name, std::string_view help);
ParameterInfo border_parameter();
/// The same with `constant` as the default, for the operators whose result shows the border.
ParameterInfo blank_border_parameter();
ParameterInfo border_value_parameter();
ParameterInfo norm_parameter(std::string_view default_word);
ParameterInfo type_parameter(std::string_view help, bool required = false);

/// The halo of a `width` x `height` window anchored at `size / 2`, with the node's border.
graph::Halo halo_of(const graph::NodeData& node, std::size_t width, std::size_t height, Type type);
std::optional<Type> type_argument(const graph::NodeData& node);

void require_one_channel(const graph::NodeData& node, const graph::Element& input);
/// The element that both inputs have, apart from its type. Throws TypeError if their channels differ.
graph::Element common_element(const graph::NodeData& node, const graph::Operands& in);

/// Whether `value` is a whole number that `f64` arithmetic keeps exact.
bool is_whole(double value);

/// The public functions' options as arguments.
NamedArgument word_argument(std::string_view op, std::string_view parameter, std::size_t index);
template <class Enum>
NamedArgument choice_argument(std::string_view op, std::string_view parameter, Enum value) {
  return word_argument(op, parameter, static_cast<std::size_t>(value));
}
NamedArgument flag_argument(std::string name, bool value);
NamedArgument type_argument(std::optional<Type> type);
NamedArgument number_argument(std::string_view name, std::optional<double> value);
/// None, or that one.
std::vector<NodeArgument> node_argument(std::string name, const std::optional<Node>& value);

}  // namespace pixlane::ops
