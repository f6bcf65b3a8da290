// What the CPU's rows have in common.
#pragma once

#include "jobs.hpp"
#include "opencv_peer.hpp"

namespace pixlane::bench {

inline constexpr const char* product = "pixlane";

inline Contender on_cpu(std::string name, const Workload& job, Image output = {}) {
  return pixlane_on(std::move(name), job, {.device = cpu()}, Memory::pageable, std::move(output));
}

/// pixlane beside OpenCV. Without a factor the ratio is only shown.
Row against_opencv(const Workload& job, OpenCvCall call, std::optional<double> factor, Image output = {});

OpenCvCall sharpen_call();
OpenCvCall edges_call();

}  // namespace pixlane::bench
