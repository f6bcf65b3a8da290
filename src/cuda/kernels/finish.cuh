// The last step of a filter or a sum: from accumulators to a pack of output samples. Each kind has `start()`, the
// value from which the sums begin, and `pack<N>(sum)`, where `sum(k)` gives accumulator k.
#pragma once

#include "samples.cuh"

namespace pixlane::kernels {

/// Divides small sums by multiplying. The bits of an integer below 2^24, read as `f32`, are that many times
/// the least denormal, and a product in that range is rounded to a whole number of them. Where there can be ties and
/// the reciprocal is not exact, a first step divides by the divisor's odd part and keeps enough fraction bits that only
/// a true tie looks like one. The host checks the bounds.
template <class Out, bool TwoSteps, bool RoundDown>
struct QuickQuotient {
  using Sample = Out;
  Division division;

  __forceinline__ u32 start() const { return static_cast<u32>(division.start); }

  template <int N, class Sum>
  __forceinline__ Pack<Out, N> pack(const Sum& sum) const {
    return saturated_pack<Out, N>([&](int k) {
      // A negative float reads as a negative integer, which is all that a narrow unsigned result needs of it.
      constexpr bool adds_base = same<Out, u8> || same<Out, u16>;
      const f32 base = adds_base ? division.base_in_ulps : 0.0F;
      f32 value = __uint_as_float(sum(k));
      if (TwoSteps) value *= division.first_factor;
      value =
          RoundDown ? __fmaf_rd(value, division.second_factor, base) : __fmaf_rn(value, division.second_factor, base);
      return static_cast<i32>(__float_as_uint(value)) + (adds_base ? 0 : static_cast<i32>(division.base));
    });
  }
};

/// Divides by the upper word of a product with a 64-bit reciprocal, which is rounded down. One more than the sum makes
/// up for that. The host checks that neither it nor the result wraps.
template <class Out, bool RoundDown, bool HasTies>
struct LongQuotient {
  using Sample = Out;
  Division division;
  u64 reciprocal;

  __forceinline__ u32 start() const { return static_cast<u32>(division.start); }

  template <int N, class Sum>
  __forceinline__ Pack<Out, N> pack(const Sum& sum) const {
    const auto divisor = static_cast<u32>(division.divisor);
    return saturated_pack<Out, N>([&](int k) {
      const u64 raised = static_cast<u32>(sum(k) + (RoundDown ? 1 : divisor / 2 + 1));
      auto quotient =
          static_cast<u32>((raised * (reciprocal >> 32) + (raised * static_cast<u32>(reciprocal) >> 32)) >> 32);
      if (HasTies && quotient * divisor + 1 == raised) quotient &= ~1U;
      return static_cast<i32>(quotient) + static_cast<i32>(division.base);
    });
  }
};

/// `f32` from a total in `f64`.
struct DoubleQuotient {
  using Sample = f32;
  f64 divisor;

  __forceinline__ f64 start() const { return 0; }

  template <int N, class Sum>
  __forceinline__ Pack<f32, N> pack(const Sum& sum) const {
    if (divisor == 1) return make_pack<f32, N>([&](int k) { return static_cast<f32>(sum(k)); });
    return make_pack<f32, N>([&](int k) { return static_cast<f32>(sum(k) / divisor); });
  }
};

/// Divides any sum that fits `Accumulator`, which is unsigned.
template <class Out, class Accumulator, bool RoundDown>
struct Quotient {
  using Sample = Out;
  Division division;

  __forceinline__ Accumulator start() const { return static_cast<Accumulator>(division.start); }

  template <int N, class Sum>
  __forceinline__ Pack<Out, N> pack(const Sum& sum) const {
    if constexpr (is_float<Out>) {
      const auto whole = [&](int k) {
        return static_cast<f64>(static_cast<i64>(sum(k) + division.base * division.divisor));
      };
      return DoubleQuotient{static_cast<f64>(division.divisor)}.pack<N>(whole);
    } else {
      const auto divisor = static_cast<Accumulator>(division.divisor);
      return make_pack<Out, N>(
          [&](int k) { return saturate<Out>(static_cast<i64>(rounded(sum(k), divisor) + division.base)); });
    }
  }

 private:
  /// A division is long, and an unrolled kernel has many.
  __noinline__ static u64 rounded(Accumulator sum, Accumulator divisor) {
    const Accumulator quotient = sum / divisor;
    const Accumulator rest = sum - quotient * divisor;
    return u64{quotient} + (!RoundDown && rest + quotient % 2 > divisor - rest ? 1 : 0);
  }
};

/// As ops::FloatFinish defines it.
template <class Out, bool Divides>
struct FloatQuotient {
  using Sample = Out;
  FloatDivision division;

  __forceinline__ f32 start() const { return 0; }

  template <int N, class Sum>
  __forceinline__ Pack<Out, N> pack(const Sum& sum) const {
    // Adding -0 changes nothing, not even -0.
    const f32 offset = division.offset == 0 ? -0.0F : division.offset;
    return saturated_pack<Out, N>([&](int k) { return (Divides ? sum(k) / division.divisor : sum(k)) + offset; });
  }
};

/// A sum in `f32` as an integer, with ties to even, or up if `ties_go_up`. Then a half must add to it exactly.
template <class Out>
struct Rounded {
  using Sample = Out;
  u64 ties_go_up;

  __forceinline__ f32 start() const { return 0; }

  template <int N, class Sum>
  __forceinline__ Pack<Out, N> pack(const Sum& sum) const {
    return saturated_pack<Out, N>([&](int k) { return ties_go_up != 0 ? floorf(sum(k) + 0.5F) : sum(k); });
  }
};

/// The mean of samples whose sum may need 64 bits. An estimate in `f32` is within one of the quotient, and the
/// remainder puts that right.
template <class T>
struct Mean {
  using Sample = T;
  u32 area;
  f32 reciprocal;

  __forceinline__ u32 start() const { return 0; }

  template <int N, class Function>
  __forceinline__ Pack<T, N> pack(const Function& sum) const {
    return make_pack<T, N>([&](int k) {
      const auto near = static_cast<u32>(__float2int_rn(static_cast<f32>(sum(k)) * reciprocal));
      const i32 twice_rest = 2 * static_cast<i32>(static_cast<u32>(sum(k)) - near * area);
      const auto limit = static_cast<i32>(area - near % 2);
      return near + (twice_rest > limit ? 1 : 0) - (twice_rest < -limit ? 1 : 0);
    });
  }
};

/// The sums as they are, for a later launch to go on with.
template <class Accumulator>
struct Unfinished {
  using Sample = Accumulator;
  u64 unused;

  __forceinline__ Accumulator start() const { return 0; }

  template <int N, class Sum>
  __forceinline__ Pack<Accumulator, N> pack(const Sum& sum) const {
    return make_pack<Accumulator, N>(sum);
  }
};

}  // namespace pixlane::kernels
