// The vector instructions for each operation of an expression.
#pragma once

#include "cpu/formula/float_facts.hpp"
#include "cpu/formula/lane_widths.hpp"

namespace pixlane::simd {

/// A run of lanes takes more vectors, or *parts*, the wider the lanes are.
class Operations {
 public:
  Operations(const formula::Expression& expression, const LaneWidths& widths, Assembler& assembler)
      : expression_(expression), widths_(widths), facts_(find_float_facts(expression)), out_(assembler) {}
  virtual ~Operations() = default;

 protected:
  /// Part `part` of a node in lanes of `bytes`, which are no narrower than it is held in.
  virtual Register get(formula::Ref ref, int bytes, int part) = 0;

  /// Part `part` of a node that has operands, in the lanes in which it is held.
  Register compute(formula::Ref ref, int part);
  /// The lanes that hold a node in `bytes`.
  LaneType lanes_of(formula::Ref ref, int bytes) const;
  /// Half `half` of a node's `narrow` lanes in lanes of twice their `bytes`.
  Register widened(formula::Ref ref, Register narrow, int bytes, int half);

  const formula::Expression& expression() const { return expression_; }
  const LaneWidths& widths() const { return widths_; }
  const FloatFacts& facts(formula::Ref ref) const { return facts_[static_cast<std::size_t>(ref)]; }
  Assembler& out() const { return out_; }

 private:
  Register in_computed_lanes(formula::Ref ref, int part);
  Register by_shortcut(const formula::Node& node, const Shortcut& shortcut, int bytes, int part);
  Register on_floats(const formula::Node& node, LaneType type, Register a, Register b, Register c);
  Register on_integers(formula::Ref ref, int bytes, int part);
  Register extreme(const formula::Node& node, LaneType type, Register a, Register b);
  Register compare(const formula::Node& node, int bytes, int part);
  Register convert(formula::Ref ref, int bytes, int part);
  Register saturate(formula::Ref ref, int bytes, int part);
  Register narrowed(formula::Ref ref, Register low, Register high);
  Register to_doubles(Register integers, LaneType from, int half);

  const formula::Expression& expression_;
  const LaneWidths& widths_;
  std::vector<FloatFacts> facts_;
  Assembler& out_;
};

}  // namespace pixlane::simd
