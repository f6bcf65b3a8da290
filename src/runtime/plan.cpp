#include "runtime/plan.hpp"

#include "core/fail.hpp"
#include "os/process.hpp"
#include "runtime/explain.hpp"

namespace pixlane::runtime {
namespace {

Device device_for_host_memory(Device asked) {
  const std::string name = asked == automatic() ? os::environment("PIXLANE_DEVICE") : "";
  try {
    return name.empty() ? asked : parse_device(name);
  } catch (const ArgumentError& error) {
    fail("PIXLANE_DEVICE: {}", error.what());
  }
}

std::string tie_text(const plan::Value& value) {
  return fmt::format("{} has a function only for {}", value.label,
                     value.stage->only_on == DeviceKind::cpu ? "the CPU" : "CUDA");
}

/// A value whose stage runs on only one kind of device, or null. Throws ArgumentError if two such stages disagree.
const plan::Value* find_tied_value(const plan::Program& program) {
  const plan::Value* tied = nullptr;
  for (const plan::Value& value : program.values) {
    if (!value.stage || value.stage->only_on == DeviceKind::automatic) continue;
    if (tied != nullptr && tied->stage->only_on != value.stage->only_on)
      fail("{}, and {}; a pipeline runs on one device", tie_text(*tied), tie_text(value));
    tied = &value;
  }
  return tied;
}

}  // namespace

Plan::Plan(plan::Signature signature, plan::Program program, const Options& options)
    : signature_(std::move(signature)),
      program_(std::move(program)),
      options_(options),
      device_(device_for_host_memory(options.device)),
      tied_(find_tied_value(program_)),
      on_cpu_(simd::compile(program_)),
      automatic_(*this, options.prefer) {
  if (tied_ == nullptr || device_.kind == tied_->stage->only_on) return;
  if (options.device.kind != DeviceKind::automatic)
    fail("{}, but the pipeline's device is {}", tie_text(*tied_), to_string(options.device));
  device_ = {tied_->stage->only_on};
}

Device Plan::required_device(std::optional<int> resident_on) const {
  if (!resident_on) return device_;
  if (tied_ != nullptr && device_.kind == DeviceKind::cpu)
    fail("{}, but the call has memory on {}", tie_text(*tied_), to_string(cuda(*resident_on)));
  if (options_.device.kind != DeviceKind::automatic && options_.device != cuda(*resident_on)) {
    fail("the pipeline's device is {}, but the call has memory on {}", to_string(options_.device),
         to_string(cuda(*resident_on)));
  }
  return cuda(*resident_on);
}

const gpu::Executable& Plan::on_gpu(int device) {
  const std::lock_guard lock(mutex_);
  auto& executable = on_gpu_[device];
  try {
    if (!executable) executable = gpu::compile(program_, device);
  } catch (const DeviceError& error) {
    if (tied_ == nullptr) throw;
    fail<DeviceError>("{}. {}", tie_text(*tied_), error.what());
  }
  return *executable;
}

const std::vector<gpu::OutlinedLaunch>& Plan::launches() const {
  std::call_once(outlined_, [&] { launches_ = gpu::outline(program_); });
  return launches_;
}

plan::Demand Plan::demand_of(const plan::Call& call) const {
  plan::Demand demand = plan::demand_of(call);
  if (launches().empty()) return demand;
  demand.kernels = static_cast<int>(launches().size());
  demand.gpu_bytes = 0;
  for (const gpu::OutlinedLaunch& launch : launches())
    demand.gpu_bytes += static_cast<double>(launch.bytes_read(call) + launch.bytes_written(call));
  return demand;
}

void Plan::run(const plan::Call& call, std::optional<int> resident_on) {
  const Device device = required_device(resident_on);
  if (call.frames == 0) return;
  if (device.kind == DeviceKind::cpu) return run_on_cpu(call);
  if (device.kind == DeviceKind::cuda) return run_on_gpu(call, device.index);
  // The estimates are for whole images, and bands arrive no faster than their source gives them.
  if (call.band) return run_on_cpu(call);
  automatic_.run(call);
}

void Plan::settle(const plan::Call& call, std::optional<int> resident_on) {
  const Device device = required_device(resident_on);
  if (call.frames > 0 && device.kind == DeviceKind::automatic) return automatic_.settle(call);
  if (call.frames > 0 && device.kind == DeviceKind::cuda) prepare_on_gpu(call, device.index);
  run(call, resident_on);
}

void Plan::explain(const plan::Call& call, std::optional<int> resident_on, Explanation& explanation) {
  explanation.launches = explain_launches(call, launches());
  const plan::Demand demand = demand_of(call);
  const plan::Machine machine = this_machine();
  if (!resident_on) explanation.cpu_seconds = plan::cost_on_cpu(demand, machine).seconds;
  explanation.cuda_seconds = plan::cost_on_gpu(demand, machine).seconds;
  explanation.device = required_device(resident_on);
  if (explanation.device.kind == DeviceKind::automatic) {
    automatic_.explain(call, explanation);
  } else if (resident_on) {
    explanation.reason = "the data is there";
  } else if (tied_ != nullptr) {
    explanation.reason = tie_text(*tied_);
    (explanation.device == cpu() ? explanation.cuda_seconds : explanation.cpu_seconds).reset();
  } else {
    explanation.reason = options_.device == automatic() ? "PIXLANE_DEVICE asks for it" : "the options ask for it";
    if (explanation.device == cpu()) explanation.cuda_seconds.reset();
  }
  add_hints(demand, machine, explanation);
}

}  // namespace pixlane::runtime
