// A weighted sum of `u8` samples in 16-bit lanes, two taps to a multiply-add. It is a whole small filter, or the column
// pass of a separable one, or a part of a large one.
#pragma once

#include <span>
#include <vector>

#include "cpu/kernels/sweep.hpp"
#include "cpu/kernels/word_division.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// The greatest sum of weights' sizes whose results span less than 2^16.
inline constexpr std::int64_t max_word_mass = 257;

/// The start that makes a signed word of such a sum, whose negative weights have this mass.
constexpr std::int64_t centring_start(std::int64_t negative) { return 255 * negative - 0x8000; }
inline WordDivision starting_at(std::int64_t start) { return {static_cast<std::uint16_t>(start)}; }

/// Two samples of the halo, each as a row and a distance along it, and their weights as a `byte_pair`.
struct TapPair {
  std::array<std::int32_t, 2> rows{};
  std::array<std::int32_t, 2> offsets{};
  std::int32_t weights = 0;
  /// The sums of the positive weights and of the negative ones' sizes. Neither is over 128, so no pair saturates.
  std::int16_t positive = 0;
  std::int16_t negative = 0;
};

/// The pairs for a kernel `width` wide; at least one. A weight beyond 8 bits takes several taps.
std::vector<TapPair> pair_taps(std::span<const std::int64_t> weights, int width, int channels);

/// About how many pairs that would be, without making them.
double count_pairs(std::span<const std::int64_t> weights);

/// Where sums come from and go: `count` samples at each of `out`, from sample `x` of the input rows on.
struct SummedRows {
  /// Output row `r` has its kernel's top at `rows[r]`, and prefetches `upcoming[r]`.
  RowList rows;
  RowList upcoming;
  std::int64_t x;
  std::int64_t count;
  std::span<std::byte* const> out;
  Store store = Store::loose;

  SummedRows from(std::size_t r, std::size_t height = std::dynamic_extent) const {
    return {rows + r, upcoming + r, x, count, out.subspan(r, height), store};
  }
};

/// Sums modulo 2^16, reading less than a line beyond the last tap. `Out` is std::uint8_t, for the saturated quotient,
/// or std::int16_t, for the sum itself.
template <class Out>
void sum_bytes(std::span<const TapPair> pairs, const WordDivision& division, const SummedRows& part);

/// The same for a whole kernel. Where that pays and the weights allow, it makes four rows at once, which share their
/// loads and the interleaving of those. A 5x5 kernel whose lower rows mirror its upper ones shares their products too.
class ByteSum {
 public:
  static constexpr std::int64_t rows_at_once = 4;

  ByteSum(std::span<const std::int64_t> weights, int width, int channels, const WordDivision& division);

  bool shares_rows() const { return !shared_.empty(); }

  /// It only streams if it shares no rows.
  template <class Out>
  void run(const SummedRows& part) const;

 private:
  /// Two samples, one above the other.
  struct Shared {
    std::array<std::int32_t, 2> rows;
    std::int32_t offset;
  };

  template <class Out>
  void run_shared(RowList rows, RowList upcoming, std::int64_t first, std::int64_t count, std::byte* const* out) const;
  template <class Out>
  void run_mirrored(RowList rows, RowList upcoming, std::int64_t first, std::int64_t count,
                    std::span<std::byte* const> out) const;

  std::vector<TapPair> pairs_;
  /// From the top down. The first `width_` are of no use to the last two rows, and the last `width_` to the first two.
  std::vector<Shared> shared_;
  /// For each of those, its weights in each of the four rows.
  std::vector<StoredWeights> shared_weights_;
  /// Empty unless the kernel is mirrored. For each pair of its columns, the weights in its three upper rows.
  std::vector<StoredWeights> mirrored_weights_;
  std::size_t width_;
  std::int64_t channels_;
  WordDivision division_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
