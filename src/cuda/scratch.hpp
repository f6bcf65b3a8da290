// The device memory that one call borrows: for a step, and for the values that wait from one pass to another.
#pragma once

#include <limits>

#include "cuda/conveyor.hpp"
#include "cuda/grouping.hpp"

namespace pixlane::gpu {

inline constexpr std::int64_t scratch_alignment = 16;

/// What is left under the pool's cap.
inline std::int64_t room_in(const Pool& pool) {
  const std::int64_t limit = pool.limit();
  return limit > 0 ? limit - pool.stats().used_bytes : std::numeric_limits<std::int64_t>::max();
}

class Scratch {
 public:
  /// Memory until the end of a scope.
  class Loan {
   public:
    /// It takes blocks of at least `least_bytes`, and cuts them up.
    explicit Loan(Scratch& scratch, std::int64_t least_bytes = 0) : scratch_(scratch), least_bytes_(least_bytes) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { scratch_.workspace_.shelf.give_back(this); }

    /// The unit's rows of `id`, with `sample_bytes` to a sample.
    kernels::Address rows(const Unit& unit, plan::ValueId id, std::int64_t sample_bytes);
    kernels::u8* bytes(std::int64_t count);

   private:
    Scratch& scratch_;
    std::int64_t least_bytes_;
    std::span<std::byte> rest_;
  };

  Scratch(const Schedule& schedule, const Storage& storage, Gpu& gpu, Workspace& workspace, Conveyor& conveyor)
      : schedule_(schedule),
        storage_(storage),
        call_(storage.call()),
        gpu_(gpu),
        workspace_(workspace),
        conveyor_(conveyor) {}

  /// Throws MemoryError if there is none.
  std::byte* take(std::int64_t bytes, const void* borrower);
  /// For a whole image. Null if that would leave too little for the bands around it.
  std::byte* try_whole(std::int64_t bytes, const void* borrower);

  /// How many frames should go through a loop of passes together, with `budget` bytes for their temporaries.
  std::int64_t frames_per_group(std::int64_t budget) const;
  /// Gives memory to the temporaries that `pass` and its emissions write for `frames`, which is a group of at most
  /// `group` frames.
  void start_pass(const Pass& pass, Range frames, std::int64_t group);
  /// Takes back what nothing reads after it.
  void end_pass(const Pass& pass, Range frames);

 private:
  const Pass& last_reader(plan::ValueId id) const;
  bool lasts_a_group(plan::ValueId id, const Pass& writer) const;
  std::int64_t looped_bytes(const Pass& pass) const;
  void place_temporaries(const Pass& pass, Range group, std::int64_t group_frames, const Pass& writer);
  std::byte* spill(plan::ValueId id, std::int64_t bytes);
  bool sends_home_for_later(const Pass& pass, Range frames) const;

  const Schedule& schedule_;
  const Storage& storage_;
  const plan::Call& call_;
  Gpu& gpu_;
  Workspace& workspace_;
  Conveyor& conveyor_;
};

}  // namespace pixlane::gpu
