// What the host's memory allows.
#pragma once

#include "jobs.hpp"

namespace pixlane::bench {

/// Reads every byte of the job's frames and writes as many as its output has, with streaming stores and on the same
/// threads. The output has once or twice a frame's bytes.
Contender streaming_pass(std::string name, const Workload& job, const Image& output);

}  // namespace pixlane::bench
