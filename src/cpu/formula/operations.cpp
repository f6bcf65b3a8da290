#include "cpu/formula/operations.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace pixlane::simd {
namespace {

using formula::Bounds;
using formula::Domain;
using formula::Node;
using formula::Op;
using formula::Ref;

constexpr std::int64_t sign_of(int bytes) { return static_cast<std::int64_t>(std::uint64_t{1} << (8 * bytes - 1)); }

/// For the operations that are one instruction in any lanes.
Code code_for(Op op) {
  switch (op) {
    case Op::add:
      return Code::add;
    case Op::subtract:
      return Code::subtract;
    case Op::multiply:
      return Code::multiply;
    case Op::divide:
      return Code::divide;
    case Op::fused:
      return Code::fused;
    case Op::root:
      return Code::root;
    case Op::minimum:
      return Code::minimum;
    case Op::maximum:
      return Code::maximum;
    case Op::bit_and:
      return Code::bit_and;
    case Op::bit_or:
      return Code::bit_or;
    case Op::bit_xor:
      return Code::bit_xor;
    case Op::shift_left:
      return Code::shift_left;
    case Op::shift_right:
      return Code::shift_right;
    case Op::floor_divide:
      return Code::floor_divide;
    case Op::remainder:
      return Code::remainder;
    default:
      fail<InternalError>("operation {} has no vector instruction", static_cast<int>(op));
  }
}

}  // namespace

LaneType Operations::lanes_of(Ref ref, int bytes) const {
  const Node& node = expression_[ref];
  if (node.is_float()) return bytes == 4 ? LaneType::f32 : LaneType::f64;
  if (node.domain == Domain::truth) return bytes == 1 ? LaneType::i8 : integer_lanes({-1, 0}, bytes);
  return bytes == 8 ? widths_.wide : integer_lanes(node.bounds, bytes);
}

Register Operations::to_doubles(Register integers, LaneType from, int half) {
  const bool is_unsigned = from == LaneType::u32;
  if (is_unsigned) integers = out_.add(Code::bit_xor, LaneType::u8, integers, out_.splat_bits(4, sign_of(4)));
  const Register doubles = out_.add({Code::widen, LaneType::f64, {integers, -1, -1}, half, LaneType::i32});
  return is_unsigned ? out_.add(Code::add, LaneType::f64, doubles, out_.splat(LaneType::f64, 0x1p31)) : doubles;
}

Register Operations::widened(Ref ref, Register narrow, int bytes, int half) {
  const LaneType from = lanes_of(ref, bytes);
  const LaneType to = lanes_of(ref, 2 * bytes);
  if (to == LaneType::f64 && from != LaneType::f32) return to_doubles(narrow, from, half);
  return out_.add({Code::widen, to, {narrow, -1, -1}, half, from});
}

/// `low` and `high` are what `in_computed_lanes` gives in 8 bytes.
Register Operations::narrowed(Ref ref, Register low, Register high) {
  const Node& node = expression_[ref];
  const Node& operand = expression_[node.in[0]];
  const LaneType to = lanes_of(ref, 4);
  LaneType from = node.domain == Domain::truth ? LaneType::i64 : widths_.wide;
  if (node.domain != Domain::truth && operand.is_float()) from = LaneType::f64;
  const auto narrow = [&](LaneType type) { return out_.add({Code::narrow, type, {low, high, -1}, 0, from}); };
  if (from != LaneType::f64 || to != LaneType::u32) return narrow(to == LaneType::u32 ? LaneType::i32 : to);
  for (Register* half : {&low, &high}) *half = out_.add(Code::subtract, from, *half, out_.splat(from, 0x1p31));
  return out_.add(Code::bit_xor, LaneType::u8, narrow(LaneType::i32), out_.splat_bits(4, sign_of(4)));
}

Register Operations::compute(Ref ref, int part) {
  if (widths_[ref].held == widths_[ref].computed) return in_computed_lanes(ref, part);
  const Register low = in_computed_lanes(ref, 2 * part);
  return narrowed(ref, low, in_computed_lanes(ref, 2 * part + 1));
}

