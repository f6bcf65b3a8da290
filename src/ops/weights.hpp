// Turns a kernel's weights into the filter stage that computes it: exact where it can be, else in `f32`.
#pragma once

#include <memory>
#include <optional>
#include <pixlane/describe.hpp>
#include <vector>

#include "graph/node.hpp"
#include "ops/filter.hpp"
#include "ops/varying.hpp"

namespace pixlane::ops {

/// All of a filter but its weights.
struct FilterFrame {
  graph::Element input;
  Type output = u8;
  graph::Halo halo;
  double divisor = 1;
  double offset = 0;
  /// Rounds halves up, not to even. Only for whole weights, a power of two as the divisor, and an integer output.
  bool half_up = false;
};

std::shared_ptr<graph::Stage> dense_filter(const FilterFrame& frame, const Matrix& weights);
std::shared_ptr<graph::Stage> separable_filter(const FilterFrame& frame, const std::vector<double>& row,
                                               const std::vector<double>& column);
std::shared_ptr<graph::Stage> float_separable_filter(const FilterFrame& frame, const std::vector<double>& row,
                                                     const std::vector<double>& column, FloatSeparable::Order order);
/// A Gaussian with `f32` weights and the node's border. `Order::centred` keeps a flat image exactly flat.
std::shared_ptr<graph::Stage> float_gaussian(const graph::NodeData& node, const graph::Element& input, int size,
                                             FloatSeparable::Order order, std::optional<double> sigma = {});

/// A filter some of whose numbers come with the call. With a `column`, `weights` is the row of a separable one. The
/// frame's own divisor and offset do not count.
std::shared_ptr<graph::Stage> varying_filter(const graph::NodeData& node, const FilterFrame& frame,
                                             const Numbers& weights, const std::optional<Numbers>& column,
                                             const Numbers& divisor, const Numbers& offset);

}  // namespace pixlane::ops
