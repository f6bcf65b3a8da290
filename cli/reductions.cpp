#include "cli/reductions.hpp"

#include <algorithm>
#include <pixlane/operators.hpp>

#include "core/fail.hpp"
#include "ops/frames.hpp"
#include "ops/parameters.hpp"

namespace pixlane::cli {
namespace {

/// An accumulator takes three axes, and a histogram has two.
ConstView with_three_axes(const ConstView& frame) {
  const Dims& dims = frame.spec().dims();
  if (dims.rank() != 2) return frame;
  return {frame.data(), Spec::array({dims[0], 1, dims[1]}, frame.type()), frame.stride(), frame.memory()};
}

}  // namespace

Reduction::Reduction(Slot slot, const graph::NodeData& node)
    : slot_(slot), op_(node.op), type_(ops::type_argument(node)) {}

void Reduction::add(const ConstView& frame, const Options& options, std::int64_t window) {
  if (!accumulator_) {
    frame_ = frame.spec();
    options_ = options;
    window_ = window;
    accumulator_.emplace(with_three_axes(frame).spec(),
                         AccumulatorOptions{.window = window, .device = options.device, .threads = options.threads});
  }
  if (frame.spec() != frame_) {
    fail("{} needs frames that are alike, but the first is {} and this one {}", op_->info.name, to_string(frame_),
         to_string(frame.spec()));
  }
  accumulator_->add(with_three_axes(frame));
}

Image Reduction::result() const {
  Image image = reduced();
  if (frame_.dims().rank() != 2) return image;
  return {View(image.data(), Spec::array(frame_.dims(), image.type()), image.stride(), image.memory()), image.owner()};
}

Image Reduction::reduced() const {
  if (!accumulator_) fail("there are no frames to add up");
  if (op_->over_frames == graph::OverFrames::mean) return accumulator_->mean(type_);
  // The total had to be wide enough for any number of frames.
  const Type type = ops::sum_type(frame_.type(), std::max(window_, accumulator_->count()), type_);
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
