// The kernels that go through a table row by row, and need no vectors: those of keep and of a percentile's rank.
#pragma once

#include "cpu/kernel.hpp"

namespace pixlane::simd {

void add_table_kernels(KernelTable& table);

}  // namespace pixlane::simd
