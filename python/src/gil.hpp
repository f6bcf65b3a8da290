// Releasing the GIL and calling Python in ways that a daemon thread survives at interpreter exit.
//
// Before Python 3.14, a thread that asks for the GIL during exit is ended by unwinding its stack. Through C++ frames
// that aborts the process, or drops references without the GIL. Such a thread is parked instead, as 3.14 does.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <optional>
#include <utility>

#include "core/interruption.hpp"

namespace pixlane::python {

/// Sleeps until the process ends.
[[noreturn]] void park_thread();

/// Runs `work`, which may give up the GIL and ask for it again.
template <class Work>
auto parking_at_exit(const Work& work) {
  try {
    return work();
  } catch (...) {
    // The unwinding that ends a thread is no C++ exception.
    if (!std::current_exception()) park_thread();
    throw;
  }
}

/// A function written in Python.
struct PythonFunction {
  nanobind::object function;

  template <class... Arguments>
  nanobind::object operator()(Arguments&&... arguments) const {
    return parking_at_exit([&] { return function(std::forward<Arguments>(arguments)...); });
  }
};

/// Releases the GIL for its lifetime, in place of nanobind's `gil_scoped_release`. Meanwhile, long work on the main
/// thread runs Python's signal handlers, and ends with what they raise.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  std::optional<Interruption> interruption_;
  PyThreadState* state_;
};

/// Holds the GIL for its lifetime, on any thread. Once the interpreter's exit has begun it throws Error instead, unless
/// this is the thread that exits: another would be parked, and the call that waits for it would never end.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  PyGILState_STATE state_;
};

template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

/// Makes the interpreter's exit wait for each WithGil, and for calls that may be inside CUDA, whose libraries are torn
/// down next.
void await_calls_at_exit();

}  // namespace pixlane::python
