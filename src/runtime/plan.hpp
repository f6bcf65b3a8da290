// A program with its executables, which runs each call on the device that the options and the call's memory ask for.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <pixlane/pipeline.hpp>

#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "cuda/outline.hpp"
#include "plan/lower.hpp"
#include "runtime/automatic.hpp"

namespace pixlane::runtime {

class Plan : public std::enable_shared_from_this<Plan> {
 public:
  Plan(plan::Signature signature, plan::Program program, const Options& options);

  const plan::Signature& signature() const { return signature_; }
  const plan::Program& program() const { return program_; }

  /// `resident_on` is the GPU that holds some of the call's memory, if one does.
  void run(const plan::Call& call, std::optional<int> resident_on);
  /// Runs the call until its device is settled.
  void settle(const plan::Call& call, std::optional<int> resident_on);
  /// Fills in the estimates, the device, the reason and the hints.
  void explain(const plan::Call& call, std::optional<int> resident_on, Explanation& explanation);

  /// The device that the options, the stages, the environment or the memory require, or `automatic()`. Throws
  /// ArgumentError if they disagree.
  Device required_device(std::optional<int> resident_on) const;
  /// Whether the call, on host memory, is sure to take only microseconds on the CPU.
  bool stays_on_cpu(const plan::Call& call) const { return call.is_brief && device_.kind != DeviceKind::cuda; }

  /// With the launches and bytes of the GPU's schedule.
  plan::Demand demand_of(const plan::Call& call) const;

  void run_on_cpu(const plan::Call& call) const { on_cpu_->run(call); }
  void run_on_gpu(const plan::Call& call, int device) { on_gpu(device).run(call, waiting()); }
  void prepare_on_gpu(const plan::Call& call, int device) { on_gpu(device).prepare(call, waiting()); }

 private:
  const gpu::Executable& on_gpu(int device);
  const std::vector<gpu::OutlinedLaunch>& launches() const;
  gpu::Waiting waiting() const { return options_.prefer == Prefer::low_cpu ? gpu::Waiting::sleep : gpu::Waiting::spin; }

  plan::Signature signature_;
  plan::Program program_;
  Options options_;
  /// For host memory.
  Device device_;
  /// A value of the program that only one kind of device can compute, if there is one.
  const plan::Value* tied_;
  std::unique_ptr<simd::Executable> on_cpu_;
  std::mutex mutex_;
  std::map<int, std::unique_ptr<gpu::Executable>> on_gpu_;
  mutable std::once_flag outlined_;
  mutable std::vector<gpu::OutlinedLaunch> launches_;
  Automatic automatic_;
};

}  // namespace pixlane::runtime
