#include "cpu/formula/lane_widths.hpp"

#include <algorithm>

namespace pixlane::simd {
namespace {

using formula::Bounds;
using formula::Domain;
using formula::Op;
using formula::Ref;

int least_bytes(Bounds bounds) {
  if (Bounds::of(u8).holds(bounds)) return 1;
  if (Bounds::of(u16).holds(bounds) || Bounds::of(i16).holds(bounds)) return 2;
  return Bounds::of(u32).holds(bounds) || Bounds::of(i32).holds(bounds) ? 4 : 8;
}

class WidthChooser {
 public:
  explicit WidthChooser(const formula::Expression& expression) : expression_(expression) {}

  LaneWidths run() && {
    for (const formula::Node& node : expression_.nodes) {
      NodeWidth width{.shortcut = shortcut_for(node)};
      width.computed = width.shortcut ? bytes_in(width.shortcut->type) : bytes_for(node);
      const bool fits = node.domain == Domain::f32 || (node.domain != Domain::f64 && least_bytes(node.bounds) < 8);
      width.held = fits ? std::min(width.computed, 4) : width.computed;
      widths_.nodes.push_back(width);
      if (width.computed == 8 && !suits_doubles(node)) widths_.wide = LaneType::i64;
    }
    widen_early();
    return std::move(widths_);
  }

 private:
  /// A sample less a number, which only lanes of 4 bytes read, is made in those. A load widens for less than a shuffle.
  void widen_early() {
    std::vector<bool> is_read_narrow(expression_.nodes.size());
    const auto mark = [&](Ref ref) { is_read_narrow[static_cast<std::size_t>(ref)] = true; };
    std::ranges::for_each(expression_.outputs, mark);
    for (Ref ref = expression_.count() - 1; ref >= 0; --ref) {
      const formula::Node& node = expression_[ref];
      NodeWidth& width = widths_.nodes[static_cast<std::size_t>(ref)];
      const std::array in =
          width.shortcut ? std::array{width.shortcut->a, width.shortcut->b} : std::array{node.in[0], node.in[1]};
      const bool subtracts = width.shortcut ? width.shortcut->kind == Shortcut::Kind::saturated_difference &&
                                                  width.shortcut->type != LaneType::i16
                                            : node.op == Op::subtract && !node.wraps;
      if (subtracts && width.held < 4 && !is_read_narrow[static_cast<std::size_t>(ref)] &&
          expression_[in[0]].op == Op::load && expression_[in[1]].op == Op::constant)
        width.computed = width.held = 4;
      if (width.shortcut) std::ranges::for_each(in, mark);
      if (width.computed < 4) std::for_each(node.in.begin(), node.in.begin() + node.arity(), mark);
    }
  }

  const formula::Node& operand(const formula::Node& node, std::size_t index) const {
    return expression_[node.in[index]];
  }

  int bytes_for(const formula::Node& node) const {
    int bytes = node.is_float() ? (node.domain == Domain::f64 ? 8 : 4) : least_bytes(node.bounds);
    // The lower bits of a sum or a product need only those of a constant.
    const bool is_modular = node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply ||
                            (node.op >= Op::bit_and && node.op <= Op::bit_xor);
    for (std::size_t i = 0; i < static_cast<std::size_t>(node.arity()); ++i) {
      if (!is_modular || operand(node, i).op != Op::constant) bytes = std::max(bytes, widths_[node.in[i]].held);
    }
    switch (node.op) {
      case Op::load:
        return std::max(bytes, size_of(node.type));
      case Op::column:
      case Op::row:
      case Op::width:
      case Op::height:
        return 4;
      case Op::multiply:
        return std::max(bytes, 2);
      case Op::shift_left:
      case Op::shift_right:
        return std::max(bytes, operand(node, 1).op == Op::constant ? 2 : 4);
      case Op::floor_divide:
      case Op::remainder:
        return 8;
      case Op::saturate:
        return operand(node, 0).is_float() && node.type == u32 ? 8 : bytes;
      case Op::minimum:
      case Op::maximum:
      case Op::less:
      case Op::less_equal:
      case Op::equal:
        return std::max(bytes, least_bytes(hull(operand(node, 0).bounds, operand(node, 1).bounds)));
      default:
        return bytes;
    }
  }

  bool suits_doubles(const formula::Node& node) const {
    if (node.domain != Domain::integer) return true;
    if (node.op == Op::shift_left || node.op == Op::shift_right) {
      if (operand(node, 1).op != Op::constant) return false;
    } else if (node.op >= Op::bit_and && node.op <= Op::remainder) {
      return false;
    }
    return node.bounds.is_below(53);
  }

  /// If `ref` is an integer `op` on two operands that lanes of `type` hold as they are.
  std::optional<Shortcut> on_narrow(Ref ref, Op op, Type type, Shortcut::Kind kind) const {
    const formula::Node& node = expression_[ref];
    if (node.op != op || node.is_float() || node.wraps || size_of(type) > 2) return std::nullopt;
    for (const Ref each : {node.in[0], node.in[1]}) {
      if (!Bounds::of(type).holds(expression_[each].bounds) || widths_[each].held > size_of(type)) return std::nullopt;
    }
    return Shortcut{kind, integer_lanes(Bounds::of(type), size_of(type)), node.in[0], node.in[1]};
  }

  std::optional<Shortcut> shortcut_for(const formula::Node& node) const {
    using Kind = Shortcut::Kind;
    if (node.domain != Domain::integer || node.arity() == 0) return std::nullopt;
    const Ref first = node.in[0];
    const bool has_number = node.arity() == 2 && operand(node, 1).op == Op::constant;
    const std::int64_t number = has_number ? operand(node, 1).bounds.low : -1;
    if (node.op == Op::shift_right)
      return number >= 16 ? on_narrow(first, Op::multiply, u16, Kind::high_product) : std::nullopt;
    for (const Type type : {u8, u16, i16}) {
      const bool saturates = node.op == Op::saturate && node.type == type;
      std::optional<Shortcut> found;
      if (saturates || (node.op == Op::minimum && type != i16 && number == Bounds::of(type).high))
        found = on_narrow(first, Op::add, type, Kind::saturated_sum);
      if (!found && (saturates || (node.op == Op::maximum && type != i16 && number == 0)))
        found = on_narrow(first, Op::subtract, type, Kind::saturated_difference);
      if (node.op == Op::absolute && type != i16) found = on_narrow(first, Op::subtract, type, Kind::distance);
      if (found) return found;
    }
    return std::nullopt;
  }

  const formula::Expression& expression_;
  LaneWidths widths_;
};

}  // namespace

LaneWidths choose_widths(const formula::Expression& expression) { return WidthChooser(expression).run(); }

LaneType integer_lanes(Bounds bounds, int bytes) {
  if (bytes == 1) return LaneType::u8;
  if (bytes == 2) return Bounds::of(i16).holds(bounds) ? LaneType::i16 : LaneType::u16;
  if (bytes == 4) return Bounds::of(i32).holds(bounds) ? LaneType::i32 : LaneType::u32;
  return LaneType::i64;
}

}  // namespace pixlane::simd
