// Builds a pipeline with its tuning overridden, for tests and benchmarks.
#pragma once

#include <pixlane/pipeline.hpp>

#include "core/tuning.hpp"

namespace pixlane::runtime {

/// The graph of `pipeline` with other options and tuning.
Pipeline retuned(const Pipeline& pipeline, const Options& options, const Tuning& tuning);

}  // namespace pixlane::runtime
