// Short names for Highway's vectors, and what Highway 1.0.3 lacks or leaves to the target.
#pragma once

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#define PIXLANE_X86 (HWY_TARGET <= HWY_SSSE3)
#define PIXLANE_NEON (HWY_TARGET == HWY_NEON)
/// For a lambda in a hot loop, whose vectors must stay in registers.
#define PIXLANE_INLINE __attribute__((always_inline))
/// For a loop over an array of vectors, likewise.
#define PIXLANE_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
inline constexpr hn::ScalableTag<T> tag{};
template <class T>
using Vec = hn::Vec<hn::ScalableTag<T>>;
template <class T>
using Mask = hn::Mask<hn::ScalableTag<T>>;

inline constexpr std::int64_t vector_bytes = HWY_LANES(std::uint8_t);
template <class T>
inline constexpr std::int64_t bytes_of = sizeof(T);
template <class T>
inline constexpr std::int64_t lanes = vector_bytes / bytes_of<T>;
inline constexpr std::int64_t float_lanes = lanes<float>;

using U8 = Vec<std::uint8_t>;
using U16 = Vec<std::uint16_t>;
using I16 = Vec<std::int16_t>;
using I32 = Vec<std::int32_t>;
using U64 = Vec<std::uint64_t>;
using F32 = Vec<float>;
using F64 = Vec<double>;

template <class T, class From>
HWY_INLINE Vec<T> splat(From value) {
  return hn::Set(tag<T>, static_cast<T>(value));
}

template <class T, class V>
HWY_INLINE Vec<T> as(V v) {
  return hn::BitCast(tag<T>, v);
}

template <class T>
HWY_INLINE const std::byte* raw(const T* samples) {
  return reinterpret_cast<const std::byte*>(samples);
}

template <class T>
HWY_INLINE std::byte* raw(T* samples) {
  return reinterpret_cast<std::byte*>(samples);
}

/// Calls `body(i)` with each index as a constant. After a loop that is only unrolled, GCC may still keep an array of
/// vectors in memory.
template <std::size_t Count, class Body>
HWY_INLINE void unrolled(const Body& body) {
  [&]<std::size_t... Is>(std::index_sequence<Is...> /*indices*/) PIXLANE_INLINE {
    (body(std::integral_constant<std::size_t, Is>{}), ...);
  }
  (std::make_index_sequence<Count>{});
}

template <class T>
HWY_INLINE T sample_at(const std::byte* row, std::int64_t i) {
  T sample;
  std::memcpy(&sample, row + i * bytes_of<T>, sizeof sample);
  return sample;
}

template <class T>
HWY_INLINE void set_sample(std::byte* row, std::int64_t i, T sample) {
  std::memcpy(row + i * bytes_of<T>, &sample, sizeof sample);
}

/// At any alignment.
template <class T>
HWY_INLINE Vec<T> load(const void* from) {
  return as<T>(hn::LoadU(tag<std::uint8_t>, static_cast<const std::uint8_t*>(from)));
}

/// At any alignment, or to a whole aligned vector if it streams.
template <class V>
HWY_INLINE void put(V v, void* to, bool stream = false) {
  if (stream) {
    hn::Stream(as<std::uint8_t>(v), tag<std::uint8_t>, static_cast<std::uint8_t*>(to));
  } else {
    hn::StoreU(as<std::uint8_t>(v), tag<std::uint8_t>, static_cast<std::uint8_t*>(to));
  }
}

/// `v`, in a register here and now. Left alone, GCC loads a vector once for each use, and regroups a chain of integer
/// sums until its terms no longer fit the registers.
template <class V>
HWY_INLINE V held(V v) {
#if PIXLANE_X86 && HWY_COMPILER_GCC_ACTUAL
  auto bits = v.raw;
  asm("" : "+v"(bits));
  v.raw = bits;
#endif
  return v;
}

/// The same, and GCC also keeps these in their order. It would finish one chain of steps before it starts the next,
/// which leaves a core with a small scheduler nothing to do while each step takes its time.
template <class V>
HWY_INLINE V in_turn(V v) {
#if PIXLANE_X86 && HWY_COMPILER_GCC_ACTUAL
  auto bits = v.raw;
  asm volatile("" : "+v"(bits));
  v.raw = bits;
#endif
  return v;
}

