#include "ops/tone.hpp"

#include <cmath>
#include <cstring>
#include <numbers>
#include <pixlane/operators/sensor.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "formula/maths.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Op;
using formula::Value;
using graph::Expansion;
using graph::NodeData;

constexpr int max_entries = 65536;
constexpr int max_channels = 4;
constexpr std::int32_t root_of_half = 0x3F3504F3;

template <class T, class Entry>
void fill(ToneTable& stage, const Entry& entry) {
  std::byte* to = stage.bytes.data();
  for (std::size_t table = 0; table < static_cast<std::size_t>(stage.tables); ++table) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(stage.entries); ++i, to += sizeof(T)) {
      const auto sample = static_cast<T>(saturate(entry(table, i), stage.output.type));
      std::memcpy(to, &sample, sizeof sample);
    }
  }
}

/// Entries that no sample of the input can reach are left out.
std::shared_ptr<ToneTable> empty_table(const graph::Element& input, Type type, int tables, int entries) {
  auto stage = std::make_shared<ToneTable>();
  stage->output = input.with_type(type);
  stage->tables = tables;
  stage->is_channelwise = tables == 1;
  stage->entries = static_cast<int>(std::min<std::int64_t>(entries, highest(input.type) + 1));
  stage->work = input.type == u8 && type == u8 && tables == 1 ? 12 : 32;
  return stage;
}

/// `entry(table, index)` gives the numbers.
template <class Entry>
std::shared_ptr<ToneTable> filled(std::shared_ptr<ToneTable> stage, const Entry& entry) {
  const Type type = stage->output.type;
  stage->bytes.resize(static_cast<std::size_t>(stage->tables) *
                      static_cast<std::size_t>(stage->entries * size_of(type)));
  if (type == u8) fill<std::uint8_t>(*stage, entry);
  if (type == u16) fill<std::uint16_t>(*stage, entry);
  if (type == i16) fill<std::int16_t>(*stage, entry);
  if (type == u32) fill<std::uint32_t>(*stage, entry);
  if (type == f32) fill<float>(*stage, entry);
  return stage;
}

void check_table(std::int64_t rows, std::int64_t columns) {
  if (std::min(rows, columns) > max_channels)
    fail("lut: table must be a list, or have a column or a row for each channel, not {} rows of {} numbers", rows,
         columns);
}

void check_lut(const NodeData& node) {
  if (const auto* rows = std::get_if<Matrix>(&node.argument("table")))
    check_table(std::ssize(*rows), std::ssize(rows->front()));
}

Expansion::Value expand_lut(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element image = steps.element(in[0]);
  if (image.type != u8 && image.type != u16) {
    // No table is longer than a `u16` counts.
    const auto saturated = [](std::span<const Value> samples) { return samples[0]; };
    std::vector<Expansion::Value> narrowed = in;
    narrowed[0] = add_formula(steps, {in[0]}, image.with_type(u16), saturated);
    NodeData typed = node;
    typed.arguments[graph::parameter_index(node.op->info, "type")] =
        std::string(to_string(type_argument(node).value_or(image.type)));
    return expand_lut(typed, steps, narrowed);
  }
  const auto* rows = std::get_if<Matrix>(&node.argument("table"));
  const graph::Element given = steps.element(in.back());
  const int height = rows != nullptr ? static_cast<int>(rows->size()) : given.rows;
  const int width = rows != nullptr ? static_cast<int>(rows->front().size()) : given.columns();
  check_table(height, width);
  const bool in_rows = height == 1 || width > max_channels;
  const int tables = in_rows ? height : width;
  if (tables > 1 && tables != image.channels)
    fail<TypeError>("lut: the table is for {} channels, but the image is {}", tables, to_string(image.format));
  const Type type = type_argument(node).value_or(image.type);
  const std::shared_ptr<ToneTable> stage = empty_table(image, type, tables, in_rows ? width : height);
  if (rows != nullptr) {
    const auto entry = [&](std::size_t table, std::size_t i) {
      return in_rows ? (*rows)[table][i] : (*rows)[i][table];
    };
    return steps.add(filled(stage, entry), in);
  }
  stage->entry_step = in_rows ? 1 : width;
  stage->table_step = in_rows ? width : 1;
  stage->set_small(1, 2);
  const auto rounded = [](std::span<const Value> numbers) { return numbers[0]; };
  const bool is_ready = given.type == type && is_integer(type);
  return steps.add(stage, {in[0], is_ready ? in[1] : add_formula(steps, {in[1]}, given.with_type(type), rounded)});
}

