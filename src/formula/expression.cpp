#include "formula/expression.hpp"

#include <algorithm>
#include <bit>

#include "core/samples.hpp"

namespace pixlane::formula {

Bounds Bounds::of(Type type) {
  const Type bits = type == f16 ? u16 : (type == Type::boolean ? u8 : type);
  return {lowest(bits), highest(bits)};
}

Bounds hull(Bounds a, Bounds b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

int Node::arity() const { return static_cast<int>(std::ranges::find(in, -1) - in.begin()); }

double Node::number() const {
  return is_float() ? std::bit_cast<double>(number_bits) : static_cast<double>(bounds.low);
}

bool Expression::has(Op op) const { return std::ranges::count(nodes, op, &Node::op) > 0; }

double Expression::work() const {
  double total = 0;
  for (const Node& node : nodes) {
    if (node.op == Op::constant) continue;
    const double lane_bytes = node.domain == Domain::f64 ? 8 : (node.is_float() || !node.bounds.is_below(16) ? 4 : 2);
    total += lane_bytes / 2 * (node.op == Op::divide || node.op == Op::root ? 6 : 1);
  }
  return total;
}

}  // namespace pixlane::formula
