// Combines several runs of samples into one, lane by lane: the one loop behind morphology and running sums.
#pragma once

#include <span>

#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// Up to this many runs keep their addresses in registers.
inline constexpr std::size_t max_unrolled_runs = 5;

/// With a `Count` of 0 it takes any number of runs.
template <class Op, std::size_t Count>
void fold_runs(std::span<const std::byte* const> runs, const std::byte* upcoming, Target target) {
  using T = typename Op::Lane;
  constexpr std::size_t vectors = line_bytes / vector_bytes;
  std::array<const std::byte*, std::max<std::size_t>(Count, 1)> from{};
  unrolled<from.size()>([&](auto i) PIXLANE_INLINE { from[i] = runs[i]; });
  sweep<std::uint8_t, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
    prefetch(upcoming + x);
    std::array<Vec<T>, vectors> line;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<vectors>([&](auto v) PIXLANE_INLINE { line[v] = load<T>(from[0] + x + v * vector_bytes); });
    const auto take = [&](const std::byte* run) PIXLANE_INLINE {
      unrolled<vectors>([&](auto v) PIXLANE_INLINE { line[v] = Op::of(line[v], load<T>(run + x + v * vector_bytes)); });
    };
    if constexpr (Count == 0) {
#pragma GCC unroll 2
      for (const std::byte* run : runs.subspan(1)) take(run);
    } else {
      unrolled<Count - 1>([&](auto i) PIXLANE_INLINE { take(from[i + 1]); });
    }
    if constexpr (requires { &Op::finish; })
      unrolled<vectors>([&](auto v) PIXLANE_INLINE { line[v] = Op::finish(line[v]); });
    unrolled<vectors>([&](auto v) PIXLANE_INLINE { put(line[v], to + v * vector_bytes, stream); });
  });
}

/// `Op::of` over the runs, and then any `Op::finish`, for a `target` that counts bytes. It reads less than a line past
/// their ends, and prefetches from `upcoming` on. A loose target may be one of the runs, if no other starts before it
/// in the same memory.
template <class Op>
void fold(std::span<const std::byte* const> runs, const std::byte* upcoming, Target target) {
  static constexpr std::array<decltype(&fold_runs<Op, 0>), max_unrolled_runs + 1> loops{
      fold_runs<Op, 0>, fold_runs<Op, 0>, fold_runs<Op, 2>, fold_runs<Op, 3>, fold_runs<Op, 4>, fold_runs<Op, 5>};
  loops[runs.size() <= max_unrolled_runs ? runs.size() : 0](runs, upcoming, target);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
