#include "runtime/engine.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "os/float_mode.hpp"

namespace pixlane::runtime {
namespace {

/// Plans don't depend on image sizes, so a pipeline seldom has more than one or two.
constexpr std::size_t max_plans = 16;

struct ThreadBindings {
  std::vector<std::unique_ptr<Binding>> stack;
  std::size_t in_use = 0;
};

ThreadBindings& thread_bindings() {
  thread_local ThreadBindings bindings;
  return bindings;
}

}  // namespace

Engine::Engine(std::vector<Node> outputs, const Options& options, const Tuning& tuning)
    : graph_(std::move(outputs)), options_(options), tuning_(tuning) {
  if (options.threads < 0) fail("threads must be 0 or more, not {}", options.threads);
  if (options.device.index < 0) fail("a device index must be 0 or more, not {}", options.device.index);
}

std::shared_ptr<Plan> Engine::plan_for(const plan::Signature& signature) const {
  const std::lock_guard lock(mutex_);
  auto found = std::ranges::find(plans_, signature, &Plan::signature);
  if (found == plans_.end()) {
    const os::DefaultFloatMode float_mode;
    auto made = std::make_shared<Plan>(signature, plan::lower(graph_, signature, tuning_), options_);
    if (plans_.size() == max_plans) plans_.pop_back();
    found = plans_.insert(plans_.end(), std::move(made));
  }
  std::rotate(plans_.begin(), found, found + 1);
  return plans_.front();
}

std::shared_ptr<const Engine> Engine::variant(std::vector<Node> outputs) const {
  auto engine = std::make_shared<Engine>(std::move(outputs), options_, tuning_);
  engine->original_ = original_;
  return engine;
}

Binding& BorrowedBinding::take_from_thread() {
  ThreadBindings& own = thread_bindings();
  if (own.in_use == own.stack.size()) own.stack.push_back(std::make_unique<Binding>());
  return *own.stack[own.in_use++];
}

void BorrowedBinding::give_back_to_thread(Binding& binding) {
  binding.forget();
  --thread_bindings().in_use;
}

}  // namespace pixlane::runtime
