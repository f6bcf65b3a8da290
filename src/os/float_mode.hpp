// The calling thread's floating-point mode.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#include <cfenv>
#endif

namespace pixlane::os {

/// While it lives, this thread rounds to nearest, keeps denormals and traps nothing. It costs a register read where
/// that is already so.
class DefaultFloatMode {
 public:
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

#if defined(__x86_64__) || defined(__aarch64__)
  DefaultFloatMode() : saved_(read()) {
    if (!is_default(saved_)) write(default_mode);
  }
  ~DefaultFloatMode() {
    if (!is_default(saved_)) write(saved_);
  }
#else
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
#endif

 private:
#if defined(__x86_64__)
  static constexpr std::uint32_t default_mode = 0x1F80;
  static constexpr std::uint32_t status_flags = 0x3F;
  static bool is_default(std::uint32_t mode) { return (mode & ~status_flags) == default_mode; }
  static std::uint32_t read() { return _mm_getcsr(); }
  static void write(std::uint32_t mode) { _mm_setcsr(mode); }
  std::uint32_t saved_;
#elif defined(__aarch64__)
  static constexpr std::uint64_t default_mode = 0;
  static bool is_default(std::uint64_t mode) { return mode == default_mode; }
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
  std::uint64_t saved_;
#else
  std::fenv_t saved_{};
#endif
};

}  // namespace pixlane::os