Register Operations::in_computed_lanes(Ref ref, int part) {
  const Node& node = expression_[ref];
  const int bytes = widths_[ref].computed;
  if (const auto& shortcut = widths_[ref].shortcut) return by_shortcut(node, *shortcut, bytes, part);
  const auto operand = [&](std::size_t i) { return node.in[i] < 0 ? -1 : get(node.in[i], bytes, part); };
  switch (node.op) {
    case Op::within:
    case Op::bits:
    case Op::from_bits:
      return operand(0);
    case Op::to_half:
    case Op::from_half:
      return out_.add(node.op == Op::to_half ? Code::to_half : Code::from_half, LaneType::f32, operand(0));
    case Op::negation:
      return out_.inverse(operand(0));
    case Op::less:
    case Op::less_equal:
    case Op::equal:
      return compare(node, bytes, part);
    case Op::convert:
      return convert(ref, bytes, part);
    case Op::saturate:
      return saturate(ref, bytes, part);
    default:
      break;
  }
  if (!node.is_float() && node.op != Op::select && node.op != Op::rarely) return on_integers(ref, bytes, part);
  const std::array in{operand(0), operand(1), operand(2)};
  if (node.op == Op::select || node.op == Op::rarely) return out_.select(in[0], in[1], in[2]);
  return on_floats(node, lanes_of(ref, bytes), in[0], in[1], in[2]);
}

Register Operations::by_shortcut(const Node& node, const Shortcut& shortcut, int bytes, int part) {
  const LaneType type = shortcut.type;
  const Register a = get(shortcut.a, bytes, part);
  const Register b = get(shortcut.b, bytes, part);
  switch (shortcut.kind) {
    case Shortcut::Kind::saturated_sum:
      return out_.add(Code::add_saturated, type, a, b);
    case Shortcut::Kind::saturated_difference:
      return out_.add(Code::subtract_saturated, type, a, b);
    case Shortcut::Kind::distance: {
      const Register above = out_.add(Code::subtract_saturated, type, a, b);
      return out_.add(Code::bit_or, LaneType::u8, above, out_.add(Code::subtract_saturated, type, b, a));
    }
    case Shortcut::Kind::high_product:
      break;
  }
  const Register high = out_.add(Code::multiply_high, type, a, b);
  const std::int64_t more = expression_[node.in[1]].bounds.low - 16;
  return more == 0 ? high : out_.add({Code::shift_right, type, {high, -1, -1}, more});
}

Register Operations::on_floats(const Node& node, LaneType type, Register a, Register b, Register c) {
  const int bytes = bytes_in(type);
  switch (node.op) {
    case Op::absolute:
      return out_.add(Code::bit_and, LaneType::u8, a, out_.splat_bits(bytes, ~sign_of(bytes)));
    case Op::negate:
      return out_.add(Code::bit_xor, LaneType::u8, a, out_.splat_bits(bytes, sign_of(bytes)));
    case Op::round:
    case Op::floor:
    case Op::ceil:
      return out_.add({Code::round, type, {a, -1, -1}, node.op == Op::round ? 0 : (node.op == Op::floor ? 1 : 2)});
    case Op::minimum:
    case Op::maximum:
      return extreme(node, type, a, b);
    case Op::divide: {
      int exponent = 0;
      const Node& divisor = expression_[node.in[1]];
      if (divisor.op == Op::constant && std::abs(std::frexp(divisor.number(), &exponent)) == 0.5 &&
          std::abs(exponent) < 120)
        return out_.add(Code::multiply, type, a, out_.splat(type, 1 / divisor.number()));
      break;
    }
    case Op::fused: {
      // A product with 1 is exact, and two operands leave the result a register of its own.
      const Node& factor = expression_[node.in[1]];
      if (factor.op == Op::constant && factor.number() == 1) return out_.add(Code::add, type, c, a);
      break;
    }
    default:
      break;
  }
  return out_.add(code_for(node.op), type, a, b, c);
}

