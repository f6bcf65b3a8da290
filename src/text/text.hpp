// The pipeline language: text to nodes and back.
#pragma once

#include <pixlane/node.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace pixlane::text {

/// The outputs of the pipeline. Throws ParseError.
std::vector<Node> parse(std::string_view source);

/// Text that parses to an equal graph; equal graphs give the same text.
std::string print(const graph::Graph& graph);

/// One operator without its image inputs, and with long lists cut short: "gaussian(size=5)".
std::string label(const graph::NodeData& node);

}  // namespace pixlane::text
