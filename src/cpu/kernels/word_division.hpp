// Exact division of sums in 16-bit lanes by a constant, by multiplying.
#pragma once

#include <algorithm>
#include <optional>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// A sum is added to `start`, modulo 2^16. Its quotient then comes out as a signed word that saturates to the right
/// byte.
struct WordDivision {
  /// The cheaper ways come first.
  enum class Way : std::uint8_t { none, one_product, one_signed_product, power_of_two, general };

  std::uint16_t start = 0;
  Way way = Way::none;
  /// Where sums can be negative, `start` lifts them by this much.
  std::uint16_t lift = 0;
  /// The quotient is the high half of a product with `first`, and then of one with `second` unless that is 0.
  std::uint16_t first = 0;
  std::uint16_t second = 0;
  /// The divisor if ties are possible, else 0.
  std::uint16_t even_divisor = 0;

  /// For sums from `least` to `greatest`, `bias` included. Empty if 16 bits cannot do it.
  static std::optional<WordDivision> make(std::int64_t least, std::int64_t greatest, std::int64_t bias,
                                          std::int64_t divisor, bool rounds_down) {
    const auto word = [](std::int64_t value) { return static_cast<std::uint16_t>(value); };
    const std::int64_t half = rounds_down ? 0 : divisor / 2;
    const bool is_signed_word = least + half >= -0x8000 && greatest + half < 0x8000;
    if (divisor == 1) return is_signed_word ? std::optional(WordDivision{word(bias)}) : std::nullopt;
    const std::int64_t lift = std::max<std::int64_t>(-(least + half), 0);
    const std::int64_t most = std::max<std::int64_t>(greatest + half, 0);
    if (divisor > 0xFFFF || most + lift > 0xFFFF) return std::nullopt;
    const std::uint16_t even = !rounds_down && divisor % 2 == 0 ? word(divisor) : 0;
    if (even != 0 && (divisor & (divisor - 1)) == 0 && least + half > 0) {
      return WordDivision{word(bias + half - 1), Way::power_of_two, 0, word(0x10000 / divisor)};
    }
    for (int shift = 0; shift < 16; ++shift) {
      const std::int64_t scale = std::int64_t{1} << (16 + shift);
      const std::int64_t multiplier = (scale + divisor - 1) / divisor;
      if (multiplier > 0xFFFF) break;
      // A quotient that saturates need not be exact.
      if ((multiplier * divisor - scale) * std::min(most, 257 * divisor) >= scale) continue;
      if (shift == 0 && even == 0 && (lift == 0 || (is_signed_word && multiplier < 0x8000))) {
        return WordDivision{word(bias + half), lift == 0 ? Way::one_product : Way::one_signed_product, 0,
                            word(multiplier)};
      }
      return WordDivision{word(bias + half + lift), Way::general,           word(lift),
                          word(multiplier),         word(0x10000 >> shift), even};
    }
    return std::nullopt;
  }
};

/// A WordDivision in registers.
class WordDivider {
 public:
  explicit WordDivider(const WordDivision& division)
      : divisor_(splat<std::uint16_t>(division.even_divisor)),
        lift_(splat<std::uint16_t>(division.lift)),
        first_(splat<std::uint16_t>(division.first)),
        second_(splat<std::uint16_t>(division.second)),
        division_(division) {}

  template <std::size_t Count>
  HWY_INLINE void divide(std::array<Words, Count>& sums) const {
    using Way = WordDivision::Way;
    if (division_.way == Way::none) return;
    const auto each = [&](const auto& function) PIXLANE_INLINE {
      unrolled<Count>([&](auto i) PIXLANE_INLINE {
        sums[i].low = as<std::int16_t>(function(as<std::uint16_t>(sums[i].low)));
        sums[i].high = as<std::int16_t>(function(as<std::uint16_t>(sums[i].high)));
      });
    };
    if (division_.way == Way::one_product) return each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(v, first_); });
    if (division_.way == Way::one_signed_product) {
      return each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(as<std::int16_t>(v), as<std::int16_t>(first_)); });
    }
    if (division_.way == Way::power_of_two) {
      // Just under half the divisor is in the sum already, and an odd quotient adds the rest. That only tips a tie.
      return each([&](U16 v) PIXLANE_INLINE {
        return hn::MulHigh(v + (hn::MulHigh(v, first_) & splat<std::uint16_t>(1)), first_);
      });
    }
    if (division_.lift != 0) each([&](U16 v) PIXLANE_INLINE { return hn::SaturatedSub(v, lift_); });
    if (division_.even_divisor == 0) {
      each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(v, first_); });
      if (division_.second != 0) each([&](U16 v) PIXLANE_INLINE { return hn::MulHigh(v, second_); });
    } else if (division_.second != 0) {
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
  WordDivision division_;
};

/// The byte vectors in a cache line, which is what the 16-bit kernels do in one step.
inline constexpr std::size_t line_vectors = 64 / vector_bytes;
using LineSums = std::array<Words, line_vectors>;

/// Puts sums that are in the order of memory: as they are, or as their quotients if `Out` is a byte.
template <class Out>
HWY_INLINE void put_line(LineSums& sums, const WordDivider& divider, std::byte* to, bool stream) {
  if constexpr (sizeof(Out) == 1) divider.divide(sums);
  unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
    if constexpr (sizeof(Out) == 1) {
      put(narrow(sums[v]), to + v * vector_bytes, stream);
    } else {
      put(sums[v].low, to + 2 * v * vector_bytes, stream);
      put(sums[v].high, to + (2 * v + 1) * vector_bytes, stream);
    }
  });
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
