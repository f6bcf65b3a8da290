// The files that the command line names.
#pragma once

#include <pixlane/pipeline.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cli/frames.hpp"
#include "cli/settings.hpp"

namespace pixlane::cli {

/// Compares runs of digits as numbers, so that frame9 comes before frame10.
bool natural_less(std::string_view a, std::string_view b);

/// The name with each run of digits as one 0.
std::string skeleton(std::string name);

/// Opens up folders and patterns, in natural order. Numbered files that a shell has put in alphabetical order are put
/// in natural order too; all others keep theirs.
std::vector<std::string> list_files(const std::vector<std::string>& arguments, bool raw);

/// One for each of the pipeline's inputs.
std::vector<Feed> open_feeds(const Settings& settings, const Pipeline& pipeline);

}  // namespace pixlane::cli
