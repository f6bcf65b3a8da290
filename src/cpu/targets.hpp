// What the back end takes from the instruction set that it runs in.
#pragma once

#include "core/tuning.hpp"
#include "cpu/formula/formula_kernel.hpp"
#include "cpu/kernel.hpp"

namespace pixlane::simd {

struct Kernels {
  const KernelTable* table = nullptr;
  FormulaTarget formulas;
};

/// For Tuning::simd_target. Throws DeviceError if this CPU cannot run it.
Kernels kernels_for(const Tuning& tuning);

}  // namespace pixlane::simd
