#include "runtime/bound_call.hpp"

#include "os/float_mode.hpp"
#include "plan/estimate.hpp"

namespace pixlane::runtime {
namespace {

/// Each thread reuses one, so that a warm call allocates nothing.
Binding& thread_binding() {
  thread_local Binding binding;
  return binding;
}

}  // namespace

BoundCall::BoundCall(const Engine& engine, std::span<const Input> inputs, std::span<const Output> outputs,
                     const RunOptions& options)
    : engine_(engine),
      inputs_(inputs),
      options_(options),
      last_(engine.borrow_last_call()),
      binding_(last_ ? last_->binding : thread_binding()),
      plan_(last_ ? last_->plan : own_plan_) {
  if (!last_ || !binding_.repeat(inputs, outputs, options)) {
    binding_.begin(engine.graph(), inputs, outputs);
    measure();
  }
  binding_.call().threads = engine.options().threads > 0 ? engine.options().threads : threads();
}

void BoundCall::measure() {
  plan_ = engine_.plan_for(binding_.signature());
  binding_.measure(plan_->program(), inputs_, options_);
  binding_.call().is_brief = plan::is_brief(plan::demand_of(binding_.call()), {});
}

void BoundCall::attach(std::span<const Output> outputs) {
  binding_.attach_inputs(inputs_, true);
  if (binding_.attach_outputs(outputs)) return;

  binding_.signature().defer_outputs = true;
  measure();
  binding_.attach_inputs(inputs_, true);
  binding_.attach_outputs(outputs);
}

void BoundCall::run(std::span<const Output> outputs) {
  const os::DefaultFloatMode float_mode;
  attach(outputs);
  plan_->run(binding_.call(), binding_.resident_on());
}

}  // namespace pixlane::runtime