/// The instruction gives its second operand for NaN and for two zeros.
Register Operations::extreme(const Node& node, LaneType type, Register a, Register b) {
  const Code code = code_for(node.op);
  const bool are_finite = facts(node.in[0]).is_finite() && facts(node.in[1]).is_finite();
  if (are_finite && std::min(facts(node.in[0]).sign, facts(node.in[1]).sign) != FloatFacts::Sign::any)
    return out_.add(code, type, a, b);
  const Node& second = expression_[node.in[1]];
  if (second.op == Op::constant && !std::isnan(second.number()) &&
      second.number_bits != std::bit_cast<std::uint64_t>(-0.0)) {
    if (second.number() != 0 || node.op == Op::minimum) return out_.add(code, type, b, a);
    return are_finite ? out_.add(code, type, a, b) : out_.add(Code::add, type, out_.add(code, type, b, a), b);
  }
  const Register one = out_.add(code, type, a, b);
  const Register other = out_.add(code, type, b, a);
  if (are_finite && node.op == Op::maximum) return out_.add(Code::bit_and, LaneType::u8, one, other);
  const Register either = out_.add(Code::bit_or, LaneType::u8, one, other);
  if (node.op == Op::minimum) return either;
  // They differ only for NaN, which stays one, and in the sign of a zero, which taking off -0 clears.
  return out_.add(Code::subtract, type, either, out_.add(Code::bit_xor, LaneType::u8, one, other));
}

Register Operations::on_integers(Ref ref, int bytes, int part) {
  const Node& node = expression_[ref];
  const Node& first = expression_[node.in[0]];
  const Node& second = expression_[node.in[node.arity() - 1U]];
  const bool is_ordered = node.op == Op::minimum || node.op == Op::maximum;
  const LaneType type = bytes == 8 && node.domain == Domain::integer
                            ? widths_.wide
                            : integer_lanes(is_ordered ? hull(first.bounds, second.bounds) : first.bounds, bytes);
  const Register a = get(node.in[0], bytes, part);
  if (node.op == Op::absolute)
    return is_float(type) ? on_floats(node, type, a, -1, -1) : out_.add(Code::absolute, type, a);

  const std::int64_t number = second.bounds.low;
  const bool shifts = node.op == Op::shift_left || node.op == Op::shift_right;
  if (shifts && is_float(type)) {
    const double factor = std::ldexp(1.0, static_cast<int>(node.op == Op::shift_left ? number : -number));
    return out_.add({Code::round, type, {out_.add(Code::multiply, type, a, out_.splat(type, factor)), -1, -1}, 1});
  }
  if (second.op == Op::constant && !is_float(type)) {
    if (shifts) return out_.add({code_for(node.op), type, {a, -1, -1}, number});
    if (node.op == Op::multiply && number == 2) return out_.add(Code::add, type, a, a);
    if (node.op == Op::multiply && number > 0 && std::has_single_bit(static_cast<std::uint64_t>(number)))
      return out_.add({Code::shift_left, type, {a, -1, -1}, std::countr_zero(static_cast<std::uint64_t>(number))});
  }
  const Register b = get(node.in[1], bytes, part);
  if (node.op == Op::multiply && bytes == 4) {
    const auto suits = [](const Node& word, const Node& weight) {
      return Bounds::of(i16).holds(word.bounds) && Bounds{0, 32767}.holds(weight.bounds);
    };
    if (suits(first, second)) return out_.add(Code::multiply_words, LaneType::i32, a, b);
    if (suits(second, first)) return out_.add(Code::multiply_words, LaneType::i32, b, a);
  }
  return out_.add(code_for(node.op), type, a, b);
}

Register Operations::compare(const Node& node, int bytes, int part) {
  const Node& first = expression_[node.in[0]];
  const Node& second = expression_[node.in[1]];
  LaneType type = first.domain == Domain::integer && bytes < 8 ? integer_lanes(hull(first.bounds, second.bounds), bytes)
                                                               : lanes_of(node.in[0], bytes);
  Register a = get(node.in[0], bytes, part);
  Register b = get(node.in[1], bytes, part);
  if (node.op == Op::equal) return out_.add(Code::equal, type, a, b);
  if (is_float(type)) return out_.add(node.op == Op::less ? Code::greater : Code::greater_equal, type, b, a);
  if (type == LaneType::u8 || type == LaneType::u16 || type == LaneType::u32) {
    if (node.op == Op::less_equal) return out_.add(Code::equal, type, out_.add(Code::maximum, type, a, b), b);
    for (Register* operand : {&a, &b})
      *operand = out_.add(Code::bit_xor, LaneType::u8, *operand, out_.splat_bits(bytes, sign_of(bytes)));
    type = bytes == 1 ? LaneType::i8 : integer_lanes({-1, 0}, bytes);
  }
  return node.op == Op::less ? out_.add(Code::greater, type, b, a) : out_.inverse(out_.add(Code::greater, type, a, b));
}

