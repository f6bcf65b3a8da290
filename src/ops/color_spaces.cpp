// HSV and Lab, and back, as formulas and tables. The integer arithmetic is OpenCV's.
#include <cmath>
#include <pixlane/operators/color.hpp>
#include <pixlane/operators/sensor.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Op;
using formula::Value;
using graph::Expansion;
using graph::NodeData;
using Triple = std::array<Value, 3>;
using Rows3 = std::array<std::array<double, 3>, 3>;

constexpr Rows3 xyz_of_rgb{
    {{0.412453, 0.357580, 0.180423}, {0.212671, 0.715160, 0.072169}, {0.019334, 0.119193, 0.950227}}};
constexpr Rows3 rgb_of_xyz{
    {{3.240479, -1.53715, -0.498535}, {-0.969256, 1.875991, 0.041556}, {0.055648, -0.204043, 1.057311}}};
constexpr std::array d65_white{0.950456, 1.0, 1.088754};
/// Below this, Lab's cube root gives way to a line of this slope, which starts at `lab_black`.
constexpr double lab_knee = 216.0 / 24389;
constexpr double lab_slope = 841.0 / 108;
constexpr double lab_black = 16.0 / 116;

/// Adds the formula that makes three channels of `type` from three. With `is_colour` those are red, green and blue,
/// wherever the format has them.
Expansion::Value add_triple(Expansion& steps, Expansion::Value image, bool is_colour, Type type,
                            const std::function<Triple(const Triple&)>& rule) {
  const graph::Element input = steps.element(image);
  const int first = is_colour && (input.format == Format::bgr || input.format == Format::bgra) ? 2 : 0;
  return add_formula(steps, {image}, {.type = type, .format = Format::rgb, .channels = 3}, [&](auto samples) {
    formula::Builder& builder = samples[0].builder();
    const auto channel = [&](int index) { return builder.of_channel(samples[0], index); };
    return builder.apply(Op::by_channel, rule({channel(first), channel(1), channel(2 - first)}));
  });
}

template <class Entry>
Expansion::Value add_table(Expansion& steps, Expansion::Value image, int entries, Type type, const Entry& entry) {
  std::vector<double> table(static_cast<std::size_t>(entries));
  // OpenCV rounds to `f32` first, which decides two of its entries.
  for (int i = 0; double& each : table) each = static_cast<float>(entry(i++));
  return steps.apply(lut(input(), table, {.type = type}), {image});
}

template <class Function>
Triple each_of(const Triple& values, const Function& function) {
  return {function(values[0]), function(values[1]), function(values[2])};
}

/// Integers take weights of 12 bits, and are then rounded and shifted down by `shift`.
Triple mixed(const Triple& in, const std::function<double(std::size_t, std::size_t)>& weight, int shift = 0) {
  const auto row = [&](std::size_t i) {
    if (in[0].is_float()) return fused(in[2], weight(i, 2), fused(in[1], weight(i, 1), in[0] * weight(i, 0)));
    const auto term = [&](std::size_t j) { return in[j] * round_even(4096 * weight(i, j)); };
    return (term(0) + term(1) + term(2) + (1 << (shift - 1))) >> shift;
  };
  return {row(0), row(1), row(2)};
}

double to_xyz(std::size_t i, std::size_t j) { return xyz_of_rgb[i][j] / d65_white[i]; }
double to_rgb(std::size_t i, std::size_t j) { return rgb_of_xyz[i][j] * d65_white[j]; }
Value within_one(Value x) { return formula::minimum(formula::maximum(x, 0), 1); }

/// The nearest whole number to a float that is known to be from 0 to `most`.
Value whole(Value x, std::int64_t most) {
  return x.builder().convert(apply(Op::round, x), formula::Domain::integer, {0, most});
}

