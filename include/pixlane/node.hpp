// The nodes from which a pipeline's graph is built.
#pragma once

#include <memory>
#include <pixlane/describe.hpp>
#include <pixlane/export.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pixlane {

namespace graph {
struct NodeData;
}

/// A value that a pipeline will compute. Nodes are immutable and cheap to copy.
class Node {
 public:
  explicit Node(std::shared_ptr<const graph::NodeData> data) : data_(std::move(data)) {}

  /// For the library's own use.
  const graph::NodeData& data() const { return *data_; }

 private:
  std::shared_ptr<const graph::NodeData> data_;
};

/// The pipeline's input `in0`, `in1`, ...
PIXLANE_API Node input(int index = 0);

/// A number in place of an image, for the operators that take one.
PIXLANE_API Node constant(double value);

/// The same with a number for each channel, in their order in memory.
PIXLANE_API Node per_channel(std::vector<double> numbers);

struct NamedArgument {
  std::string name;
  Argument value;
};

/// Applies an operator by name. Throws ArgumentError for an argument that its description does not allow.
PIXLANE_API Node apply(std::string_view name, std::vector<Node> inputs, std::vector<NamedArgument> arguments = {});

/// An argument that is a node: a `param` or a measurement in place of numbers, or another value such as a mask.
struct NodeArgument {
  std::string name;
  Node value;
};

/// For example `apply("gamma", {image}, {{"white", 4095.0}}, {{"gamma", param("gamma")}})`.
PIXLANE_API Node apply(std::string_view name, std::vector<Node> inputs, std::vector<NamedArgument> arguments,
                       std::vector<NodeArgument> nodes);

}  // namespace pixlane
