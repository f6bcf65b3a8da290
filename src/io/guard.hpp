// Turns the errors of a C library that leaves by `longjmp` into exceptions.
#pragma once

#include <csetjmp>
#include <exception>
#include <utility>

namespace pixlane::io {

class Guard {
 public:
  /// `calls` may hold nothing with a destructor while it is in the library.
  template <class Calls>
  void run(Calls calls) {
    if (setjmp(jump_) != 0) std::rethrow_exception(std::exchange(error_, nullptr));
    calls();
  }

  /// For the library's callbacks: if `action` throws, `run` throws the same.
  template <class Action>
  void callback(Action action) {
    try {
      action();
      return;
    } catch (...) {
      error_ = std::current_exception();
    }
    std::longjmp(jump_, 1);
  }

 private:
  std::jmp_buf jump_{};
  std::exception_ptr error_;
};

}  // namespace pixlane::io
