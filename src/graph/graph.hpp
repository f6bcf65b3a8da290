// A pipeline's nodes as a flat list, in which equal nodes are one.
#pragma once

#include <functional>
#include <pixlane/node.hpp>
#include <pixlane/param.hpp>
#include <string>
#include <vector>

#include "graph/node.hpp"

namespace pixlane::graph {

class Graph {
 public:
  struct Entry {
    const NodeData* node = nullptr;
    std::vector<int> inputs;  ///< Earlier entries.
    int uses = 0;             ///< As an input or an output.
    /// For the ends of a loop: its number, from 1, in the order of the entries.
    int loop = 0;
  };

  /// All uses of one name.
  struct DeclaredParam {
    std::string name;
    Scope per = Scope::call;
    /// The use that has the default, or else the first.
    Node node;
    std::optional<Param> default_value{};
  };

  /// Throws ArgumentError if there is no output, if one comes from no image, or if two uses of a param disagree.
  explicit Graph(std::vector<Node> outputs);

  /// In an order that depends only on what the graph computes.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry& operator[](int index) const { return entries_[static_cast<std::size_t>(index)]; }
  const std::vector<int>& outputs() const { return outputs_; }
  const std::vector<Node>& output_nodes() const { return output_nodes_; }
  int input_count() const { return input_count_; }
  /// Whether a call needs boxes, and how many numbers each has.
  bool takes_boxes() const { return box_columns_ > 0; }
  int box_columns() const { return box_columns_; }
  /// The entry of the table whose rows are the boxes, if they are not the call's.
  std::optional<int> box_table() const { return box_table_; }
  bool has_state() const { return has_state_; }
  const std::vector<DeclaredParam>& params() const { return params_; }
  /// In `params`, ignoring case.
  std::optional<std::size_t> find_param(std::string_view name) const;
  bool reduces_frames() const { return reduces_frames_; }

  /// A node for each entry, after `edit(entry, node)` has changed its arguments. They are not checked again.
  std::vector<Node> edited(const std::function<void(int, NodeData&)>& edit) const;
  /// The outputs among such nodes.
  std::vector<Node> outputs_among(const std::vector<Node>& nodes) const;

  bool operator==(const Graph& other) const;

 private:
  void declare_param(const Node& node);
  void note_boxes(const Entry& entry);

  std::vector<Node> output_nodes_;
  std::vector<Entry> entries_;
  std::vector<int> outputs_;
  int input_count_ = 0;
  int box_columns_ = 0;
  std::optional<int> box_table_;
  bool has_state_ = false;
  std::vector<DeclaredParam> params_;
  bool reduces_frames_ = false;
};

}  // namespace pixlane::graph
