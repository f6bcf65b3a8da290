// The arguments that resize and regions share: the method, the fit, and the weighting by alpha.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "graph/node.hpp"
#include "ops/framing.hpp"
#include "ops/resampling_weights.hpp"

namespace pixlane::ops {

/// With a `filter`, each row is resampled first and then each column, taps in rising order. Where `in_integers`, a sum
/// starts at 2^21, and is shifted down by 22 bits and saturated to `u8` after each of the two. Otherwise it is `f32`,
/// starts at -0, takes `fma(weight, sample, sum)`, and is rounded to the image's type at the end.
struct Scaling {
  Interpolation method = Interpolation::linear;
  /// Absent where the method has kernels of its own.
  std::optional<resampling::Filter> filter;
  bool in_integers = false;
  framing::Rule fit = framing::Rule::stretch;
  /// The pixel where the scaled image does not reach.
  std::array<double, 4> fill{};

  /// Its share of Stage::work.
  double work() const;
};

/// The filter that gives `method`. That of `linear` without antialiasing is null.
std::optional<resampling::Filter> filter_for(Interpolation method, bool antialias);

/// The node's `method` and `fit`, whichever of the words its operator takes.
Interpolation method_of(const graph::NodeData& node);
Fit fit_of(const graph::NodeData& node);

/// `method`, `fit`, `antialias`, `alpha` and `value`.
std::vector<ParameterInfo> scaling_parameters();
std::vector<NamedArgument> scaling_arguments(const ResizeOptions& options);

/// Adds the stage that `make` gives for the image's element, between those that weight by alpha if the node asks so.
graph::Expansion::Value add_scaled(
    const graph::NodeData& node, graph::Expansion& steps, graph::Expansion::Value image,
    const std::function<std::shared_ptr<graph::Stage>(const graph::Element&, const Scaling&)>& make);

}  // namespace pixlane::ops
