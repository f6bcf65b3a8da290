// Describes a call's inputs and fused passes.
#pragma once

#include <pixlane/batch.hpp>
#include <pixlane/explanation.hpp>
#include <span>

#include "plan/call.hpp"

namespace pixlane::runtime {

Explanation explain_passes(const plan::Call& call, std::span<const Input> inputs);

/// For example "1.5 ms" and "24.9 MB".
std::string seconds_text(double seconds);
std::string bytes_text(std::int64_t bytes);

}  // namespace pixlane::runtime
