// The functions of a formula that work on a sample: choosing, maths, bits and casts.
#include "ops/functions.hpp"

#include <cmath>
#include <pixlane/formula.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "formula/maths.hpp"
#include "ops/measurements.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Builder;
using formula::Domain;
using formula::Op;
using formula::Value;
using graph::NodeData;

/// `value` is one of `choices`, so it keeps their type.
Term chosen(const NodeData& node, Terms in, Terms choices, Value value) {
  Term term = combined(node, in, value);
  term.type = shared_type(choices);
  return term;
}

Value extreme(Op op, Value a, Value b) {
  if (a.domain() == Domain::truth) return op == Op::minimum ? a & b : a | b;
  return apply(op, a, b);
}

Term where_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  const std::vector<Value> values = alike(in.subspan(1));
  return chosen(node, in, in.subspan(1), select(as_truth(in[0].value), values[0], values[1]));
}

template <Op O>
Term extreme_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  const std::vector<Value> values = alike(in);
  return chosen(node, in, in, extreme(O, values[0], values[1]));
}

Term clip_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  const std::vector<Value> values = alike(in);
  return chosen(node, in, in, extreme(Op::minimum, extreme(Op::maximum, values[0], values[1]), values[2]));
}

template <Value (*Function)(Value)>
Term of_float(const NodeData& node, Terms in, Builder& /*builder*/) {
  return combined(node, in, Function(as_float(in[0].value)));
}

Value square_root(Value x) { return apply(Op::root, x); }
Value is_not_a_number(Value x) { return !equal(x, x); }

/// An integer stays exact.
template <Op O>
Term of_number(const NodeData& node, Terms in, Builder& /*builder*/) {
  const Value x = as_number(in[0].value);
  return combined(node, in, x.is_float() || O == Op::absolute ? apply(O, x) : x);
}

Term atan2_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  return combined(node, in, formula::arc_tangent(as_float(in[0].value), as_float(in[1].value)));
}

template <Op O>
Term bitwise(const NodeData& node, Terms in, Builder& /*builder*/) {
  if (in[0].value.domain() == Domain::truth && in[1].value.domain() == Domain::truth)
    return combined(node, in, apply(O, in[0].value, in[1].value));
  return combined(node, in, apply(O, as_integer(node, in[0].value), as_integer(node, in[1].value)));
}

Term bit_not_term(const NodeData& node, Terms in, Builder& builder) {
  if (in[0].value.domain() == Domain::truth) return combined(node, in, !in[0].value);
  const Value x = as_integer(node, in[0].value);
  const Type type = in[0].type.value_or(i32);
  return combined(node, in, builder.integer(lowest(type) < 0 ? -1 : highest(type)) - x);
}

template <Type To>
Term cast_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  Term term = combined(node, in, from_sample(to_sample(in[0].value, To), To));
  term.type = To;
  return term;
}

template <Type To>
graph::Operator cast_to(std::string_view summary, std::string_view example) {
  graph::Operator op = formula_function({.name = to_string(To),
                                         .summary = summary,
                                         .details = "It rounds to nearest, ties to even. An integer type saturates, "
                                                    "and has 0 for NaN. A truth value gives 1 or 0.",
                                         .example = example,
                                         .inputs = {"x"}},
                                        cast_term<To>);
  op.ends_formula = true;
  return op;
}

using Fold = decltype(graph::Operator::fold);

graph::Operator maths(std::string_view name, std::string_view summary, std::string_view details,
                      std::string_view example, decltype(graph::Operator::term) term, Fold fold) {
  graph::Operator op = formula_function(
      {.name = name, .summary = summary, .details = details, .example = example, .inputs = {"x"}}, term);
  op.fold = fold;
  return op;
}

graph::Operator of_two(std::string_view name, std::string_view summary, std::string_view details,
                       std::string_view example, decltype(graph::Operator::term) term, Fold fold = nullptr) {
  graph::Operator op = maths(name, summary, details, example, term, fold);
  op.info.inputs = {"a", "b"};
  return op;
}

