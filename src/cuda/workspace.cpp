#include "cuda/workspace.hpp"

#include <algorithm>
#include <pixlane/error.hpp>

namespace pixlane::gpu {
namespace {

/// How many calls may be ahead of the device, each with buffers of its own, before the next waits for the oldest.
constexpr std::ptrdiff_t max_unfinished_workspaces = 32;
/// A stream that is never idle passes its shelf from call to call. Past this many blocks it starts a fresh one.
constexpr std::size_t max_inherited_blocks = 16;

}  // namespace

std::byte* Shelf::lend(std::int64_t bytes, const void* borrower) {
  // A much larger block would be missed by the value that it was taken for.
  const std::int64_t largest = 2 * bytes + 4096;
  Entry* best = nullptr;
  for (Entry& entry : entries_) {
    if (entry.borrower != nullptr || entry.block.bytes() < bytes || entry.block.bytes() > largest) continue;
    if (best == nullptr || entry.block.bytes() < best->block.bytes()) best = &entry;
  }
  if (best == nullptr) return nullptr;
  best->borrower = borrower;
  return best->block.data();
}

std::byte* Shelf::add(Block block, const void* borrower) {
  return entries_.emplace_back(Entry{std::move(block), borrower}).block.data();
}

std::byte* Shelf::lent_to(const void* borrower) const {
  const auto entry = std::ranges::find(entries_, borrower, &Entry::borrower);
  return entry != entries_.end() ? entry->block.data() : nullptr;
}

Block Shelf::take_last() {
  Block block = std::move(entries_.back().block);
  entries_.pop_back();
  return block;
}

void Shelf::give_back_all() {
  for (Entry& entry : entries_) entry.borrower = nullptr;
}

void Shelf::give_back(const void* borrower) {
  for (Entry& entry : entries_) {
    if (entry.borrower == borrower) entry.borrower = nullptr;
  }
}

void Shelf::drop_free() {
  std::erase_if(entries_, [](const Entry& entry) { return entry.borrower == nullptr; });
}

Slot& Workspace::take_slot() {
  if (free_slots_.empty()) {
    // So that putting a slot on either list never throws.
    free_slots_.reserve(2 * slots_.size() + 1);
    in_flight.reserve(2 * slots_.size() + 1);
    return slots_.emplace_back(waiting);
  }
  Slot& slot = *free_slots_.back();
  free_slots_.pop_back();
  return slot;
}

void Workspace::free_slot(Slot& slot) {
  slot.done_is_recorded = false;
  slot.uploads.clear();
  slot.downloads.clear();
  slot.upload_buffers.clear();
  slot.buffers.clear();
  slot.device_bytes = 0;
  free_slots_.push_back(&slot);
}

void Workspace::clear() {
  for (Slot* slot : in_flight) free_slot(*slot);
  in_flight.clear();
  shelf.clear();
  spilled.clear();
  notepad = {};
  notepad_used = 0;
}

Workspace& Workspaces::acquire(Waiting waiting, std::optional<StreamId> stream, std::int64_t note_bytes) {
  std::unique_lock lock(mutex_);
  const auto take_newest = [&](const auto& suits) -> Workspace* {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      if (entry->in_use || entry->workspace->waiting != waiting || !suits(*entry)) continue;
      entry->in_use = true;
      return entry->workspace.get();
    }
    return nullptr;
  };

  const auto follows_in_order = [&](const Entry& entry) {
    return stream && entry.unfinished_on == stream && entry.workspace->in_flight.empty() &&
           entry.workspace->shelf.size() <= max_inherited_blocks &&
           entry.workspace->notepad_used + note_bytes <= Workspace::notepad_bytes;
  };
  if (Workspace* workspace = take_newest(follows_in_order)) return *workspace;

  for (;;) {
    reclaim_finished();
    if (Workspace* workspace = take_newest([](const Entry& entry) { return !entry.unfinished_on; })) return *workspace;
    const auto is_behind = [](const Entry& entry) { return !entry.in_use && entry.unfinished_on; };
    if (std::ranges::count_if(entries_, is_behind) < max_unfinished_workspaces) break;
    const Event& oldest = std::ranges::find_if(entries_, is_behind)->workspace->done;
    lock.unlock();
    oldest.outlast();
    lock.lock();
  }
  return *entries_.emplace_back(Entry{std::make_unique<Workspace>(waiting), true}).workspace;
}

void Workspaces::release(Workspace& workspace, std::optional<StreamId> unfinished_on) {
  if (!unfinished_on) workspace.clear();
  const std::lock_guard lock(mutex_);
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& e) { return e.workspace.get() == &workspace; });
  entry->in_use = false;
  entry->unfinished_on = unfinished_on;
  std::rotate(entry, entry + 1, entries_.end());
}

void Workspaces::reclaim_finished() {
  // Asking the driver takes a microsecond, and what follows unfinished work on its stream is unfinished too.
  std::optional<StreamId> busy;
  for (Entry& entry : entries_) {
    if (entry.in_use || !entry.unfinished_on || entry.unfinished_on == busy) continue;
    if (!entry.workspace->done.over()) {
      busy = entry.unfinished_on;
      continue;
    }
    entry.workspace->clear();
    entry.unfinished_on.reset();
  }
  for (; !parked_.empty() && parked_.front().free_after->over(); parked_.pop_front()) {
    parked_bytes_ -= parked_.front().block.bytes();
  }
}

void Workspaces::park(Block block) noexcept {
  const std::lock_guard lock(mutex_);
  try {
    bool must_wait = false;
    for (const Entry& entry : entries_) {
      if (!entry.unfinished_on || entry.workspace->done.over()) continue;
      if (!watcher_) watcher_.emplace();
      entry.workspace->done.hold(*watcher_);
      must_wait = true;
    }
    if (!must_wait) return;
    auto free_after = std::make_unique<Event>(Waiting::spin);
    free_after->record(*watcher_);
    Parked& parked = parked_.emplace_back();
    parked_bytes_ += block.bytes();
    parked = {std::move(block), std::move(free_after)};
  } catch (const std::exception&) {
    for (const Entry& entry : entries_) entry.workspace->done.outlast();
  }
}

void Workspaces::collect(std::int64_t keep_bytes) {
  const std::lock_guard lock(mutex_);
  for (reclaim_finished(); parked_bytes_ > keep_bytes; reclaim_finished()) parked_.front().free_after->outlast();
}

void Workspaces::collect_all() {
  {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_) {
      if (entry.unfinished_on) entry.workspace->done.outlast();
    }
  }
  collect(0);
}

}  // namespace pixlane::gpu
