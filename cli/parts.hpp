// Cuts a pipeline at its frame reductions, so that frames can pass through one at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <pixlane/accumulator.hpp>
#include <pixlane/pipeline.hpp>
#include <vector>

namespace pixlane::cli {

/// A job keeps its values in slots: first the pipeline's inputs, and then the result of each reduction.
using Slot = std::size_t;

/// A pipeline with no frame reduction.
struct Part {
  Pipeline pipeline;
  std::vector<Slot> inputs;
};

/// Adds up the frames of one sum_frames or mean_frames.
class Reduction {
 public:
  Reduction(Slot slot, bool is_mean, std::optional<Type> type) : slot_(slot), is_mean_(is_mean), type_(type) {}

  Slot slot() const { return slot_; }
  void add(const ConstView& frame, const Options& options, std::int64_t window);
  Image result() const;

 private:
  Image reduced() const;

  Slot slot_;
  bool is_mean_;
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
};

class Parts {
 public:
  explicit Parts(Pipeline pipeline);

  std::size_t slot_count() const { return slot_count_; }
  /// In an order in which each needs only those before it.
  std::vector<ReductionPass> reduction_passes() const;
  /// What is left to do for these outputs once the reductions are known.
  Part for_outputs(const std::vector<std::size_t>& outputs) const;

 private:
  Part extract(const std::vector<int>& entries) const;

  Pipeline pipeline_;
  std::vector<std::optional<Slot>> slots_;  // For each entry of the graph.
  std::size_t slot_count_;
};

}  // namespace pixlane::cli
