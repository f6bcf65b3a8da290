// Times a call on each device.
#pragma once

#include <pixlane/export.hpp>
#include <pixlane/pipeline.hpp>
#include <string>
#include <vector>

namespace pixlane {

/// One way to run a call. Times are in seconds, and are medians of warm calls into given outputs.
struct Measurement {
  Device device{};
  /// Where the inputs and outputs are.
  Memory memory = Memory::pageable;
  /// Why this way cannot run here; if set, the times are 0.
  std::string obstacle{};
  /// What the first call takes on top of a warm one: starting CUDA, compiling and allocating, where that was not done.
  double startup_seconds = 0;
  /// Until the result can be used.
  double total_seconds = 0;
  /// On a GPU, `compute_seconds` is the time with resident data, and `transfer_seconds` the rest of the total.
  double transfer_seconds = 0;
  double compute_seconds = 0;
  /// The CPU time of all the host's threads.
  double host_cpu_seconds = 0;
};

/// Runs the call for about `seconds` each on the CPU, and on a GPU with pageable, pinned and resident copies of the
/// inputs. The GPU is the pipeline's if it names one. Boxes must be in host memory.
PIXLANE_API std::vector<Measurement> measure(const Pipeline& pipeline, List<Input> inputs,
                                             const RunOptions& options = {}, double seconds = 0.25);

/// A table with a line for each.
PIXLANE_API std::string to_string(const std::vector<Measurement>& measurements);

}  // namespace pixlane
