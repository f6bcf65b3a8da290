#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <pixlane/error.hpp>
#include <thread>

#include "cuda/backend.hpp"
#include "os/threads.hpp"

namespace pixlane::python {
namespace {

/// Long enough to compile a kernel. There is a limit because a call may be reading a pipe that never ends.
constexpr std::chrono::seconds longest_wait_at_exit{5};

constinit std::atomic<int> calls_without_gil = 0;
constinit std::atomic<int> threads_with_gil = 0;
constinit std::atomic<bool> is_exiting = false;
constinit thread_local bool is_exiting_thread = false;

void await_zero(const std::atomic<int>& count) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_at_exit;
  while (count > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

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

WithGil::WithGil() {
  ++threads_with_gil;
  if (is_exiting && !is_exiting_thread) {
    --threads_with_gil;
    throw Error("a function from pixlane.define cannot be called from another thread while Python exits");
  }
  state_ = parking_at_exit(PyGILState_Ensure);  // NOLINT(cppcoreguidelines-prefer-member-initializer)
}

WithGil::~WithGil() {
  PyGILState_Release(state_);
  --threads_with_gil;
}

void await_calls_at_exit() {
  // Python runs this while other threads may still take the GIL, and the next when they no longer can.
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function([] {
    is_exiting = is_exiting_thread = true;
    if (!gpu::forked()) without_gil([] { await_zero(threads_with_gil); });
  }));
  Py_AtExit([] {
    if (gpu::driver_present() && !gpu::forked()) await_zero(calls_without_gil);
  });
}

}  // namespace pixlane::python
