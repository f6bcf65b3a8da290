// What a call should cost on each device, from its bytes and its work.
#pragma once

#include <cstdint>

#include "plan/call.hpp"

namespace pixlane::plan {

/// Bytes that would cross the link in one direction.
struct Crossing {
  double pinned = 0;
  double pageable = 0;

  double total() const { return pinned + pageable; }
};

/// What a call asks of a machine.
struct Demand {
  /// Read from memory and written to it, by all passes.
  double bytes = 0;
  /// In the units of Stage::work.
  double work = 0;
  Crossing up{};
  Crossing down{};
  /// The launches on a GPU, and the bytes that they read and write. `demand_of` only guesses these from the stages, and
  /// a Plan replaces them by those of the GPU's schedule.
  int kernels = 1;
  double gpu_bytes = 0;
  /// Whether results can leave while inputs still arrive.
  bool overlaps = true;
  int threads = 1;
};

/// Rates are for each second. The defaults are a server core with AVX2, and the best GPU and link that pixlane has been
/// measured on: a GPU that looks too good is tried and dropped, but one that looks too bad would never be tried.
struct Machine {
  double thread_bytes = 14e9;
  double host_bytes = 120e9;
  double thread_work = 25e9;
  double call_seconds = 0.3e-6;

  double link_bytes = 52e9;
  /// In each direction, when both are busy.
  double duplex_bytes = 40e9;
  double gpu_bytes = 3e12;
  double gpu_work = 20e12;
  /// From the first launch to the end of the wait, and for each further launch.
  double round_trip_seconds = 12e-6;
  double launch_seconds = 3e-6;
  /// The GPU works in the host's own memory.
  bool shares_memory = false;

  /// Starting CUDA, and compiling or loading a pipeline's kernels.
  double start_seconds = 0.4;
  double compile_seconds = 0.15;
};

struct Cost {
  double seconds = 0;
  /// On all the host's threads, if the caller sleeps while the GPU works.
  double host_seconds = 0;
};

Demand demand_of(const Call& call);
Cost cost_on_cpu(const Demand& demand, const Machine& machine);
Cost cost_on_gpu(const Demand& demand, const Machine& machine);
/// Whether the CPU is done before a GPU could answer, whatever the memory and even if its estimate is ten times off.
bool is_brief(const Demand& demand, const Machine& machine);

}  // namespace pixlane::plan
