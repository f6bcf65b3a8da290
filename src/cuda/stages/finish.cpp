#include "cuda/stages/finish.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace pixlane::gpu {

Quotient quotient_of(const ops::IntegerFilter& filter) {
  return {filter.least, filter.greatest, filter.bias, filter.divisor,
          filter.rounding == ops::IntegerFilter::Rounding::down};
}

Finish integer_finish(const Quotient& quotient, Type output) {
  const std::int64_t twice = 2 * quotient.divisor;
  const std::int64_t base = 2 * (quotient.least / twice - (quotient.least % twice < 0 ? 1 : 0));
  const auto divisor = static_cast<std::uint64_t>(quotient.divisor);
  const std::uint64_t shift = static_cast<std::uint64_t>(base) * divisor;
  const std::uint64_t greatest = static_cast<std::uint64_t>(quotient.greatest) - shift;
  kernels::Division division{static_cast<std::uint64_t>(quotient.bias) - shift, divisor, base, 1, 1, 0};
  const bool wide = (greatest | divisor) >> 32 != 0;
  Finish finish{{}, wide ? "u64" : "u32", wide ? 8 : 4, !wide && greatest <= 0xFFFF};

  // An exact reciprocal serves up to the end of the range in which a float's bits are linear. Any other is off by a
  // part in 2^24, and the sum, doubled by the first step, must leave that under half a unit.
  const std::uint64_t quick_limit = std::has_single_bit(divisor) ? 1 << 24 : 1 << 22;
  const bool multiplies = !wide && output != f32 && std::abs(base) < 1 << 22;
  if (multiplies && greatest >= quick_limit && (greatest + divisor) >> 32 == 0 && greatest / divisor < 1 << 30) {
    finish.recipe = compose(fmt::format("LongQuotient<{}, {}, {}>", to_string(output), quotient.round_down,
                                        !quotient.round_down && divisor % 2 == 0),
                            {fixed(division), fixed(~std::uint64_t{0} / divisor)});
    return finish;
  }
  if (!multiplies || greatest >= quick_limit) {
    finish.divides = true;
    finish.recipe = fixed(
        division, fmt::format("Quotient<{}, {}, {}>", to_string(output), finish.accumulator, quotient.round_down));
    return finish;
  }
  const std::uint64_t odd_part = divisor >> std::countr_zero(divisor);
  const bool two_steps = odd_part != 1 && odd_part != divisor;
  const double scale = two_steps ? static_cast<double>(std::bit_ceil(odd_part)) / static_cast<double>(odd_part) : 1;
  division.first_factor = static_cast<float>(scale);
  division.second_factor = static_cast<float>(1 / (scale * static_cast<double>(divisor)));
  division.base_in_ulps = std::bit_cast<float>(static_cast<std::uint32_t>(std::abs(base)) | (base < 0 ? 1U << 31 : 0));
  finish.recipe =
      fixed(division, fmt::format("QuickQuotient<{}, {}, {}>", to_string(output), two_steps, quotient.round_down));
  return finish;
}

Finish float_finish(const ops::FloatFinish& finish, Type output) {
  return {fixed(kernels::FloatDivision{finish.divisor, finish.offset},
                fmt::format("FloatQuotient<{}, {}>", to_string(output), finish.divisor != 1)),
          "f32"};
}

}  // namespace pixlane::gpu
