// The stages that reduce each row of an image, or each column, to one pixel.
#pragma once

#include <pixlane/operators/inspection.hpp>
#include <string>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Extremes are as `minimum` and `maximum` choose. Sums are in `f64`, from +0, and so exact for integers. A mean is
/// that over the count in `f64`. The result is rounded and saturated.
struct Projection : graph::Stage {
  using Stage::Stage;

  /// A sum of `group` items, or of a `group`-th of a line, then fits 32 bits for integers.
  static constexpr int group = 32;
  static constexpr std::int64_t max_length = 1 << 20;

  ProjectMethod method = ProjectMethod::mean;

  bool adds() const { return method == ProjectMethod::mean || method == ProjectMethod::sum; }
};

/// Pixel `x` of a row goes to partial sum `x % group`, and the upper half of those is added to the lower until one is
/// left.
struct RowProjection : Projection {
  RowProjection() : Projection(graph::Footprint::rows) {}

  Size output_size(Size input) const override { return {input.height, 1}; }
  std::string refuse_size(Size input) const override;
};

/// Each `group` rows add up in order, and then their sums do.
struct ColumnProjection : Projection {
  ColumnProjection() : Projection(graph::Footprint::pixel, graph::Merge::summary) {}

  Size output_size(Size input) const override { return {1, input.width}; }
  std::string refuse_size(Size input) const override;
};

}  // namespace pixlane::ops
