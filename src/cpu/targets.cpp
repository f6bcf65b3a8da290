// The instruction sets that CMakeLists.txt compiles the kernels for, and which of them this CPU has.
#include <hwy/detect_targets.h>

#include <array>

#include "core/fail.hpp"
#include "cpu/backend.hpp"
#include "cpu/kernel.hpp"

namespace pixlane::simd {

// NOLINTBEGIN(readability-identifier-naming): Highway's names
namespace N_AVX3_DL {
KernelPtr make_any_kernel(const graph::Stage& stage, Inputs inputs);
}
namespace N_AVX2 {
KernelPtr make_any_kernel(const graph::Stage& stage, Inputs inputs);
}
namespace N_SSSE3 {
KernelPtr make_any_kernel(const graph::Stage& stage, Inputs inputs);
}
namespace N_NEON {
KernelPtr make_any_kernel(const graph::Stage& stage, Inputs inputs);
}
namespace N_EMU128 {
KernelPtr make_any_kernel(const graph::Stage& stage, Inputs inputs);
}
// NOLINTEND(readability-identifier-naming)

namespace {

struct Built {
  std::int64_t bit;
  const char* name;
  KernelFactory factory;
  bool supported;
};

#if defined(__x86_64__)
bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

[[maybe_unused]] bool has_avx3_dl() {
  return has_avx2() && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni") &&
         __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
         __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq") &&
         __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("gfni");
}
#endif

const auto& built() {
  static const std::array list{
#ifdef PIXLANE_SIMD_AVX3_DL
      Built{HWY_AVX3_DL, "AVX3_DL", N_AVX3_DL::make_any_kernel, has_avx3_dl()},
#endif
#ifdef PIXLANE_SIMD_AVX2
      Built{HWY_AVX2, "AVX2", N_AVX2::make_any_kernel, has_avx2()},
#endif
#ifdef PIXLANE_SIMD_SSSE3
      Built{HWY_SSSE3, "SSSE3", N_SSSE3::make_any_kernel, __builtin_cpu_supports("ssse3") != 0},
#endif
#ifdef PIXLANE_SIMD_NEON
      Built{HWY_NEON, "NEON", N_NEON::make_any_kernel, true},
#endif
#ifdef PIXLANE_SIMD_EMU128
      Built{HWY_EMU128, "EMU128", N_EMU128::make_any_kernel, true},
#endif
  };
  return list;
}

}  // namespace

std::vector<Target> targets() {
  std::vector<Target> list;
  for (const Built& target : built()) list.push_back({target.bit, target.name, target.supported});
  return list;
}

KernelFactory kernel_factory(std::int64_t target) {
  for (const Built& candidate : built()) {
    if (candidate.supported && (target == 0 || target == candidate.bit)) return candidate.factory;
  }
  if (target != 0) fail<DeviceError>("the instruction set {:#x} is not in this build, or this CPU lacks it", target);
  fail<DeviceError>("this CPU lacks {}, which pixlane needs", built().back().name);
}

}  // namespace pixlane::simd
