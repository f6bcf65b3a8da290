// The parts of mean, std, sum, min, max and percentile. Each is formulas around the stages of ops/statistics.hpp.
#pragma once

#include "ops/formula.hpp"
#include "ops/statistics.hpp"

namespace pixlane::ops {

/// The Stats of `image`, with their sum, as `node` measures it. `column` is the one that will be read, if only one is.
graph::Expansion::Value totals_of(const graph::NodeData& node, graph::Expansion& steps, graph::Expansion::Value image,
                                  Stats::Column column = Stats::columns);
/// The histogram of a `u8` or `u16` image, with a bin for each level.
graph::Expansion::Value level_counts(graph::Expansion& steps, graph::Expansion::Value image);

/// The `mask` of a measurement.
struct Mask {
  graph::Expansion::Value image = 0;
  /// The Stats whose sum counts its samples that are not 0, in this many rows.
  graph::Expansion::Value totals = 0;
  int channels = 1;
};
/// `in` are the node's inputs.
std::optional<Mask> mask_argument(const graph::NodeData& node, graph::Expansion& steps,
                                  const std::vector<graph::Expansion::Value>& in);

/// What a measurement of `image` gives.
graph::Element measured_element(const graph::Element& image);

graph::Expansion::Value expand_percentile(const graph::NodeData& node, graph::Expansion& steps,
                                          const std::vector<graph::Expansion::Value>& in);

/// The measurements that `min` and `max` are when they have one input.
const graph::Operator& extreme_measurement(Stats::Column which);

}  // namespace pixlane::ops
