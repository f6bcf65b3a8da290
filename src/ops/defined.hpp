// The operators that users add with `define`, whose kernels are their own functions.
#pragma once

#include <pixlane/define.hpp>
#include <string_view>

#include "graph/node.hpp"

namespace pixlane::ops {

inline constexpr int max_defined_inputs = 8;

/// Its halo is the same on all sides.
struct Defined : graph::Stage {
  /// Never destroyed.
  const Definition* definition = nullptr;

  /// What the function gets of `input` for an output of `size`.
  Spec padded_spec(const graph::Element& input, Size size) const {
    return graph::spec_of(input, {size.height + halo.height() - 1, size.width + halo.width() - 1});
  }
};

/// The latest definition of `name`, or null.
const graph::Operator* find_defined(std::string_view name);

}  // namespace pixlane::ops
