// Each worker watches a mailbox of its own. A caller offers its loop to idle workers in a fixed order, so a worker
// keeps its slot, and its share of the data in its cache, from one call to the next. When the tasks run out, the caller
// takes back the offers that nobody accepted and waits only for the others.
#include "core/thread_pool.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <pixlane/device.hpp>
#include <thread>

#include "core/fail.hpp"
#include "core/interruption.hpp"
#include "os/float_mode.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"

namespace pixlane {
namespace {

constexpr int max_threads = 1024;

using SpinClock = std::chrono::steady_clock;

/// The longest that a thread spins before it sleeps. Longer keeps workers ready across wider gaps between calls, and
/// burns more CPU time after the last one.
constexpr SpinClock::duration longest_spin = std::chrono::microseconds(200);
/// A worker spins only this long after a gap that no spin would have bridged, as between a camera's frames.
constexpr SpinClock::duration shortest_spin = std::chrono::microseconds(15);
/// From then on a spinning thread lets others have its core, in this process or another. Sooner adds a system call to
/// more of the short waits between passes.
constexpr SpinClock::duration selfish_spin = std::chrono::microseconds(10);

/// Calls that follow one another sooner than this wake all the workers that they can use.
constexpr SpinClock::duration shortest_rest = std::chrono::milliseconds(2);

/// Two cache lines, since x86 fetches them in pairs.
constexpr std::size_t apart = 128;

class Loop;

struct alignas(apart) Worker {
  /// 0 when idle, else the address of a Seat, plus `accepted` once the worker has started on it.
  std::atomic<std::uintptr_t> mail{0};
  static constexpr std::uintptr_t accepted = 1;
  std::atomic<std::uint32_t> asleep{0};
  /// Callers asleep until this worker leaves their loop, and the word that they sleep on.
  std::atomic<std::uint32_t> waiters{0};
  std::atomic<std::uint32_t> departures{0};

  /// Whether it was asleep.
  bool wake() {
    if (asleep.load() == 0 || asleep.exchange(0) == 0) return false;
    os::wake_all(asleep);
    return true;
  }
};

/// One worker's place in a loop.
struct Seat {
  Loop* loop;
  Worker* worker;
};

void* worker_body(void* argument);

/// Never destroyed: workers outlive `main`, asleep or spinning on this memory alone.
class Workers {
 public:
  /// Starts workers until there are `wanted`, if the system allows, and returns how many there are.
  int grow_to(int wanted) {
    if (count_.load(std::memory_order_acquire) < wanted && !refused_.load(std::memory_order_relaxed)) {
      const std::lock_guard lock(mutex_);
      for (int i = count_.load(); i < wanted && !refused_; ++i) {
        if (os::start_worker_thread(worker_body, &(*this)[i])) {
          count_.store(i + 1);
        } else {
          refused_ = true;
        }
      }
    }
    return count_.load(std::memory_order_acquire);
  }

  Worker& operator[](int index) { return workers_[static_cast<std::size_t>(index)]; }

  /// A forked child has none of the threads, and `mutex_` may have been held by one.
  void forget() {
    for (int i = 0; i <= count_ && i < max_threads - 1; ++i) std::construct_at(&(*this)[i]);
    std::construct_at(&mutex_);
    count_ = 0;
    refused_ = false;
  }

 private:
  std::array<Worker, max_threads - 1> workers_;
  std::mutex mutex_;
  std::atomic<int> count_{0};
  std::atomic<bool> refused_{false};
};

/// Not `constinit`, which a mutex cannot be on Windows.
Workers workers;
constinit std::atomic<int> known_cores{0};
constinit std::atomic<int> chosen_threads{0};

[[maybe_unused]] const bool watches_forks = [] {
  os::at_fork(nullptr, nullptr, [] {
    workers.forget();
    known_cores = 0;
  });
  return true;
}();

int cores() {
  int count = known_cores.load(std::memory_order_relaxed);
  if (count == 0) known_cores.store(count = std::min(os::usable_cores(), max_threads), std::memory_order_relaxed);
  return count;
}

/// Whether `done` came to hold within `patience`.
template <class Done>
bool spin_until(const Done& done, SpinClock::duration patience) {
  constexpr int turns_per_look_at_clock = 64;
  if (done()) return true;
  const auto start = SpinClock::now();
  for (SpinClock::duration spent{0}; spent < patience; spent = SpinClock::now() - start) {
    if (spent >= selfish_spin) std::this_thread::yield();
    for (int turn = 0; turn < turns_per_look_at_clock; ++turn) {
      if (done()) return true;
      os::relax();
    }
  }
  return false;
}

/// One call of `parallel_for`.
class Loop {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): a seat is filled when it is offered
  Loop(std::int64_t count, int threads, TaskRef task) : task_(task), count_(count), threads_(threads) {}

  void run_as_caller() {
    recruit();
    wake_below(0, true);
    for (std::int64_t task = 0; task < count_; task = next_.fetch_add(1, std::memory_order_relaxed)) {
      run(task, 0);
      // Workers that were busy with another caller's loop may be idle by now.
      const int before = seated_.load(std::memory_order_relaxed);
      if (before == threads_ || next_.load(std::memory_order_relaxed) + 1 >= count_) continue;
      recruit();
      for (int slot = before; slot < seated_.load(std::memory_order_relaxed); ++slot) seat(slot).worker->wake();
    }
    dismiss();
    if (error_) std::rethrow_exception(error_);
  }

