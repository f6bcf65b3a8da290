// Takes one frame from its decoders through a pipeline, a band of rows on each thread at a time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/frames.hpp"
#include "cli/report.hpp"
#include "io/writer.hpp"
#include "runtime/pieces.hpp"

namespace pixlane::cli {

/// Goes down the frame once for each phase of the splitter's that measures it, and once more if it has outputs that
/// come in bands.
class BandedCall {
 public:
  BandedCall(const Pipeline& pipeline, std::span<const Spec> inputs, const RunOptions& options);

  /// Why the pipeline cannot run in bands, or "". The rest of this class needs there to be no obstacle.
  const std::string& obstacle() const { return obstacle_; }
  /// False for a small output, such as a table, that comes from measurements alone.
  bool comes_in_bands(std::size_t output) const { return split_.is_cut(output); }
  int times_read(std::size_t input) const;

  /// Writes the outputs that come in bands to their `writers`, and gives the others in their places. An input that is
  /// read more than once must be in memory, or able to `reopen`.
  std::vector<Image> run(std::vector<Operand> inputs, const std::vector<io::Writer*>& writers, const Settings& settings,
                         Report& report) const;

 private:
  runtime::ImageSplit split_;
  std::string obstacle_;
  std::vector<std::size_t> banded_outputs_;
  /// The phase that makes those.
  std::optional<runtime::ImagePhase> last_;
};

/// All of a value, as a rectangle.
Rect extent_of(const Spec& spec);

}  // namespace pixlane::cli
