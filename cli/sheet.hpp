// Draws the stages of a trace side by side, each with its operator, its type and its range.
#pragma once

#include <string>
#include <vector>

#include "cli/stages.hpp"

namespace pixlane::cli {

struct Sheet {
  /// RGB `u8`.
  Image picture;
  /// For each stage, what stands below its label: "640x480 gray i16, -812 to 790".
  std::vector<std::string> summaries;
};

Sheet draw_sheet(const std::vector<TracedStage>& stages);

}  // namespace pixlane::cli
