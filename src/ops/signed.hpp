// Lets a stage that only compares, counts or averages `u16` samples serve `i16` too.
#pragma once

#include "graph/node.hpp"

namespace pixlane::ops {

/// What `as_unsigned` adds to an `i16` sample.
inline constexpr int signed_offset = 32768;

/// `image`, or if it is `i16` its samples plus `signed_offset` as `u16`.
graph::Expansion::Value as_unsigned(graph::Expansion& steps, graph::Expansion::Value image);
/// Applies an Operator::offsets_signed to inputs of which the first is `i16`.
graph::Expansion::Value apply_to_signed(const graph::NodeData& node, graph::Expansion& steps,
                                        std::vector<graph::Expansion::Value> in);

}  // namespace pixlane::ops
