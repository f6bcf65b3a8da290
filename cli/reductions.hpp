// Reduces frames that come from files one at a time, for the phases that plan::Split cuts at the frame reductions.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/accumulator.hpp>
#include <pixlane/pipeline.hpp>
#include <vector>

#include "cli/held_frames.hpp"
#include "cli/set_params.hpp"
#include "plan/split.hpp"
#include "runtime/running_reduction.hpp"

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

/// Takes the frames of one reduction.
class Reduction {
 public:
  Reduction(Slot slot, const graph::NodeData& node);

  Slot slot() const { return slot_; }
  void add(const ConstView& frame, const Options& options, std::int64_t window);
  Image result() const;

 private:
  void start(const Spec& frame);
  Image reduced() const;

  Slot slot_;
  /// Applied to `in0`.
  Node node_;
  Spec frame_;
  Options options_;
  std::int64_t window_ = 0;
  std::int64_t frames_ = 0;
  /// The first frame sets one of these three.
  std::optional<Accumulator> accumulator_;
  std::optional<HeldFrames> held_;
  std::optional<runtime::RunningReduction> running_;
  Image running_totals_;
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
