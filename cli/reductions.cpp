#include "cli/reductions.hpp"

#include <algorithm>
#include <pixlane/operators.hpp>

#include "core/fail.hpp"
#include "ops/frames.hpp"
#include "ops/parameters.hpp"

namespace pixlane::cli {
namespace {

/// A reduction takes three axes, and a histogram has two.
ConstView with_three_axes(const ConstView& frame) {
  const Dims& dims = frame.spec().dims();
  if (dims.rank() != 2) return frame;
  return {frame.data(), Spec::array({dims[0], 1, dims[1]}, frame.type()), frame.stride(), frame.memory()};
}

}  // namespace

Reduction::Reduction(Slot slot, const graph::NodeData& node)
    : slot_(slot), node_(graph::with_inputs(node, {input()})) {}

void Reduction::start(const Spec& frame) {
  const graph::OverFrames kind = node_.data().op->over_frames;
  if (kind == graph::OverFrames::sum || kind == graph::OverFrames::mean) {
    accumulator_.emplace(frame,
                         AccumulatorOptions{.window = window_, .device = options_.device, .threads = options_.threads});
  } else if (kind == graph::OverFrames::running && window_ == 0) {
    running_.emplace(node_.data(), frame, options_.threads);
    running_totals_ = Image(Spec::array({running_->total_bytes()}, u8));
  } else {
    held_.emplace(Pipeline(node_, options_), frame, window_);
  }
}

void Reduction::add(const ConstView& frame, const Options& options, std::int64_t window) {
  const ConstView image = with_three_axes(frame);
  if (frames_ == 0) {
    frame_ = frame.spec();
    options_ = options;
    window_ = window;
    start(image.spec());
  }
  if (frame.spec() != frame_) {
    fail("{} needs frames that are alike, but the first is {} and this one {}", node_.data().op->info.name,
         to_string(frame_), to_string(frame.spec()));
  }
  if (accumulator_) accumulator_->add(image);
  if (held_) held_->add(image);
  if (running_) running_->add(image, running_totals_.data(), frames_ == 0);
  ++frames_;
}

Image Reduction::result() const {
  Image image = reduced();
  if (frame_.dims().rank() != 2) return image;
  return {View(image.data(), Spec::array(frame_.dims(), image.type()), image.stride(), image.memory()), image.owner()};
}

Image Reduction::reduced() const {
  if (frames_ > 0 && held_) return held_->result();
  if (frames_ > 0 && running_) return running_->result(running_totals_.data(), frames_);
  if (!accumulator_) fail("{}: there are no frames to add up", node_.data().op->info.name);
  const std::optional<Type> wanted = ops::type_argument(node_.data());
  if (node_.data().op->over_frames == graph::OverFrames::mean) return accumulator_->mean(wanted);
  // The total had to be wide enough for any number of frames.
  const Type type = ops::sum_type(frame_.type(), std::max(window_, accumulator_->count()), wanted);
  const Image sum = accumulator_->sum();
  return sum.type() == type ? sum : Pipeline(convert(input(), type), options_)(sum);
}

void ReductionPass::add(const std::vector<std::optional<Image>>& frames, std::int64_t window) {
  for (std::size_t i = 0; i < frames.size(); ++i) reductions[i].add(frames[i].value(), part.pipeline.options(), window);
}

std::vector<ReductionPass> reduction_passes(const plan::Split& split, const Options& options, const SetParams& params) {
  std::vector<ReductionPass> passes;
  for (const plan::Phase& phase : split.phases()) {
    ReductionPass& pass = passes.emplace_back(ReductionPass{Part(phase, options, params), {}});
    for (const plan::Phase::Result& result : phase.results)
      pass.reductions.emplace_back(result.slot, result.merge.value().data());
  }
  return passes;
}

}  // namespace pixlane::cli
