// The instruction sets that CMakeLists.txt compiles the kernels for, and which of them this CPU has.
#include "cpu/targets.hpp"

#include <hwy/detect_targets.h>

#include <array>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "cpu/backend.hpp"
#include "cpu/defined_kernel.hpp"
#include "cpu/formula/machine_code.hpp"
#include "cpu/x86_features.hpp"
#include "os/process.hpp"

namespace pixlane::simd {

// NOLINTBEGIN(readability-identifier-naming): Highway's names
namespace N_AVX3_DL {
Kernels kernels();
}
namespace N_AVX2 {
Kernels kernels();
}
namespace N_SSSE3 {
Kernels kernels();
}
namespace N_NEON {
Kernels kernels();
}
namespace N_EMU128 {
Kernels kernels();
}
// NOLINTEND(readability-identifier-naming)

namespace {

struct Built {
  std::int64_t bit;
  const char* name;
  Kernels (*kernels)();
  bool supported;
};

/// Leaves out those before the one that PIXLANE_SIMD names.
template <std::size_t Count>
std::array<Built, Count> as_far_as_allowed(std::array<Built, Count> list) {
  const std::string widest = os::environment("PIXLANE_SIMD");
  if (widest.empty()) return list;
  std::vector<std::string_view> names;
  for (Built& target : list) {
    if (target.name == widest) return list;
    target.supported = false;
    names.emplace_back(target.name);
  }
  fail("PIXLANE_SIMD must be {}, not '{}'", one_of(names), widest);
}

const auto& built() {
  static const std::array list = as_far_as_allowed(std::array{
#ifdef PIXLANE_SIMD_AVX3_DL
      Built{HWY_AVX3_DL, "AVX3_DL", N_AVX3_DL::kernels, has_avx3_dl()},
#endif
#ifdef PIXLANE_SIMD_AVX2
      Built{HWY_AVX2, "AVX2", N_AVX2::kernels, has_avx2()},
#endif
#ifdef PIXLANE_SIMD_SSSE3
      Built{HWY_SSSE3, "SSSE3", N_SSSE3::kernels, __builtin_cpu_supports("ssse3") != 0},
#endif
#ifdef PIXLANE_SIMD_NEON
      Built{HWY_NEON, "NEON", N_NEON::kernels, true},
#endif
#ifdef PIXLANE_SIMD_EMU128
      Built{HWY_EMU128, "EMU128", N_EMU128::kernels, true},
#endif
  });
  return list;
}

}  // namespace

void KernelTable::add(std::type_index type, Entry entry) { entries_.emplace(type, entry); }

KernelPtr KernelTable::make(const graph::Stage& stage, Inputs inputs) const {
  if (const auto found = entries_.find(typeid(stage)); found != entries_.end())
    return found->second.call(found->second.factory, stage, inputs);
  // A user's function is the same for every instruction set.
  const auto* defined = stage.as<ops::Defined>();
  if (defined == nullptr) fail<InternalError>("there is no CPU kernel for {}", typeid(stage).name());
  return make_defined_kernel(*defined, inputs);
}

std::vector<Target> targets() {
  std::vector<Target> list;
  for (const Built& target : built()) list.push_back({target.bit, target.name, target.supported});
  return list;
}

Kernels kernels_for(const Tuning& tuning) {
  const std::int64_t target = tuning.simd_target;
  for (const Built& candidate : built()) {
    if (!candidate.supported || (target != 0 && target != candidate.bit)) continue;
    Kernels kernels = candidate.kernels();
    const int own_bytes = candidate.bit == HWY_AVX3_DL ? 64 : (candidate.bit == HWY_AVX2 ? 32 : 0);
    kernels.formulas.generated =
        machine_shape(tuning.formula_vector_bytes != 0 ? tuning.formula_vector_bytes : own_bytes);
    return kernels;
  }
  if (target != 0) fail<DeviceError>("the instruction set {:#x} is not in this build, or this CPU lacks it", target);
  fail<DeviceError>(
      "this CPU lacks {}, the least that this build of pixlane has kernels for; a build with PIXLANE_SIMD_TARGETS=all "
      "runs on more CPUs",
      built().back().name);
}

}  // namespace pixlane::simd
