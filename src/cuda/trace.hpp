// Names a stretch of host time for profilers such as Nsight Systems. Without one attached it costs nanoseconds.
#pragma once

namespace pixlane::gpu {

class Trace {
 public:
  explicit Trace(const char* name);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();
};

}  // namespace pixlane::gpu
