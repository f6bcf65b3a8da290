#include "formula/analysis.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/fail.hpp"

namespace pixlane::formula {
namespace {

/// The least integer is left out, so that every integer has a negative.
std::int64_t checked(bool overflows, const std::int64_t& result) {
  if (overflows || result == std::numeric_limits<std::int64_t>::min()) {
    fail<TypeError>(
        "an integer here could pass 64 bits; put f32(...) around an operand to work in floats, or a cast "
        "such as u16(...) to narrow it");
  }
  return result;
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  return checked(__builtin_add_overflow(a, b, &sum), sum);
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return checked(__builtin_mul_overflow(a, b, &product), product);
}

/// For a function that is monotonic in each operand.
template <class Function>
Bounds at_corners(Bounds a, Bounds b, const Function& function) {
  const auto [low, high] =
      std::minmax({function(a.low, b.low), function(a.low, b.high), function(a.high, b.low), function(a.high, b.high)});
  return {low, high};
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Bounds bitwise(Op op, Bounds a, Bounds b) {
  if (a.low == a.high && b.low == b.high) {
    const std::int64_t value = op == Op::bit_and ? a.low & b.low : (op == Op::bit_or ? a.low | b.low : a.low ^ b.low);
    return {checked(false, value), value};
  }
  if (op == Op::bit_and && (a.low >= 0 || b.low >= 0)) {
    constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
    return {0, std::min(a.low >= 0 ? a.high : any, b.low >= 0 ? b.high : any)};
  }
  const auto widest = static_cast<std::uint64_t>(std::max({a.high, b.high, ~a.low, ~b.low}));
  const auto ones = static_cast<std::int64_t>((std::uint64_t{1} << std::bit_width(widest)) - 1);
  return {a.low >= 0 && b.low >= 0 ? 0 : checked(false, ~ones), ones};
}

Bounds truth(bool can_be_false, bool can_be_true) { return {can_be_false ? 0 : 1, can_be_true ? 1 : 0}; }

}  // namespace

Domain domain_of(Op op, std::span<const Value> operands) {
  if (op >= Op::less && op <= Op::negation) return Domain::truth;
  if (op == Op::bits || op == Op::to_half) return Domain::integer;
  if (op == Op::from_bits || op == Op::from_half) return Domain::f32;
  return operands.back().domain();
}

Bounds quotient_bounds(Bounds a, Bounds b) {
  std::optional<Bounds> all;
  const auto include = [&](Bounds part) { all = hull(all.value_or(part), part); };
  if (b.holds({0, 0})) include({0, 0});
  if (b.high > 0) include(at_corners(a, {std::max<std::int64_t>(b.low, 1), b.high}, floor_quotient));
  if (b.low < 0) include(at_corners(a, {b.low, std::min<std::int64_t>(b.high, -1)}, floor_quotient));
  return all.value_or(Bounds{});
}

Bounds remainder_bounds(Bounds a, Bounds b) {
  const std::int64_t high = std::max<std::int64_t>(b.high - 1, 0);
  return {std::min<std::int64_t>(b.low + 1, 0), a.low >= 0 ? std::min(a.high, high) : high};
}

Bounds bounds_of(Op op, std::span<const Value> operands) {
  if (op == Op::bits) return Bounds::of(i32);
  if (op == Op::to_half) return Bounds::of(f16);
  if (operands[0].is_float()) return {0, 1};
  const Bounds a = operands[0].bounds();
  const Bounds b = operands[operands.size() > 1 ? 1 : 0].bounds();
  switch (op) {
    case Op::add:
      return {checked_sum(a.low, b.low), checked_sum(a.high, b.high)};
    case Op::subtract:
      return {checked_sum(a.low, -b.high), checked_sum(a.high, -b.low)};
    case Op::multiply: {
      const Bounds product = at_corners(a, b, checked_product);
      return {operands[0].ref() == operands[1].ref() ? std::max<std::int64_t>(product.low, 0) : product.low,
              product.high};
    }
    case Op::minimum:
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::maximum:
      return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::absolute:
      return {std::max<std::int64_t>({a.low, -a.high, 0}), std::max(-a.low, a.high)};
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
      return bitwise(op, a, b);
    case Op::shift_left:
      return at_corners(a, b, [](std::int64_t value, std::int64_t bits) {
        return value == 0
                   ? 0
                   : checked_product(value, checked(bits > 62, std::int64_t{1} << std::min<std::int64_t>(bits, 62)));
      });
    case Op::shift_right:
      return at_corners(a, b, [](std::int64_t value, std::int64_t bits) { return value >> bits; });
    case Op::floor_divide:
      return quotient_bounds(a, b);
    case Op::remainder:
      return remainder_bounds(a, b);
    case Op::less:
      return truth(a.high >= b.low, a.low < b.high);
    case Op::less_equal:
      return truth(a.high > b.low, a.low <= b.high);
    case Op::equal:
      return truth(a.low != a.high || a != b, a.low <= b.high && b.low <= a.high);
    case Op::negation:
      return {1 - a.high, 1 - a.low};
    case Op::select:
    case Op::rarely:
      return hull(b, operands[2].bounds());
    case Op::by_channel:
      return hull(hull(a, b), hull(operands[operands.size() - 2].bounds(), operands.back().bounds()));
    default:
      fail<InternalError>("an operation on floats has integer operands");
  }
}

bool commutes(Op op) {
  constexpr std::array all{Op::add,     Op::multiply, Op::minimum, Op::maximum, Op::fused,
                           Op::bit_and, Op::bit_or,   Op::bit_xor, Op::equal};
  return std::ranges::count(all, op) > 0;
}

}  // namespace pixlane::formula
