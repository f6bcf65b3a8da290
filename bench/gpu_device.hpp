// The GPU as the benchmark uses it: a stream, a clock on it, and the copies that are the limits.
#pragma once

#include <functional>

#include "cuda/driver.hpp"
#include "jobs.hpp"

namespace pixlane::bench {

/// Starts the GPU, makes its context current on this thread for good, and notes what it is.
CUstream gpu_stream();

/// A job's input and output on the device, in enough copies that calls which take them in turn miss the L2 cache.
class Resident {
 public:
  struct Set {
    std::vector<Image> frames;
    Image output;
  };

  /// Each image starts `offset` samples into its memory.
  explicit Resident(const Workload& job, std::int64_t offset = 0);

  const Workload& job() const { return job_; }
  const Set& set(std::size_t call) const { return sets_[call % sets_.size()]; }

 private:
  Workload job_;
  std::vector<Set> sets_;
};

/// Times calls that are queued back to back on `gpu_stream`, with events. Its CPU time is that of queueing them.
Contender on_stream(std::string name, std::function<void(std::size_t call)> queue);

Contender pixlane_resident(std::string name, const std::shared_ptr<Resident>& data);

/// A copy on the device that reads and writes as many bytes in all as the job.
Contender device_copy(std::string name, const Workload& job);

/// The transfers of the job's pinned frames and of `output`, with no work between them.
enum class Transfers : std::uint8_t { both_at_once, upload, one_after_the_other, around_empty_kernel };
Contender link_limit(std::string name, const Workload& job, const Image& output, Transfers transfers);

}  // namespace pixlane::bench
