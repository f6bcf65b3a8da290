// Formulas on nodes, such as `cast(2 * x - gaussian(x), u8)`. docs/formulas.md says what they compute.
#pragma once

#include <pixlane/export.hpp>
#include <pixlane/node.hpp>
#include <pixlane/operators.hpp>
#include <vector>

namespace pixlane {

PIXLANE_API Node operator+(const Operand& a, const Operand& b);
PIXLANE_API Node operator-(const Operand& a, const Operand& b);
PIXLANE_API Node operator*(const Operand& a, const Operand& b);
/// In `f32`, also for integers.
PIXLANE_API Node operator/(const Operand& a, const Operand& b);
/// These two round down, as Python's `//` and `%` do.
PIXLANE_API Node floor_divide(const Operand& a, const Operand& b);
PIXLANE_API Node operator%(const Operand& a, const Operand& b);
PIXLANE_API Node pow(const Operand& base, const Operand& exponent);
PIXLANE_API Node operator-(const Node& x);
PIXLANE_API Node operator<<(const Operand& a, const Operand& bits);
PIXLANE_API Node operator>>(const Operand& a, const Operand& bits);

// A comparison is a node, and no `bool`.
PIXLANE_API Node operator<(const Operand& a, const Operand& b);
PIXLANE_API Node operator<=(const Operand& a, const Operand& b);
PIXLANE_API Node operator>(const Operand& a, const Operand& b);
PIXLANE_API Node operator>=(const Operand& a, const Operand& b);
PIXLANE_API Node operator==(const Operand& a, const Operand& b);
PIXLANE_API Node operator!=(const Operand& a, const Operand& b);
PIXLANE_API Node operator&&(const Operand& a, const Operand& b);
PIXLANE_API Node operator||(const Operand& a, const Operand& b);
PIXLANE_API Node operator!(const Node& x);

// These are `bit_and`, `bit_or`, `bit_xor` and `bit_not`: logical on truth values, and bitwise on integers.
PIXLANE_API Node operator&(const Operand& a, const Operand& b);
PIXLANE_API Node operator|(const Operand& a, const Operand& b);
PIXLANE_API Node operator^(const Operand& a, const Operand& b);
PIXLANE_API Node operator~(const Node& x);

PIXLANE_API Node where(const Operand& condition, const Operand& a, const Operand& b);
PIXLANE_API Node min(const Operand& a, const Operand& b);
PIXLANE_API Node max(const Operand& a, const Operand& b);
PIXLANE_API Node clip(const Operand& x, const Operand& low, const Operand& high);

PIXLANE_API Node abs(const Node& x);
PIXLANE_API Node sqrt(const Node& x);
PIXLANE_API Node exp(const Node& x);
PIXLANE_API Node log(const Node& x);
PIXLANE_API Node sin(const Node& x);
PIXLANE_API Node cos(const Node& x);
PIXLANE_API Node tanh(const Node& x);
PIXLANE_API Node atan2(const Operand& y, const Operand& x);
PIXLANE_API Node floor(const Node& x);
PIXLANE_API Node ceil(const Node& x);
PIXLANE_API Node round(const Node& x);
PIXLANE_API Node isnan(const Node& x);

/// The numbers that `constant` refuses.
PIXLANE_API Node not_a_number();
PIXLANE_API Node infinity();

/// What `u8(x)` and the like are in text.
PIXLANE_API Node cast(const Node& x, Type type);

/// A channel by what it means, wherever the image's format has it.
enum class Channel : std::uint8_t { red, green, blue, alpha };

PIXLANE_API Node channel(const Node& x, int index);
PIXLANE_API Node channel(const Node& x, Channel which);
PIXLANE_API Node merge(const std::vector<Operand>& channels);

struct AtOptions {
  Border border = Border::mirror;
  double value = 0;  ///< For Border::constant.
};

PIXLANE_API Node at(const Node& x, int dx, int dy, const AtOptions& options = {});

/// These belong to the images of the formula that they are in, or to `input()` if it has none.
namespace place {
PIXLANE_API Node column();
PIXLANE_API Node row();
PIXLANE_API Node width();
PIXLANE_API Node height();
}  // namespace place

}  // namespace pixlane
