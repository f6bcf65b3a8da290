#include "core/interruption.hpp"

#include <utility>

#include "os/threads.hpp"

namespace pixlane {
namespace {

constinit thread_local Interruption* current_interruption = nullptr;

}  // namespace

Interruption* Interruption::current() { return current_interruption; }

Interruption::Scope::Scope(Interruption* interruption) : outer_(std::exchange(current_interruption, interruption)) {}
Interruption::Scope::~Scope() { current_interruption = outer_; }

void Interruption::check() {
  if (has_reason_.load(std::memory_order_acquire)) std::rethrow_exception(reason_);
  if (std::this_thread::get_id() != owner_) return;
  const std::chrono::nanoseconds now = os::coarse_time();
  if (now < next_poll_ || std::exchange(next_poll_, now + period).count() == 0) return;
  try {
    poll_();
  } catch (...) {
    reason_ = std::current_exception();
    has_reason_.store(true, std::memory_order_release);
    throw;
  }
}

}  // namespace pixlane
