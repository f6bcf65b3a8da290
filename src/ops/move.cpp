#include "ops/move.hpp"

#include <pixlane/operators/geometry.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;
using graph::Operands;

constexpr double max_margin = 1 << 20;

std::shared_ptr<graph::Stage> resolve_crop(const NodeData& node, const Operands& in) {
  return std::make_shared<Crop>(
      in[0], Rect{node.integer("x"), node.integer("y"), node.integer("width"), node.integer("height")});
}

std::shared_ptr<graph::Stage> resolve_pad(const NodeData& node, const Operands& in) {
  auto stage = std::make_shared<Pad>();
  stage->output = in[0];
  stage->margin = {node.integer("top"),   node.integer("bottom"),        node.integer("left"),
                   node.integer("right"), node.choice<Border>("border"), saturate(node.number("value"), in[0].type)};
  return stage;
}

Expansion::Value add_flip(Expansion& steps, Expansion::Value image, bool x, bool y) {
  auto stage = std::make_shared<Flip>(x, y);
  stage->output = steps.element(image);
  stage->work = 2;
  return steps.add(stage, {image});
}

Expansion::Value expand_flip(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const bool x = node.choice<Axis>("axis") == Axis::x;
  return add_flip(steps, in[0], x, !x);
}

Expansion::Value expand_turns(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const int turns = node.integer("turns") & 3;
  if (turns % 2 == 0) return turns == 0 ? in[0] : add_flip(steps, in[0], true, true);
  auto stage = std::make_shared<QuarterTurn>();
  stage->output = steps.element(in[0]);
  stage->clockwise = turns == 1;
  stage->work = 20;
  return steps.add(stage, in);
}

}  // namespace

Crop::Crop(const graph::Element& element, const std::optional<Rect>& rect) : Stage(graph::Footprint::rows) {
  is_channelwise = true;
  output = element;
  cut_at = rect ? Point{rect->x, rect->y} : Point{};
  if (rect) size = {rect->height, rect->width};
}

std::string Crop::refuse_size(Size input) const {
  const Size end{corner().y + output_size(input).height, corner().x + output_size(input).width};
  if (end.width <= input.width && end.height <= input.height) return {};
  return fmt::format("the rectangle reaches to {}x{}, past the image's edge", end.width, end.height);
}

std::string Pad::refuse_size(Size input) const { return input.pixels() > 0 ? "" : "the image is empty"; }

Rows Pad::input_rows(Rows rows, Size input) const {
  const bool mirrors = margin.border == Border::mirror || margin.border == Border::reflect;
  const std::int64_t last = input.height - 1;
  const std::int64_t latest_begin = std::max<std::int64_t>(last - (mirrors ? margin.bottom : 0), 0);
  const std::int64_t earliest_last = std::min<std::int64_t>(mirrors ? margin.top : 0, last);
  return {std::clamp<std::int64_t>(rows.begin - margin.top, 0, latest_begin),
          std::clamp(rows.end - 1 - margin.top, earliest_last, last) + 1};
}

Family move_family() {
  const std::vector<Type> types{u8, u16, i16, i32, u32, f32};
  const auto margin = [](std::string_view name, std::string_view help) {
    return whole_parameter(name, help, 0, max_margin, 0);
  };
  return {
      {.info = {.name = "crop",
                .summary = "Cuts out a rectangle.",
                .details = "The rectangle must lie inside the image. Filters, pointwise operators, flips and turns "
                           "before it compute only the rows and columns that it needs, and a `resize` only the rows.",
                .example = "crop(10, 20, 64, 48)",
                .types = types,
                .parameters = {whole_parameter("x", "The rectangle's first column.", 0, max_side),
                               whole_parameter("y", "Its first row.", 0, max_side),
                               whole_parameter("width", "Its width.", 1, max_side),
                               whole_parameter("height", "Its height.", 1, max_side)}},
       .resolve = resolve_crop},
      {.info = {.name = "pad",
                .summary = "Adds a border.",
                .details = "The bytes of OpenCV's `copyMakeBorder`. A border may be wider than the image.",
                .example = "pad(8, 8, 16, 16, border=replicate)",
                .types = types,
                .parameters = {margin("top", "The rows added above."), margin("bottom", "The rows added below."),
                               margin("left", "The columns added on the left."),
                               margin("right", "The columns added on the right."), blank_border_parameter(),
                               border_value_parameter()}},
       .resolve = resolve_pad},
      {.info = {.name = "flip",
                .summary = "Mirrors the image.",
                .details = "`flip(x)` swaps left and right, and fuses with what comes before it. `flip(y)` swaps top "
                           "and bottom, and needs its input whole in memory. `rotate90(2)` does both.",
                .example = "flip(x)",
                .types = types,
                .parameters = {choice_parameter("axis", "The coordinate that is reversed.", {"x", "y"}, "")}},
       .expand = expand_flip},
      {.info = {.name = "rotate90",
                .summary = "Turns the image by quarter turns, clockwise.",
                .details = "The bytes of OpenCV's `rotate`; NumPy's `rot90` turns the other way. It needs its input "
                           "whole in memory. `warp` turns by any angle.",
                .example = "rotate90(-1)",
                .types = types,
                .parameters = {whole_parameter("turns", "How many; negative ones go counterclockwise.", -4, 4, 1)}},
       .expand = expand_turns},
  };
}

}  // namespace ops

Node crop(const Node& image, std::int64_t x, std::int64_t y, std::int64_t width, std::int64_t height) {
  return apply("crop", {image},
               {ops::number_argument("x", x), ops::number_argument("y", y), ops::number_argument("width", width),
                ops::number_argument("height", height)});
}

Node pad(const Node& image, int top, int bottom, int left, int right, const PadOptions& options) {
  return apply("pad", {image},
               {ops::number_argument("top", top),
                ops::number_argument("bottom", bottom),
                ops::number_argument("left", left),
                ops::number_argument("right", right),
                ops::choice_argument("pad", "border", options.border),
                {"value", options.value}});
}

Node flip(const Node& image, Axis axis) { return apply("flip", {image}, {ops::choice_argument("flip", "axis", axis)}); }

Node rotate90(const Node& image, int turns) {
  return apply("rotate90", {image}, {ops::number_argument("turns", turns)});
}

}  // namespace pixlane
