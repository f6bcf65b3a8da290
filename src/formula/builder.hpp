// Makes expressions. It merges equal nodes, works out the bounds of each integer, and drops what they make needless.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "formula/expression.hpp"

namespace pixlane::formula {

class Builder;

/// A node of an expression in the making.
class Value {
 public:
  Value(Builder& builder, Ref ref) : builder_(&builder), ref_(ref) {}

  Builder& builder() const { return *builder_; }
  Ref ref() const { return ref_; }
  /// A copy, since the builder's list may move.
  Node node() const;
  Value operand(std::size_t index) const { return {*builder_, node().in[index]}; }
  Domain domain() const { return node().domain; }
  Bounds bounds() const { return node().bounds; }
  bool is_float() const { return node().is_float(); }
  /// Its value, if it is a constant.
  std::optional<double> constant() const;
  /// A constant of its own domain.
  Value like(double number) const;

 private:
  Builder* builder_;
  Ref ref_;
};

class Builder {
 public:
  /// `column`, `row`, `width` and `height` are at most `longest_side`.
  explicit Builder(std::int64_t longest_side) : longest_side_(longest_side) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Node& operator[](Ref ref) const { return nodes_[static_cast<std::size_t>(ref)]; }
  std::size_t size() const { return nodes_.size(); }

  Value integer(std::int64_t value) { return add({.bounds = {value, value}}); }
  /// It is rounded to `f32` if that is the domain.
  Value constant(Domain domain, double value);
  /// `bounds` are for an integer that is known to be narrower than its type.
  Value load(const Tap& tap, Type type, std::optional<Bounds> bounds = std::nullopt);
  /// `op` is `column`, `row`, `width` or `height`.
  Value place(Op op);
  /// Whether `place` has been called, so that what was built holds only up to the longest side.
  bool has_place() const { return has_place_; }

  /// Any operation whose result follows from its operands. Throws TypeError if an integer could pass 64 bits.
  Value apply(Op op, std::span<const Value> operands);
  Value apply(Op op, std::initializer_list<Value> operands) {
    return apply(op, std::span(operands.begin(), operands.size()));
  }
  /// `add`, `subtract` or `shift_left` modulo 2^32.
  Value wrapping(Op op, Value a, Value b);
  Value convert(Value value, Domain to, Bounds bounds = {});
  Value within(Value value, Bounds bounds);
  Value saturate(Value value, Type type);

  /// What `value` is in channel `channel`, for every channel.
  Value of_channel(Value value, int channel);
  /// Builds `expression` again, with `read(load)` for each of its loads. Gives its outputs.
  std::vector<Value> copy(const Expression& expression, const std::function<Value(const Node&)>& read);

  Expression finish(std::span<const Value> outputs) const;

 private:
  Value add(Node node);
  /// As `node`, on other operands.
  Value rebuild(const Node& node, std::span<const Value> operands);
  /// The nodes that `outputs` need, each after its operands.
  std::vector<Ref> needed_by(std::span<const Value> outputs) const;

  std::int64_t longest_side_;
  bool has_place_ = false;
  std::vector<Node> nodes_;
  std::map<Node, Ref> known_;
};

inline Node Value::node() const { return (*builder_)[ref_]; }

/// An operation on operands of one domain.
template <class... Others>
Value apply(Op op, Value first, Others... others) {
  [[maybe_unused]] const auto operand = [&](auto other) {
    if constexpr (std::is_arithmetic_v<decltype(other)>) {
      return first.like(static_cast<double>(other));
    } else {
      return other;
    }
  };
  return first.builder().apply(op, {first, operand(others)...});
}

// The second operand may be a number.
Value operator+(Value a, auto b) { return apply(Op::add, a, b); }
Value operator-(Value a, auto b) { return apply(Op::subtract, a, b); }
Value operator*(Value a, auto b) { return apply(Op::multiply, a, b); }
Value operator/(Value a, auto b) { return apply(Op::divide, a, b); }
Value operator&(Value a, auto b) { return apply(Op::bit_and, a, b); }
Value operator|(Value a, auto b) { return apply(Op::bit_or, a, b); }
Value operator^(Value a, auto b) { return apply(Op::bit_xor, a, b); }
Value operator<<(Value a, auto b) { return apply(Op::shift_left, a, b); }
Value operator>>(Value a, auto b) { return apply(Op::shift_right, a, b); }
Value operator<(Value a, auto b) { return apply(Op::less, a, b); }
Value operator<=(Value a, auto b) { return apply(Op::less_equal, a, b); }
Value equal(Value a, auto b) { return apply(Op::equal, a, b); }
Value minimum(Value a, auto b) { return apply(Op::minimum, a, b); }
Value maximum(Value a, auto b) { return apply(Op::maximum, a, b); }
Value fused(Value a, auto b, auto c) { return apply(Op::fused, a, b, c); }
inline Value operator>(Value a, Value b) { return b < a; }
inline Value operator>(Value a, double b) { return a.like(b) < a; }
inline Value operator>=(Value a, double b) { return a.like(b) <= a; }
inline Value operator-(Value a) { return a.is_float() ? apply(Op::negate, a) : a.like(0) - a; }
inline Value operator!(Value a) { return apply(Op::negation, a); }
inline Value absolute(Value a) { return apply(Op::absolute, a); }
inline Value select(Value condition, Value a, Value b) {
  return condition.builder().apply(Op::select, {condition, a, b});
}

/// A truth value is 1 or 0.
Value as_number(Value value);
/// Anything but 0 is true.
Value as_truth(Value value);
Value as_float(Value value, Domain domain = Domain::f32);
/// The value of a sample of `type` as it is stored, and the sample that stores a number.
Value from_sample(Value sample, Type type);
Value to_sample(Value value, Type type);

/// What a stage reads when it is written as an expression.
class Inputs {
 public:
  virtual Builder& builder() = 0;
  virtual Value read(const Tap& tap) = 0;

 protected:
  ~Inputs() = default;
};

}  // namespace pixlane::formula
