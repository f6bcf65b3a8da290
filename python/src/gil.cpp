#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "cuda/backend.hpp"
#include "os/threads.hpp"

namespace pixlane::python {
namespace {

/// Long enough to compile a kernel. There is a limit because a call may be reading a pipe that never ends.
constexpr std::chrono::seconds longest_wait_at_exit{5};

constinit std::atomic<int> calls_without_gil = 0;

void run_signal_handlers() {
  const nanobind::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace

void park_thread() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

WithoutGil::WithoutGil() {
  if (os::is_first_thread()) interruption_.emplace(run_signal_handlers);
  ++calls_without_gil;
  state_ = PyEval_SaveThread();  // NOLINT(cppcoreguidelines-prefer-member-initializer): counted before exit can begin
}

WithoutGil::~WithoutGil() {
  --calls_without_gil;
  parking_at_exit([&] { PyEval_RestoreThread(state_); });
}

void await_calls_at_exit() {
  Py_AtExit([] {
    if (!gpu::driver_present() || gpu::forked()) return;
    const auto deadline = std::chrono::steady_clock::now() + longest_wait_at_exit;
    while (calls_without_gil > 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

}  // namespace pixlane::python