void check_gamma(const NodeData& node) {
  if (node.has("white") && !(static_cast<float>(node.number("white")) > 0))
    fail("gamma: white must be positive, not {}", node.number("white"));
}

/// `top * t^exponent`, with `t` clamped to 1. NaN stays, and a `t` below the least normal float gives 0. With
/// `t = (1 + f) 2^e` and `1 + f` from the root of a half up to twice that:
///
///     y = max(fma(f, log2_polynomial(f), e) * exponent, -126),  n = round(y),  r = y - n
///     result = (fma(r, exp2_polynomial(r), 1) * 2^n) * top
Value power_curve(Value t, Value exponent, Value top) {
  constexpr std::array log2_polynomial{0.12310968F,  -0.20586188F, 0.21607822F,  -0.23916988F, 0.28790325F,
                                       -0.36069328F, 0.48091075F,  -0.72134745F, 1.442695F};
  constexpr std::array exp2_polynomial{0.00015453163F, 0.0013390863F, 0.009618083F,
                                       0.05550357F,    0.2402265F,    0.6931472F};  // NOLINT(modernize-use-std-numbers)
  formula::Builder& builder = t.builder();
  const Value above = builder.wrapping(Op::subtract, apply(Op::bits, minimum(t, 1)), builder.integer(root_of_half));
  const Value f = apply(Op::from_bits, (above & 0x7FFFFF) + root_of_half) - 1;
  const Value y = maximum(fused(f, polynomial(f, log2_polynomial), as_float(above >> 23)) * exponent, -126);
  // This sum is rounded to a whole number, and has n + 128 in its lowest bits.
  constexpr double rounder = 0x1.8p23 + 128;
  const Value shifted = y + rounder;
  const Value r = y - (shifted - rounder);
  const Value biased = builder.wrapping(Op::subtract, apply(Op::bits, shifted), builder.integer(1));
  const Value scale = apply(Op::from_bits, builder.wrapping(Op::shift_left, biased, builder.integer(23)));
  const Value power = fused(r, polynomial(r, exp2_polynomial), 1) * scale * top;
  return select(t >= 0x1p-126, power, select(equal(t, t), t.like(0), t));
}

/// `t^exponent` in `f64`, for a `t` from 0 to 1, by the series of the logarithm and of the exponential. It is within
/// 2^-45 of `std::pow`, and the same for the exponents that make exact ties.
Value precise_power(Value t, Value exponent) {
  formula::Builder& builder = t.builder();
  const auto power_of_two = [&](Value n) {
    const Value bits = (formula::minimum(formula::maximum(n, -126), 127) + 127) << 23;
    return as_float(apply(Op::from_bits, bits), formula::Domain::f64);
  };
  const Value e = builder.wrapping(Op::subtract, apply(Op::bits, as_float(t)), builder.integer(root_of_half)) >> 23;
  const Value m = t * power_of_two(-e);
  const Value s = (m - 1) / (m + 1);
  Value series = t.like(0);
  for (int odd = 23; odd > 0; odd -= 2) series = fused(series, s * s, 1.0 / odd);
  const Value y =
      formula::maximum(fused(s * series, 2 * std::numbers::log2e, as_float(e, t.domain())) * exponent, -250);
  const Value n = builder.saturate(y, i16);
  const Value r = (y - as_float(n, t.domain())) * std::numbers::ln2;
  Value power = t.like(1);
  for (int k = 14; k > 0; --k) power = fused(power * (1.0 / k), r, 1);
  power = power * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
  power = select(formula::equal(exponent, 0.5), apply(Op::root, t), power);
  power = select(formula::equal(exponent, 2), t * t, power);
  return select(formula::equal(exponent, 1) | formula::equal(t, 0), t, power);
}

