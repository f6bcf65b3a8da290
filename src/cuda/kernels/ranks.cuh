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
  u32 lanes[N > 0 ? N : 1];

  template <int First, int Count, int Step>
  __forceinline__ Sorted<Count> slice() const {
    Sorted<Count> some{};
#pragma unroll
    for (int i = 0; i < Count; ++i) some.lanes[i] = lanes[First + i * Step];
    return some;
  }
};

/// Batcher's odd-even merge. The compiler drops the comparisons whose results go unused.
template <class T, int M, int N>
__forceinline__ Sorted<M + N> merge(const Sorted<M>& a, const Sorted<N>& b) {
  if constexpr (M == 0) {
    return b;
  } else if constexpr (N == 0) {
    return a;
  } else if constexpr (M + N == 2) {
    return {{extreme_lanes<T, false>(a.lanes[0], b.lanes[0]), extreme_lanes<T, true>(a.lanes[0], b.lanes[0])}};
  } else {
    constexpr int odds = M / 2 + N / 2;
    constexpr int evens = M + N - odds;
    const auto even = merge<T>(a.template slice<0, (M + 1) / 2, 2>(), b.template slice<0, (N + 1) / 2, 2>());
    const auto odd = merge<T>(a.template slice<1, M / 2, 2>(), b.template slice<1, N / 2, 2>());
    Sorted<M + N> all;
    all.lanes[0] = even.lanes[0];
    all.lanes[M + N - 1] = evens == odds ? odd.lanes[odds - 1] : even.lanes[evens - 1];
#pragma unroll
    for (int i = 0; i < least(odds, evens - 1); ++i) {
      all.lanes[2 * i + 1] = extreme_lanes<T, false>(odd.lanes[i], even.lanes[i + 1]);
      all.lanes[2 * i + 2] = extreme_lanes<T, true>(odd.lanes[i], even.lanes[i + 1]);
    }
    return all;
  }
}

template <class T, int N>
__forceinline__ Sorted<N> sort(const Sorted<N>& any) {
  if constexpr (N == 1) {
    return any;
  } else {
    return merge<T>(sort<T>(any.template slice<0, N / 2, 1>()), sort<T>(any.template slice<N / 2, N - N / 2, 1>()));
  }
}

}  // namespace pixlane::kernels
