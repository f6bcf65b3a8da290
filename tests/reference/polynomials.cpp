#include <bit>
#include <stdexcept>

#include "formula/maths.hpp"
#include "reference/formulas.hpp"

namespace pixlane::reference {
namespace {

using Operation = formula::Op;

formula::Expression expression_of(std::string_view name) {
  formula::Builder builder(1);
  const formula::Value a = builder.load({.input = 0}, f32);
  const formula::Value b = builder.load({.input = 1}, f32);
  const std::map<std::string_view, formula::Value> all{
      {"exp", exponential(a)},         {"log", logarithm(a)},        {"sin", sine(a)},   {"cos", cosine(a)},
      {"tanh", hyperbolic_tangent(a)}, {"atan2", arc_tangent(a, b)}, {"**", power(a, b)}};
  return builder.finish({&all.at(name), 1});
}

/// An integer or a truth value is in both.
struct Cell {
  double number = 0;
  std::int64_t whole = 0;
};

template <class Real>
double on_floats(Operation operation, Real a, Real b, Real c) {
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::fused:
      return std::fma(a, b, c);
    case Operation::negate:
      return -a;
    case Operation::absolute:
      return std::abs(a);
    case Operation::floor:
      return std::floor(a);
    case Operation::round:
      return std::rint(a);
    case Operation::minimum:
      return lesser(a, b);
    case Operation::maximum:
      return -lesser(-a, -b);
    default:
      throw std::logic_error("the reference lacks an operation on floats");
  }
}

std::int64_t on_words(Operation operation, Cell a, Cell b) {
  switch (operation) {
    case Operation::add:
      return a.whole + b.whole;
    case Operation::subtract:
      return a.whole - b.whole;
    case Operation::shift_left:
      return a.whole << b.whole;
    case Operation::shift_right:
      return a.whole >> b.whole;
    case Operation::bit_and:
      return a.whole & b.whole;
    case Operation::bit_or:
      return a.whole | b.whole;
    case Operation::bit_xor:
      return a.whole ^ b.whole;
    case Operation::less:
      return a.number < b.number ? 1 : 0;
    case Operation::less_equal:
      return a.number <= b.number ? 1 : 0;
    case Operation::equal:
      return a.number == b.number ? 1 : 0;
    case Operation::negation:
      return 1 - a.whole;
    case Operation::bits:
      return std::bit_cast<std::int32_t>(static_cast<float>(a.number));
    default:
      throw std::logic_error("the reference lacks an operation on integers");
  }
}

Cell cell_of(const formula::Node& node, Cell a, Cell b, Cell c) {
  if (node.op == Operation::constant) return {node.number(), node.bounds.low};
  if (node.op == Operation::select || node.op == Operation::rarely) return a.whole != 0 ? b : c;
  if (node.op == Operation::from_bits) return {std::bit_cast<float>(static_cast<std::int32_t>(a.whole))};
  if (node.op == Operation::convert)
    return {node.domain == formula::Domain::f32 ? static_cast<float>(a.number) : a.number};
  if (node.domain == formula::Domain::f64) return {on_floats(node.op, a.number, b.number, c.number)};
  if (node.domain == formula::Domain::f32)
    return {
        on_floats(node.op, static_cast<float>(a.number), static_cast<float>(b.number), static_cast<float>(c.number))};
  const auto whole = static_cast<std::int32_t>(on_words(node.op, a, b));
  return {static_cast<double>(whole), whole};
}

}  // namespace

float polynomial_function(std::string_view name, float a, float b) {
  thread_local std::map<std::string, formula::Expression, std::less<>> known;
  thread_local Line<Cell> cells;
  auto found = known.find(name);
  if (found == known.end()) found = known.emplace(name, expression_of(name)).first;
  cells.clear();
  for (const formula::Node& node : found->second.nodes) {
    const auto operand = [&](std::size_t index) { return node.in[index] < 0 ? Cell{} : cells[node.in[index]]; };
    cells.push_back(node.op == Operation::load ? Cell{node.tap.input == 0 ? a : b}
                                               : cell_of(node, operand(0), operand(1), operand(2)));
  }
  return static_cast<float>(cells[found->second.outputs.front()].number);
}

}  // namespace pixlane::reference
