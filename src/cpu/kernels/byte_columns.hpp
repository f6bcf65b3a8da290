// The column pass of a high separable filter on `u8`, for a whole group of rows at once.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// Each vector's worth of columns has its rows interleaved once, into a tile in the L1 cache. A multiply-add then takes
/// `depth` rows, and each load of the tile serves up to four sums.
class ByteColumns {
 public:
  static constexpr std::int64_t depth = 4;
  static constexpr std::int64_t sums_at_once = 8;
  static constexpr std::int64_t rows_at_once = depth * sums_at_once;

  /// Empty unless the weights suit it, and the CPU has a dot product of four bytes. With `start`, their sums must fit a
  /// signed word.
  static std::optional<ByteColumns> make(std::span<const std::int64_t> weights, std::int64_t start);

  /// Puts `count` sums from sample `x` on, and up to a vector more, in each of `rows_at_once` rows that are `pitch`
  /// apart. Only the first `wanted` of those are right, and only their input `rows` are read.
  void run(RowList rows, RowList upcoming, std::int64_t wanted, std::int64_t x, std::int64_t count, std::int16_t* out,
           std::int64_t pitch) const;

 private:
  static constexpr std::int64_t max_height = 64;

  std::int64_t height_ = 0;
  std::int64_t start_ = 0;
  /// For the output rows of each remainder modulo `depth`, the weights of the tile's entries.
  std::array<std::vector<std::int32_t>, depth> weights_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