  void run_as_worker(const Seat* own) {
    const auto slot = static_cast<int>(own - seats_.data());
    wake_below(slot, false);
    const Interruption::Scope scope(interruption_);
    for (std::int64_t task = 0; (task = next_.fetch_add(1, std::memory_order_relaxed)) < count_;) run(task, slot);
  }

 private:
  Seat& seat(int slot) { return seats_[static_cast<std::size_t>(slot)]; }

  void run(std::int64_t task, int slot) noexcept {
    catching([&] { task_(task, slot); });
  }

  template <class Work>
  void catching(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      next_.store(count_, std::memory_order_relaxed);
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void recruit() {
    const int available = workers.grow_to(threads_ - 1);
    int slot = seated_.load(std::memory_order_relaxed);
    // The mailboxes are in other cores' caches; this overlaps the misses.
    for (int i = 0; i < std::min(available, threads_ - slot); ++i) __builtin_prefetch(&workers[i], 1);
    for (int i = 0; i < available && slot < threads_; ++i) {
      seat(slot) = {this, &workers[i]};
      std::uintptr_t idle = 0;
      if (workers[i].mail.compare_exchange_strong(idle, reinterpret_cast<std::uintptr_t>(&seat(slot)))) ++slot;
    }
    seated_.store(slot);
  }

  /// Waking costs microseconds, so the slots form a binary tree and each thread wakes the sleepers just below it.
  /// The caller also looks below those that are awake, since they may start before all seats are filled.
  void wake_below(int slot, bool past_the_awake) {
    const int end = std::min(2 * slot + 3, seated_.load());
    for (int other = 2 * slot + 1; other < end; ++other) {
      if (!seat(other).worker->wake() && past_the_awake) wake_below(other, true);
    }
  }

  void dismiss() {
    const int seated = seated_.load(std::memory_order_relaxed);
    for (int slot = 1; slot < seated; ++slot) __builtin_prefetch(seat(slot).worker);
    for (int slot = 1; slot < seated; ++slot) {
      Worker& worker = *seat(slot).worker;
      auto offer = reinterpret_cast<std::uintptr_t>(&seat(slot));
      const std::uintptr_t busy = offer + Worker::accepted;
      if (worker.mail.load() == offer) worker.mail.compare_exchange_strong(offer, 0);
      wait_for_departure(worker, busy);
    }
  }

  void wait_for_departure(Worker& worker, std::uintptr_t busy) {
    const auto left = [&] { return worker.mail.load() != busy; };
    if (spin_until(left, longest_spin)) return;
    ++worker.waiters;
    for (std::uint32_t seen = worker.departures; !left(); seen = worker.departures) {
      os::sleep_while(worker.departures, seen, Interruption::period);
      if (interruption_ != nullptr) catching([&] { interruption_->check(); });
    }
    --worker.waiters;
  }

  TaskRef task_;
  std::int64_t count_;
  int threads_;
  Interruption* interruption_ = Interruption::current();
  std::atomic<int> seated_{1};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  /// The caller has task 0.
  alignas(apart) std::atomic<std::int64_t> next_{1};
  alignas(apart) std::array<Seat, max_threads> seats_;
};

void* worker_body(void* argument) {
  Worker& worker = *static_cast<Worker*>(argument);
  const os::DefaultFloatMode mode;
  SpinClock::duration patience = longest_spin;
  while (true) {
    std::uintptr_t offer = 0;
    const auto offered = [&] { return (offer = worker.mail.load()) != 0; };
    while (!spin_until(offered, patience)) {
      const auto start = SpinClock::now() - patience;
      worker.asleep.store(1);
      if (!offered()) os::sleep_while(worker.asleep, 1);
      worker.asleep.store(0);
      const SpinClock::duration gap = SpinClock::now() - start;
      patience = gap < 2 * longest_spin ? std::min(2 * gap, longest_spin) : shortest_spin;
    }
    if (!worker.mail.compare_exchange_strong(offer, offer + Worker::accepted)) continue;
    const auto* seat = reinterpret_cast<const Seat*>(offer);  // NOLINT(performance-no-int-to-ptr)
    seat->loop->run_as_worker(seat);
    worker.mail.store(0);
    if (worker.waiters.load() != 0) {
      ++worker.departures;
      os::wake_all(worker.departures);
    }
  }
}

}  // namespace

void parallel_for(std::int64_t count, int threads, TaskRef task) {
  const os::DefaultFloatMode mode;
  threads = static_cast<int>(std::min<std::int64_t>({count, threads, max_threads}));
  if (threads <= 1) {
    for (std::int64_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  Loop(count, threads, task).run_as_caller();
}

bool workers_have_rested() {
  static constinit std::atomic<SpinClock::time_point> last_asked;
  if (workers[0].asleep.load(std::memory_order_relaxed) == 0) return false;
  const SpinClock::time_point now = SpinClock::now();
  return now - last_asked.exchange(now, std::memory_order_relaxed) > shortest_rest;
}

void set_threads(int count) {
  if (count < 0) fail("set_threads: the count must be 0 (all cores) or more, not {}", count);
  if (count == 0) known_cores = 0;
  chosen_threads = std::min(count, max_threads);
}

int threads() {
  const int chosen = chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : cores();
}

}  // namespace pixlane
