// Chooses the narrowest lanes in which each node of an expression is exact.
#pragma once

#include <optional>
#include <vector>

#include "cpu/formula/vector_code.hpp"
#include "formula/expression.hpp"

namespace pixlane::simd {

/// One instruction on the operands of a node's operand, in place of both nodes.
struct Shortcut {
  enum class Kind : std::uint8_t { saturated_sum, saturated_difference, distance, high_product };

  Kind kind = Kind::distance;
  LaneType type = LaneType::u8;
  formula::Ref a = 0;
  formula::Ref b = 0;
};

/// In bytes. A node is never narrower than its operands, since narrowing takes shuffles, except that it leaves lanes of
/// 8 bytes as soon as it can. A truth value is a mask.
struct NodeWidth {
  int computed = 1;
  int held = 1;
  std::optional<Shortcut> shortcut{};
};

struct LaneWidths {
  std::vector<NodeWidth> nodes;
  /// What integers of over 32 bits are held in: `f64` if that is exact for all of them, since it has more instructions.
  LaneType wide = LaneType::f64;

  const NodeWidth& operator[](formula::Ref ref) const { return nodes[static_cast<std::size_t>(ref)]; }
};

LaneWidths choose_widths(const formula::Expression& expression);

/// The lanes of `bytes` that hold all of `bounds` in their order. They are signed where both kinds would do.
LaneType integer_lanes(formula::Bounds bounds, int bytes);

}  // namespace pixlane::simd
