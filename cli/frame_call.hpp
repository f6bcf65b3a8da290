// Computes one frame's outputs, and chooses whether it is held whole or goes through in bands.
#pragma once

#include <optional>
#include <vector>

#include "cli/banded.hpp"
#include "cli/reductions.hpp"

namespace pixlane::cli {

class FrameCall {
 public:
  /// Checks the call, and reads no samples. `slots` and the options' boxes are borrowed.
  FrameCall(const Part& part, std::vector<Operand>& slots, const RunOptions& options, const Settings& settings,
            Report& report);

  /// Gives the outputs. With a writer for each, large ones may go straight to those in bands, and are then absent here.
  /// `follows_others` is for a frame that is not the first of its file.
  std::vector<std::optional<Image>> run(const std::vector<io::Writer*>& writers, bool follows_others);

 private:
  std::optional<BandedCall> plan_bands(const std::vector<io::Writer*>& writers, bool follows_others) const;
  bool pays_to_reread(std::size_t input) const;
  bool is_cropped() const;
  std::vector<Image> on_cropped_inputs();
  std::vector<Image> on_whole_inputs();
  Operand& operand(std::size_t input) const { return slots_[part_.inputs[input]]; }

  const Part& part_;
  std::vector<Operand>& slots_;
  RunOptions options_;
  const Settings& settings_;
  Report& report_;
  std::vector<Spec> specs_;
  runtime::PiecewiseCall call_;
  /// The rectangle of each input that the outputs depend on.
  std::vector<Rect> needed_;
};

}  // namespace pixlane::cli
