// The stage behind orientation_histogram.
#pragma once

#include <vector>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Its halo is 1 with Border::mirror. `dx` and `dy` are exact for integers and as in Canny for `f32`, and all that
/// follows is `f32`. A pixel with `dx == 0 && dy == 0` casts no vote.
///
/// The vote `v` is `sqrt(fma(dx, dx, dy * dy))` or 1. For integer images it becomes `round(256 v)`, and a bin's result
/// is `float(integer sum) / 256`. For `f32` images the votes add to +0 in raster order within the cell.
///
/// Without `interpolate`: a gradient is in the lower half if `dy < 0 || (dy == 0 && dx < 0)`, and is then negated. Its
/// bin is the count of that half's cotangents `c` with `dx <= dy * c`, plus `lower_first` in the lower half.
///
/// With `interpolate`: `a` is Angle's result, less 180 if unsigned and `a >= 180`; `p = fma(a, bins_per_degree, -0.5)`,
/// or 0 if that is NaN. The upper share is `v * (p - floor(p))`, rounded for integer images, and the lower share is the
/// rest of `v`. The lower goes to bin `floor(p)` and then the upper to the next, both modulo `bins`.
struct OrientationHistogram : graph::Stage {
  OrientationHistogram() : Stage(graph::Footprint::cell) {}

  int cell = 8;
  int bins = 9;
  bool is_signed = false;
  Vote weight = Vote::magnitude;
  bool interpolate = false;
  /// Of the bin boundaries strictly inside each half, in falling order. Unsigned bins have the same in both.
  std::vector<float> upper_cotangents;
  std::vector<float> lower_cotangents;
  int lower_first = 0;
  float bins_per_degree = 0;

  Size output_size(Size input) const override { return {input.height / cell, input.width / cell}; }
  Rows input_rows(Rows rows, Size input) const override {
    return Stage::input_rows({rows.begin * cell, rows.end * cell}, input);
  }
};

}  // namespace pixlane::ops
