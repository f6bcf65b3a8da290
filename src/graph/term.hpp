// What the parts of a formula give one another while it is lowered.
#pragma once

#include <optional>

#include "formula/builder.hpp"
#include "graph/element.hpp"

namespace pixlane::graph {

/// A value inside a formula, where nothing is rounded.
struct Term {
  formula::Value value;
  int channels = 1;
  /// What those channels are; its type does not count. Absent unless they come from an image.
  std::optional<Element> element{};
  /// The sample type that it has kept from its images.
  std::optional<Type> type{};
};

}  // namespace pixlane::graph