Register Operations::convert(Ref ref, int bytes, int part) {
  const Node& node = expression_[ref];
  const Ref operand = node.in[0];
  if (node.domain == Domain::f64 && expression_[operand].domain == Domain::integer && widths_[operand].held < 8)
    return to_doubles(get(operand, 4, part / 2), lanes_of(operand, 4), part % 2);
  const LaneType from = lanes_of(operand, bytes);
  // A conversion rounds by itself.
  const Node& whole = expression_[operand];
  const bool truncates = whole.op == Op::floor && node.bounds.low >= 0;
  if (from == LaneType::f32 && lanes_of(ref, bytes) == LaneType::i32 && (whole.op == Op::round || truncates)) {
    return out_.add(
        {truncates ? Code::truncate : Code::convert, LaneType::i32, {get(whole.in[0], bytes, part), -1, -1}, 0, from});
  }
  const Register a = get(operand, bytes, part);
  const auto converted = [&](Register value, LaneType source, LaneType to) {
    return out_.add({Code::convert, to, {value, -1, -1}, 0, source});
  };
  // A product of integers in doubles may be -0.
  if (from == LaneType::f64 && !expression_[operand].is_float())
    return out_.add(Code::add, from, a, out_.splat(from, 0));
  if (widths_[ref].held < bytes) return a;
  if (from != LaneType::u32) return from == lanes_of(ref, bytes) ? a : converted(a, from, lanes_of(ref, bytes));
  const Register high = converted(out_.add({Code::shift_right, from, {a, -1, -1}, 16}), LaneType::i32, LaneType::f32);
  const Register low =
      converted(out_.add(Code::bit_and, from, a, out_.splat(from, 0xFFFF)), LaneType::i32, LaneType::f32);
  return out_.add(Code::fused, LaneType::f32, high, out_.splat(LaneType::f32, 0x1p16), low);
}

Register Operations::saturate(Ref ref, int bytes, int part) {
  const Node& node = expression_[ref];
  const Node& operand = expression_[node.in[0]];
  const LaneType type = lanes_of(node.in[0], bytes);
  const Bounds limits = Bounds::of(node.type);
  Register value = get(node.in[0], bytes, part);
  const auto limit = [&](Code code, std::int64_t bound) {
    value = out_.add(code, type, value, out_.splat(type, static_cast<double>(bound)));
  };
  if (!operand.is_float()) {
    if (operand.bounds.low < limits.low) limit(Code::maximum, limits.low);
    if (operand.bounds.high > limits.high) limit(Code::minimum, limits.high);
    return value;
  }

  const FloatFacts known = facts(node.in[0]);
  if (limits.low < 0 && !known.is_finite())
    value = out_.add(Code::bit_and, LaneType::u8, out_.add(Code::equal, type, value, value), value);
  const auto rounded = [&] { return out_.add({Code::convert, LaneType::i32, {value, -1, -1}, 0, type}); };
  const bool may_be_above = known.magnitude > static_cast<double>(limits.high);
  if (type == LaneType::f32 && node.type == i32 && may_be_above) {
    // What does not fit gives the least integer, whose inverse is the greatest.
    const Register too_high = out_.add(Code::greater_equal, type, value, out_.splat(type, 0x1p31));
    return out_.add(Code::bit_xor, LaneType::u8, rounded(), too_high);
  }
  if (known.sign != FloatFacts::Sign::clear && known.magnitude > -static_cast<double>(limits.low))
    limit(Code::maximum, limits.low);
  if (may_be_above) limit(Code::minimum, limits.high);
  return type == LaneType::f32 ? rounded() : out_.add({Code::round, type, {value, -1, -1}, 0});
}

}  // namespace pixlane::simd
