// OpenCV as a contender: from C++ if its module was built and loads, else through cv2 in a child process.
#pragma once

#include "jobs.hpp"
#include "opencv_call.hpp"

namespace pixlane::bench {

inline constexpr const char* opencv = "OpenCV";

/// `call` needs only its kind, size, weights and sigma. Empty if this host has no OpenCV that can do it.
std::optional<Contender> opencv_on(const Workload& job, OpenCvCall call);

}  // namespace pixlane::bench
