// Exchanges and sums within a warp, all of whose threads must take part.
#pragma once

#include "samples.cuh"

namespace pixlane::kernels {

/// The value of the lane whose index differs by the bits of `flip`.
template <class T>
__forceinline__ T of_partner(T value, int flip) {
  Pack<T, 1> pack = make_pack<T, 1>([&](int) { return value; });
#pragma unroll
  for (u32& word : pack.word) word = __shfl_xor_sync(~0U, word, flip);
  return pack[0];
}

/// Combines the upper half of the lanes with the lower until one is left, which every lane gets.
template <class T, class Function>
__forceinline__ T fold_warp(T value, const Function& combine) {
#pragma unroll
  for (int flip = 16; flip > 0; flip /= 2) value = combine(value, of_partner(value, flip));
  return value;
}

template <class T>
struct Prefix {
  T before;
  T total;
};

template <class T>
__forceinline__ Prefix<T> warp_prefix(T value) {
  Prefix<T> prefix{0, value};
#pragma unroll
  for (int flip = 1; flip < 32; flip *= 2) {
    const T other = of_partner(prefix.total, flip);
    if ((threadIdx.x & flip) != 0) prefix.before += other;
    prefix.total += other;
  }
  return prefix;
}

/// The same over a block.
template <int Threads, class T>
__forceinline__ Prefix<T> block_prefix(T value) {
  __shared__ T totals[32];
  const Prefix<T> own = warp_prefix(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = own.total;
  __syncthreads();
  const u32 lane = threadIdx.x % 32;
  const auto add = [](T a, T b) { return a + b; };
  return {own.before + fold_warp(lane < threadIdx.x / 32 ? totals[lane] : T{0}, add),
          fold_warp(lane < Threads / 32 ? totals[lane] : T{0}, add)};
}

}  // namespace pixlane::kernels