/// How far ahead a kernel that reads straight through memory asks for it. The hardware's prefetcher stops at every
/// page, and Zen 4 waits for memory at shorter distances.
inline constexpr std::int64_t prefetch_distance = 8192;
/// The same for rows that are read side by side, where much of a longer distance would fall in the neighbouring row,
/// and for output.
inline constexpr std::int64_t short_prefetch_distance = 2048;

/// Asks for a line that is needed a while from now. The address need not be valid. AVX-512's kernels suit Xeons, and
/// ask for it in the L2 cache. That slows Zen 5, so AVX2's ask for it in the L1. Choosing at run time costs as much.
HWY_INLINE void prefetch(const std::byte* line) { __builtin_prefetch(line, 0, HWY_TARGET == HWY_AVX2 ? 3 : 2); }

/// Asks for output lines a little before the stores reach them. Recent Xeons otherwise fetch the lines that are
/// overwritten whole one at a time, which makes a light kernel up to ten times slower.
HWY_INLINE void prefetch_output(const std::byte* next) { __builtin_prefetch(next + 512); }

/// `put` for the next vector of an output row.
template <class V>
HWY_INLINE void put_output(V v, std::byte* to, bool stream) {
  if (!stream) prefetch_output(to);
  put(v, to, stream);
}

/// One vector's worth of `From` samples, converted as by `static_cast`.
template <class To, class From>
HWY_INLINE Vec<To> load_as(const void* from) {
  if constexpr (sizeof(To) == sizeof(From) && std::is_integral_v<To> == std::is_integral_v<From>) {
    return load<To>(from);
  } else {
    const hn::Rebind<From, hn::ScalableTag<To>> narrow;
    const hn::Rebind<std::int32_t, hn::ScalableTag<To>> whole;
    const hn::Repartition<std::uint8_t, decltype(narrow)> bytes;
    const auto v = hn::BitCast(narrow, hn::LoadU(bytes, static_cast<const std::uint8_t*>(from)));
    if constexpr (sizeof(To) == sizeof(From)) {
      return hn::ConvertTo(tag<To>, v);
    } else if constexpr (std::is_same_v<From, std::uint32_t>) {
      return hn::PromoteTo(tag<To>, hn::BitCast(whole, v ^ hn::Set(narrow, 1U << 31))) + splat<To>(0x1p31);
    } else if constexpr (std::is_integral_v<To> || sizeof(From) == 4) {
      return hn::PromoteTo(tag<To>, v);
    } else if constexpr (sizeof(To) == 4) {
      return hn::ConvertTo(tag<To>, hn::PromoteTo(whole, v));
    } else {
      return hn::PromoteTo(tag<To>, hn::PromoteTo(whole, v));
    }
  }
}

/// `a * b + c` with one rounding, on every target.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64
  return hn::MulAdd(a, b, c);
#else
  using T = hn::TFromV<V>;
  const hn::DFromV<V> d;
  std::array<std::array<T, hn::MaxLanes(hn::DFromV<V>())>, 3> x{};
  hn::StoreU(a, d, x[0].data());
  hn::StoreU(b, d, x[1].data());
  hn::StoreU(c, d, x[2].data());
  for (std::size_t i = 0; i < x[0].size(); ++i) x[0][i] = std::fma(x[0][i], x[1][i], x[2][i]);
  return hn::LoadU(d, x[0].data());
#endif
}

/// Rounds to nearest even. The lanes are numbers that fit.
HWY_INLINE I32 nearest(F32 v) {
#if HWY_TARGET <= HWY_AVX3
  return I32{_mm512_maskz_cvtps_epi32(0xFFFF, v.raw)};
#elif HWY_TARGET == HWY_AVX2
  return I32{_mm256_cvtps_epi32(v.raw)};
#else
  return hn::NearestInt(v);
#endif
}

/// The same for two vectors of doubles, modulo 2^32.
HWY_INLINE I32 nearest(F64 low, F64 high) {
  const F64 shifter = splat<double>(0x1.8p52);
  return hn::ConcatEven(tag<std::int32_t>, as<std::int32_t>(high + shifter), as<std::int32_t>(low + shifter));
}

/// One bit for each lane, the first lowest.
template <class T>
HWY_INLINE std::uint64_t bits_of(Mask<T> mask) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(tag<T>, mask, reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

/// The same for the masks of two vectors in a row.
template <class T>
HWY_INLINE std::uint64_t bits_of(Mask<T> first, Mask<T> second) {
#if HWY_TARGET == HWY_AVX2
  // Highway would take each mask of words through `pext`, which is very slow on AMD's cores before Zen 3.
  if constexpr (sizeof(T) == 2) {
    return static_cast<std::uint32_t>(
        _mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(first.raw, second.raw), 0xD8)));
  }
