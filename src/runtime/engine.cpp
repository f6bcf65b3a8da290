#include "runtime/engine.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "os/float_mode.hpp"

namespace pixlane::runtime {
namespace {

/// Plans don't depend on image sizes, so a pipeline seldom has more than one or two.
constexpr std::size_t max_plans = 16;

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

Binding& BorrowedBinding::of_this_thread() {
  thread_local Binding binding;
  return binding;
}

}  // namespace pixlane::runtime
