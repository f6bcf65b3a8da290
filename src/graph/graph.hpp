// A pipeline's nodes as a flat list, in which equal nodes are one.
#pragma once

#include <pixlane/node.hpp>
#include <vector>

#include "graph/node.hpp"

namespace pixlane::graph {

class Graph {
 public:
  struct Entry {
    const NodeData* node = nullptr;
    std::vector<int> inputs;  ///< Earlier entries.
    int uses = 0;             ///< As an input or an output.
  };

  /// Throws ArgumentError if there is no output, or one is a number.
  explicit Graph(std::vector<Node> outputs);

  /// In an order that depends only on what the graph computes.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry& operator[](int index) const { return entries_[static_cast<std::size_t>(index)]; }
  const std::vector<int>& outputs() const { return outputs_; }
  const std::vector<Node>& output_nodes() const { return output_nodes_; }
  int input_count() const { return input_count_; }
  bool takes_boxes() const { return takes_boxes_; }
  bool reduces_frames() const { return reduces_frames_; }

  bool operator==(const Graph& other) const;

 private:
  std::vector<Node> output_nodes_;
  std::vector<Entry> entries_;
  std::vector<int> outputs_;
  int input_count_ = 0;
  bool takes_boxes_ = false;
  bool reduces_frames_ = false;
};

}  // namespace pixlane::graph
