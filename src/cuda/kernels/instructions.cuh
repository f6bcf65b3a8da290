// All inline assembly. PIXLANE_LEVEL is the compute capability whose instructions may be used.
#pragma once

#include "parameters.cuh"

namespace pixlane::kernels {

/// From sm_90 on, a kernel is set up while the one before it still runs, and waits here for that one's results.
__forceinline__ void wait_for_earlier_kernels() {
#if PIXLANE_LEVEL >= 90
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// The compiler knows that of a kernel's argument, but not of an address from a table, and then loads more slowly.
__forceinline__ u8* in_global_memory(u8* address, bool may_be_from_table = PIXLANE_LISTED) {
  if (may_be_from_table) __builtin_assume(__isGlobal(address));
  return address;
}

/// The compiler must then keep it in a register, and cannot work it out again in every turn of a loop.
__forceinline__ u8* kept(u8* global_address) {
  asm("" : "+l"(global_address));
  __builtin_assume(__isGlobal(global_address));
  return global_address;
}

/// The same for shared memory.
template <class T>
__forceinline__ T* kept_shared(T* address) {
  auto offset = static_cast<u32>(__cvta_generic_to_shared(address));
  asm("" : "+r"(offset));
  return static_cast<T*>(__cvta_shared_to_generic(offset));
}

/// 4 or 16 aligned bytes from global to shared memory. They are there after the thread's next `wait_for_copies`.
template <int Bytes>
__forceinline__ void start_copy(void* to, const void* from) {
#if PIXLANE_LEVEL >= 80
  const auto shared = static_cast<u32>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared), "l"(from) : "memory");
  }
#else
  if constexpr (Bytes == 16) {
    *static_cast<uint4*>(to) = __ldg(static_cast<const uint4*>(from));
  } else {
    *static_cast<u32*>(to) = __ldg(static_cast<const u32*>(from));
  }
#endif
}

__forceinline__ void wait_for_copies() {
#if PIXLANE_LEVEL >= 80
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// Four values, each clamped to a byte.
__forceinline__ u32 saturate_bytes(i32 a, i32 b, i32 c, i32 d) {
#if PIXLANE_LEVEL >= 75
  u32 word;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(word) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(b), "r"(a));
  return word;
#else
  const auto byte = [](i32 value) { return static_cast<u32>(min(max(value, 0), 255)); };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
#endif
}

/// `sum` plus the halves of `both` times the low two of `bytes`, or with `High` the other two.
template <bool High>
__forceinline__ u32 add_products(u32 both, u32 bytes, u32 sum) {
#if PIXLANE_LEVEL >= 61
  if constexpr (High) {
    asm("dp2a.hi.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(both), "r"(bytes));
  } else {
    asm("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(both), "r"(bytes));
  }
  return sum;
#else
  return sum + (both & 0xFFFF) * (bytes >> (High ? 16 : 0) & 255) + (both >> 16) * (bytes >> (High ? 24 : 8) & 255);
#endif
}

#if PIXLANE_LEVEL >= 61
/// `__dp4a`, which NVRTC 11.8 declares but does not define.
__forceinline__ i32 dot_signed_bytes(i32 a, i32 b, i32 sum) {
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
#endif

/// NaN is passed on, and -0 is below +0.
template <bool Greater>
__forceinline__ f32 float_extreme(f32 a, f32 b) {
#if PIXLANE_LEVEL >= 80
  f32 result;
  if constexpr (Greater) {
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  } else {
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  }
  return result;
#else
  return a != a || b != b ? a + b : (Greater ? fmaxf(a, b) : fminf(a, b));
#endif
}

/// To and from the bits of the nearest `f16`.
__forceinline__ u16 to_half(f32 value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

__forceinline__ f32 from_half(u16 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

/// One instruction, where the compiler would choose a word and then merge it.
__forceinline__ void set_bit_if(bool condition, u32 bit, u32& word) {
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, %2;}" : "+r"(word) : "r"(u32{condition}), "r"(bit));
}

/// All ones or zero. The compiler would keep the condition instead, and it has only seven predicates.
__forceinline__ u32 mask_if_inside(int index, int length) {
  u32 mask;
  asm("shr.s32 %0, %1, 31;" : "=r"(mask) : "r"(~index & (index - length)));
  return mask;
}

#if PIXLANE_LEVEL >= 80
/// `sum += a b` over a warp, for 16 x 32 and 32 x 8 bytes. With `g` = lane / 4 and `t` = lane % 4:
/// `a[0]` and `a[2]` hold row g, and `a[1]` and `a[3]` row g + 8; `b0` and `b1` hold column g; `a[0]` and `a[1]` meet
/// `b0` of the same `t` byte by byte, and the others `b1`; `sum` holds columns 2t and 2t + 1 of row g, then of g + 8.
template <bool SignedB>
__forceinline__ void multiply_add_bytes(u32 (&sum)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#define PIXLANE_MMA(b_type)                                                  \
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8." b_type                     \
      ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])               \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (SignedB) {
    PIXLANE_MMA("s8");
  } else {
    PIXLANE_MMA("u8");
  }
#undef PIXLANE_MMA
}
#endif

}  // namespace pixlane::kernels