#endif
  return bits_of<T>(first) | bits_of<T>(second) << lanes<T>;
}

/// The 16-bit lanes that go with one vector of bytes. In *block order*, which x86 makes and takes for free, `low` has
/// the first half of each 16-byte block and `high` the second.
struct Words {
  I16 low;
  I16 high;
};

HWY_INLINE Words operator+(Words a, Words b) { return {a.low + b.low, a.high + b.high}; }

/// `sum += term` for words or 32-bit lanes, in place. GCC would copy each sum of a loop to another register and back.
template <class V>
HWY_INLINE void add_to(V& sum, V term) {
#if HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
  auto bits = sum.raw;
  const auto other = term.raw;
  if constexpr (sizeof(hn::TFromV<V>) == 2) {
    asm("vpaddw %1, %0, %0" : "+v"(bits) : "v"(other));
  } else {
    asm("vpaddd %1, %0, %0" : "+v"(bits) : "v"(other));
  }
  sum.raw = bits;
#else
  sum = held(sum + term);
#endif
}

HWY_INLINE void add_to(Words& sum, Words term) {
  add_to(sum.low, term.low);
  add_to(sum.high, term.high);
}

/// From block order to the order of memory.
HWY_INLINE Words in_order(Words v) {
#if HWY_TARGET <= HWY_AVX3
  return {I16{_mm512_permutex2var_epi64(v.low.raw, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), v.high.raw)},
          I16{_mm512_permutex2var_epi64(v.low.raw, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), v.high.raw)}};
#elif HWY_TARGET == HWY_AVX2
  return {hn::ConcatLowerLower(tag<std::int16_t>, v.high, v.low),
          hn::ConcatUpperUpper(tag<std::int16_t>, v.high, v.low)};
#else
  return v;
#endif
}

/// Saturates words in block order.
HWY_INLINE U8 narrow_blocks(Words v) {
#if HWY_TARGET <= HWY_AVX3
  return U8{_mm512_packus_epi16(v.low.raw, v.high.raw)};
#elif HWY_TARGET == HWY_AVX2
  return U8{_mm256_packus_epi16(v.low.raw, v.high.raw)};
#elif PIXLANE_X86
  return U8{_mm_packus_epi16(v.low.raw, v.high.raw)};
#else
  const hn::Half<hn::ScalableTag<std::uint8_t>> half;
  return hn::Combine(tag<std::uint8_t>, hn::DemoteTo(half, v.high), hn::DemoteTo(half, v.low));
#endif
}

/// The same to signed bytes.
HWY_INLINE U8 narrow_blocks_signed(Words v) {
#if HWY_TARGET <= HWY_AVX3
  return U8{_mm512_packs_epi16(v.low.raw, v.high.raw)};
#elif HWY_TARGET == HWY_AVX2
  return U8{_mm256_packs_epi16(v.low.raw, v.high.raw)};
#elif PIXLANE_X86
  return U8{_mm_packs_epi16(v.low.raw, v.high.raw)};
#else
  const hn::Half<hn::ScalableTag<std::int8_t>> half;
  return as<std::uint8_t>(hn::Combine(tag<std::int8_t>, hn::DemoteTo(half, v.high), hn::DemoteTo(half, v.low)));
#endif
}

/// Puts right what a pack of two vectors leaves: the halves of each block come from one vector each.
template <class V>
HWY_INLINE V join_halves(V v) {
#if HWY_TARGET <= HWY_AVX3
  return V{_mm512_maskz_permutexvar_epi64(0xFF, _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v.raw)};
#elif HWY_TARGET == HWY_AVX2
  return V{_mm256_permute4x64_epi64(v.raw, 0xD8)};
#else
  return v;
#endif
}

// These saturate vectors in the order of memory.

HWY_INLINE U8 narrow(Words v) { return join_halves(narrow_blocks(v)); }

HWY_INLINE I16 narrow(I32 a, I32 b) { return join_halves(hn::ReorderDemote2To(tag<std::int16_t>, a, b)); }

