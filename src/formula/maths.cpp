#include "formula/maths.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace pixlane::formula {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::int32_t sign_bit = std::numeric_limits<std::int32_t>::min();
/// Adding this to a float of up to 2^22 rounds it to a whole number, which is then in the sum's lowest bits.
constexpr double rounder = 0x1.8p23;

/// Each of these is a sum of floats.
constexpr std::array ln2_parts{0x1.62e43p-1, -0x1.05c61p-29};
constexpr std::array half_pi_parts{0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50};
/// The bits of 2 / pi after the point, 24 at a time.
constexpr std::array two_over_pi_bits{0xA2F983, 0x6E4E44, 0x1529FC, 0x2757D1, 0xF534DD,
                                      0xC0DB62, 0x95993C, 0x439041, 0xFE5163};

// exp(r) is 1 + r + r^2 P(r), and log(1 + f) is f - f^2 / 2 + f^3 P(f).
constexpr std::array exp_polynomial{1.3819825e-03F, 8.368687e-03F, 4.1668277e-02F, 1.6666521e-01F, 4.9999994e-01F,
                                    1.0F,           1.0F};
constexpr std::array log_polynomial{-7.636439e-02F, 1.2762217e-01F, -1.315961e-01F, 1.420158e-01F, -1.6623409e-01F,
                                    2.0001242e-01F, -2.500082e-01F, 3.333333e-01F,  -0.5F};
// These are in the square s of the argument x. The odd functions are x + x s P(s), but 2 atanh(x) is 2 x + x s P(s).
constexpr std::array sine_polynomial{-1.9507846e-04F, 8.332106e-03F, -1.6666654e-01F};
constexpr std::array cosine_polynomial{2.4430088e-05F, -1.3887298e-03F, 4.1666646e-02F, -0.5F, 1.0F};
constexpr std::array tanh_polynomial{-5.1405127e-03F, 2.0094374e-02F, -5.355997e-02F, 1.3329132e-01F, -3.333319e-01F};
constexpr std::array atan_polynomial{2.9203598e-03F, -1.636652e-02F,  4.3209426e-02F, -7.5519934e-02F,
                                     1.0665893e-01F, -1.4211024e-01F, 1.9993769e-01F, -3.3333153e-01F};
constexpr std::array atanh_polynomial{2.4279878e-01F, 2.849877e-01F, 4.0000972e-01F, 6.666666e-01F};

Value bits_of(Value x) { return apply(Op::bits, x); }
Value float_from(Value bits) { return apply(Op::from_bits, bits); }
Value wrapped(Op op, Value a, Value b) { return a.builder().wrapping(op, a, b); }
/// `x` with its sign turned where that of `bits` is set.
Value turned_by(Value x, Value bits) { return float_from(bits_of(x) ^ (bits & sign_bit)); }

Value odd_polynomial(Value x, std::span<const float> coefficients) {
  const Value square = x * x;
  return fused(polynomial(square, coefficients) * square, x, x);
}

/// exp(high + low), for a `high` from -104 to 89 or NaN.
Value exponential_of(Value high, const std::optional<Value>& low) {
  // The sum's lowest nine bits are n + 254. Two factors make 2^n, so that a denormal result is rounded once.
  const Value shifted = fused(high, std::numbers::log2e, rounder + 254);
  const Value n = shifted - (rounder + 254);
  const Value near = fused(n, -ln2_parts[0], high);
  const Value r = low ? near + fused(n, -ln2_parts[1], *low) : fused(n, -ln2_parts[1], near);
  const Value both = bits_of(shifted) & 0x1FF;
  const Value half = both >> 1;
  const auto scale = [](Value exponent) { return float_from(wrapped(Op::shift_left, exponent, exponent.like(23))); };
  return polynomial(r, exp_polynomial) * scale(half) * scale(both - half);
}

Value clamped_for_exponential(Value x) { return minimum(maximum(x, -104), 89); }

/// A positive `x` is (1 + fraction) 2^exponent, with the first factor from the root of a half up to that of two.
struct Parts {
  Value fraction;
  Value exponent;
};

Parts parts_of(Value x) {
  constexpr std::int32_t root_of_half = 0x3F3504F3;
  const Value is_denormal = x < 0x1p-126;
  const Value bits = bits_of(select(is_denormal, x * 0x1p23, x));
  const Value above = wrapped(Op::subtract, bits, bits.like(root_of_half));
  return {float_from((above & 0x7FFFFF) + root_of_half) - 1,
          as_float(above >> 23) - select(is_denormal, x.like(23), x.like(0))};
}

/// An angle is `rest` plus some quarter turns, whose count is in the lowest bits of `turns`.
struct Angle {
  Value rest;
  Value turns;
};

/// For angles of any size. Each product with 24 bits of 2 / pi is exact in `f64`, and so is taking whole turns from it.
Angle reduced_exactly(Value x) {
  const Value wide = as_float(x, Domain::f64);
  Value rest = wide.like(0);
  Value turns = rest;
  for (int place = 0; const int bits : two_over_pi_bits) {
    place -= 24;
    const Value product = wide * std::ldexp(bits, place);
    const Value sum = rest + fused(apply(Op::round, product * 0.25), -4, product);
    const Value whole = apply(Op::round, sum);
    rest = sum - whole;
    turns = turns + whole;
  }
  return {as_float(rest * (std::numbers::pi / 2)), as_float(turns) + rounder};
}

