// Takes the place of src/cuda/kernels/instructions.cuh, and gives a host compiler the built-ins of CUDA C++ too.
#pragma once

#include "parameters.cuh"
#include "threads.hpp"

#define __global__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __builtin_assume(condition)
#define __launch_bounds__(...)
#define memcpy __builtin_memcpy
#define threadIdx (emulated_block->thread)
#define blockIdx (emulated_block->block)

namespace pixlane::kernels {

static const emulator::Block* emulated_block;

inline void wait_for_earlier_kernels() {}
inline u8* in_global_memory(u8* address, bool = false) { return address; }
inline u8* kept(u8* address) { return address; }
template <class T>
T* kept_shared(T* address) {
  return address;
}
template <int Bytes>
void start_copy(void* to, const void* from) {
  struct alignas(Bytes) Aligned {
    u8 all[Bytes];
  };
  *static_cast<Aligned*>(to) = *static_cast<const Aligned*>(from);
}
inline void wait_for_copies() {}
inline void __syncthreads() { emulated_block->synchronize(); }
inline void __syncwarp(u32 mask) { emulated_block->synchronize_lanes(mask); }

inline u32 __shfl_xor_sync(u32 /*mask*/, u32 value, u32 flip) {
  return emulated_block->exchange({{value}})[threadIdx.x % 32 ^ flip].words[0];
}

inline u32 __shfl_sync(u32 /*mask*/, u32 value, int lane) { return emulated_block->exchange({{value}})[lane].words[0]; }

inline bool __syncthreads_or(bool vote) {
  static bool any;
  __syncthreads();
  any = false;
  __syncthreads();
  any = any || vote;
  __syncthreads();
  return any;
}

template <class T>
T atomicAdd(T* to, T value) {
  return (*to += value) - value;
}

inline u32 atomicMax(u32* at, u32 value) { return value > *at ? __sync_lock_test_and_set(at, value) : *at; }
inline u32 atomicOr(u32* at, u32 bits) { return __sync_fetch_and_or(at, bits); }
inline u32 atomicMin(u32* at, u32 value) { return value < *at ? __sync_lock_test_and_set(at, value) : *at; }
inline u32 atomicCAS(u32* at, u32 expected, u32 value) { return __sync_val_compare_and_swap(at, expected, value); }

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}

