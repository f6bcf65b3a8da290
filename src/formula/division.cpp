#include "formula/division.hpp"

#include <bit>
#include <limits>

#include "formula/analysis.hpp"

namespace pixlane::formula {
namespace {

/// `a * m >> bits`, if some `m` makes that the quotient for every `a`, and the product fits 32 bits.
std::optional<Value> by_multiplying(Value a, std::int64_t divisor) {
  const std::int64_t most = a.bounds().high;
  if (a.bounds().low < 0 || most >= 1 << 16) return std::nullopt;
  // From 16 bits on, the upper half of a 16-bit product serves.
  for (int bits = 16; bits < 32; ++bits) {
    const std::int64_t factor = ((std::int64_t{1} << bits) + divisor - 1) / divisor;
    const std::int64_t excess = factor * divisor - (std::int64_t{1} << bits);
    if (factor < 1 << 16 && most * excess < std::int64_t{1} << bits) return a * factor >> bits;
  }
  return std::nullopt;
}

Division of_integers(Value a, Value b) {
  Builder& builder = a.builder();
  const Bounds quotients = quotient_bounds(a.bounds(), b.bounds());
  const Bounds remainders = remainder_bounds(a.bounds(), b.bounds());
  if (const std::int64_t divisor = b.bounds().low; b.constant() && divisor > 0) {
    const auto magnitude = static_cast<std::uint64_t>(divisor);
    if (std::has_single_bit(magnitude)) return {a >> std::countr_zero(magnitude), a & builder.integer(divisor - 1)};
    if (const std::optional<Value> product = divisor < 1 << 16 ? by_multiplying(a, divisor) : std::nullopt) {
      const Value quotient = builder.within(*product, quotients);
      return {quotient, builder.within(a - quotient * b, remainders)};
    }
  }

  // 0 over 1 gives the two zeros.
  const Value is_zero = equal(b, 0);
  a = select(is_zero, builder.integer(0), a);
  b = select(is_zero, builder.integer(1), b);
  const Bounds both = hull(a.bounds(), b.bounds());
  if (!both.is_below(52)) {
    return {builder.within(apply(Op::floor_divide, a, b), quotients),
            builder.within(apply(Op::remainder, a, b), remainders)};
  }
  // With a bit to spare, a quotient below a whole number never rounds up to it.
  const Domain domain = both.is_below(23) ? Domain::f32 : Domain::f64;
  const Value x = as_float(a, domain);
  const Value y = as_float(b, domain);
  const Value quotient = apply(Op::floor, x / y);
  return {builder.convert(quotient, Domain::integer, quotients),
          builder.convert(fused(-quotient, y, x), Domain::integer, remainders)};
}

/// In `f64`, where the quotient of two `f32` has the right floor up to 2^29, and the remainder is then exact.
Division of_floats(Value a, Value b) {
  Builder& builder = a.builder();
  const Value x = as_float(a, Domain::f64);
  const Value y = as_float(b, Domain::f64);
  const Value ratio = x / y;
  const Value quotient = apply(Op::floor, ratio);

  // Each round takes 50 bits off a quotient of at most 277.
  Value rest = x;
  for (int round = 0; round < 6; ++round) rest = fused(-apply(Op::round, rest / y), y, rest);
  const Value is_endless = equal(absolute(y), std::numeric_limits<double>::infinity()) &
                           (absolute(x) < std::numeric_limits<double>::infinity());
  rest = select(is_endless, x, rest);
  const Value crosses = ((rest < 0) ^ (y < 0)) & !equal(rest, 0);
  const Value far_quotient = select(is_endless & crosses, x.like(-1), quotient + (x - x));

  const Value is_rare = is_endless | !((absolute(ratio) < 0x1p29) | equal(y, 0));
  const Value remainder =
      as_float(builder.apply(Op::rarely, {is_rare, select(crosses, rest + y, rest), fused(-quotient, y, x)}));
  const Value signed_zero = apply(Op::from_bits, apply(Op::bits, b) & std::numeric_limits<std::int32_t>::min());
  const Value floored =
      as_float(builder.apply(Op::rarely, {is_rare, select(is_endless & !crosses, quotient, far_quotient), quotient}));
  return {floored, select(equal(remainder, 0), signed_zero, remainder)};
}

}  // namespace

Division floor_division(Value a, Value b) { return a.is_float() ? of_floats(a, b) : of_integers(a, b); }

}  // namespace pixlane::formula