/// `x ^ (-1 / n)` to within 3.5%, from dividing the bits by `n`.
Value guessed_root(Value x, int n) {
  const Value bits = fused(as_float(apply(Op::bits, x)), -1.0 / n, (1 + 1.0 / n) * 126.948 * 0x1p23);
  return apply(Op::from_bits, whole(bits, 0x7FFFFFFF));
}

/// `guess * (1 + e * (series[0] + e * ...))`.
Value corrected(Value guess, Value e, std::span<const double> series) {
  Value sum = e.like(series.back());
  for (std::size_t k = series.size() - 1; k-- > 0;) sum = fused(sum, e, series[k]);
  return fused(guess * e, sum, guess);
}

/// The series is a least-squares fit to `(1 - e) ^ (-2 / 3)` over the guess's errors, and is within 2e-8.
Value cube_root(Value x) {
  const Value y = guessed_root(x, 3);
  const Value guess = x * (y * y);
  return corrected(guess, fused(-guess, y, 1), std::array{0.66666671, 0.55553631, 0.49379042, 0.45856188, 0.42951663});
}

/// `x ^ 2.4` likewise, with a fit to `(1 - e) ^ (-3 / 5)` that is within 2e-7.
Value srgb_power(Value x) {
  const Value y = guessed_root(x, 5);
  const Value part = x * y;
  return corrected(part * part * part, fused(-part, (y * y) * (y * y), 1),
                   std::array{0.6000005, 0.47991388, 0.41583676, 0.38562943, 0.35773492});
}

Triple hsv_of(const Triple& rgb) {
  const auto [r, g, b] = rgb;
  const Value v = formula::maximum(formula::maximum(r, g), b);
  const Value spread = v - formula::minimum(formula::minimum(r, g), b);
  const auto by_greatest = [&](Value red, Value green, Value blue) {
    return select(formula::equal(v, rgb[0]), red, select(formula::equal(v, rgb[1]), green, blue));
  };
  if (v.is_float()) {
    constexpr double tiny = 0x1p-23;
    const Value turn = by_greatest(g - b, b - r, r - g) * (v.like(60) / (spread + tiny)) +
                       by_greatest(v.like(0), v.like(120), v.like(240));
    return {select(turn < 0, turn + 360, turn), spread / (absolute(v) + tiny), v};
  }
  // Each quotient is far enough from a tie for `f32` to round it as `f64` does.
  const auto times = [](Value x, std::int64_t numerator, Value divisor) {
    const Value wide = as_float(formula::maximum(divisor, 1));
    return (x * whole(wide.like(static_cast<double>(numerator)) / wide, numerator) + 2048) >> 12;
  };
  formula::Builder& builder = v.builder();
  const Value range = builder.within(spread, {0, 255});
  const Value turn = times(by_greatest(g - b, b - r + range * 2, r - g + range * 4), 30 << 12, range);
  const Value hue = builder.within(turn, {-30, 150});
  return {select(hue < 0, hue + 180, hue), builder.within(times(range, 255 << 12, v), {0, 255}), v};
}

Triple rgb_of_hsv(const Triple& hsv) {
  const bool in_floats = hsv[0].is_float();
  const Value turn = as_float(hsv[0]) * (in_floats ? 1 / 60.0 : 1 / 30.0);
  const Value h = in_floats ? fused(apply(Op::floor, turn / 6), -6, turn) : select(turn < 6, turn, turn - 6);
  const Value s = in_floats ? hsv[1] : as_float(hsv[1]) * (1 / 255.0);
  const Value v = in_floats ? hsv[2] : as_float(hsv[2]) * (1 / 255.0);
  const auto before = [&](int sector) { return h.like(sector) - h; };
  const Triple paleness{formula::minimum(h - 1, before(5)), formula::maximum(before(1), h - 3),
                        formula::maximum(before(3), h - 5)};
  return each_of(paleness, [&](Value t) {
    const Value level = v * fused(-s, within_one(t), 1);
    return in_floats ? level : h.builder().convert(apply(Op::floor, level * 255), formula::Domain::integer, {0, 255});
  });
}

