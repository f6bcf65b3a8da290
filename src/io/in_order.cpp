#include "io/in_order.hpp"

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <limits>
#include <mutex>
#include <set>

#include "core/interruption.hpp"
#include "core/thread_pool.hpp"

namespace pixlane::io {
namespace {

class Sequence {
 public:
  explicit Sequence(const Steps& steps) : steps_(steps) {}

  void serve(int slot) {
    std::int64_t ticket = 0;
    try {
      while (take(slot, ticket)) {
        if (steps_.work(slot) && wait_for_turn(ticket)) steps_.deliver(slot);
        retire(ticket);
      }
    } catch (...) {
      fail(ticket);
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  bool take(int slot, std::int64_t& ticket) {
    const std::lock_guard lock(taking_);
    if (ended_ || has_failed()) return false;
    ticket = tickets_++;
    ended_ = true;  // Also if `take` throws.
    ended_ = !steps_.take(slot);
    return !ended_;
  }

  bool has_failed() {
    const std::lock_guard lock(mutex_);
    return error_ != nullptr;
  }

  bool wait_for_turn(std::int64_t ticket) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return turn_ == ticket || failed_ < ticket; });
    return failed_ > ticket;
  }

  void retire(std::int64_t ticket) {
    const std::lock_guard lock(mutex_);
    retired_.insert(ticket);
    while (retired_.erase(turn_) > 0) ++turn_;
    changed_.notify_all();
  }

  void fail(std::int64_t ticket) {
    const std::lock_guard lock(mutex_);
    if (ticket < failed_) {
      failed_ = ticket;
      error_ = std::current_exception();
    }
    changed_.notify_all();
  }

  const Steps& steps_;
  std::mutex taking_;
  std::int64_t tickets_ = 0;
  bool ended_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t turn_ = 0;
  std::set<std::int64_t> retired_;  // Ahead of their turn.
  std::int64_t failed_ = std::numeric_limits<std::int64_t>::max();
  std::exception_ptr error_;
};

}  // namespace

void run_in_order(int threads, const Steps& steps) {
  Sequence sequence(steps);
  parallel_for(threads, threads, [&](std::int64_t /*task*/, int slot) { sequence.serve(slot); });
  sequence.rethrow();
}

void for_each_file(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> failed = count;
  parallel_for(static_cast<std::int64_t>(count), threads, [&](std::int64_t task, int /*slot*/) {
    const auto index = static_cast<std::size_t>(task);
    try {
      if (Interruption* const interruption = Interruption::current()) interruption->check();
      if (index < failed) work(index);
    } catch (...) {
      errors[index] = std::current_exception();
      failed = index;
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace pixlane::io
