// The pipeline that the command line gives: its @files read in, and its limits checked.
#pragma once

#include <pixlane/pipeline.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cli/set_params.hpp"
#include "cli/settings.hpp"
#include "plan/program.hpp"

namespace pixlane::cli {

/// Also checks that the command line gives the inputs and boxes that the pipeline takes. `texts` gets the paths of the
/// pipeline's, the kernels', the boxes' and the params' files. `params` gets the values of --set, of which those that
/// are `per=call` are in the result.
Pipeline load_pipeline(const Settings& settings, SetParams& params, std::vector<std::string>* texts = nullptr);

/// A kernel's size may depend on the input's type, so this check waits for a program.
void check_kernel_sizes(const plan::Program& program, const Limits& limits);

}  // namespace pixlane::cli
