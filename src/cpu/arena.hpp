// Cuts a block of scratch memory into aligned pieces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "cpu/kernel.hpp"

namespace pixlane::simd {

/// Without a block, or past its end, it hands out null pointers and only counts, so that one piece of code both sizes
/// and uses memory.
class Arena {
 public:
  explicit Arena(std::byte* block = nullptr, std::int64_t bytes = std::numeric_limits<std::int64_t>::max())
      : block_(block), bytes_(bytes) {}

  /// Uninitialised.
  template <class T = std::byte>
  T* take(std::int64_t count) {
    const std::int64_t start = used_;
    used_ += round_up(count * std::int64_t{sizeof(T)}, line_bytes);  // NOLINT(bugprone-sizeof-expression)
    return only_counts() ? nullptr : reinterpret_cast<T*>(block_ + start);
  }

  std::int64_t used() const { return used_; }
  bool only_counts() const { return block_ == nullptr || used_ > bytes_; }

 private:
  std::byte* block_;
  std::int64_t bytes_;
  std::int64_t used_ = 0;
};

}  // namespace pixlane::simd
