// Keeps a copy of the tables that a kernel made last. Each thread needs them whole, however small its share of the
// image, so on many cores making them anew can take half of a call.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <vector>

namespace pixlane::simd {

/// No thread ever waits for it: one that finds it busy makes its own tables.
class TableCache {
 public:
  /// All that the tables depend on.
  using Key = std::array<std::int64_t, 4>;

  /// Fills the tables, by a copy or by `make()`. `each_table(visit)` calls `visit(bytes)` with each. A table's size may
  /// depend on those before it.
  template <class Make, class EachTable>
  void fill(const Key& key, const Make& make, const EachTable& each_table) {
    if (const std::shared_lock lock(mutex_, std::try_to_lock); lock && key_ == key) {
      const std::byte* next = bytes_.data();
      return each_table([&](std::span<std::byte> table) {
        std::memcpy(table.data(), next, table.size());
        next += table.size();
      });
    }
    make();
    std::size_t total = 0;
    each_table([&](std::span<std::byte> table) { total += table.size(); });
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || total > most_bytes) return;
    key_.reset();
    bytes_.clear();
    bytes_.reserve(total);
    each_table([&](std::span<std::byte> table) { bytes_.insert(bytes_.end(), table.begin(), table.end()); });
    key_ = key;
  }

 private:
  /// Enough for a cubic resize to 8K.
  static constexpr std::size_t most_bytes = 1 << 20;

  std::shared_mutex mutex_;
  std::optional<Key> key_;
  std::vector<std::byte> bytes_;
};

}  // namespace pixlane::simd
