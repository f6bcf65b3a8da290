// What the kernels need to know of this CPU: its instruction sets, and how far to prefetch.
#pragma once

namespace pixlane::simd {

#if defined(__x86_64__)
inline bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

inline bool has_avx3_dl() {
  return has_avx2() && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni") &&
         __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
         __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq") &&
         __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("gfni");
}

/// Zen 2 reads from memory more slowly with many prefetches in flight. Later Zens and Xeons need them.
inline bool wants_short_prefetches() { return __builtin_cpu_is("amdfam17h"); }
#else
inline bool wants_short_prefetches() { return false; }
#endif

}  // namespace pixlane::simd
