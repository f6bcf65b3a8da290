// The stages that reduce the frames of a batch to something other than their sum.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "graph/node.hpp"

namespace pixlane::ops {

struct StackStage : graph::Stage {
  StackStage() : Stage(graph::Footprint::pixel, graph::Merge::frames) {}

  std::int64_t frames = 1;
};

/// The least or greatest sample, as `minimum` and `maximum` choose.
struct ExtremeOfFrames : StackStage {
  bool is_greatest = false;
};

/// The index of the first frame with the greatest sample, or with a NaN. The output's type holds it.
struct ArgmaxOfFrames : StackStage {};

/// With `d` a sample in `f64`, less the first frame's if they are floats, `s` adds up `d` and `q` adds up `d * d`, in
/// order. The result is `sqrt(float(max(frames * q - s * s, 0) * scale()))`. Nothing is fused.
struct DeviationOfFrames : StackStage {
  double scale() const { return 1 / (static_cast<double>(frames) * static_cast<double>(frames)); }
};

/// The middle sample in the order of ops::Median, or `(a + b) * 0.5` in `f32` of the middle two.
struct MedianOfFrames : StackStage {};

/// In unfused `f32`, with sums in the frames' order. A sample `x` is kept if it is from `low` to `high`, which start as
/// the ends of the finite floats. The mean `m` starts at 0, and a *step* adds `sum(x - m) / n` to it, over the `n` that
/// are kept, if there are any. After a first step, which gives NaN if there are none, each iteration narrows `low` and
/// `high` to within `sigma * sqrt(sum((x - m) * (x - m)) / n)` of `m`, unless that is NaN, and takes another step.
struct ClippedMeanOfFrames : StackStage {
  float sigma = 3;
  int iterations = 1;
};

/// A graph::OverFrames::running reduction as pointwise stages, for frames that come one at a time.
struct RunningForm {
  using Stage = std::shared_ptr<const graph::Stage>;
  /// An image that is kept from frame to frame.
  struct Total {
    /// Takes the first frame.
    Stage start;
    /// Takes a later frame and then all totals, those before this one having had their step. Null leaves it alone.
    Stage step;
  };

  std::vector<Total> totals;
  /// Takes all totals, after this many frames.
  std::function<Stage(std::int64_t frames)> finish;
};
RunningForm running_form(const graph::NodeData& reduction, const graph::Element& frame);

}  // namespace pixlane::ops