Expansion::Value expand_gamma(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const auto full_scale = [](Type type) { return is_integer(type) ? static_cast<double>(highest(type)) : 1; };
  const graph::Element image = steps.element(in[0]);
  const Type type = type_argument(node).value_or(image.type);
  // The white, the exponent and the top.
  const auto numbers = [&](formula::Builder& builder, const graph::Operands& operands) {
    const Value white = numbers_of(node, operands, "white", full_scale(image.type)).at(builder, 0);
    return std::array{white, white.like(1) / numbers_of(node, operands, "gamma").at(builder, 0),
                      node.has("type") ? white.like(full_scale(type)) : white};
  };
  if (!is_integer(image.type)) {
    const auto stage = make_formula({&image, 1}, image.with_type(type), [&](auto samples) {
      const auto [white, exponent, top] = numbers(samples[0].builder(), operands_of(node, steps, in));
      return power_curve(samples[0] / as_float(white), as_float(exponent), as_float(top));
    });
    if (varies(node)) stage->set_small(1, in.size());
    return steps.add(stage, in);
  }
  if (varies(node)) {
    const std::shared_ptr<ToneTable> stage = empty_table(image, type, 1, max_entries);
    const auto entry = [&](formula::Builder& builder, const graph::Operands& arguments) {
      const auto [white, exponent, top] = numbers(builder, arguments);
      const Value t = as_float(builder.place(Op::column), formula::Domain::f64) / white;
      return top * precise_power(formula::maximum(formula::minimum(t, 1), 0), exponent);
    };
    stage->set_small(1, 2);
    const graph::Element table{Kind::array, type, Format::unspecified};
    return steps.add(stage, {in[0], add_from_arguments(node, steps, in, table, {1, stage->entries}, entry)});
  }
  const double white = node.has("white") ? node.number("white") : full_scale(image.type);
  const double top = node.has("type") ? full_scale(type) : white;
  const double exponent = 1 / node.number("gamma");
  const auto entry = [&](std::size_t /*table*/, std::size_t i) {
    return top * std::pow(std::min(static_cast<double>(i) / white, 1.0), exponent);
  };
  const auto entries = static_cast<int>(std::min<double>(std::ceil(white) + 1, max_entries));
  return steps.add(filled(empty_table(image, type, 1, entries), entry), in);
}

constexpr std::string_view lut_details =
    R"(A list serves all channels. A table for each channel is a row for each entry with a column for each channel, or a row
for each channel if it has more than four entries. Samples beyond the table get its last entry, so 12-bit data needs only
4096. The numbers are rounded and saturated to the result's type. On `u8` this gives the bytes of OpenCV's `LUT`. Negative
samples get the first entry. It takes the `u32` of `label`, to number components anew or give each a value.)";

constexpr std::string_view gamma_details =
    R"(`top * (sample / white) ^ (1 / gamma)`, with samples clipped to the range from 0 to `white`. So `gamma(2.2)` brightens
linear samples for a display, and `gamma(0.4545)` undoes that. Without `type`, `top` is `white`. With it, `top` is that
type's greatest value, or 1 for `f32`: `gamma(2.2, white=4095, type=u8)` takes 12 bits to 8. An alpha channel is treated
like any other.

Integer samples go through a table made in `f64` and rounded once. `f32` samples go through polynomials for log2 and exp2
that all devices share, and come within a millionth of `top`. NaN is passed on, and a `sample / white` below 2^-126
gives 0.)";

}  // namespace

Family tone_family() {
  return {
      {.info = {.name = "lut",
                .summary = "Replaces each sample with that entry of a table.",
                .details = lut_details,
                .example = "divide(64) | lut([0, 40, 120, 200, 255])",
                .types = {u8, i16, u32, u16},
                .parameters = {{.name = "table",
                                .kind = ParameterKind::matrix,
                                .help = "The results for the samples 0, 1, 2 and so on.",
                                .required = true,
                                .min = 1,
                                .max = max_entries,
                                .may_vary = true},
                               type_parameter("The result's type. Default: the input's.")}},
       .check = check_lut,
       .expand = expand_lut},
      {.info = {.name = "gamma",
                .summary = "Gamma correction.",
                .details = gamma_details,
                .example = "gamma(2.2)",
                .parameters =
                    {{.name = "gamma",
                      .help = "Above 1 brightens, and below 1 darkens.",
                      .required = true,
                      .min = 0.01,
                      .max = 100,
                      .may_vary = true},
                     {.name = "white",
                      .help =
                          "The input's full scale, such as 4095 for 12 bits. Default: 255, 65535 or 1, by its type.",
                      .may_vary = true},
                     type_parameter(
                         "The result's type, whose full scale white becomes. Default: the input's, and white stays.")}},
       .check = check_gamma,
       .refuse_given = refuse_unless_positive,
       .expand = expand_gamma}};
}

}  // namespace ops

Node lut(const Node& image, const std::vector<double>& table, const ResultOptions& options) {
  return lut(image, Matrix{table}, options);
}

Node lut(const Node& image, const Matrix& tables, const ResultOptions& options) {
  return apply("lut", {image}, {{"table", tables}, ops::type_argument(options.type)});
}

Node gamma(const Node& image, double gamma, const GammaOptions& options) {
  return apply("gamma", {image},
               {{"gamma", gamma}, ops::number_argument("white", options.white), ops::type_argument(options.type)});
}

}  // namespace pixlane
