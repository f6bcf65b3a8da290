// Shares memory between a program's temporaries. Each lives from the pass that writes it to the last that reads it.
#pragma once

#include <span>
#include <vector>

#include "cpu/arena.hpp"
#include "cpu/pass.hpp"
#include "plan/call.hpp"

namespace pixlane::simd {

class Temporaries {
 public:
  /// `passes` are the program's own, and outlive this.
  Temporaries(const plan::Program& program, std::span<const Pass> passes);

  bool empty() const { return buffers_.empty(); }
  /// What the temporaries of the loops take for one frame.
  std::int64_t frame_bytes(const plan::Call& call) const;
  /// Takes the memory for groups of `group` frames from `arena`. Gives where each buffer starts, or null if the arena
  /// only counts.
  std::byte** lay_out(const plan::Call& call, std::int64_t group, Arena& arena) const;
  /// Sets the surfaces of what pass number `pass` writes of `frames`. Gives its running total, if it keeps one.
  std::byte* place(const plan::Call& call, std::size_t pass, Range frames, std::byte* const* starts,
                   plan::Surface* surfaces) const;

 private:
  /// A temporary, or the running total of a stage that reduces frames in a loop.
  struct Tenant {
    plan::ValueId value = 0;
    const Kernel* total_of = nullptr;
    std::size_t written_in = 0;
    /// The first and the last pass during which it needs its memory.
    std::size_t first = 0;
    std::size_t last = 0;
    std::size_t buffer = 0;
  };

  std::int64_t bytes_of(const plan::Call& call, const Tenant& tenant, std::int64_t group) const;

  std::span<const Pass> passes_;
  /// In the order of `written_in`.
  std::vector<Tenant> tenants_;
  /// The tenants of each buffer, whose lives don't overlap.
  std::vector<std::vector<std::size_t>> buffers_;
};

/// Makes `frames` of the value lie one after another from `data` on.
void place_packed(const plan::Call& call, plan::ValueId id, Range frames, std::byte* data, plan::Surface* surfaces);

}  // namespace pixlane::simd
