// The arguments that give the size of a window.
#pragma once

#include <optional>
#include <vector>

#include "graph/node.hpp"

namespace pixlane::ops {

/// `size`, `width` and `height`, each up to `largest`.
std::vector<ParameterInfo> window_parameters(int largest);
/// From those three. A side that none of them gives is 3.
Size window_of(const graph::NodeData& node);
/// `border`, for an operator whose default is not `mirror`.
ParameterInfo border_parameter(std::string_view default_word);

}  // namespace pixlane::ops