graph::Operator or_measurement(graph::Operator op, Stats::Column which) {
  op.of_one_input = &extreme_measurement(which);
  op.optional_inputs = 1;
  op.info.parameters = op.of_one_input->info.parameters;
  op.check = [](const NodeData& node) {
    if (node.has("mask") || node.node_argument("mask"))
      fail("{}: a mask goes with one input, not two", node.op->info.name);
  };
  return op;
}

graph::Operator of_integers(graph::Operator op) {
  op.info.types = {Type::boolean, u8, u16, i16, u32, i32};
  return op;
}

constexpr std::string_view keeps_type =
    "It keeps the type that its choices share; a number that fits counts as that type.";
constexpr std::string_view of_extremes =
    "NaN is passed on, and -0 is below +0. It keeps the type that its operands share; a number that fits counts as "
    "that type.";
constexpr std::string_view or_measured =
    "NaN is passed on, and -0 is below +0. Of two operands it keeps the type that they share; a number that fits "
    "counts "
    "as that type. Of one image it is a measurement, as `mean` is.";
constexpr std::string_view stays_exact = "An integer stays exact.";
constexpr std::string_view by_polynomial =
    "In `f32`, with the same bits on every device. The page on formulas has its error.";
constexpr std::string_view of_bits =
    "Integers are in two's complement, and of any length. On two truth values it gives one.";

}  // namespace

graph::Operator formula_function(OperatorInfo info, decltype(graph::Operator::term) term) {
  info.takes_number = true;
  info.types = formula_types();
  return {.info = std::move(info), .takes_arrays = true, .term = term, .takes_lists = true};
}

Family functions_family() {
  graph::Operator arc_tangent =
      of_two("atan2", "The angle of the point (x, y) in radians, from -pi to pi.", by_polynomial,
             "atan2(sobel(y), sobel(x))", atan2_term, [](double y, double x) { return std::atan2(y, x); });
  arc_tangent.info.inputs = {"y", "x"};
  return {
      formula_function({.name = "where",
                        .summary = "a where the condition is not 0, else b.",
                        .details = keeps_type,
                        .example = "where(gray > 128, in, 0)",
                        .inputs = {"condition", "a", "b"}},
                       where_term),
      or_measurement(
          of_two("min", "The smaller of a and b in a formula, or each channel's least sample.", or_measured,
                 "min(in, 200)", extreme_term<Op::minimum>, [](double a, double b) { return std::min(a, b); }),
          Stats::minimum),
      or_measurement(
          of_two("max", "The larger of a and b in a formula, or each channel's greatest sample.", or_measured,
                 "max(red, blue)", extreme_term<Op::maximum>, [](double a, double b) { return std::max(a, b); }),
          Stats::maximum),
      formula_function({.name = "clip",
                        .summary = "min(max(x, low), high).",
                        .details = of_extremes,
                        .example = "clip(in, 16, 235)",
                        .inputs = {"x", "low", "high"}},
                       clip_term),
      maths("abs", "The absolute value.", stays_exact, "abs(in - 128)", of_number<Op::absolute>,
            [](double x, double) { return std::abs(x); }),
      maths("floor", "Rounds down.", stays_exact, "floor(in / 3)", of_number<Op::floor>,
            [](double x, double) { return std::floor(x); }),
      maths("ceil", "Rounds up.", stays_exact, "ceil(in / 3)", of_number<Op::ceil>,
            [](double x, double) { return std::ceil(x); }),
      maths("round", "Rounds to the nearest whole number, ties to even.", stays_exact, "round(in / 3)",
            of_number<Op::round>, [](double x, double) { return round_even(x); }),
      maths("sqrt", "The square root.", "In `f32`, correctly rounded.", "sqrt(in)", of_float<square_root>,
            [](double x, double) { return std::sqrt(x); }),
      maths("exp", "e to the power x.", by_polynomial, "exp(in / -64)", of_float<formula::exponential>,
            [](double x, double) { return std::exp(x); }),
      maths("log", "The natural logarithm.", by_polynomial, "log(in + 1)", of_float<formula::logarithm>,
            [](double x, double) { return std::log(x); }),
      maths("sin", "The sine of radians.", by_polynomial, "sin(in / 40)", of_float<formula::sine>,
            [](double x, double) { return std::sin(x); }),
      maths("cos", "The cosine of radians.", by_polynomial, "cos(in / 40)", of_float<formula::cosine>,
            [](double x, double) { return std::cos(x); }),
      maths("tanh", "The hyperbolic tangent.", by_polynomial, "tanh(in / 128)", of_float<formula::hyperbolic_tangent>,
            [](double x, double) { return std::tanh(x); }),
      arc_tangent,
      maths("isnan", "Whether x is NaN.", "It gives a truth value.", "isnan(in / in)", of_float<is_not_a_number>,
            nullptr),
      of_integers(
          of_two("bit_and", "The bits that both a and b have.", of_bits, "bit_and(in, 240)", bitwise<Op::bit_and>)),
      of_integers(of_two("bit_or", "The bits that a or b has.", of_bits, "bit_or(in, 15)", bitwise<Op::bit_or>)),
      of_integers(of_two("bit_xor", "The bits in which a and b differ.", of_bits, "bit_xor(in, in >> 1)",
                         bitwise<Op::bit_xor>)),
      of_integers(maths(
          "bit_not", "Inverts each bit.",
          "Of an unsigned sample it inverts the type's own bits, so `u8` gives `255 - x`. Of any other integer it "
          "gives "
          "`-1 - x`, and of a truth value its opposite.",
          "bit_not(in)", bit_not_term, nullptr)),
      cast_to<u8>("Ends a formula as u8.", "u8(in * 1.5)"),
      cast_to<u16>("Ends a formula as u16.", "u16(in * in)"),
      cast_to<i16>("Ends a formula as i16.", "i16(in - 128)"),
      cast_to<i32>("Ends a formula as i32.", "i32(in * in - 9000)"),
      cast_to<u32>("Ends a formula as u32.", "u32(in ** 3)"),
      cast_to<f16>("Ends a formula as f16.", "f16(in / 255)"),
      cast_to<f32>("Ends a formula as f32.", "f32(in)"),
  };
}

}  // namespace ops

