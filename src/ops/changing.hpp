// The operators whose values come with the call or from the frame before: param and previous.
#pragma once

#include <memory>
#include <span>

#include "graph/node.hpp"

namespace pixlane::ops {

/// The two ends of a loop: what its value was one frame ago, and that value.
Node recall(const Node& first, std::shared_ptr<const void> loop);
Node close_loop(const Node& value, std::shared_ptr<const void> loop);

/// The `type` of a param, if it has one.
std::optional<Type> declared_type(const graph::NodeData& param);
/// The same param without a type, and with another default.
Node untyped_param(const graph::NodeData& param);
void set_default(graph::NodeData& param, Argument value);

/// What a `previous` remembers, from the elements of its node's inputs.
graph::Element remembered_element(const graph::NodeData& node, std::span<const graph::Element> inputs);
/// The stage of a `previous`. Its inputs are the node's, then what is remembered, and then a `u8` that is 1 for the
/// first frame.
std::shared_ptr<graph::Stage> make_previous(const graph::NodeData& node, std::span<const graph::Element> inputs);

}  // namespace pixlane::ops
