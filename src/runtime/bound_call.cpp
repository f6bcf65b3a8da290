#include <mutex>
#include <pixlane/pipeline.hpp>

#include "core/fail.hpp"
#include "runtime/arguments.hpp"
#include "runtime/engine.hpp"

namespace pixlane {

struct BoundCall::State {
  State(Pipeline to_run, List<Input> inputs, const RunOptions& options)
      : pipeline(std::move(to_run)), arguments(inputs, {}, options) {}

  Pipeline pipeline;
  runtime::Arguments arguments;
  std::vector<Result> results;
  runtime::Binding binding;
  plan::KeptScratch scratch;
  std::mutex one_run_at_a_time;
};

BoundCall Pipeline::bind(List<Input> inputs, List<Output> outputs, const RunOptions& options) const {
  if (!outputs.empty() && std::ssize(outputs) != output_count())
    fail("the pipeline has {} output(s), but {} were given", output_count(), outputs.size());
  auto state = std::make_unique<BoundCall::State>(*this, inputs, options);
  runtime::Binding& binding = state->binding;
  binding.measure(*engine_, inputs, outputs, state->arguments.options());
  state->results = runtime::allocate_results(*engine_, binding, inputs, outputs, true);

  std::vector<Output> all;
  all.reserve(state->results.size());
  for (const Result& result : state->results) {
    const bool is_spaced = all.size() < outputs.size() && outputs[all.size()].step();
    all.push_back(is_spaced ? outputs[all.size()]
                            : (result.scope == Scope::frame ? Output(batch(result.images)) : Output(result.images[0])));
  }
  binding.measure(*engine_, inputs, all, state->arguments.options());
  binding.attach(inputs, all);
  binding.plan()->required_device(binding.resident_on());
  binding.working().call().kept = &state->scratch;
  return BoundCall(std::move(state));
}

BoundCall::BoundCall(std::unique_ptr<State> state) : state_(std::move(state)) {}
BoundCall::BoundCall(BoundCall&& other) noexcept = default;
BoundCall& BoundCall::operator=(BoundCall&& other) noexcept = default;
BoundCall::~BoundCall() = default;

void BoundCall::run() const { run(state_->arguments.options().stream); }

void BoundCall::run(Stream stream) const {
  const std::lock_guard lock(state_->one_run_at_a_time);
  plan::Call& call = state_->binding.working().call();
  state_->binding.check_values();
  const int asked = state_->pipeline.options().threads;
  call.threads = asked > 0 ? asked : threads();
  call.stream = stream;
  state_->binding.run();
}

const std::vector<Result>& BoundCall::results() const { return state_->results; }

}  // namespace pixlane
