#include "cpu/formula/float_facts.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace pixlane::simd {
namespace {

using formula::Op;
using Sign = FloatFacts::Sign;

/// A negative product or quotient may underflow to -0, and a negative number may round to it.
Sign only_if_clear(Sign sign) { return sign == Sign::clear ? sign : Sign::any; }

/// Of a value that is one of these.
FloatFacts hull_of(std::span<const FloatFacts> all) {
  return {std::ranges::max(all, {}, &FloatFacts::magnitude).magnitude,
          std::ranges::min(all, {}, &FloatFacts::sign).sign};
}

/// Before rounding.
FloatFacts facts_of(const formula::Expression& expression, const formula::Node& node, std::span<const FloatFacts> in) {
  if (node.op == Op::constant) {
    const double number = node.number();
    return {std::abs(number),
            !std::signbit(number) ? Sign::clear : (number < 0 ? Sign::never_negative_zero : Sign::any)};
  }
  if (in.empty()) return {};
  const FloatFacts all = hull_of(in);
  const formula::Node& last = expression[node.in[in.size() - 1]];
  switch (node.op) {
    case Op::convert:
      if (last.domain != formula::Domain::integer) return {all.magnitude, only_if_clear(all.sign)};
      return {std::max(-static_cast<double>(last.bounds.low), static_cast<double>(last.bounds.high)),
              last.bounds.low >= 0 ? Sign::clear : Sign::never_negative_zero};
    case Op::add:
      return {in[0].magnitude + in[1].magnitude,
              std::max(all.sign, std::min(std::max(in[0].sign, in[1].sign), Sign::never_negative_zero))};
    case Op::subtract:
      return {in[0].magnitude + in[1].magnitude, std::min(in[0].sign, Sign::never_negative_zero)};
    case Op::multiply:
      return {in[0].magnitude * in[1].magnitude, only_if_clear(all.sign)};
    case Op::fused:
      return {in[0].magnitude * in[1].magnitude + in[2].magnitude, only_if_clear(all.sign)};
    case Op::divide:
      if (last.op != Op::constant || !in[1].is_finite()) return {};
      return {in[0].magnitude / std::abs(last.number()), only_if_clear(all.sign)};
    case Op::negate:
      return {all.magnitude, Sign::any};
    case Op::absolute:
      return {all.magnitude, Sign::clear};
    case Op::root:
      return all.sign == Sign::clear ? FloatFacts{std::sqrt(all.magnitude), all.sign} : FloatFacts{};
    case Op::floor:
    case Op::ceil:
    case Op::round:
      return {std::ceil(all.magnitude), only_if_clear(all.sign)};
    case Op::minimum:
    case Op::maximum:
    case Op::by_channel:
      return all;
    case Op::select:
    case Op::rarely:
      return hull_of(in.subspan(1));
    default:
      return {};
  }
}

}  // namespace

std::vector<FloatFacts> find_float_facts(const formula::Expression& expression) {
  std::vector<FloatFacts> known;
  for (const formula::Node& node : expression.nodes) {
    std::vector<FloatFacts> in;
    for (const formula::Ref ref : std::span(node.in).first(static_cast<std::size_t>(node.arity())))
      in.push_back(known[static_cast<std::size_t>(ref)]);
    FloatFacts own = node.is_float() ? facts_of(expression, node, in) : FloatFacts{};
    // This is more than any rounding adds.
    own.magnitude = own.magnitude * (1 + 0x1p-22) + std::numeric_limits<float>::min();
    known.push_back(own.magnitude < std::numeric_limits<float>::max() ? own : FloatFacts{});
  }
  return known;
}

}  // namespace pixlane::simd
