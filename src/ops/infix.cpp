#include "ops/infix.hpp"

#include <cmath>
#include <pixlane/formula.hpp>

#include "core/fail.hpp"
#include "formula/division.hpp"
#include "formula/maths.hpp"
#include "ops/functions.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Builder;
using formula::Op;
using formula::Value;
using graph::NodeData;

/// Each multiplication of floats adds to the error, so higher powers go through the logarithm.
constexpr double highest_multiplied_power = 4;

template <Value (*Rule)(Value a, Value b)>
Term on_numbers(const NodeData& node, Terms in, Builder& /*builder*/) {
  const auto [a, b] = as_numbers(in.front().value, in.back().value);
  return combined(node, in, Rule(a, b));
}

template <Op O>
Value operation(Value a, Value b) {
  return apply(O, a, b);
}

Value above(Value a, Value b) { return b < a; }
Value at_least(Value a, Value b) { return b <= a; }
Value differs(Value a, Value b) { return !equal(a, b); }
Value quotient(Value a, Value b) { return as_float(a) / as_float(b); }
Value floored_quotient(Value a, Value b) { return floor_division(a, b).quotient; }
Value modulo(Value a, Value b) { return floor_division(a, b).remainder; }
Value negative(Value a, Value /*same*/) { return -a; }

template <Op O>
Term on_truths(const NodeData& node, Terms in, Builder& /*builder*/) {
  const Value a = as_truth(in.front().value);
  return combined(node, in, O == Op::negation ? !a : apply(O, a, as_truth(in.back().value)));
}

template <Op O>
Term shifted(const NodeData& node, Terms in, Builder& /*builder*/) {
  const Value bits = as_integer(node, in[1].value);
  if (!in[1].element && bits.bounds().high < 0) fail("{}: the count of bits must not be negative", node.op->info.name);
  return combined(node, in, apply(O, as_integer(node, in[0].value), minimum(maximum(bits, 0), 63)));
}

/// By squaring, from the exponent's lowest bit up.
Value whole_power(Value base, Value exponent) {
  std::optional<Value> power;
  for (int bit = 0; exponent.bounds().high >> bit > 0; ++bit) {
    if (bit > 0) base = base * base;
    const Value is_set = !equal(exponent >> bit & 1, 0);
    if (is_set.constant() == 0.0) continue;
    const Value factor = select(is_set, base, base.like(1));
    power = power ? *power * factor : factor;
  }
  return power.value_or(base.like(1));
}

Term raised(const NodeData& node, Terms in, Builder& /*builder*/) {
  const Value base = as_number(in[0].value);
  const Value exponent = as_number(in[1].value);
  const std::optional<double> number = in[1].element ? std::nullopt : exponent.constant();
  const auto value = [&] {
    if (number == 0.5) return apply(Op::root, as_float(base));
    if (exponent.is_float()) return formula::power(as_float(base), exponent);
    if (!base.is_float() && exponent.bounds().low >= 0)
      return base.constant() == 2.0 ? base.like(1) << minimum(exponent, 63) : whole_power(base, exponent);
    if (!number || std::abs(*number) > highest_multiplied_power)
      return formula::power(as_float(base), as_float(exponent));
    const Value power = whole_power(as_float(base), absolute(exponent));
    return *number < 0 ? power.like(1) / power : power;
  };
  return combined(node, in, value());
}

double folded_modulo(double a, double b) {
  return b == 0 ? 0 : std::fmod(a, b) + (std::fmod(a, b) != 0 && (a < 0) != (b < 0) ? b : 0);
}

graph::Operator sign(std::string_view name, int precedence, decltype(graph::Operator::term) term,
                     decltype(graph::Operator::fold) fold = nullptr) {
  const bool is_prefix = precedence == binds::negation || precedence == binds::minus;
  return {.info = {.name = name,
                   .inputs = is_prefix ? std::vector<std::string_view>{"x"} : std::vector<std::string_view>{"a", "b"},
                   .takes_number = true,
                   .types = formula_types()},
          .takes_arrays = true,
          .term = term,
          .fold = fold,
          .takes_lists = true,
          .precedence = precedence};
}

/// A number that no digits spell.
graph::Operator special_number(std::string_view name, decltype(graph::Operator::term) term) {
  return {.info = {.name = name, .inputs = {}}, .term = term};
}

template <bool IsInfinite>
Term special_term(const NodeData& /*node*/, Terms /*in*/, Builder& builder) {
  return {builder.constant(formula::Domain::f32, IsInfinite ? HUGE_VAL : std::nan(""))};
}

