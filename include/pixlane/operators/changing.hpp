// Values that change between calls or frames. docs/changing-values.md describes them.
#pragma once

#include <functional>
#include <pixlane/operators.hpp>
#include <pixlane/operators/geometry.hpp>
#include <string>

namespace pixlane {

struct ParamOptions {
  Argument default_value{};  ///< `default` in pipeline text.
  Scope per = Scope::call;   ///< `Scope::patch` is `per=box`.
  std::optional<Type> type{};
};
PIXLANE_API Node param(std::string name, const ParamOptions& options = {});

/// `x` one frame ago. Before the first frame that is `x` itself, or `first`.
PIXLANE_API Node previous(const Node& x);
PIXLANE_API Node previous(const Node& x, const Operand& first);
/// The value that is `rule` of what it was one frame ago. In pipeline text, `x = rule(previous(x, first=...))`.
PIXLANE_API Node feedback(const std::function<Node(const Node&)>& rule, const Operand& first);

/// With a `param` or a measurement in place of the numbers. `apply` does the same for any operator.
PIXLANE_API Node threshold(const Node& image, const Node& level);
PIXLANE_API Node warp(const Node& image, const Node& matrix, const WarpOptions& options = {});

}  // namespace pixlane
