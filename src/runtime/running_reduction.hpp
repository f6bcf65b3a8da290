// Gives the bytes of a graph::OverFrames::running reduction for frames that come one at a time, as from files or from
// the chunks of a Dask array. Its totals are plain bytes in the caller's memory, so they can go to another process.
#pragma once

#include <optional>
#include <pixlane/pipeline.hpp>
#include <vector>

#include "ops/stacks.hpp"

namespace pixlane::runtime {

class RunningReduction {
 public:
  /// `frame` has three axes. Throws what the reduction would for such frames.
  RunningReduction(const graph::NodeData& reduction, const Spec& frame, int threads);

  std::int64_t total_bytes() const { return total_bytes_; }
  /// The totals need not be initialised before the first frame.
  void add(const ConstView& frame, std::byte* totals, bool is_first) const;
  Image result(std::byte* totals, std::int64_t frames) const;

 private:
  struct Total {
    Spec spec;
    std::int64_t offset = 0;
    Pipeline start;
    std::optional<Pipeline> step;
  };

  Pipeline pipeline_of(const ops::RunningForm::Stage& stage, std::size_t inputs) const;
  std::vector<View> views_of(std::byte* totals) const;

  int threads_;
  std::string label_;
  ops::RunningForm form_;
  std::vector<Total> totals_;
  std::int64_t total_bytes_ = 0;
};

}  // namespace pixlane::runtime
