// The orders in which one pass of a separable filter adds up its taps.
#pragma once

#include "samples.cuh"

namespace pixlane::kernels {

/// As ops::FloatSeparable::Order. Integers are always `in_order`.
enum class Order { in_order, paired, centred };

/// `weight(k)` and `tap(k)` give those of tap k. In order, it counts only if bit k of `NonZero` is set.
template <Order O, int Count, u32 NonZero, class Weight, class Tap>
__forceinline__ f32 fold_unrolled(const Weight& weight, const Tap& tap) {
  constexpr int centre = Count / 2;
  f32 sum = 0;
#pragma unroll
  for (int k = 0; k < (O == Order::in_order ? Count : centre); ++k) {
    f32 term = tap(k);
    if constexpr (O != Order::in_order) term += tap(Count - 1 - k);
    if constexpr (O == Order::centred) term -= tap(centre) + tap(centre);
    if (O != Order::in_order || (NonZero >> k & 1) != 0) sum = multiply_add(weight(k), term, sum);
  }
  if constexpr (O == Order::paired) sum = multiply_add(weight(centre), tap(centre), sum);
  return O == Order::centred ? tap(centre) + sum : sum;
}

}  // namespace pixlane::kernels
