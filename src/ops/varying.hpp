// An operator's numbers inside its formula, whether they are written out or come from a param or a measurement. Such
// a formula must give the bytes that the same numbers give when they are written out.
#pragma once

#include <functional>

#include "ops/formula.hpp"

namespace pixlane::ops {

struct Numbers {
  int rows = 1;
  int columns = 1;
  /// In `f64`, row by row.
  std::function<formula::Value(formula::Builder&, int)> at;

  int count() const { return rows * columns; }
};

inline bool varies(const graph::NodeData& node) { return !node.node_arguments.empty(); }

Numbers numbers_of(const Matrix& rows);
/// The argument `name`, or `otherwise` if it is absent. The node's own stage reads it.
Numbers numbers_of(const graph::NodeData& node, const graph::Operands& in, std::string_view name, double otherwise = 0);

/// For an operator that expands: its inputs, sorted into operands and arguments.
graph::Operands operands_of(const graph::NodeData& node, const graph::Expansion& steps,
                            const std::vector<graph::Expansion::Value>& in);
/// Adds a formula of `size` that reads only the node's arguments, which `rule` finds through the Operands.
graph::Expansion::Value add_from_arguments(
    const graph::NodeData& node, graph::Expansion& steps, const std::vector<graph::Expansion::Value>& in,
    const graph::Element& output, Size size,
    const std::function<formula::Value(formula::Builder&, const graph::Operands&)>& rule);

/// An Operator::refuse_given.
std::string_view refuse_unless_positive(const graph::NodeData& node, const graph::Element& input, std::string_view name,
                                        const graph::Given& numbers);

/// As `is_whole` of a `double`.
formula::Value holds_whole(formula::Value number);
/// The sample of `type` for `exact` where `is_needed`, which should be seldom, and else that for `plain`.
formula::Value exact_where(formula::Value is_needed, formula::Value exact, formula::Value plain, Type type);

}  // namespace pixlane::ops
