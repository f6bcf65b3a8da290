// The typed expression graph behind formulas and pointwise operators. It gives one sample, from the samples of its
// inputs at or near the same pixel. Each back end turns it into code, and all must give these results bit for bit.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <pixlane/spec.hpp>
#include <vector>

#include "formula/bounds.hpp"

namespace pixlane::formula {

/// An integer is exact, whatever its size. `f64` is for the operators' own use; a user's formula never shows it.
enum class Domain : std::uint8_t { truth, integer, f32, f64 };

/// The operands have the result's domain unless it says otherwise. Floats round as IEEE 754 does, and nothing is fused.
enum class Op : std::uint8_t {
  constant,
  load,  ///< The sample at its `tap`. That of `f16` is its bits, and that of `bool` its byte.
  column,
  row,
  width,
  height,
  by_channel,  ///< Operand n in channel n.

  add,
  subtract,
  multiply,
  minimum,  ///< NaN is passed on, and -0 is below +0.
  maximum,
  absolute,

  // Of floats.
  negate,
  divide,
  fused,  ///< `a * b + c`, rounded once.
  root,
  floor,
  ceil,
  round,  ///< Ties go to the even neighbour.

  // Of integers, in two's complement. The first three also take truth values.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,  ///< By 0 to 63 bits.
  shift_right,
  floor_divide,  ///< The divisor is not 0. These two are only for operands that `f64` would not hold.
  remainder,
  within,  ///< Its operand, which is known to be within the node's bounds.

  // These give truth values.
  less,
  less_equal,
  equal,
  negation,

  select,  ///< `b` where the truth value `a` holds, else `c`.
  rarely,  ///< The same, where `a` seldom holds and `b` is dear.

  convert,    ///< To a float, rounded; or from a float that is a whole number within the node's bounds.
  saturate,   ///< To the nearest sample of the integer `type`. NaN gives 0.
  bits,       ///< Of an `f32`, as a signed integer.
  from_bits,  ///< The other way.
  to_half,    ///< The bits of the `f16` nearest to an `f32`.
  from_half,
};

/// Which sample of an input a load reads.
struct Tap {
  /// The channel that is being computed.
  static constexpr int own = -1;

  int input = 0;
  int channel = own;
  int dx = 0;
  int dy = 0;
  /// Where pixels share bytes: the samples from one pixel's to the next's, or 0 if they share this sample too.
  int step = 0;
  /// It reads a small input, whichever pixel is being computed: the sample `channel` of its row `dy`.
  bool is_small = false;

  auto operator<=>(const Tap&) const = default;
};

/// An index into Expression::nodes.
using Ref = int;

struct Node {
  Op op = Op::constant;
  Domain domain = Domain::integer;
  /// Earlier nodes, and then -1.
  std::array<Ref, 4> in{-1, -1, -1, -1};
  /// Of an integer or a truth value. Those of a constant are its value.
  Bounds bounds{};
  /// The bits of a float constant's value as `f64`.
  std::uint64_t number_bits = 0;
  /// For `load` and `saturate`.
  Type type = u8;
  Tap tap{};
  /// Integer arithmetic modulo 2^32, on the bits of floats.
  bool wraps = false;
  /// Whether it may differ between the channels of a pixel.
  bool by_channel = false;

  int arity() const;
  double number() const;
  bool is_float() const { return domain == Domain::f32 || domain == Domain::f64; }
  auto operator<=>(const Node&) const = default;
};

/// Every node is needed by an output, and no two are equal. They are in an order that keeps few values alive at once.
struct Expression {
  std::vector<Node> nodes;
  /// Each is a sample as it is stored.
  std::vector<Ref> outputs;

  const Node& operator[](Ref ref) const { return nodes[static_cast<std::size_t>(ref)]; }
  Ref count() const { return static_cast<Ref>(nodes.size()); }
  bool has(Op op) const;
  bool uses_position() const { return has(Op::column) || has(Op::row) || has(Op::width) || has(Op::height); }
  /// In the unit of Stage::work.
  double work() const;
};

}  // namespace pixlane::formula
