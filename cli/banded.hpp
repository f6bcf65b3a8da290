// Takes one frame from its decoders through a pipeline to its writers, a band of rows on each thread at a time.
#pragma once

#include <vector>

#include "cli/frames.hpp"
#include "cli/report.hpp"
#include "io/writer.hpp"
#include "runtime/pieces.hpp"

namespace pixlane::cli {

/// `bands` has no obstacle, and each writer takes its output in bands.
void run_banded(const runtime::PiecewiseCall& bands, const std::vector<Operand>& inputs,
                const std::vector<io::Writer*>& writers, const Settings& settings, Report& report);

}  // namespace pixlane::cli
