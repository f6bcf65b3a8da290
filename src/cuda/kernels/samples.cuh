// Samples in registers: packs of them, their loads and stores at any alignment, and conversions between their types.
#pragma once

#include "instructions.cuh"
#include "parameters.cuh"

namespace pixlane::kernels {

/// Only moved and converted, as its bits.
using f16 = u16;

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <class T>
constexpr bool is_float = same<T, f32> || same<T, f64>;

template <class T>
constexpr int size_of = sizeof(T);

/// The samples in the widest load.
template <class T>
constexpr int lanes_of = 16 / size_of<T>;

constexpr int least(int a, int b) { return a < b ? a : b; }
constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }

/// Whole words, so that moving narrow samples never takes them apart. Index it with constants only.
template <class T, int N>
struct Pack {
  static constexpr int words = (N * size_of<T> + 3) / 4;
  u32 word[words];

  __forceinline__ T operator[](int k) const {
    if constexpr (size_of<T> == 8) {
      const u64 bits = word[2 * k] | static_cast<u64>(word[2 * k + 1]) << 32;
      if constexpr (is_float<T>) return __longlong_as_double(bits);
      return bits;
    } else if constexpr (is_float<T>) {
      return __uint_as_float(word[k]);
    } else {
      return static_cast<T>(word[k * size_of<T> / 4] >> (k * size_of<T> % 4 * 8));
    }
  }
};

/// The pack of `sample(k)`.
template <class T, int N, class Function>
__forceinline__ Pack<T, N> make_pack(const Function& sample) {
  Pack<T, N> pack{};
#pragma unroll
  for (int k = 0; k < N; ++k) {
    const T value = sample(k);
    if constexpr (size_of<T> == 8) {
      const u64 bits = is_float<T> ? static_cast<u64>(__double_as_longlong(value)) : static_cast<u64>(value);
      pack.word[2 * k] = static_cast<u32>(bits);
      pack.word[2 * k + 1] = static_cast<u32>(bits >> 32);
    } else if constexpr (is_float<T>) {
      pack.word[k] = __float_as_uint(value);
    } else {
      const u32 bits = same<T, i16> ? static_cast<u16>(value) : static_cast<u32>(value);
      pack.word[k * size_of<T> / 4] |= bits << (k * size_of<T> % 4 * 8);
    }
  }
  return pack;
}

/// Rounds to nearest even and clamps; NaN becomes 0.
template <class To, class From>
__forceinline__ To saturate(From value) {
  constexpr i64 lowest = same<To, i16> ? -32768 : (same<To, i32> ? -(i64{1} << 31) : 0);
  constexpr i64 highest = (i64{1} << 8 * least(size_of<To>, 4)) - 1 + lowest;
  if constexpr (is_float<To> || same<To, From>) {
    return static_cast<To>(value);
  } else if constexpr (same<From, f64>) {
    return value == value ? saturate<To>(__double2ll_rn(value)) : To{0};
  } else if constexpr (same<From, f32>) {
    return same<To, u32> ? static_cast<To>(__float2uint_rn(value)) : saturate<To>(__float2int_rn(value));
  } else if constexpr (same<From, i64>) {
    return static_cast<To>(min(max(value, lowest), highest));
  } else {
    static_assert(same<From, i32>);
    return static_cast<To>(same<To, u32> ? max(value, 0) : min(max(value, i32{lowest}), static_cast<i32>(highest)));
  }
}

/// An addition is several times as quick as a conversion. 2^23 plus a sample has that sample in its low bits.
template <class T>
__forceinline__ f32 as_float(T sample) {
  if constexpr (same<T, u8> || same<T, u16>) return __uint_as_float(0x4B000000U | sample) - 0x1p23F;
  return static_cast<f32>(sample);
}

/// For two passes of weighted sums with no conversions. The bits of an unsigned sample, read as `f32`, are that many
/// times the least denormal. Weights below 2 that are multiplied by `first` in one pass and by `second` in the next
/// make up for that, and every sum is rounded as it would have been.
template <class T>
struct Scaled {
  static constexpr bool is_denormal = same<T, u8> || same<T, u16>;
  static constexpr f32 first = is_denormal ? 0x1p126F : 1;
  static constexpr f32 second = is_denormal ? 0x1p23F : 1;

  __forceinline__ static f32 operand(T sample) {
    if constexpr (is_denormal) return __uint_as_float(sample);
    return static_cast<f32>(sample);
  }

  /// For a pack that was loaded as words. The compiler would take a byte out by a shift and a mask.
  template <int N>
  __forceinline__ static f32 operand(const Pack<T, N>& pack, int k) {
    if constexpr (same<T, u8>) return __uint_as_float(__byte_perm(pack.word[k / 4], 0, 0x4440 + k % 4));
    return operand(pack[k]);
  }
};

/// A sample as the type of a sum, which holds it exactly.
template <class Sum, class T>
__forceinline__ Sum widened(T sample) {
  if constexpr (same<Sum, f32>) return as_float(sample);
  return static_cast<Sum>(sample);
}

/// The pack of `saturate(value(k))`.
template <class T, int N, class Function>
__forceinline__ Pack<T, N> saturated_pack(const Function& value) {
  using From = decltype(value(0));
  if constexpr (same<T, u8> && N % 4 == 0 && (same<From, i32> || same<From, f32>)) {
    const auto whole = [&](int k) {
      if constexpr (same<From, f32>) {
        return __float2int_rn(value(k));
      } else {
        return value(k);
      }
    };
    Pack<T, N> pack;
#pragma unroll
    for (int k = 0; k < N; k += 4)
      pack.word[k / 4] = saturate_bytes(whole(k), whole(k + 1), whole(k + 2), whole(k + 3));
    return pack;
  } else {
    return make_pack<T, N>([&](int k) { return saturate<T>(value(k)); });
  }
}