Node where(const Operand& condition, const Operand& a, const Operand& b) { return apply("where", {condition, a, b}); }
Node min(const Operand& a, const Operand& b) { return apply("min", {a, b}); }
Node max(const Operand& a, const Operand& b) { return apply("max", {a, b}); }
Node clip(const Operand& x, const Operand& low, const Operand& high) { return apply("clip", {x, low, high}); }
Node abs(const Node& x) { return apply("abs", {x}); }
Node sqrt(const Node& x) { return apply("sqrt", {x}); }
Node exp(const Node& x) { return apply("exp", {x}); }
Node log(const Node& x) { return apply("log", {x}); }
Node sin(const Node& x) { return apply("sin", {x}); }
Node cos(const Node& x) { return apply("cos", {x}); }
Node tanh(const Node& x) { return apply("tanh", {x}); }
Node floor(const Node& x) { return apply("floor", {x}); }
Node ceil(const Node& x) { return apply("ceil", {x}); }
Node round(const Node& x) { return apply("round", {x}); }
Node isnan(const Node& x) { return apply("isnan", {x}); }
Node atan2(const Operand& y, const Operand& x) { return apply("atan2", {y, x}); }
Node operator&(const Operand& a, const Operand& b) { return apply("bit_and", {a, b}); }
Node operator|(const Operand& a, const Operand& b) { return apply("bit_or", {a, b}); }
Node operator^(const Operand& a, const Operand& b) { return apply("bit_xor", {a, b}); }
Node operator~(const Node& x) { return apply("bit_not", {x}); }

Node cast(const Node& x, Type type) {
  if (type == f64 || type == Type::boolean) fail("there is no cast to {}", to_string(type));
  return apply(to_string(type), {x});
}

}  // namespace pixlane
