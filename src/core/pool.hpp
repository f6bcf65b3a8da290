// The allocator interface, and a capped pool that keeps freed blocks for the next call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <pixlane/memory.hpp>
#include <string>
#include <utility>
#include <vector>

namespace pixlane {

class Allocator {
 public:
  virtual ~Allocator() = default;
  /// Aligned to at least 64 bytes. Null if there is no more.
  virtual std::byte* allocate(std::int64_t bytes) = 0;
  virtual void deallocate(std::byte* data, std::int64_t bytes) noexcept = 0;
};

class Pool;

/// Uninitialised memory that goes back to its pool when destroyed.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { swap(other); }
  Block& operator=(Block&& other) noexcept {
    Block(std::move(other)).swap(*this);
    return *this;
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  std::byte* data() const { return data_; }
  /// At least what was asked for.
  std::int64_t bytes() const { return bytes_; }
  /// Never gives it back, for a forked child that must not touch the parent's pool.
  void abandon() noexcept { pool_ = nullptr; }

 private:
  friend class Pool;
  Block(Pool* pool, std::byte* data, std::int64_t bytes) : pool_(pool), data_(data), bytes_(bytes) {}
  void swap(Block& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  Pool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  std::int64_t bytes_ = 0;
};

/// Thread-safe. Taking a cached block and giving it back allocate nothing. A pool outlives its blocks.
class Pool {
 public:
  /// `name` is for messages, such as "pinned".
  Pool(std::string name, std::unique_ptr<Allocator> allocator);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Throws MemoryError if the cap or the allocator refuses even after the cache is emptied.
  Block take(std::int64_t bytes);
  /// Gives a block without data where `take` would throw.
  Block try_take(std::int64_t bytes);
  /// Frees the cached blocks.
  void release();
  /// 0 lifts the cap.
  void set_limit(std::int64_t bytes);
  std::int64_t limit() const;
  MemoryStats stats() const;

  /// Lets a process fork while other threads use the pool.
  std::mutex& mutex() const { return mutex_; }

 private:
  friend class Block;
  struct Cached {
    std::byte* data;
    std::int64_t bytes;
  };

  void give_back(Cached block) noexcept;
  void shrink_cache_to(std::int64_t bytes) noexcept;

  std::string name_;
  std::unique_ptr<Allocator> allocator_;
  mutable std::mutex mutex_;
  std::vector<Cached> cache_;  // Oldest first.
  std::size_t blocks_ = 0;
  MemoryStats stats_;
  std::int64_t peak_used_ = 0;
  std::int64_t limit_ = 0;
};

/// Pageable memory; large blocks ask for huge pages.
Pool& host_pool();

}  // namespace pixlane
