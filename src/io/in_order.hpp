// Overlaps the reading, the work and the writing of a sequence of items, on the process's threads.
#pragma once

#include <functional>
#include <vector>

namespace pixlane::io {

struct Steps {
  /// One call at a time. False when there are no more items.
  std::function<bool(int slot)> take;
  /// Many at a time. False if the item needs no `deliver`.
  std::function<bool(int slot)> work;
  /// One call at a time, in the order in which the items were taken.
  std::function<void(int slot)> deliver;
};

/// Each thread takes an item through all three steps, under a `slot` below `threads`, so at most that many are under
/// way. After an exception the earlier items are still delivered and the later ones are not; the earliest is rethrown.
void run_in_order(int threads, const Steps& steps);

/// The same, with an `Item` for each slot. It is reused, so it can keep its buffers.
template <class Item, class Take, class Work, class Deliver>
void run_in_order(int threads, Take take, Work work, Deliver deliver) {
  std::vector<Item> items(static_cast<std::size_t>(threads));
  run_in_order(threads,
               {[&](int slot) { return take(items.data()[slot]); }, [&](int slot) { return work(items.data()[slot]); },
                [&](int slot) { deliver(items.data()[slot]); }});
}

/// Calls `work` with 0 to `count - 1`, where no order matters. The error of the lowest that has one is rethrown.
void for_each_file(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

}  // namespace pixlane::io
