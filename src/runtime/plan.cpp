#include "runtime/plan.hpp"

#include "core/fail.hpp"

namespace pixlane::runtime {

Plan::Plan(plan::Signature signature, plan::Program program, const Options& options)
    : signature_(std::move(signature)),
      program_(std::move(program)),
      options_(options),
      on_cpu_(simd::compile(program_)) {}

Device Plan::required_device(std::optional<int> resident_on) const {
  if (!resident_on) return options_.device;
  if (options_.device.kind != DeviceKind::automatic && options_.device != cuda(*resident_on)) {
    fail("the pipeline's device is {}, but the call has memory on {}", to_string(options_.device),
         to_string(cuda(*resident_on)));
  }
  return cuda(*resident_on);
}

const gpu::Executable& Plan::on_gpu(int device) {
  const std::lock_guard lock(mutex_);
  auto& executable = on_gpu_[device];
  if (!executable) executable = gpu::compile(program_, device);
  return *executable;
}

void Plan::run(const plan::Call& call, std::optional<int> resident_on) {
  const Device device = required_device(resident_on);
  if (call.frames == 0) return;
  if (device.kind != DeviceKind::cuda) return on_cpu_->run(call);
  on_gpu(device.index).run(call, options_.prefer == Prefer::low_cpu ? gpu::Waiting::sleep : gpu::Waiting::spin);
}

void Plan::settle(const plan::Call& call, std::optional<int> resident_on) { run(call, resident_on); }

void Plan::explain(const plan::Call& /*call*/, std::optional<int> resident_on, Explanation& explanation) {
  const Device device = required_device(resident_on);
  explanation.device = device.kind == DeviceKind::cuda ? device : cpu();
  explanation.reason = resident_on ? "the data is there" : "the options ask for it";
  if (device == automatic()) explanation.reason = "auto starts on the CPU";
}

}  // namespace pixlane::runtime
