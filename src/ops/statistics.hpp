// The stages that sum up a whole image: histogram, stats, and Otsu's level.
#pragma once

#include <cstdint>
#include <string>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// An image_reduction whose counts and sums need the pixels to number less than 2^32.
struct Tally : graph::Stage {
  std::string refuse_size(Size input) const override;
};

/// Rows of counts. A sample from `low` up to but not including `end` is in the bin `(sample - low) * scale`, in `f64`,
/// rounded down and at most the last.
struct Histogram : Tally {
  int bins = 0;
  double low = 0;
  double end = 0;
  double scale = 1;

  /// `bins` for a sample that is in none.
  int bin_of(double sample) const {
    return sample >= low && sample < end ? static_cast<int>(std::min<double>((sample - low) * scale, bins - 1)) : bins;
  }
  Size output_size(Size /*input*/) const override { return {bins, 1}; }
};

/// A row for each channel: count, minimum, maximum, `mean = sum / count` and `sqrt(max(squares / count - mean^2, 0))`,
/// unfused in `f64`. Integers add up exactly. Floats add up in `f64`, along each row and then over the rows: item i
/// goes to partial sum `i % partial_sums`, and the upper half of those is added to the lower until one is left.
struct Stats : Tally {
  static constexpr int columns = 5;
  static constexpr int partial_sums = 32;

  int channels = 1;

  Size output_size(Size /*input*/) const override { return {channels, 1}; }
};

/// A lookup in a histogram with a bin for each level. For each channel it gives the first level that has the greatest
/// `(n0 n1) (d d)`, where `n0` samples are at most that and `n1` above, and `d` is the difference of their means in
/// `f64`. With no such split it gives 0.
struct OtsuLevel : graph::Stage {
  Size output_size(Size /*input*/) const override { return {1, 1}; }
};

}  // namespace pixlane::ops
