// The CPU back end, as the runtime sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "plan/call.hpp"
#include "plan/program.hpp"

namespace pixlane::simd {

/// A program with its kernels chosen. Many threads may run it at once, and a warm run allocates nothing.
class Executable {
 public:
  virtual ~Executable() = default;
  /// All of the call's memory is on the host.
  virtual void run(const plan::Call& call) const = 0;
};

/// Takes microseconds. `program` outlives the result.
std::unique_ptr<Executable> compile(const plan::Program& program);

struct Target {
  std::int64_t bit = 0;  ///< For Tuning::simd_target.
  std::string name;
  bool supported = false;  ///< By this CPU.
};

/// The instruction sets in this build, best first.
std::vector<Target> targets();

}  // namespace pixlane::simd
