// Describes a call's inputs and fused passes, and what would make it faster.
#pragma once

#include <pixlane/batch.hpp>
#include <pixlane/explanation.hpp>
#include <span>

#include "cuda/outline.hpp"
#include "plan/call.hpp"
#include "plan/estimate.hpp"

namespace pixlane::runtime {

Explanation explain_passes(const plan::Call& call, std::span<const Input> inputs);
std::vector<Explanation::Launch> explain_launches(const plan::Call& call,
                                                  std::span<const gpu::OutlinedLaunch> launches);

/// Adds what would make the call faster, once the explanation has its estimates.
void add_hints(const plan::Demand& demand, const plan::Machine& machine, Explanation& explanation);

/// For example "1.5 ms" and "24.9 MB".
std::string seconds_text(double seconds);
std::string bytes_text(std::int64_t bytes);

}  // namespace pixlane::runtime
