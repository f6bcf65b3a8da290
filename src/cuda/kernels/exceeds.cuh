// The comparison of an adaptive threshold.
#pragma once

#include "sources.cuh"

namespace pixlane::kernels {

/// The source of ops::Exceeds, worked in the type `Work`.
template <class Work, class A, class B>
struct Exceeds {
  using Sample = u8;
  static constexpr int lanes = least(A::lanes, B::lanes);
  Work margin;
  u32 if_not;
  int box_size;
  /// `box_size * 2^-22`.
  f32 reach;
  A first;
  B second;

  __forceinline__ void prepare(Context& context) const {
    first.prepare(context);
    second.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<u8, N> load(const Context& context, int y, int i) const {
    const auto a = first.template load<N, How>(context, y, i);
    const auto b = second.template load<N, How>(context, y, i);
    auto pack = make_pack<u8, N>([&](int k) { return difference(a[k], b[k]) > margin ? 255 : 0; });
#pragma unroll
    for (u32& word : pack.word) word ^= if_not;
    return pack;
  }

 private:
  __forceinline__ Work difference(Work sample, Work mean) const {
    if constexpr (is_float<Work>) {
      const bool is_close = box_size > 0 && sample != mean && absolute(sample - mean) <= absolute(mean) * reach;
      if (is_close && mean == repeated_sum(repeated_sum(sample)) / static_cast<f32>(box_size * box_size)) return 0;
    }
    return sample - mean;
  }

  __forceinline__ f32 repeated_sum(f32 term) const {
    f32 sum = term;
#pragma unroll 1
    for (int i = 1; i < box_size; ++i) sum += term;
    return sum;
  }
};

}  // namespace pixlane::kernels
