#include "formula/builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/samples.hpp"
#include "formula/analysis.hpp"
#include "formula/simplify.hpp"

namespace pixlane::formula {

std::optional<double> Value::constant() const {
  return node().op == Op::constant ? std::optional(node().number()) : std::nullopt;
}

Value Value::like(double number) const { return builder_->constant(domain(), number); }

Value Builder::add(Node node) {
  if (!node.is_float() && node.bounds.low == node.bounds.high) node = {.domain = node.domain, .bounds = node.bounds};
  for (int i = 0; i < node.arity(); ++i) node.by_channel |= (*this)[node.in[static_cast<std::size_t>(i)]].by_channel;
  const auto [known, is_new] = known_.try_emplace(node, static_cast<Ref>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return {*this, known->second};
}

Value Builder::constant(Domain domain, double value) {
  if (domain == Domain::f32) value = static_cast<float>(value);
  if (domain == Domain::f32 || domain == Domain::f64)
    return add({.domain = domain, .number_bits = std::bit_cast<std::uint64_t>(value)});
  const auto whole = static_cast<std::int64_t>(value);
  return add({.domain = domain, .bounds = {whole, whole}});
}

Value Builder::load(const Tap& tap, Type type, std::optional<Bounds> bounds) {
  Node node{.op = Op::load, .type = type, .tap = tap, .by_channel = tap.channel == Tap::own};
  if (type == f32 || type == f64) {
    node.domain = type == f32 ? Domain::f32 : Domain::f64;
  } else {
    node.bounds = bounds.value_or(Bounds::of(type));
  }
  return add(node);
}

Value Builder::place(Op op) {
  has_place_ = true;
  const std::int64_t least = op == Op::width || op == Op::height ? 1 : 0;
  return add({.op = op, .bounds = {least, longest_side_ - 1 + least}});
}

Value Builder::apply(Op op, std::span<const Value> operands) {
  if (const std::optional<Value> simpler = simplified(op, operands)) return *simpler;
  Node node{.op = op, .domain = domain_of(op, operands), .by_channel = op == Op::by_channel};
  std::ranges::transform(operands, node.in.begin(), &Value::ref);
  // A constant goes last, and one order serves both.
  const auto rank = [&](Ref ref) { return std::pair((*this)[ref].op == Op::constant, ref); };
  if (commutes(op) && rank(node.in[1]) < rank(node.in[0])) std::swap(node.in[0], node.in[1]);
  if (!node.is_float()) node.bounds = bounds_of(op, operands);
  return add(node);
}

Value Builder::wrapping(Op op, Value a, Value b) {
  return add({.op = op, .in = {a.ref(), b.ref(), -1, -1}, .bounds = Bounds::of(i32), .wraps = true});
}

Value Builder::convert(Value value, Domain to, Bounds bounds) {
  const Node from = value.node();
  if (from.domain == to) return value;
  if (from.op == Op::constant && from.domain == Domain::integer && to == Domain::f32)
    return constant(to, static_cast<float>(from.bounds.low));
  if (from.op == Op::constant) return constant(to, from.number());
  if (from.op == Op::by_channel && to != Domain::integer) {
    std::vector<Value> converted;
    for (int i = 0; i < from.arity(); ++i)
      converted.push_back(convert({*this, from.in[static_cast<std::size_t>(i)]}, to));
    return apply(Op::by_channel, converted);
  }
  if (to == Domain::f32 && from.op == Op::multiply && from.domain == Domain::integer && !from.bounds.is_below(16)) {
    // Either way the exact product is rounded once, and floats multiply faster. The sum turns -0 into 0.
    const std::array factors{value.operand(0), value.operand(1)};
    if (std::ranges::all_of(factors, [](Value factor) { return factor.bounds().is_below(24) && !factor.constant(); }))
      return fused(convert(factors[0], to), convert(factors[1], to), 0);
  }
  return add({.op = Op::convert, .domain = to, .in = {value.ref(), -1, -1, -1}, .bounds = bounds});
}

Value Builder::within(Value value, Bounds bounds) {
  if (bounds.holds(value.bounds())) return value;
  bounds = {std::max(bounds.low, value.bounds().low), std::min(bounds.high, value.bounds().high)};
  return add(
      {.op = Op::within, .in = {value.ref(), -1, -1, -1}, .bounds = {bounds.low, std::max(bounds.low, bounds.high)}});
}

Value Builder::saturate(Value value, Type type) {
  if (const std::optional<Value> whole = exact_integer(value)) value = *whole;
  Bounds bounds = Bounds::of(type);
  if (!value.is_float()) {
    if (bounds.holds(value.bounds())) return value;
    bounds = {std::clamp(value.bounds().low, bounds.low, bounds.high),
              std::clamp(value.bounds().high, bounds.low, bounds.high)};
  }
  return add({.op = Op::saturate, .in = {value.ref(), -1, -1, -1}, .bounds = bounds, .type = type});
}

Value Builder::rebuild(const Node& node, std::span<const Value> operands) {
  if (node.wraps) return wrapping(node.op, operands[0], operands[1]);
  switch (node.op) {
    case Op::constant:
      return add(node);
    case Op::column:
    case Op::row:
    case Op::width:
    case Op::height:
      return place(node.op);
    case Op::convert:
      return convert(operands[0], node.domain, node.bounds);
    case Op::within:
      return within(operands[0], node.bounds);
    case Op::saturate:
      return saturate(operands[0], node.type);
    default:
      return apply(node.op, operands);
  }
}

Value Builder::of_channel(Value value, int channel) {
  std::map<Ref, Value> fixed;
  const auto operand = [&](Ref ref) { return (*this)[ref].by_channel ? fixed.at(ref) : Value(*this, ref); };
  for (const Ref ref : needed_by({&value, 1})) {
    Node node = (*this)[ref];
    if (!node.by_channel) continue;
    std::vector<Value> operands;
    operands.reserve(node.in.size());
    for (int i = 0; i < node.arity(); ++i) operands.push_back(operand(node.in[static_cast<std::size_t>(i)]));
    node.tap.channel = channel;
    if (node.op == Op::load) {
      fixed.emplace(ref, load(node.tap, node.type, node.bounds));
    } else {
      fixed.emplace(
          ref, node.op == Op::by_channel ? operands.at(static_cast<std::size_t>(channel)) : rebuild(node, operands));
    }
  }
  return operand(value.ref());
}

std::vector<Value> Builder::copy(const Expression& expression, const std::function<Value(const Node&)>& read) {
  std::vector<Value> values;
  std::vector<Value> operands;
  for (const Node& node : expression.nodes) {
    operands.clear();
    for (int i = 0; i < node.arity(); ++i)
      operands.push_back(values[static_cast<std::size_t>(node.in[static_cast<std::size_t>(i)])]);
    if (node.op != Op::load) {
      values.push_back(rebuild(node, operands));
    } else {
      values.push_back(node.is_float() ? read(node) : within(read(node), node.bounds));
    }
  }
  std::vector<Value> outputs;
  outputs.reserve(expression.outputs.size());
  for (const Ref ref : expression.outputs) outputs.push_back(values[static_cast<std::size_t>(ref)]);
  return outputs;
}

std::vector<Ref> Builder::needed_by(std::span<const Value> outputs) const {
  std::vector<Ref> order;
  std::vector<bool> is_seen(nodes_.size());
  // Each entry is a node, and how many of its operands have been taken.
  std::vector<std::pair<Ref, int>> path;
  const auto enter = [&](Ref ref) {
    if (!is_seen[static_cast<std::size_t>(ref)]) path.emplace_back(ref, 0);
    is_seen[static_cast<std::size_t>(ref)] = true;
  };
  for (const Value& output : outputs) {
    for (enter(output.ref()); !path.empty();) {
      const auto [ref, taken] = path.back();
      const Node& node = (*this)[ref];
      if (taken == node.arity()) {
        order.push_back(ref);
        path.pop_back();
        continue;
      }
      // Leaves come last, so that they need no register while the other operands are computed.
      std::array<Ref, 4> operands = node.in;
      const auto depth = [&](Ref operand) { return operand < 0 ? -2 : ((*this)[operand].arity() == 0 ? -1 : 0); };
      std::ranges::stable_sort(operands, std::greater(), depth);
      ++path.back().second;
      enter(operands[static_cast<std::size_t>(taken)]);
    }
  }
  return order;
}

Expression Builder::finish(std::span<const Value> outputs) const {
  Expression expression;
  std::vector<Ref> new_refs(nodes_.size());
  for (const Ref ref : needed_by(outputs)) {
    new_refs[static_cast<std::size_t>(ref)] = expression.count();
    Node& node = expression.nodes.emplace_back((*this)[ref]);
    for (Ref& operand : node.in) operand = operand < 0 ? -1 : new_refs[static_cast<std::size_t>(operand)];
  }
  for (const Value& output : outputs) expression.outputs.push_back(new_refs[static_cast<std::size_t>(output.ref())]);
  return expression;
}

Value as_number(Value value) {
  Builder& builder = value.builder();
  return value.domain() == Domain::truth ? select(value, builder.integer(1), builder.integer(0)) : value;
}

Value as_truth(Value value) { return value.domain() == Domain::truth ? value : !equal(value, 0); }

Value as_float(Value value, Domain domain) {
  Builder& builder = value.builder();
  if (value.domain() == Domain::truth) return select(value, builder.constant(domain, 1), builder.constant(domain, 0));
  return builder.convert(value, domain);
}

Value from_sample(Value sample, Type type) {
  if (type == f16) return apply(Op::from_half, sample);
  if (type == Type::boolean) return as_truth(sample);
  return type == f64 ? as_float(sample) : sample;
}

Value to_sample(Value value, Type type) {
  if (is_integer(type)) return value.builder().saturate(as_number(value), type);
  if (type == Type::boolean) return as_number(as_truth(value));
  if (type == f64) return as_float(value, Domain::f64);
  return type == f16 ? apply(Op::to_half, as_float(value)) : as_float(value);
}

}  // namespace pixlane::formula
