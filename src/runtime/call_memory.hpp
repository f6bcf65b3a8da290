// Finds where a call's views are, and whether its outputs overlap anything.
#pragma once

#include <optional>
#include <vector>

#include "core/overlap.hpp"
#include "cuda/backend.hpp"
#include "plan/call.hpp"
#include "plan/lower.hpp"

namespace pixlane::runtime {

class CallMemory {
 public:
  /// Starts another call.
  void clear();
  /// Lets the same call attach its views again.
  void forget_views() { attached_.clear(); }
  /// Until then, takes memory that is not declared for pageable.
  void assume_pageable() { driver_present_ = false; }

  /// The kind of memory at `extent`, which it asks CUDA for unless the caller has `declared` it.
  Memory find(Memory declared, const Extent& extent);
  /// Makes a plane of `view` the surface of an input or an output of the call. Its pointer may be null. In a call
  /// that is evenly spaced, it stands for all frames, which are `step` apart.
  void attach(plan::Call& call, plan::ValueId id, std::int64_t frame, const ConstView& view, int plane,
              std::int64_t step = 0);
  /// Once all are attached: whether each output is apart from all else. It may say no to frames that are evenly spaced
  /// and only lie between one another.
  bool are_apart();
  /// Once all are attached: what the program must allow for. It sets the call's `overwrites_input`, and throws
  /// ArgumentError if outputs overlap one another.
  plan::Overwrites check_overlaps(plan::Call& call);

  /// The GPU that holds some of the call's memory, if one does.
  std::optional<int> resident_on() const { return resident_on_; }

 private:
  struct Attached {
    Extent extent;
    plan::ValueId id = 0;
    std::int64_t frame = 0;
    bool is_output = false;
    bool overlaps_itself = false;
  };

  /// Two of them that overlap although `owner_of` tells them apart. An owner of nullopt leaves one out.
  template <class OwnerOf>
  std::optional<std::pair<Attached, Attached>> find_overlap(const OwnerOf& owner_of);
  bool runs_in_place(const plan::Call& call);

  std::vector<Attached> attached_;
  std::optional<int> resident_on_;
  /// Found out when it is first needed in a call.
  std::optional<bool> driver_present_;
  gpu::Locator locator_;
  /// Kept so that a warm call allocates nothing.
  std::vector<Range> spans_;
  std::vector<Access> accesses_;
  std::vector<std::size_t> indices_;
  OverlapFinder finder_;
};

}  // namespace pixlane::runtime
