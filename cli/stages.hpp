// The stages of a pipeline that a trace shows.
#pragma once

#include <pixlane/pipeline.hpp>
#include <span>
#include <string>
#include <vector>

namespace pixlane::cli {

struct TracedStage {
  /// Its operator as pipeline text.
  std::string label;
  /// Of a table.
  std::vector<std::string> columns{};
  bool signed_bins = false;
  bool are_labels = false;
  /// Its result, on the host and interleaved.
  Image value{};
};

/// Each input, each operator, and of a formula its result and the values that it uses twice.
class Stages {
 public:
  /// `inputs` has a spec for each of the pipeline's.
  Stages(const Pipeline& pipeline, std::span<const Spec> inputs);

  /// Takes what the pipeline takes, and has an output for each stage.
  const Pipeline& pipeline() const { return pipeline_; }
  /// From the results of that pipeline. Of a batch it takes the given frame, or else the last.
  std::vector<TracedStage> with_values(const std::vector<Result>& results, std::size_t frame,
                                       Stream stream = nullptr) const;

 private:
  std::vector<Node> choose(const Pipeline& pipeline, std::span<const Spec> inputs);

  std::vector<TracedStage> stages_;
  Pipeline pipeline_;
};

}  // namespace pixlane::cli
