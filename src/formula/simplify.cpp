#include "formula/simplify.hpp"

#include <algorithm>
#include <cmath>

namespace pixlane::formula {
namespace {

using Simpler = std::optional<Value>;

Simpler without_neutral(Value a, Value b, double neutral) {
  if (b.constant() == neutral) return a;
  return a.constant() == neutral ? Simpler(b) : std::nullopt;
}

/// `u8 > 127.5` needs no floats: it is `u8 > 127`.
Simpler compared_as_integers(Op op, Value a, Value b) {
  const std::optional<Value> left = exact_integer(a);
  const std::optional<Value> right = exact_integer(b);
  if (left && right) return apply(op, *left, *right);
  const std::optional<double> number = left ? b.constant() : (right ? a.constant() : std::nullopt);
  if (!number || !(std::abs(*number) < 0x1p53)) return std::nullopt;
  Builder& builder = a.builder();
  if (op == Op::equal && *number != std::floor(*number)) return builder.constant(Domain::truth, 0);
  const Value level = builder.constant(Domain::integer,
                                       (op == Op::less) == left.has_value() ? std::ceil(*number) : std::floor(*number));
  return apply(op, left.value_or(level), right.value_or(level));
}

/// The test of a mask that was made from a truth value is that value.
Simpler compared_choice(Op op, Value a, Value b) {
  const bool is_first = b.constant().has_value();
  const Value choice = is_first ? a : b;
  const Value number = is_first ? b : a;
  if (choice.node().op != Op::select || !number.constant() || !choice.operand(1).constant() ||
      !choice.operand(2).constant())
    return std::nullopt;
  const auto compare = [&](Value chosen) { return is_first ? apply(op, chosen, number) : apply(op, number, chosen); };
  return select(choice.operand(0), compare(choice.operand(1)), compare(choice.operand(2)));
}

/// With the rounded reciprocal, one step of Newton's method gives the rounded quotient (Brisebarre, Muller and Raina,
/// "Accelerating correctly rounded floating-point division when the divisor is known in advance"). That holds while
/// nothing overflows or underflows, which an integer dividend sees to.
Simpler divided_by_constant(Value a, Value b) {
  const double divisor = b.constant().value_or(0);
  const bool is_from_integer = a.node().op == Op::convert && a.operand(0).domain() == Domain::integer;
  if (a.domain() != Domain::f32 || !is_from_integer || !(std::abs(divisor) > 0x1p-30 && std::abs(divisor) < 0x1p30))
    return std::nullopt;
  const Value reciprocal = a.like(1 / static_cast<float>(divisor));
  const Value guess = a * reciprocal;
  return fused(fused(guess, -divisor, a), reciprocal, guess);
}

/// Two samples are added in narrow lanes, and converted once.
Simpler summed_as_integers(Op op, Value a, Value b) {
  const std::optional<Value> left = exact_integer(a);
  const std::optional<Value> right = exact_integer(b);
  if (!left || !right || !hull(left->bounds(), right->bounds()).is_below(23)) return std::nullopt;
  return as_float(apply(op, *left, *right), a.domain());
}

Simpler of_floats(Op op, std::span<const Value> operands) {
  const Value a = operands.front();
  const Value b = operands[operands.size() > 1 ? 1 : 0];
  if (a.domain() == Domain::f64 && a.constant() && b.constant() && (op == Op::multiply || op == Op::divide))
    return a.like(op == Op::multiply ? a.node().number() * b.node().number() : a.node().number() / b.node().number());
  switch (op) {
    case Op::less:
    case Op::less_equal:
    case Op::equal:
      return compared_as_integers(op, a, b);
    case Op::add:
    case Op::subtract:
      return summed_as_integers(op, a, b);
    case Op::divide:
      return divided_by_constant(a, b);
    case Op::negate:
      return a.constant() ? Simpler(a.like(-a.node().number())) : std::nullopt;
    case Op::floor:
    case Op::ceil:
    case Op::round:
      return exact_integer(a) ? Simpler(a) : std::nullopt;
    default:
      return std::nullopt;
  }
}

Simpler of_integers(Op op, std::span<const Value> operands) {
  const Value a = operands.front();
  const Value b = operands[operands.size() > 1 ? 1 : 0];
  const auto is_below = [](Value low, Value high) { return low.bounds().high <= high.bounds().low; };
  switch (op) {
    case Op::add:
    case Op::bit_or:
    case Op::bit_xor:
      return without_neutral(a, b, 0);
    case Op::multiply:
      return without_neutral(a, b, 1);
    case Op::subtract:
    case Op::shift_left:
    case Op::shift_right:
      return b.constant() == 0.0 ? Simpler(a) : std::nullopt;
    case Op::minimum:
    case Op::maximum:
      if (!is_below(a, b) && !is_below(b, a)) return std::nullopt;
      return is_below(a, b) == (op == Op::minimum) ? a : b;
    case Op::absolute:
      return a.bounds().low >= 0 ? Simpler(a) : std::nullopt;
    case Op::negation:
      return a.node().op == Op::negation ? Simpler(a.operand(0)) : std::nullopt;
    case Op::less:
    case Op::less_equal:
    case Op::equal:
      return compared_choice(op, a, b);
    default:
      return std::nullopt;
  }
}

Simpler of_choice(Op op, Value condition, Value a, Value b) {
  if (condition.constant()) return condition.constant() != 0.0 ? a : b;
  if (a.ref() == b.ref()) return a;
  if (op == Op::select && condition.node().op == Op::negation) return select(condition.operand(0), b, a);
  if (a.domain() == Domain::truth && a.constant() && b.constant()) return a.constant() != 0.0 ? condition : !condition;
  return std::nullopt;
}

}  // namespace

std::optional<Value> exact_integer(Value value) {
  if (value.node().op != Op::convert || !value.is_float()) return std::nullopt;
  const Value from = value.operand(0);
  const bool is_exact =
      from.domain() == Domain::integer && from.bounds().is_below(value.domain() == Domain::f32 ? 24 : 53);
  return is_exact ? Simpler(from) : std::nullopt;
}

std::optional<Value> simplified(Op op, std::span<const Value> operands) {
  if (op == Op::select || op == Op::rarely) return of_choice(op, operands[0], operands[1], operands[2]);
  if (op == Op::by_channel) {
    const bool are_alike = std::ranges::count(operands, operands[0].ref(), &Value::ref) == std::ssize(operands);
    return are_alike ? Simpler(operands[0]) : std::nullopt;
  }
  return operands[0].is_float() ? of_floats(op, operands) : of_integers(op, operands);
}

}  // namespace pixlane::formula
