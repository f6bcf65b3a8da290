// What the kernels need to know of this CPU: its instruction sets, and what suits its cores.
#pragma once

namespace pixlane::simd {

/// Choices that change the time and never the result. The defaults suit Xeons.
struct CoreTraits {
  /// In bytes, for a formula's inputs and for rows that are read side by side. The hardware's prefetcher stops at every
  /// page.
  int formula_prefetch = 2048;
  int abreast_prefetch = 1024;
  /// Whether a formula gains by asking for the lines that it is about to overwrite.
  bool prefetches_output = true;
  /// Whether the core looks far enough ahead to run short chains of dependent instructions side by side.
  bool overlaps_short_chains = false;
};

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

inline CoreTraits core_traits() {
  // Zen 2 reads from memory more slowly with many prefetches in flight.
  if (__builtin_cpu_is("amdfam17h")) return {.formula_prefetch = 512, .abreast_prefetch = 256};
  // Measured on Zen 5.
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512f"))
    return {.formula_prefetch = 4096, .prefetches_output = false, .overlaps_short_chains = true};
  return {};
}
#else
inline CoreTraits core_traits() { return {}; }
#endif

}  // namespace pixlane::simd
