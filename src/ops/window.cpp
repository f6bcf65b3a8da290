#include "ops/window.hpp"

#include "ops/parameters.hpp"

namespace pixlane::ops {

std::vector<ParameterInfo> window_parameters(int largest) {
  const auto side = [&](std::string_view name, std::string_view help) {
    return ParameterInfo{.name = name,
                         .kind = ParameterKind::integer,
                         .help = help,
                         .named_only = name != "size",
                         .min = 1,
                         .max = static_cast<double>(largest)};
  };
  return {side("size", "The window's width and height. Default: 3."), side("width", "Its width, if not `size`."),
          side("height", "Its height, if not `size`.")};
}

Size window_of(const graph::NodeData& node) {
  const int size = node.has("size") ? node.integer("size") : 3;
  return {node.has("height") ? node.integer("height") : size, node.has("width") ? node.integer("width") : size};
}

ParameterInfo border_parameter(std::string_view default_word) {
  ParameterInfo parameter = border_parameter();
  parameter.default_value = std::string(default_word);
  return parameter;
}

}  // namespace pixlane::ops
