// Moves runs of samples between an image's type and the lanes in which a kernel works. Kernels that go through these
// need one loop for each kind of lane, not one for each pair of types.
#pragma once

#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// The samples that go through the stages of such a kernel at once. More spread the cost of the calls; fewer stay in
/// the L1 cache and keep loads and stores to memory going side by side.
inline constexpr std::int64_t chunk_samples = 512;

/// Reads exactly `count` samples. It may write a vector more.
using Reader = void (*)(const std::byte* from, std::int64_t count, void* to);
/// Rounds to nearest even and saturates, with NaN as 0. It may read `line_bytes` lanes more.
using Writer = void (*)(const void* from, Target to);

/// `Lane` is std::int32_t, float or double.
template <class Lane>
Reader reader_for(Type type);
template <class Lane>
Writer writer_for(Type type);

/// Calls `body(T{})` with the C++ type of a sample.
template <class Body>
auto with_type(Type type, const Body& body) {
  if (type == u8) return body(std::uint8_t{});
  if (type == u16) return body(std::uint16_t{});
  if (type == i16) return body(std::int16_t{});
  if (type == u32) return body(std::uint32_t{});
  return body(float{});
}

/// The same for the types whose samples `f32` holds.
template <class Body>
auto with_blended_type(Type type, const Body& body) {
  if (type == u8) return body(std::uint8_t{});
  if (type == u16) return body(std::uint16_t{});
  if (type == i16) return body(std::int16_t{});
  return body(float{});
}

/// Divides 32-bit sums and writes them, rounded once.
class Quotient {
 public:
  /// No sum is farther than `largest` from 0. To round down, the divisor must be a power of two.
  Quotient(Type output, std::int64_t divisor, std::int64_t largest, bool rounds_down = false);
  /// It may read `line_bytes` sums more.
  void write(const std::int32_t* sums, Target to) const;

 private:
  template <class Lane>
  void divide(const std::int32_t* sums, Target to) const;

  std::int64_t size_;
  std::int64_t divisor_;
  bool rounds_down_;
  bool needs_double_;
  Writer writer_;
};

/// Whether `float` holds whole numbers up to `largest`, and their quotients by `divisor` so well that none is taken
/// for a tie.
constexpr bool divides_in_float(double largest, double divisor) { return largest < 0x1p23 && divisor <= 0x1p24; }
constexpr bool divides_in_double(double largest, double divisor) { return largest < 0x1p52 && divisor <= 0x1p53; }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
