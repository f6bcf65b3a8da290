#include "core/background.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "core/fail.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"

namespace pixlane {
namespace {

/// Enough for several cameras with a few frames in flight each; further tasks wait their turn.
constexpr int max_background_threads = 32;

class Background {
 public:
  void add(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (unfinished_ >= threads_ && threads_ < max_background_threads && os::start_worker_thread(serve, this))
      ++threads_;
    if (threads_ == 0) fail<MemoryError>("the system refuses to start a thread");
    tasks_.push_back(std::move(task));
    ++unfinished_;
    added_.notify_one();
  }

  void drain() {
    std::unique_lock lock(mutex_);
    draining_ = true;
    finished_.wait(lock, [&] { return unfinished_ == 0; });
    draining_ = false;
  }

  bool draining() const { return draining_; }

 private:
  [[noreturn]] static void* serve(void* argument) {
    Background& self = *static_cast<Background*>(argument);
    std::unique_lock lock(self.mutex_);
    for (;;) {
      self.added_.wait(lock, [&] { return !self.tasks_.empty(); });
      std::function<void()> task = std::move(self.tasks_.front());
      self.tasks_.pop_front();
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      if (--self.unfinished_ == 0) self.finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable finished_;
  std::deque<std::function<void()>> tasks_;
  int threads_ = 0;
  int unfinished_ = 0;
  std::atomic<bool> draining_ = false;
};

/// Never destroyed, since its threads never end. A forked child leaves the parent's behind.
Background*& background() {
  static Background* instance = [] {
    os::at_fork(nullptr, nullptr, [] { background() = new Background; });
    os::wait_at_exit([] { background()->drain(); });
    return new Background;
  }();
  return instance;
}

}  // namespace

void run_in_background(std::function<void()> task) { background()->add(std::move(task)); }

bool exiting() { return background()->draining(); }

}  // namespace pixlane
