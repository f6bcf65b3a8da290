// Lowers formulas. In `u8(2 * in - box(in, 3))` the box is a stage of its own, and all the rest is one ops::Formula.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "plan/program.hpp"

namespace pixlane::plan {

/// The program in the making, as formulas need it.
class FormulaSite : public graph::Expansion {
 public:
  /// The image that an entry of the graph has been lowered to, as an operand of `op`.
  virtual ValueId image_for(const graph::Operator& op, int entry) = 0;
  /// The numbers of an entry that is a param, whatever type it declares.
  virtual ValueId numbers_of(int entry) = 0;
  /// The stages that are added from now on are named after `node`.
  virtual void set_label(const graph::NodeData& node) = 0;

 protected:
  ~FormulaSite() = default;
};

class Formulas {
 public:
  /// The operations of one formula, and of all in a pipeline. One that several formulas share counts for each.
  static constexpr std::size_t max_operations = 4096;
  static constexpr std::size_t max_total_operations = 16 * max_operations;

  /// No image whose columns or rows they count has a side over `longest_side`.
  Formulas(const graph::Graph& graph, FormulaSite& site, std::int64_t longest_side)
      : graph_(graph), site_(site), longest_side_(longest_side) {}

  /// Whether the node is inside a formula, and so has no image until something other than a formula needs one.
  static bool is_open(const graph::NodeData& node) {
    return node.op != nullptr && node.op->continues_formula() &&
           (!node.op->ends_formula || node.has_no_image || node.is_free);
  }

  /// Whether it moves its operand without ending the formula, as `at` does.
  static bool moves(const graph::NodeData& node) {
    return node.op != nullptr && node.op->term != nullptr && node.op->expand != nullptr;
  }

  /// The image that the formula up to `entry` ends as.
  ValueId end(int entry);
  /// Adds the stage of an entry that `moves`. Only formulas may read its result, so others need `end` too.
  ValueId move(int entry);
  /// What has been ended so far is not at hand any more.
  void forget();

 private:
  class Cone;

  struct Ended {
    ValueId value = 0;
    /// Nothing was rounded, so later formulas may read it.
    bool is_exact = false;
  };

  const graph::Graph& graph_;
  FormulaSite& site_;
  std::int64_t longest_side_;
  std::size_t operations_ = 0;
  std::map<int, Ended> ended_;
  std::map<int, ValueId> moved_;
  /// The operands of `move`, by entry and type.
  std::map<std::pair<int, Type>, ValueId> stored_;
  /// The Term::type of each entry whose image stands for a term of another type.
  std::map<int, std::optional<Type>> kept_types_;
};

}  // namespace pixlane::plan