template <int Count>
struct alignas(4 * Count) Words {
  u32 word[Count];
};

/// The words that one instruction moves of a pack of `words`.
constexpr int words_at_once(int words) { return words % 4 == 0 ? 4 : 2 - words % 2; }

template <int AtOnce, int Count>
__forceinline__ void load_words(const void* from, u32 (&to)[Count]) {
#pragma unroll
  for (int k = 0; k < Count; k += AtOnce) {
    const Words<AtOnce> loaded = static_cast<const Words<AtOnce>*>(from)[k / AtOnce];
#pragma unroll
    for (int j = 0; j < AtOnce; ++j) to[k + j] = loaded.word[j];
  }
}

template <class T>
__forceinline__ T load_sample(const u8* from) {
  if (reinterpret_cast<u64>(from) % sizeof(T) == 0) return *reinterpret_cast<const T*>(from);
  Pack<T, 1> pack{};
#pragma unroll
  for (int k = 0; k < size_of<T>; ++k) pack.word[k / 4] |= static_cast<u32>(from[k]) << (k % 4 * 8);
  return pack[0];
}

template <class T>
__forceinline__ void store_sample(u8* to, const Pack<T, 1>& pack) {
  if (reinterpret_cast<u64>(to) % sizeof(T) == 0) {
    *reinterpret_cast<T*>(to) = pack[0];
    return;
  }
#pragma unroll
  for (int k = 0; k < size_of<T>; ++k) to[k] = static_cast<u8>(pack.word[k / 4] >> (k % 4 * 8));
}

/// Choosing between two elements of an array in place can turn into an index, which puts the array in local memory.
template <class T>
__forceinline__ T choose(bool first, T a, T b) {
  return first ? a : b;
}

/// The pack that starts `offset` bytes after a multiple of `AtOnce` words, by loads of that many. It reads up to that
/// many past the pack's end.
template <class T, int N, int AtOnce>
__forceinline__ Pack<T, N> load_shifted(const void* aligned, u32 offset) {
  constexpr int words = Pack<T, N>::words;
  u32 around[words + AtOnce];
  load_words<AtOnce>(static_cast<const u8*>(aligned) + (offset & -(4 * AtOnce)), around);
  if constexpr (AtOnce == 4) {
#pragma unroll
    for (int k = 0; k < words + 2; ++k) around[k] = choose((offset & 8) != 0, around[k + 2], around[k]);
  }
  if constexpr (AtOnce >= 2) {
#pragma unroll
    for (int k = 0; k < words + 1; ++k) around[k] = choose((offset & 4) != 0, around[k + 1], around[k]);
  }
  Pack<T, N> pack;
#pragma unroll
  for (int k = 0; k < words; ++k) pack.word[k] = __funnelshift_r(around[k], around[k + 1], 8 * offset);
  return pack;
}

enum class Access {
  scalar,   ///< Sample by sample, at any address.
  shifted,  ///< At any address, by aligned loads that may reach up to a pack's length past either end.
  aligned,  ///< At a multiple of the pack's length from a multiple of 16.
};

template <class T, int N, Access How>
__forceinline__ Pack<T, N> load_pack(const void* address) {
  const auto* from = static_cast<const u8*>(address);
  constexpr int words = Pack<T, N>::words;
  constexpr int at_once = words_at_once(words);
  Pack<T, N> pack;
  if constexpr (How == Access::scalar || N * size_of<T> % 4 != 0) {
    pack = make_pack<T, N>([&](int k) { return load_sample<T>(from + k * size_of<T>); });
  } else if constexpr (How == Access::aligned) {
    load_words<at_once>(from, pack.word);
  } else {
    const u32 offset = static_cast<u32>(reinterpret_cast<u64>(from)) % (4 * at_once);
    pack = load_shifted<T, N, at_once>(from - offset, offset);
  }
  return pack;
}

/// `to` is aligned as for Access::aligned.
template <class T, int N>
__forceinline__ void store_pack(void* to, const Pack<T, N>& pack) {
  if constexpr (N * size_of<T> % 4 != 0) {
#pragma unroll
    for (int k = 0; k < N; ++k) static_cast<T*>(to)[k] = pack[k];
  } else {
    constexpr int at_once = words_at_once(Pack<T, N>::words);
#pragma unroll
    for (int k = 0; k < Pack<T, N>::words; k += at_once) {
      Words<at_once> stored;
#pragma unroll
      for (int j = 0; j < at_once; ++j) stored.word[j] = pack.word[k + j];
      static_cast<Words<at_once>*>(to)[k / at_once] = stored;
    }
  }
}

/// `sum + a b`: fused for floats, and modulo the width of an unsigned type.
__forceinline__ f32 multiply_add(f32 a, f32 b, f32 sum) { return __fmaf_rn(a, b, sum); }
__forceinline__ f64 multiply_add(f64 a, f64 b, f64 sum) { return __fma_rn(a, b, sum); }
template <class Integer>
__forceinline__ Integer multiply_add(Integer a, Integer b, Integer sum) {
  return a * b + sum;
}

__forceinline__ i32 absolute(i32 value) { return value < 0 ? -value : value; }
__forceinline__ i64 absolute(i64 value) { return value < 0 ? -value : value; }
__forceinline__ f32 absolute(f32 value) { return fabsf(value); }
__forceinline__ f64 absolute(f64 value) { return fabs(value); }

}  // namespace pixlane::kernels
