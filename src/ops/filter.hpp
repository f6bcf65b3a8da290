// The stages behind filter, convolve, separable, gaussian and sobel. All correlate; the halo gives size and anchor.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// An exact filter on integer samples: `(sum of weight x sample + bias) / divisor`, rounded once and saturated.
/// An `f32` result is `float(double(sum + bias) / double(divisor))`.
struct IntegerFilter : graph::Stage {
  IntegerFilter() : Stage(graph::Footprint::halo) { is_channelwise = true; }

  enum class Rounding : std::uint8_t { nearest_even, down };

  /// Row by row. Empty if the kernel is separable and has more than 255 taps on a side.
  std::vector<std::int64_t> weights;
  /// The factors of a separable kernel, else empty.
  std::vector<std::int64_t> row;
  std::vector<std::int64_t> column;
  std::int64_t bias = 0;
  /// Positive. With Rounding::down it is a power of two and the result is an integer.
  std::int64_t divisor = 1;
  Rounding rounding = Rounding::nearest_even;
  /// The bounds of `sum + bias` over all images; within 2^62.
  std::int64_t least = 0;
  std::int64_t greatest = 0;

  bool separable() const { return !row.empty(); }
  graph::Inlining inlining(const graph::Element& input) const override;
  formula::Value express(formula::Inputs& inputs) const override;
};

/// The last steps of a float filter: `sum / divisor`, then `+ offset` unless that is 0, then rounding to the output.
struct FloatFinish {
  float divisor = 1;
  float offset = 0;
};

/// From +0, `sum = fma(weight, sample, sum)` row by row and left to right, skipping zero weights.
struct FloatFilter : graph::Stage {
  FloatFilter() : Stage(graph::Footprint::halo) { is_channelwise = true; }

  std::vector<float> weights;
  FloatFinish finish;

  graph::Inlining inlining(const graph::Element& input) const override;
  formula::Value express(formula::Inputs& inputs) const override;
};

/// The column pass and then the row pass, in `f32`, over the padded source.
struct FloatSeparable : graph::Stage {
  FloatSeparable() : Stage(graph::Footprint::halo) { is_channelwise = true; }

  /// How one pass sums, from +0. `a` and `b` are the samples at one distance on either side of the centre `c`.
  enum class Order : std::uint8_t {
    in_order,  ///< `fma(w, sample, sum)` from first to last, skipping zero weights.
    paired,    ///< `fma(w, a + b, sum)` from the outermost pair inwards, then `fma(w, c, sum)`.
    centred,   ///< `fma(w, (a + b) - (c + c), sum)` from the outermost pair inwards, then `c + sum`.
  };

  std::vector<float> row;
  std::vector<float> column;
  Order order = Order::in_order;
  FloatFinish finish;
  /// Where all weights are 1: whether the sums of a column, and those of a window, are exact, so that any order will
  /// do.
  bool has_exact_columns = false;
  bool has_exact_windows = false;

  graph::Inlining inlining(const graph::Element& input) const override;
  formula::Value express(formula::Inputs& inputs) const override;
};

}  // namespace pixlane::ops
