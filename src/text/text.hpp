// The pipeline language: text to nodes and back.
#pragma once

#include <pixlane/error.hpp>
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

/// An error that quotes the line around `offset`.
ParseError error_at(std::string_view source, std::size_t offset, std::string_view message);

/// One operator without its image inputs, and with long lists cut short: "gaussian(size=5)". Of a formula it gives the
/// last few operations, and only the names of other operators: "u8(2 * in0 - gaussian)".
std::string label(const graph::NodeData& node);

}  // namespace pixlane::text
