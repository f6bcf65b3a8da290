// The streams, events and buffers that one call uses, kept so that the next call allocates nothing.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/pool.hpp"
#include "cuda/driver.hpp"
#include "cuda/recipe.hpp"
#include "cuda/staging.hpp"

namespace pixlane::gpu {

/// Device memory that only one stream touches. A block that is given back can be lent again at once, although kernels
/// may still be using it, because the stream runs its next user later.
class Shelf {
 public:
  /// Null if no free block suits.
  std::byte* lend(std::int64_t bytes, const void* borrower);
  std::byte* add(Block block, const void* borrower);
  /// The block that `borrower` has, or null.
  std::byte* lent_to(const void* borrower) const;
  void give_back(const void* borrower);
  void give_back_all();
  /// Takes a block off the shelf for good.
  Block take_last();
  /// Returns the free blocks to their pool; the stream must be idle.
  void drop_free();
  void clear() { entries_.clear(); }
  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Block block;
    const void* borrower;
  };
  std::vector<Entry> entries_;
};

/// The transfers around one round of kernels.
struct Slot {
  explicit Slot(Waiting waiting) : uploaded(waiting), computed(Waiting::spin), done(waiting) {}

  Event uploaded;
  Event computed;
  Event done;
  bool done_is_recorded = false;
  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;
  /// Pinned buffers that are free once `uploaded` is over, and all the others.
  std::vector<Block> upload_buffers;
  std::vector<Block> buffers;
  std::int64_t device_bytes = 0;
};

struct Launch;

/// One launch for all the frames of a list, or for their patches.
struct ListedLaunch {
  const Launch* launch = nullptr;
  /// For each frame, or run of a frame's patches, its numbers of blocks and instances in one word, and then its own
  /// words of the argument.
  std::vector<std::uint64_t> rows;
  std::size_t row_words = 0;
  /// Its grid, and where its part of the list's table starts.
  std::uint64_t blocks_across = 0;
  std::uint64_t blocks_down = 0;
  std::size_t first_word = 0;
};

struct Workspace {
  explicit Workspace(Waiting how) : waiting(how), done(how) {}

  Slot& take_slot();
  void free_slot(Slot& slot);
  /// Frees all memory; no work may be using it.
  void clear();

  Waiting waiting;
  OwnStream up;
  OwnStream compute;
  OwnStream down;
  /// Follows the last work of a call that returned before that work was over.
  Event done;
  Shelf shelf;
  /// Oldest first.
  std::vector<Slot*> in_flight;
  /// Pinned memory for the boxes of one call after another, so that none waits for the last one's kernels.
  static constexpr std::int64_t notepad_bytes = 256 << 10;
  Block notepad;
  std::int64_t notepad_used = 0;
  /// Temporaries that did not fit on the device.
  struct Spilled {
    plan::ValueId id;
    Block block;
  };
  std::vector<Spilled> spilled;

  Unit unit;
  std::vector<Unit> parts = std::vector<Unit>(kernels::max_parts);
  std::vector<kernels::PartAddress> part_table;
  std::vector<plan::Surface> surfaces;
  std::vector<ListedLaunch> listed;
  std::vector<std::uint64_t> list_table;
  /// The inputs that stay whole on the device from band to band, and how many of their rows are there.
  struct Kept {
    plan::ValueId id;
    std::byte* data;
    std::int64_t rows;
  };
  std::vector<Kept> kept;
  /// The host surfaces for which a pass has put a copy on the device.
  std::vector<std::pair<plan::Surface*, plan::Surface>> displaced;

 private:
  std::deque<Slot> slots_;
  std::vector<Slot*> free_slots_;
};

/// A device's workspaces, and the memory that waits for their work. Its context must be current.
class Workspaces {
 public:
  /// For a call whose kernels will run on `stream`, or on the workspace's own, and that would write `note_bytes` of
  /// notes.
  Workspace& acquire(Waiting waiting, std::optional<StreamId> stream, std::int64_t note_bytes);
  /// `unfinished_on` is the stream on which the workspace's `done` is recorded, if its work may not be over.
  void release(Workspace& workspace, std::optional<StreamId> unfinished_on);

  /// Keeps `block` from its pool until all the work queued so far is over.
  void park(Block block) noexcept;
  /// Frees what finished work no longer needs. It waits for work if that leaves more than `keep_bytes` parked.
  void collect(std::int64_t keep_bytes);
  /// Waits for all work that calls have left behind, and frees its memory.
  void collect_all();

 private:
  struct Entry {
    std::unique_ptr<Workspace> workspace;
    bool in_use = false;
    std::optional<StreamId> unfinished_on{};
  };
  struct Parked {
    Block block;
    std::unique_ptr<Event> free_after;
  };

  void reclaim_finished();

  std::mutex mutex_;
  /// The most recently released last.
  std::vector<Entry> entries_;
  std::deque<Parked> parked_;
  std::int64_t parked_bytes_ = 0;
  std::optional<OwnStream> watcher_;
};

}  // namespace pixlane::gpu
