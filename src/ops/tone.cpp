#include "ops/tone.hpp"

#include <cmath>
#include <cstring>
#include <pixlane/operators/sensor.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "formula/maths.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;

constexpr int max_entries = 65536;
constexpr std::size_t max_channels = 4;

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

/// `entry(table, index)` gives the numbers. Those that no sample of the input can reach are left out.
template <class Entry>
std::shared_ptr<graph::Stage> make_table(const graph::Element& input, Type type, std::size_t tables,
                                         std::size_t entries, const Entry& entry) {
  auto stage = std::make_shared<ToneTable>();
  stage->output = input.with_type(type);
  stage->tables = static_cast<int>(tables);
  stage->entries = static_cast<int>(std::min(static_cast<std::int64_t>(entries), highest(input.type) + 1));
  stage->bytes.resize(tables * static_cast<std::size_t>(stage->entries * size_of(type)));
  stage->work = input.type == u8 && type == u8 && tables == 1 ? 12 : 32;
  if (type == u8) fill<std::uint8_t>(*stage, entry);
  if (type == u16) fill<std::uint16_t>(*stage, entry);
  if (type == i16) fill<std::int16_t>(*stage, entry);
  if (type == u32) fill<std::uint32_t>(*stage, entry);
  if (type == f32) fill<float>(*stage, entry);
  return stage;
}

void check_lut(const NodeData& node) {
  const auto& rows = std::get<Matrix>(node.argument("table"));
  if (std::min(rows.size(), rows.front().size()) > max_channels) {
    fail("lut: table must be a list, or have a column or a row for each channel, not {} rows of {} numbers",
         rows.size(), rows.front().size());
  }
}

std::shared_ptr<graph::Stage> resolve_lut(const NodeData& node, const graph::Operands& in) {
  const auto& rows = std::get<Matrix>(node.argument("table"));
  const bool in_rows = rows.size() == 1 || rows.front().size() > max_channels;
  const std::size_t tables = in_rows ? rows.size() : rows.front().size();
  if (tables > 1 && tables != static_cast<std::size_t>(in[0].channels)) {
    fail<TypeError>("lut: the table is for {} channels, but the image is {}", tables, to_string(in[0].format));
  }
  return make_table(in[0], type_argument(node).value_or(in[0].type), tables,
                    in_rows ? rows.front().size() : rows.size(),
                    [&](std::size_t table, std::size_t i) { return in_rows ? rows[table][i] : rows[i][table]; });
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
formula::Value power_curve(formula::Value t, double exponent, double top) {
  using formula::Op;
  using formula::Value;
  constexpr std::int32_t root_of_half = 0x3F3504F3;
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

std::shared_ptr<graph::Stage> resolve_gamma(const NodeData& node, const graph::Operands& in) {
  const auto full_scale = [](Type type) { return is_integer(type) ? static_cast<double>(highest(type)) : 1; };
  const double white = node.has("white") ? node.number("white") : full_scale(in[0].type);
  const Type type = type_argument(node).value_or(in[0].type);
  const double top = node.has("type") ? full_scale(type) : white;
  const double exponent = 1 / node.number("gamma");
  if (is_integer(in[0].type)) {
    return make_table(in[0], type, 1, static_cast<std::size_t>(std::min<double>(std::ceil(white) + 1, max_entries)),
                      [&](std::size_t /*table*/, std::size_t i) {
                        return top * std::pow(std::min(static_cast<double>(i) / white, 1.0), exponent);
                      });
  }
  return make_formula(in.elements, in[0].with_type(type),
                      [&](auto samples) { return power_curve(samples[0] / white, exponent, top); });
}

constexpr std::string_view lut_details =
    R"(A list serves all channels. A table for each channel is a row for each entry with a column for each channel, or a row
for each channel if it has more than four entries. Samples beyond the table get its last entry, so 12-bit data needs only
4096. The numbers are rounded and saturated to the result's type. On `u8` this gives the bytes of OpenCV's `LUT`.)";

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
                .types = {u8, u16},
                .parameters = {{.name = "table",
                                .kind = ParameterKind::matrix,
                                .help = "The results for the samples 0, 1, 2 and so on.",
                                .required = true,
                                .min = 1,
                                .max = max_entries},
                               type_parameter("The result's type. Default: the input's.")}},
       .check = check_lut,
       .resolve = resolve_lut},
      {.info = {.name = "gamma",
                .summary = "Gamma correction.",
                .details = gamma_details,
                .example = "gamma(2.2)",
                .parameters =
                    {{.name = "gamma",
                      .help = "Above 1 brightens, and below 1 darkens.",
                      .required = true,
                      .min = 0.01,
                      .max = 100},
                     {.name = "white",
                      .help =
                          "The input's full scale, such as 4095 for 12 bits. Default: 255, 65535 or 1, by its type."},
                     type_parameter(
                         "The result's type, whose full scale white becomes. Default: the input's, and white stays.")}},
       .check = check_gamma,
       .resolve = resolve_gamma}};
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