/// sin(x + `quarters` pi / 2).
Value shifted_sine(Value x, int quarters) {
  // Up to here three parts of pi / 2 leave enough digits.
  constexpr double near_limit = 0x1p15;
  const Value size = absolute(x);
  const Value shifted = fused(size, 2 / std::numbers::pi, rounder);
  Value near = size;
  for (const double part : half_pi_parts) near = fused(shifted - rounder, -part, near);
  const Angle far = reduced_exactly(size);
  const auto choose = [&](Value slow, Value quick) {
    return x.builder().apply(Op::rarely, {size > near_limit, slow, quick});
  };
  const Value rest = choose(far.rest, near);
  Value turns = bits_of(choose(far.turns, shifted));
  if (quarters != 0) turns = wrapped(Op::add, turns, turns.like(quarters));

  const Value value =
      select(equal(turns & 1, 0), odd_polynomial(rest, sine_polynomial), polynomial(rest * rest, cosine_polynomial));
  const Value sign = wrapped(Op::shift_left, turns, turns.like(30));
  return turned_by(value, quarters == 0 ? sign ^ bits_of(x) : sign);
}

/// `x` is not negative. The logarithm is the sum of two floats, since the product with `y` may be as large as 100.
Value power_of_magnitude(Value x, Value y) {
  const auto [f, exponent] = parts_of(x);
  // log(1 + f) = 2 atanh(s), where s = f / (2 + f).
  const Value reciprocal = f.like(1) / (f + 2);
  const Value s = f * reciprocal;
  const Value s_low = fused(-s, f, fused(s, -2, f)) * reciprocal;
  const Value square = s * s;
  const Value tail = fused(polynomial(square, atanh_polynomial) * square, s, s_low * fused(square, 2, 2));
  // The first 16 bits of ln 2, whose product with any exponent is exact.
  constexpr double ln2_head = 0x1.62e4p-1;
  const Value whole = exponent * ln2_head;
  const Value head = fused(s, 2, whole);
  const Value rest = fused(s, 2, whole - head) + fused(exponent, std::numbers::ln2 - ln2_head, tail);
  const Value log_high = head + rest;
  const Value log_low = (head - log_high) + rest;

  const Value is_usual = (x > 0) & (x < infinity);
  const Value log_x = select(is_usual, log_high, select(equal(x, 0), x.like(-infinity), x));
  const Value high = log_x * y;
  const Value low = select(absolute(high) < 104, fused(log_low, y, fused(log_x, y, -high)), x.like(0));
  return exponential_of(clamped_for_exponential(high), low);
}

}  // namespace

Value polynomial(Value x, std::span<const float> coefficients) {
  Value sum = x.like(coefficients.front());
  for (const float coefficient : coefficients.subspan(1)) sum = fused(sum, x, coefficient);
  return sum;
}

Value exponential(Value x) { return exponential_of(clamped_for_exponential(x), std::nullopt); }

Value logarithm(Value x) {
  const auto [f, exponent] = parts_of(x);
  const Value value =
      fused(exponent, ln2_parts[0], fused(polynomial(f, log_polynomial), f * f, f) + exponent * ln2_parts[1]);
  const Value unusual = select(equal(x, 0), x.like(-infinity), select(x < 0, x.like(not_a_number), x));
  return select((x > 0) & (x < infinity), value, unusual);
}

Value sine(Value x) { return shifted_sine(x, 0); }
Value cosine(Value x) { return shifted_sine(x, 1); }

Value hyperbolic_tangent(Value x) {
  // The result is 1 from 9.1 on.
  const Value size = minimum(absolute(x), 10);
  const Value far = x.like(1) - x.like(2) / (exponential_of(size + size, std::nullopt) + 1);
  return turned_by(select(size < 0.7, odd_polynomial(size, tanh_polynomial), far), bits_of(x));
}

Value arc_tangent(Value y, Value x) {
  const Value across = absolute(x);
  const Value up = absolute(y);
  const Value is_steep = up > across;
  const Value ratio = select(is_steep, across, up) / select(is_steep, up, across);
  // Two zeros and two infinities have no ratio.
  const Value slope = select(equal(across, up), select(equal(up, 0), up, up.like(1)), ratio);
  Value angle = odd_polynomial(slope, atan_polynomial);
  angle = select(is_steep, (x.like(half_pi_parts[1]) - angle) + half_pi_parts[0], angle);
  angle = select(bits_of(x) < 0, (x.like(2 * half_pi_parts[1]) - angle) + 2 * half_pi_parts[0], angle);
  return turned_by(angle, bits_of(y));
}

Value power(Value x, Value y) {
  const Value size = absolute(x);
  const Value magnitude = power_of_magnitude(size, y);
  const Value is_negative = (x < 0) & (x > -infinity);
  if (const std::optional<double> exponent = y.constant(); exponent && *exponent != std::floor(*exponent))
    return select(is_negative, x.like(not_a_number), magnitude);
  const auto is_whole = [](Value value) { return equal(apply(Op::floor, value), value); };
  const Value signed_power = select(is_whole(y * 0.5), magnitude, turned_by(magnitude, bits_of(x)));
  const Value value = select(is_whole(y), signed_power, select(is_negative, x.like(not_a_number), magnitude));
  return select(equal(y, 0) | equal(x, 1) | (equal(size, 1) & equal(absolute(y), infinity)), x.like(1), value);
}

}  // namespace pixlane::formula
