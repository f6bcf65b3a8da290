// Medians and extremes as the windows of kernels/chain_ranks.cuh.
#pragma once

#include <fmt/format.h>

#include "cuda/chain.hpp"

namespace pixlane::gpu {

/// Two integer samples share a register, and each comparison takes the time of two instructions.
inline ChainWindow rank_window(const std::string& method, Type type, int comparisons, int remembered) {
  const double each = type == f32 ? 1 : 0.5;
  return {fixed(kernels::u64{}, fmt::format("RankWindow<{}>", method)), 2 * comparisons * each + 3, remembered * each};
}

}  // namespace pixlane::gpu
