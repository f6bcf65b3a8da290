// Vector code as the processor's own instructions.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cpu/formula/vector_code.hpp"

namespace pixlane::simd {

/// Runs the steps, and gives how many are left because a guard has stopped it.
#if defined(__x86_64__)
/// It has the System V calling convention on Windows too, where the caller then saves the registers that it must keep.
using StepFunction = std::int64_t(__attribute__((sysv_abi)) *)(StepArguments* arguments);
#else
using StepFunction = std::int64_t (*)(StepArguments* arguments);
#endif

/// Owns executable memory.
class MachineCode {
 public:
  virtual ~MachineCode() = default;
  /// For one of the codes that it was made from. With `streams`, far outputs bypass the cache, and must be aligned to a
  /// cache line.
  virtual StepFunction function(std::size_t code, bool streams) const = 0;
  /// What the functions need of StepArguments::workspace.
  virtual std::int64_t workspace_bytes() const = 0;
};

/// The vectors of `bytes` for which this processor and this build can generate code, if they can.
std::optional<VectorShape> machine_shape(int bytes);

/// All `codes` have one of those shapes. Null if one needs 64-bit integers, or the system gives no executable memory.
std::unique_ptr<MachineCode> generate(std::span<const VectorCode> codes);

}  // namespace pixlane::simd
