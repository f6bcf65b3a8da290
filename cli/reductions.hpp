// Adds up frames that come from files one at a time, for the phases that plan::Split cuts at the frame reductions.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/accumulator.hpp>
#include <pixlane/pipeline.hpp>
#include <vector>

#include "cli/set_params.hpp"
#include "plan/split.hpp"

namespace pixlane::cli {

using plan::Slot;

/// A phase as a pipeline, which has no frame reduction.
struct Part {
  Part(const plan::Phase& phase, const Options& options, const SetParams& given)
      : pipeline(phase.outputs, options), inputs(phase.inputs), params(&given), state(pipeline.new_state()) {}

  /// For frame `index` of the batch. With a state, the frames must come in order.
  RunOptions options_for(std::int64_t index) const {
    return {.params = params->of_frame(pipeline, index), .state = state};
  }

  Pipeline pipeline;
  std::vector<Slot> inputs;
  const SetParams* params;
  State state;
};

/// Adds up the frames of one sum_frames or mean_frames.
class Reduction {
 public:
  Reduction(Slot slot, const graph::NodeData& node);

  Slot slot() const { return slot_; }
  void add(const ConstView& frame, const Options& options, std::int64_t window);
  Image result() const;

 private:
  Image reduced() const;

  Slot slot_;
  const graph::Operator* op_;
  std::optional<Type> type_;
  Spec frame_;
  Options options_;
  std::int64_t window_ = 0;
  std::optional<Accumulator> accumulator_;
};

/// The outputs of `part` are the frames for `reductions`.
struct ReductionPass {
  Part part;
  std::vector<Reduction> reductions;

  /// `frames` has an image for each reduction.
  void add(const std::vector<std::optional<Image>>& frames, std::int64_t window);
};

/// In an order in which each needs only those before it.
std::vector<ReductionPass> reduction_passes(const plan::Split& split, const Options& options, const SetParams& params);

}  // namespace pixlane::cli
