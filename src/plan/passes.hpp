// Decides which stages run fused, and which values are stored between them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "plan/program.hpp"

namespace pixlane::plan {

/// A stage whose halo is taller than this reads a stored input: fusing it would need rings that fall out of cache,
/// and every strip would recompute that many rows of the stages before it.
inline constexpr int max_fused_halo = 64;
/// The most feeders within one another, as in a chain of resizes. Each makes a strip recompute a few more rows of all
/// those before it.
inline constexpr int max_nested_feeders = 6;

/// For each number that Value::phase has.
struct PhaseRule {
  /// The Pass::loop of its passes over frames.
  std::optional<int> loop;
  /// Why it reads the earlier phases' values from memory.
  std::string_view reason;
};

/// Fills in the passes of a program that has only values, and marks the temporaries as stored.
void cut_passes(Program& program, std::span<const PhaseRule> phases);

}  // namespace pixlane::plan
