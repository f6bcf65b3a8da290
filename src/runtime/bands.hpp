// Runs a pipeline on images that are never whole in memory, one band of output rows at a time.
#pragma once

#include <memory>
#include <pixlane/pipeline.hpp>
#include <span>
#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "plan/call.hpp"

namespace pixlane::runtime {

class Plan;

class Bands {
 public:
  /// Each input is one interleaved image. Throws what a call on such images would.
  Bands(const Pipeline& pipeline, std::span<const Spec> inputs, const RunOptions& options = {});

  const plan::Program& program() const { return *call_.program; }
  /// The whole outputs.
  const std::vector<Spec>& outputs() const { return outputs_; }
  /// The pixels of a value, and of all its patches if it has them.
  std::int64_t pixels(plan::ValueId id) const { return call_.size(id).pixels() * call_.instances(id); }
  /// The stage that keeps the pipeline from running in bands, or "". The rest of this class needs there to be none.
  std::string obstacle() const;

  /// The rows of an input that `band` needs. Neither end moves up as the band moves down.
  Rows input_rows(int input, Rows band) const;

  /// Each of `inputs` is the `input_rows` of `band`, and each of `outputs` the band. All are on the host, and no
  /// output overlaps anything. Many threads may call this at once.
  void run(Rows band, std::span<const ConstView> inputs, std::span<const View> outputs, int threads) const;

 private:
  Rows footprint(int input, Rows band) const;

  std::shared_ptr<Plan> plan_;
  plan::Call call_;
  std::vector<Spec> outputs_;
};

}  // namespace pixlane::runtime
