// Checks an operator's arguments against their descriptions.
#pragma once

#include "graph/node.hpp"

namespace pixlane::graph {

/// `value` in the parameter's own form. Throws ArgumentError if the parameter does not allow it.
Argument checked_argument(const OperatorInfo& info, const ParameterInfo& parameter, Argument value);

/// The same for a node in place of the value.
void check_node_argument(const OperatorInfo& info, const ParameterInfo& parameter, const NodeData& node);

/// The same for the shape of such a node, which is one pixel.
void check_argument_shape(const OperatorInfo& info, const ParameterInfo& parameter, const Element& single);

}  // namespace pixlane::graph