Triple lab_of_floats(const Triple& rgb) {
  const Triple linear = each_of(each_of(rgb, within_one), [](Value x) {
    return select(x <= 0.04045, x * (1 / 12.92), srgb_power(fused(x, 1 / 1.055, 0.055 / 1.055)));
  });
  const auto [x, y, z] = each_of(mixed(linear, to_xyz), [](Value t) {
    return select(t < lab_knee, fused(t, lab_slope, lab_black), cube_root(t));
  });
  return {(y - lab_black) * 116, (x - y) * 500, (y - z) * 200};
}

Triple rgb_of_float_lab(const Triple& lab) {
  const Value y = fused(lab[0], 1 / 116.0, lab_black);
  const Triple xyz = each_of({fused(lab[1], 1 / 500.0, y), y, fused(lab[2], -1 / 200.0, y)}, [](Value f) {
    return select(f < 6 / 29.0, (f - lab_black) * (1 / lab_slope), f * f * f);
  });
  return each_of(each_of(mixed(xyz, to_rgb), within_one), [](Value x) {
    const Value third = cube_root(x);
    return select(x <= 0.0031308, x * 12.92, fused(third * apply(Op::root, apply(Op::root, third)), 1.055, -0.055));
  });
}

/// The linear red, green and blue in 4096ths, from X, Y and Z with 14 fraction bits.
Triple linear_of_byte_lab(const Triple& lab) {
  constexpr int one = 1 << 14;
  formula::Builder& builder = lab[0].builder();
  const Value light = as_float(lab[0]);
  const Value exact_root = light * (100.0 * one / (255 * 116)) + one * lab_black;
  const Value root = whole(exact_root, one);
  const Value y = whole(
      select(light <= 20, light * (180.0 * one / (17 * 24389)), exact_root * exact_root * exact_root * 0x1p-28), one);
  const auto cubed = [&](Value f) {
    // `f * 108 / 841` is a whole number or at least an 841st from one, so this rounds it towards 0.
    const Value wide = as_float(f);
    const Value line = fused(wide, 108.0 / 841, select(wide < 0, wide.like(0.4994), wide.like(-0.4994)));
    const Value cut = builder.convert(apply(Op::round, line), formula::Domain::integer, {-one, one});
    const Value positive = formula::maximum(f, 0);
    return select(f <= 3390, cut - 290, (((positive * positive) >> 14) * positive) >> 14);
  };
  const Value x = cubed(root + ((lab[1] * (5 * 53687) + 128) >> 13) - 4194);
  const Value z = cubed(root - (((lab[2] * 41943 + 16) >> 9) - 10484));
  return mixed({x, y, z}, to_rgb, 14);
}

graph::Element checked_image(const NodeData& node, const Expansion& steps, Expansion::Value image, bool is_colour) {
  const graph::Element element = steps.element(image);
  if (element.channels == 3 || (is_colour && element.channels == 4)) return element;
  fail<TypeError>("{} takes three channels, not {}{}", node.op->info.name, to_string(element.format),
                  is_colour ? ": add rgb before it" : "");
}

Expansion::Value expand_hsv(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  return add_triple(steps, in[0], true, checked_image(node, steps, in[0], true).type, hsv_of);
}

Expansion::Value expand_from_hsv(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  return add_triple(steps, in[0], false, checked_image(node, steps, in[0], false).type, rgb_of_hsv);
}