/// With `Halve`, it takes half of each lane, rounded up. They are not negative then.
template <bool Halve = false>
HWY_INLINE U8 narrow(I32 a, I32 b, I32 c, I32 d) {
  const auto words = [](I32 low, I32 high) PIXLANE_INLINE {
    const I16 both = hn::ReorderDemote2To(tag<std::int16_t>, low, high);
    return Halve ? as<std::int16_t>(hn::AverageRound(as<std::uint16_t>(both), splat<std::uint16_t>(0))) : both;
  };
  const U8 v = narrow_blocks({words(a, b), words(c, d)});
#if HWY_TARGET <= HWY_AVX3
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return U8{_mm512_maskz_permutexvar_epi32(0xFFFF, order, v.raw)};
#elif HWY_TARGET == HWY_AVX2
  return U8{_mm256_permutevar8x32_epi32(v.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return v;
#endif
}

/// Two signed 8-bit weights, repeated to fill what one load can broadcast.
constexpr std::int32_t byte_pair(std::int64_t first, std::int64_t second) {
  return static_cast<std::int32_t>(((first & 0xFF) | (second & 0xFF) << 8) * 0x10001);
}

constexpr std::int32_t word_pair(std::int64_t first, std::int64_t second) {
  return static_cast<std::int32_t>((first & 0xFFFF) | (second & 0xFFFF) << 16);
}

/// Multiplies unsigned bytes by signed ones and adds neighbours. Each sum fits 16 signed bits.
HWY_INLINE I16 dot_bytes(U8 samples, I32 weights) {
#if HWY_TARGET <= HWY_AVX3
  return I16{_mm512_maddubs_epi16(samples.raw, weights.raw)};
#elif HWY_TARGET == HWY_AVX2
  return I16{_mm256_maddubs_epi16(samples.raw, weights.raw)};
#elif PIXLANE_X86
  return I16{_mm_maddubs_epi16(samples.raw, weights.raw)};
#else
  const I16 w = as<std::int16_t>(weights);
  const I16 first = as<std::int16_t>(samples) & splat<std::int16_t>(0xFF);
  const I16 second = as<std::int16_t>(hn::ShiftRight<8>(as<std::uint16_t>(samples)));
  return first * hn::ShiftRight<8>(hn::ShiftLeft<8>(w)) + second * hn::ShiftRight<8>(w);
#endif
}

/// `sum` plus the sums of neighbouring bytes.
HWY_INLINE void add_byte_neighbours(I16& sum, U8 samples) {
#if PIXLANE_NEON
  sum = as<std::int16_t>(U16(vpadalq_u8(as<std::uint16_t>(sum).raw, samples.raw)));
#else
  add_to(sum, dot_bytes(samples, splat<std::int32_t>(byte_pair(1, 1))));
#endif
}

/// Words with their low bytes from `a` and their high bytes from `b`, in block order.
HWY_INLINE Words zip(U8 a, U8 b) {
  return {as<std::int16_t>(hn::InterleaveLower(a, b)), as<std::int16_t>(hn::InterleaveUpper(tag<std::uint8_t>, a, b))};
}

/// A `byte_pair` in every lane, which x86 reads as part of each multiplication. That saves it an instruction.
struct alignas(vector_bytes) StoredWeights {
  std::array<std::int32_t, lanes<std::int32_t>> pairs;
};

HWY_INLINE I16 dot_bytes(U8 samples, const StoredWeights& weights) {
#if HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
  decltype(samples.raw) bits;
  asm("vpmaddubsw %2, %1, %0" : "=v"(bits) : "v"(+samples.raw), "m"(weights));
  return I16{bits};
#else
  return dot_bytes(samples, load<std::int32_t>(&weights));
#endif
}

/// What `weigh` takes off each sample first. Arm multiplies bytes only if both or neither are signed.
inline constexpr std::int64_t weighed_from = PIXLANE_NEON ? 128 : 0;

/// Adds `a` times the first of a `byte_pair` and `b` times the second to a sum in block order, or `begins` it with
/// that.
template <class Weights>
HWY_INLINE void weigh(Words& sum, U8 a, U8 b, const Weights& weights, bool begins = false) {
#if PIXLANE_NEON
  int8x16x2_t each;
  if constexpr (std::is_same_v<Weights, StoredWeights>) {
    each = vld2q_dup_s8(reinterpret_cast<const std::int8_t*>(&weights));
  } else {
    each = {vdupq_laneq_s8(as<std::int8_t>(weights).raw, 0), vdupq_laneq_s8(as<std::int8_t>(weights).raw, 1)};
  }
  const auto add = [&](U8 samples, int8x16_t weight, bool is_first) PIXLANE_INLINE {
    const int8x16_t v = as<std::int8_t>(samples ^ splat<std::uint8_t>(weighed_from)).raw;
    sum = {I16(is_first ? vmull_s8(vget_low_s8(v), vget_low_s8(weight))
                        : vmlal_s8(sum.low.raw, vget_low_s8(v), vget_low_s8(weight))),
           I16(is_first ? vmull_high_s8(v, weight) : vmlal_high_s8(sum.high.raw, v, weight))};
  };
  add(a, each.val[0], begins);
  add(b, each.val[1], false);
#else
  const Words both = zip(a, b);
  const Words term{dot_bytes(as<std::uint8_t>(both.low), weights), dot_bytes(as<std::uint8_t>(both.high), weights)};
  begins ? void(sum = term) : add_to(sum, term);
#endif
}

/// `a + b`, in block order.
HWY_INLINE Words widened_sum(U8 a, U8 b) {
#if PIXLANE_NEON
  return {as<std::int16_t>(U16(vaddl_u8(vget_low_u8(a.raw), vget_low_u8(b.raw)))),
          as<std::int16_t>(U16(vaddl_high_u8(a.raw, b.raw)))};
#else
  Words sum;
  weigh(sum, a, b, splat<std::int32_t>(byte_pair(1, 1)), true);
  return sum;
#endif
}

/// Multiplies signed words and adds neighbours.
HWY_INLINE I32 dot_words(I16 samples, I32 weights) {
#if HWY_TARGET <= HWY_AVX3
  return I32{_mm512_madd_epi16(samples.raw, weights.raw)};
#elif PIXLANE_NEON
  const int16x8_t each = as<std::int16_t>(weights).raw;
  return I32(vpaddq_s32(vmull_s16(vget_low_s16(samples.raw), vget_low_s16(each)), vmull_high_s16(samples.raw, each)));
#else
  I32 odd = hn::Zero(tag<std::int32_t>);
  const I32 even = hn::ReorderWidenMulAccumulate(tag<std::int32_t>, samples, as<std::int16_t>(weights), odd, odd);
  return hn::RearrangeToOddPlusEven(even, odd);
#endif
}

/// The same, added to `sum`.
HWY_INLINE I32 dot_words(I16 samples, I32 weights, I32 sum) {
#if HWY_TARGET == HWY_AVX3_DL
  // Highway does not enable VNNI's intrinsics for this target.
  __m512i bits = sum.raw;
  asm("vpdpwssd %2, %1, %0" : "+v"(bits) : "v"(+weights.raw), "v"(+samples.raw));
  return I32{bits};
#else
  add_to(sum, dot_words(samples, weights));
  return sum;
#endif
}

/// Two vectors of words, as `weigh_words` takes them. x86 wants them interleaved.
HWY_INLINE Words pair_words(I16 a, I16 b) {
  if constexpr (PIXLANE_NEON) return {a, b};
  return {hn::InterleaveLower(a, b), hn::InterleaveUpper(tag<std::int16_t>, a, b)};
}

/// Adds the first vector of `both` times the first of a `word_pair`, and the second times the second, to two sums, or
/// `begins` them with that. In each block, `low` takes the first half of the words and `high` the second.
HWY_INLINE void weigh_words(I32& low, I32& high, Words both, I32 weights, bool begins) {
#if PIXLANE_NEON
  if (begins) low = high = splat<std::int32_t>(0);
  const int16x8_t each = as<std::int16_t>(weights).raw;
  const int16x8_t a = both.low.raw;
  const int16x8_t b = both.high.raw;
  low = I32(vmlal_laneq_s16(vmlal_laneq_s16(low.raw, vget_low_s16(a), each, 0), vget_low_s16(b), each, 1));
  high = I32(vmlal_high_laneq_s16(vmlal_high_laneq_s16(high.raw, a, each, 0), b, each, 1));
#else
  low = begins ? dot_words(both.low, weights) : dot_words(both.low, weights, low);
  high = begins ? dot_words(both.high, weights) : dot_words(both.high, weights, high);
#endif
}

/// The sums of each two lanes of `low` and then of `high`.
HWY_INLINE I32 add_neighbours(I32 low, I32 high) {
#if HWY_TARGET == HWY_AVX2
  return join_halves(I32{_mm256_hadd_epi32(low.raw, high.raw)});
#elif PIXLANE_NEON
  return I32(vpaddq_s32(low.raw, high.raw));
#else
  return hn::ConcatEven(tag<std::int32_t>, high, low) + hn::ConcatOdd(tag<std::int32_t>, high, low);
#endif
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
