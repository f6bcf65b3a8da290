// Memory for a need that changes from call to call.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/pool.hpp"
#include "plan/call.hpp"

namespace pixlane::simd {

/// What it is for, as an index into KeptScratch::on_host.
enum class ScratchUse : std::uint8_t { rings, temporaries, whole_frames };

/// A bound call keeps the memory. Any other asks the pool for the most that has been needed, so that after the largest
/// call every call finds a block.
class Scratch {
 public:
  class Loan {
   public:
    Loan() = default;
    explicit Loan(Block own) : own_(std::move(own)), data_(own_.data()) {}
    explicit Loan(std::byte* kept) : data_(kept) {}
    std::byte* data() const { return data_; }

   private:
    Block own_;
    std::byte* data_ = nullptr;
  };

  explicit Scratch(ScratchUse use) : use_(use) {}

  Loan take(const plan::Call& call, std::int64_t bytes) const {
    if (call.kept != nullptr) {
      Block& kept = call.kept->on_host[static_cast<std::size_t>(use_)];
      if (kept.bytes() < bytes) {
        kept = {};
        kept = host_pool().take(bytes);
      }
      return Loan(kept.data());
    }
    const std::int64_t most = most_.load(std::memory_order_relaxed);
    if (most > bytes) {
      if (Block block = host_pool().try_take(most); block.data() != nullptr) return Loan(std::move(block));
    }
    Block block = host_pool().take(bytes);
    if (most != bytes) most_.store(bytes, std::memory_order_relaxed);
    return Loan(std::move(block));
  }

 private:
  ScratchUse use_;
  mutable std::atomic<std::int64_t> most_{0};
};

}  // namespace pixlane::simd
