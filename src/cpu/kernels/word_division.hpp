// Exact division of sums in 16-bit lanes by a constant, by multiplying.
#pragma once

#include <algorithm>
#include <optional>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// A sum is added to `start`, modulo 2^16. Its quotient then comes out as a signed word, or 0 in place of a negative
/// one.
struct WordDivision {
  std::uint16_t start = 0;
  std::uint16_t divisor = 1;
  /// Where sums can be negative, `start` lifts them by this much.
  std::uint16_t lift = 0;
  /// The quotient is the high half of a product with `first`, and then of one with `second` unless that is 0.
  std::uint16_t first = 0;
  std::uint16_t second = 0;
  bool has_ties = false;

  /// For sums from `least` to `greatest`, `bias` included. Empty if 16 bits cannot do it.
  static std::optional<WordDivision> make(std::int64_t least, std::int64_t greatest, std::int64_t bias,
                                          std::int64_t divisor, bool rounds_down) {
    const auto word = [](std::int64_t value) { return static_cast<std::uint16_t>(value); };
    if (divisor == 1) {
      return least >= -0x8000 && greatest < 0x8000 ? std::optional(WordDivision{word(bias)}) : std::nullopt;
    }
    const std::int64_t half = rounds_down ? 0 : divisor / 2;
    const std::int64_t lift = std::max<std::int64_t>(-(least + half), 0);
    const std::int64_t most = std::max<std::int64_t>(greatest + half, 0);
    if (divisor > 0xFFFF || most + lift > 0xFFFF) return std::nullopt;
    for (int shift = 0; shift < 16; ++shift) {
      const std::int64_t scale = std::int64_t{1} << (16 + shift);
      const std::int64_t multiplier = (scale + divisor - 1) / divisor;
      if (multiplier > 0xFFFF) break;
      if ((multiplier * divisor - scale) * most >= scale) continue;
      return WordDivision{word(bias + half + lift), word(divisor),          word(lift),
                          word(multiplier),         word(0x10000 >> shift), !rounds_down && divisor % 2 == 0};
    }
    return std::nullopt;
  }
};

/// A WordDivision in registers.
class WordDivider {
 public:
  explicit WordDivider(const WordDivision& division)
      : divisor_(splat<std::uint16_t>(division.divisor)),
        lift_(splat<std::uint16_t>(division.lift)),
        first_(splat<std::uint16_t>(division.first)),
        second_(splat<std::uint16_t>(division.second)),
        divides_(division.divisor > 1),
        lifts_(division.lift > 0),
        shifts_(division.second > 0),
        has_ties_(division.has_ties),
        is_plain_(!lifts_ && !shifts_ && !has_ties_) {}

  template <std::size_t Count>
  HWY_INLINE void divide(std::array<Words, Count>& sums) const {
    if (!divides_) return;
    const auto each = [&](const auto& function) PIXLANE_INLINE {
      PIXLANE_UNROLL
      for (Words& sum : sums) {
        sum = {as<std::int16_t>(function(as<std::uint16_t>(sum.low))),
               as<std::int16_t>(function(as<std::uint16_t>(sum.high)))};
      }
    };
    if (is_plain_) return each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(v, first_); });
    if (lifts_) each([&](U16 v) PIXLANE_INLINE { return hn::SaturatedSub(v, lift_); });
    if (!has_ties_) {
      each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(v, first_); });
      if (shifts_) each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(v, second_); });
    } else if (shifts_) {
      each([&](U16 v) PIXLANE_INLINE { return to_even(hn::MulHigh(hn::MulHigh(v, first_), second_), v); });
    } else {
      each([&](U16 v) PIXLANE_INLINE { return to_even(hn::MulHigh(v, first_), v); });
    }
  }

 private:
  /// Half the divisor is in the sum already, so a tie is what leaves no remainder.
  HWY_INLINE U16 to_even(U16 quotient, U16 sum) const {
    return hn::AndNot(hn::IfThenElseZero(quotient * divisor_ == sum, splat<std::uint16_t>(1)), quotient);
  }

  U16 divisor_;
  U16 lift_;
  U16 first_;
  U16 second_;
  bool divides_;
  bool lifts_;
  bool shifts_;
  bool has_ties_;
  bool is_plain_;
};

/// The byte vectors in a cache line, which is what the 16-bit kernels do in one step.
inline constexpr std::size_t line_vectors = 64 / vector_bytes;
using LineSums = std::array<Words, line_vectors>;

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
