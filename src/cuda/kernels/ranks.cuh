// Samples in the form in which they are compared: two integers to a register, and floats as integers in their order.
#pragma once

#include "samples.cuh"

namespace pixlane::kernels {

/// Where NaN goes in the order of floats.
enum class NotANumber { lowest, highest };

/// From the bits of a float to an integer in its order, and back.
__forceinline__ u32 flipped(u32 bits) { return bits ^ static_cast<u32>(static_cast<i32>(bits) >> 31) >> 1; }

template <NotANumber Where>
__forceinline__ u32 key_of(u32 bits) {
  const f32 value = __uint_as_float(bits);
  return value == value ? flipped(bits) : (Where == NotANumber::highest ? 0x7FFFFFFFU : 0x80000000U);
}

/// The lesser or the greater of each lane of two registers that hold samples of `T`.
template <class T, bool Greater>
__forceinline__ u32 extreme_lanes(u32 a, u32 b) {
  if constexpr (is_float<T>) {
    return Greater ? max(static_cast<i32>(a), static_cast<i32>(b)) : min(static_cast<i32>(a), static_cast<i32>(b));
  } else if constexpr (same<T, i16>) {
    return Greater ? __vmaxs2(a, b) : __vmins2(a, b);
  } else {
    return Greater ? __vmaxu2(a, b) : __vminu2(a, b);
  }
}

template <int N>
struct Sorted {
  u32 lanes[N];
};

}  // namespace pixlane::kernels
