#include "ops/formats.hpp"

#include <cmath>
#include <pixlane/operators/formats.hpp>

#include "core/encoding.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/varying.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::NodeData;
using graph::Operands;

std::shared_ptr<graph::Stage> resolve_unpack(const NodeData& node, const Operands& in) {
  require_one_channel(node, in[0]);
  if (in[0].type == u16) return nullptr;
  if (!node.has("format")) fail("unpack: for rows of u8, give their format, such as unpack(Mono12p)");
  return std::make_shared<Unpack>(parse_format(node.word("format")), graph::Footprint::rows);
}

bool is_in_levels(const NodeData& node, Type type, double number) {
  return std::abs(number) > 2 && is_integer(type) && !node.has("white") && !node.node_argument("white");
}

void check_normalize(const NodeData& node) {
  if (node.has("std") && std::ranges::count(std::get<std::vector<double>>(node.argument("std")), 0) > 0)
    fail("normalize: std must not be 0");
  if (node.has("white") && node.number("white") == 0) fail("normalize: white must not be 0");
}

std::string_view refuse_normalize(const NodeData& node, const graph::Element& input, std::string_view name,
                                  const graph::Given& numbers) {
  if (name != "mean" && !numbers.all([](double each) { return each != 0; })) return "must not be 0";
  const bool are_fractions = numbers.all([&](double each) { return !is_in_levels(node, input.type, each); });
  return are_fractions ? "" : "is a fraction of white; for numbers in the image's own levels, add white=1";
}

std::shared_ptr<graph::Stage> resolve_normalize(const NodeData& node, const Operands& in) {
  using formula::Value;
  for (const std::string_view name : {"std", "mean"}) {
    if (const int count = numbers_of(node, in, name).count(); count != 1 && count != in[0].channels)
      fail<TypeError>("normalize: {} has {} numbers, and the image {} channel(s)", name, count, in[0].channels);
    if (const std::optional<std::size_t> given = node.node_argument(name)) {
      const graph::NodeData& source = node.inputs[node.operand_count() + *given].data();
      if (!source.has_no_image && is_in_levels(node, in[0].type, 3))
        fail("normalize: {} is a fraction of white, but a measurement is in the image's own levels; add white=1", name);
      continue;
    }
    for (const double value : std::get<std::vector<double>>(node.argument(name))) {
      if (!is_in_levels(node, in[0].type, value)) continue;
      fail(
          "normalize: {} is a fraction of white, so it cannot be {}; for numbers in the image's own levels, add "
          "white=1",
          name, value);
    }
  }
  return make_formula(in.elements, in[0].with_type(parse_type(node.word("type"))), [&](auto samples) {
    const auto number = [&](std::string_view name, int channel) {
      const Numbers all =
          numbers_of(node, in, name, static_cast<double>(is_integer(in[0].type) ? highest(in[0].type) : 1));
      return all.at(samples[0].builder(), channel % all.count());
    };
    const Value scale = by_channel(in[0].channels, [&](int c) {
      const Value product = number("white", c) * number("std", c);
      return as_float(product.like(1) / product);
    });
    const Value offset =
        by_channel(in[0].channels, [&](int c) { return as_float(-number("mean", c) / number("std", c)); });
    return fused(as_float(samples[0]), scale, offset);
  });
}

ParameterInfo channel_list(std::string_view name, std::string_view help) {
  return {
      .name = name, .kind = ParameterKind::list, .help = help, .required = true, .min = 1, .max = 4, .may_vary = true};
}

constexpr std::string_view unpack_details =
    R"(The formats are GenICam's, and the result is `u16` from 0 to 1023 or 4095. A Bayer format is packed as the `Mono` one of the
same ending. Each row must be whole bytes.

| format | bytes |
|---|---|
| `Mono10p`, `Mono12p` | one stream of bits, each pixel's lowest first: four pixels in five bytes, or two in three |
| `Mono10Packed`, `Mono12Packed` | two pixels in three bytes: the first's high 8 bits; the rest of the first from bit 0 and of the second from bit 4; the second's high 8 bits |

A view that has one of these formats is unpacked for any operator, and `u16` passes through. Only such a view is unpacked
box by box before `regions`.)";

constexpr std::string_view normalize_details =
    R"(`(sample / white - mean) / std`, as torchvision's `ToTensor` and `Normalize` give it. It is one `fma(sample, a, b)` in
`f32`, with `a = 1 / (white * std)` and `b = -mean / std` rounded from `f64`. `f16` is that result rounded again. The
numbers go with the channels in the image's own order, so put `rgb` first if it may be BGR.)";

}  // namespace

Unpack::Unpack(Format packing, graph::Footprint reads) : Stage(reads), format(packing) {
  output = {.type = u16};
  work = 4;
}

Size Unpack::output_size(Size input) const {
  if (!resamples()) return input;
  return {input.height, input.width / group_of(format, 0).bytes * group_of(format, 0).across};
}

std::string Unpack::refuse_size(Size input) const {
  const int bytes = group_of(format, 0).bytes;
  if (!resamples() || input.width % bytes == 0) return {};
  return fmt::format("a row must be a multiple of {} bytes, not {}", bytes, input.width);
}

Family formats_family() {
  return {
      {.info = {.name = "unpack",
                .summary = "Packed 10 or 12-bit samples to u16.",
                .details = unpack_details,
                .example = "unpack(Mono12p)",
                .types = {u8, u16},
                .parameters = {{.name = "format",
                                .kind = ParameterKind::choice,
                                .help = "How rows of u8 hold the samples.",
                                .words = {"mono10p", "mono12p", "mono10packed", "mono12packed"}}}},
       .resolve = resolve_unpack},
      {.info = {.name = "normalize",
                .summary = "Floats for a network: less a mean, over a deviation.",
                .details = normalize_details,
                .example = "normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], type=f16)",
                .types = {u8, u16, i16, f32},
                .parameters = {channel_list("mean", "One number, or one for each channel, as a fraction of white."),
                               channel_list("std", "The same for the standard deviation."),
                               {.name = "white",
                                .help = "The sample that counts as 1. Default: an integer type's greatest, else 1.",
                                .may_vary = true},
                               choice_parameter("type", "The result's type.", {"f32", "f16"}, "f32")}},
       .check = check_normalize,
       .refuse_given = refuse_normalize,
       .resolve = resolve_normalize},
      {.info = {.name = "channels_first",
                .summary = "Lays the result out as C x H x W.",
                .details = "It must come last. An image is allocated with a plane for each channel, and patches as one "
                           "array of N x C x H x W. The planes are written in the same pass.",
                .example = "resize(224, 224) | channels_first",
                .types = {u8, u16, i16, i32, u32, f32, f16}},
       .resolve = [](const NodeData&, const Operands&) { return std::shared_ptr<graph::Stage>(); },
       .layout = Layout::planar},
  };
}

}  // namespace ops

Node unpack(const Node& image, std::optional<Format> format) {
  return apply("unpack", {image}, {{"format", format ? Argument(std::string(to_string(*format))) : Argument()}});
}

Node normalize(const Node& image, const std::vector<double>& mean, const std::vector<double>& std,
               const NormalizeOptions& options) {
  return apply(
      "normalize", {image},
      {{"mean", mean}, {"std", std}, ops::number_argument("white", options.white), ops::type_argument(options.type)});
}

Node channels_first(const Node& image) { return apply("channels_first", {image}); }

}  // namespace pixlane