inline int __clz(u32 bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __popc(u32 bits) { return __builtin_popcount(bits); }
inline int __ffs(u32 bits) { return __builtin_ffs(bits); }
inline u32 __funnelshift_r(u32 low, u32 high, u32 shift) { return (u64{high} << 32 | low) >> shift % 32; }

inline u32 __byte_perm(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (int k = 0; k < 4; ++k) result |= ((u64{b} << 32 | a) >> (selectors >> 4 * k & 7) * 8 & 255) << 8 * k;
  return result;
}

inline i32 dot_signed_bytes(i32 a, i32 b, i32 sum) {
  for (int k = 0; k < 32; k += 8) sum += static_cast<signed char>(a >> k) * static_cast<signed char>(b >> k);
  return sum;
}

inline u32 __vminu2(u32 a, u32 b) { return min(a >> 16, b >> 16) << 16 | min(a & 0xFFFF, b & 0xFFFF); }
inline u32 __vmaxu2(u32 a, u32 b) { return ~__vminu2(~a, ~b); }
inline u32 __vmins2(u32 a, u32 b) { return __vminu2(a ^ 0x80008000U, b ^ 0x80008000U) ^ 0x80008000U; }
inline u32 __vmaxs2(u32 a, u32 b) { return ~__vmins2(~a, ~b); }

template <class T>
T __ldg(const T* from) {
  return *from;
}

inline f32 __uint_as_float(u32 bits) { return __builtin_bit_cast(f32, bits); }
inline u32 __float_as_uint(f32 value) { return __builtin_bit_cast(u32, value); }
inline f64 __longlong_as_double(i64 bits) { return __builtin_bit_cast(f64, bits); }
inline i64 __double_as_longlong(f64 value) { return __builtin_bit_cast(i64, value); }

inline f32 fabsf(f32 value) { return __builtin_fabsf(value); }
inline f64 fabs(f64 value) { return __builtin_fabs(value); }
inline f32 floorf(f32 value) { return __builtin_floorf(value); }
inline f32 rintf(f32 value) { return __builtin_rintf(value); }
inline f32 ceilf(f32 value) { return __builtin_ceilf(value); }
inline f64 floor(f64 value) { return __builtin_floor(value); }
inline f64 ceil(f64 value) { return __builtin_ceil(value); }
inline f64 rint(f64 value) { return __builtin_rint(value); }
inline f32 __fsqrt_rn(f32 value) { return __builtin_sqrtf(value); }
inline f64 __dsqrt_rn(f64 value) { return __builtin_sqrt(value); }
inline u16 to_half(f32 value) { return __builtin_bit_cast(u16, static_cast<_Float16>(value)); }
inline f32 from_half(u16 bits) { return __builtin_bit_cast(_Float16, bits); }
template <bool Greater>
f32 float_extreme(f32 a, f32 b) {
  if (a != a || b != b) return a + b;
  return (a < b || (a == b && __builtin_signbit(a) != 0)) == Greater ? b : a;
}
inline f32 __fmaf_rn(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
inline f64 __fma_rn(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }

/// Right where `f64` holds the exact result and that is not negative.
inline f32 __fmaf_rd(f32 a, f32 b, f32 c) {
  const f64 exact = f64{a} * b + c;
  const auto nearest = static_cast<f32>(exact);
  return nearest > exact ? __uint_as_float(__float_as_uint(nearest) - 1) : nearest;
}

inline i64 __double2ll_rn(f64 value) {
  if (value >= 0x1p63) return ~(u64{1} << 63);
  return value > -0x1p63 ? static_cast<i64>(__builtin_rint(value)) : u64{1} << 63;
}
inline i32 __float2int_rn(f32 value) {
  return value != value ? 0 : min(max(__double2ll_rn(value), -0x80000000LL), 0x7FFFFFFFLL);
}
inline i32 __float2int_rd(f32 value) { return __float2int_rn(floorf(value)); }
inline u32 __float2uint_rn(f32 value) { return min(max(__double2ll_rn(value), 0LL), 0xFFFFFFFFLL); }
inline i64 __float2ll_rn(f32 value) { return __double2ll_rn(value); }

inline u32 saturate_bytes(i32 a, i32 b, i32 c, i32 d) {
  const auto byte = [](i32 value) { return static_cast<u32>(min(max(value, 0), 255)); };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
}

template <bool High>
u32 add_products(u32 both, u32 bytes, u32 sum) {
  return sum + (both & 0xFFFF) * (bytes >> (High ? 16 : 0) & 255) + (both >> 16) * (bytes >> (High ? 24 : 8) & 255);
}

inline u32 mask_if_inside(int index, int length) { return index >= 0 && index < length ? ~0U : 0; }
inline void set_bit_if(bool condition, u32 bit, u32& word) { word += condition ? bit : 0; }

template <bool SignedB>
void multiply_add_bytes(u32 (&sum)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  const emulator::Offer* offers = emulated_block->exchange({{a[0], a[1], a[2], a[3], b0, b1}});
  const u32 lane = threadIdx.x % 32;
  const auto widen = [](u8 byte) { return SignedB ? i32{static_cast<signed char>(byte)} : i32{byte}; };
  for (u32 k = 0; k < 4; ++k) {
    for (u32 t = 0; t < 4; ++t) {
      const auto* row = reinterpret_cast<const u8*>(offers[lane / 4 * 4 + t].words + k / 2);
      const auto* column = reinterpret_cast<const u8*>(offers[(lane % 4 * 2 + k % 2) * 4 + t].words + 4);
      for (u32 byte = 0; byte < 4; ++byte)
        sum[k] += row[byte] * widen(column[byte]) + row[8 + byte] * widen(column[4 + byte]);
    }
  }
}

}  // namespace pixlane::kernels