Expansion::Value expand_lab(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  if (checked_image(node, steps, in[0], true).type == f32) return add_triple(steps, in[0], true, f32, lab_of_floats);
  // Linear light has three more bits than the samples, and its cube root 15 fraction bits.
  constexpr int white = 255 * 8;
  const Expansion::Value linear = add_table(steps, in[0], 256, u16, [](int level) {
    const double x = level / 255.0;
    return white * (x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4));
  });
  const Expansion::Value xyz = add_triple(steps, linear, true, u16, [](const Triple& rgb) {
    return mixed(each_of(rgb, [](Value x) { return x.builder().within(x, {0, white}); }), to_xyz, 12);
  });
  const Expansion::Value roots = add_table(steps, xyz, white + 1, u16, [](int level) {
    const double t = static_cast<double>(level) / white;
    return 32768 * (t < lab_knee ? t * lab_slope + lab_black : std::cbrt(t));
  });
  return add_triple(steps, roots, false, u8, [](const Triple& f) {
    const auto level = [](Value sum, int offset) { return (sum + (offset + (1 << 14))) >> 15; };
    return Triple{level(f[1] * 296, -1336934), level((f[0] - f[1]) * 500, 128 << 15),
                  level((f[1] - f[2]) * 200, 128 << 15)};
  });
}

Expansion::Value expand_from_lab(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  if (checked_image(node, steps, in[0], false).type == f32)
    return add_triple(steps, in[0], false, f32, rgb_of_float_lab);
  return add_table(steps, add_triple(steps, in[0], false, u16, linear_of_byte_lab), 4096, u8, [](int level) {
    const double x = level / 4096.0;
    return 255 * (x <= 0.0031308 ? x * 12.92 : 1.055 * std::pow(x, 1 / 2.4) - 0.055);
  });
}

constexpr std::string_view hsv_details =
    R"(As in OpenCV, `u8` has hues from 0 to 179, in steps of two degrees, and saturations and values from 0 to 255; it has the
bytes of `cvtColor`. `f32` has hues in degrees and saturations from 0 to 1. Red, green and blue follow the image's format,
and alpha is dropped. In a formula, `channel(x, 0)` is the hue.)";

constexpr std::string_view from_hsv_details =
    R"(The result is RGB. Hues wrap round. Each channel is `v * fma(-s, t, 1)` in `f32`, where `t` is from 0 to 1 by the hue.
`u8` is rounded down, as in the vector code of OpenCV's `cvtColor`, which rounds only the last few pixels of a row to nearest.)";

constexpr std::string_view lab_details =
    R"(From sRGB, with the white of D65. As in OpenCV, `u8` has `L * 255 / 100`, `a + 128` and `b + 128`; it has the bytes of
`cvtColor`. `f32` takes samples from 0 to 1, and gives L from 0 to 100. Red, green and blue follow the image's format, and
alpha is dropped.)";

}  // namespace

Family color_spaces_family() {
  const auto conversion = [](OperatorInfo info, decltype(graph::Operator::expand) expand) {
    info.types = {u8, f32};
    return graph::Operator{.info = std::move(info), .expand = expand};
  };
  return {
      conversion({.name = "hsv",
                  .summary = "Colour to hue, saturation and value.",
                  .details = hsv_details,
                  .example = "hsv | channel(0)"},
                 expand_hsv),
      conversion({.name = "from_hsv",
                  .summary = "The inverse of hsv.",
                  .details = from_hsv_details,
                  .example = "hsv | multiply([1, 1.5, 1]) | from_hsv"},
                 expand_from_hsv),
      conversion(
          {.name = "lab", .summary = "Colour to CIE L*a*b*.", .details = lab_details, .example = "lab | channel(0)"},
          expand_lab),
      conversion({.name = "from_lab",
                  .summary = "The inverse of lab.",
                  .details = "The result is RGB, clipped to its gamut. `u8` has the bytes of OpenCV's `cvtColor`.",
                  .example = "lab | add([20, 0, 0]) | from_lab"},
                 expand_from_lab)};
}

}  // namespace ops

Node hsv(const Node& image) { return apply("hsv", {image}); }
Node from_hsv(const Node& image) { return apply("from_hsv", {image}); }
Node lab(const Node& image) { return apply("lab", {image}); }
Node from_lab(const Node& image) { return apply("from_lab", {image}); }

}  // namespace pixlane