/// Never destroyed, since nodes in static storage point into it.
const std::vector<graph::Operator>& signs() {
  static const auto* const all = new std::vector{
      special_number("nan", special_term<false>),
      special_number("inf", special_term<true>),
      sign("or", binds::either, on_truths<Op::bit_or>),
      sign("and", binds::both, on_truths<Op::bit_and>),
      sign("not", binds::negation, on_truths<Op::negation>),
      sign("<", binds::comparison, on_numbers<operation<Op::less>>),
      sign("<=", binds::comparison, on_numbers<operation<Op::less_equal>>),
      sign(">", binds::comparison, on_numbers<above>),
      sign(">=", binds::comparison, on_numbers<at_least>),
      sign("==", binds::comparison, on_numbers<operation<Op::equal>>),
      sign("!=", binds::comparison, on_numbers<differs>),
      sign("<<", binds::shift, shifted<Op::shift_left>),
      sign(">>", binds::shift, shifted<Op::shift_right>),
      sign("+", binds::sum, on_numbers<operation<Op::add>>, [](double a, double b) { return a + b; }),
      sign("-", binds::sum, on_numbers<operation<Op::subtract>>, [](double a, double b) { return a - b; }),
      sign("*", binds::product, on_numbers<operation<Op::multiply>>, [](double a, double b) { return a * b; }),
      sign("/", binds::product, on_numbers<quotient>, [](double a, double b) { return a / b; }),
      sign("//", binds::product, on_numbers<floored_quotient>,
           [](double a, double b) { return b == 0 ? 0 : std::round((a - folded_modulo(a, b)) / b); }),
      sign("%", binds::product, on_numbers<modulo>, folded_modulo),
      sign("-", binds::minus, on_numbers<negative>, [](double a, double /*same*/) { return -a; }),
      sign("**", binds::exponent, raised, [](double a, double b) { return std::pow(a, b); }),
  };
  return *all;
}

}  // namespace

const graph::Operator* find_infix(std::string_view sign, std::size_t operands) {
  const auto found = std::ranges::find_if(
      signs(), [&](const graph::Operator& op) { return op.info.name == sign && op.info.inputs.size() == operands; });
  return found != signs().end() ? &*found : nullptr;
}

Node apply_infix(std::string_view sign, std::vector<Node> operands) {
  const graph::Operator* op = find_infix(sign, operands.size());
  if (op == nullptr) fail("there is no operator '{}' with {} operand(s)", sign, operands.size());
  return graph::make_node(*op, std::move(operands), {});
}

}  // namespace ops

Node operator+(const Operand& a, const Operand& b) { return ops::apply_infix("+", {a, b}); }
Node operator-(const Operand& a, const Operand& b) { return ops::apply_infix("-", {a, b}); }
Node operator*(const Operand& a, const Operand& b) { return ops::apply_infix("*", {a, b}); }
Node operator/(const Operand& a, const Operand& b) { return ops::apply_infix("/", {a, b}); }
Node operator%(const Operand& a, const Operand& b) { return ops::apply_infix("%", {a, b}); }
Node operator<(const Operand& a, const Operand& b) { return ops::apply_infix("<", {a, b}); }
Node operator<=(const Operand& a, const Operand& b) { return ops::apply_infix("<=", {a, b}); }
Node operator>(const Operand& a, const Operand& b) { return ops::apply_infix(">", {a, b}); }
Node operator>=(const Operand& a, const Operand& b) { return ops::apply_infix(">=", {a, b}); }
Node operator==(const Operand& a, const Operand& b) { return ops::apply_infix("==", {a, b}); }
Node operator!=(const Operand& a, const Operand& b) { return ops::apply_infix("!=", {a, b}); }
Node floor_divide(const Operand& a, const Operand& b) { return ops::apply_infix("//", {a, b}); }
Node pow(const Operand& base, const Operand& exponent) { return ops::apply_infix("**", {base, exponent}); }
Node operator<<(const Operand& a, const Operand& bits) { return ops::apply_infix("<<", {a, bits}); }
Node operator>>(const Operand& a, const Operand& bits) { return ops::apply_infix(">>", {a, bits}); }
Node operator&&(const Operand& a, const Operand& b) { return ops::apply_infix("and", {a, b}); }
Node operator||(const Operand& a, const Operand& b) { return ops::apply_infix("or", {a, b}); }
Node operator-(const Node& x) { return ops::apply_infix("-", {x}); }
Node not_a_number() { return ops::apply_infix("nan", {}); }
Node infinity() { return ops::apply_infix("inf", {}); }
Node operator!(const Node& x) { return ops::apply_infix("not", {x}); }

}  // namespace pixlane
