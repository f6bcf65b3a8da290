#include "ops/drawing.hpp"

#include <cstring>
#include <pixlane/operators/inspection.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;

std::vector<double> color_of(const NodeData& node, const graph::Element& image) {
  const auto channels = static_cast<std::size_t>(image.channels);
  if (const auto* list = std::get_if<std::vector<double>>(&node.argument("color"))) {
    if (list->size() != 1 && list->size() != channels)
      fail<TypeError>("draw_boxes: color has {} numbers, but the image is {}", list->size(), to_string(image.format));
    return list->size() == 1 ? std::vector(channels, list->front()) : *list;
  }
  std::vector color(channels, is_integer(image.type) ? static_cast<double>(highest(image.type)) : 1);
  if (channels >= 3) color[0] = color[2] = 0;
  return color;
}

Expansion::Value expand_draw_boxes(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element image = steps.element(in[0]);
  const graph::Element boxes = steps.element(in[1]);
  if (image.kind != Kind::image) fail<TypeError>("draw_boxes draws on an image, not on an array or a table");
  if (image.type != f32 && size_of(image.type) > 2)
    fail<TypeError>("draw_boxes draws on u8, u16, i16 or f32, not {}: add convert before it", to_string(image.type));
  auto stage = std::make_shared<DrawBoxes>();
  stage->output = image;
  stage->work = size_of(image.type);
  stage->thickness = node.integer("thickness");
  stage->has_corners = node.word("format") == "xyxy";
  stage->takes_table = boxes.kind == Kind::table;
  stage->takes_image = boxes.axes == graph::Axes::all && boxes.channels == 1;
  if (boxes.is_single() && boxes.columns() == 4) {
    stage->boxes_in_a_row = boxes.rows;
  } else if (!stage->takes_table && !stage->takes_image) {
    fail<TypeError>("draw_boxes: boxes must be a table of components, or rows of 4 numbers");
  }
  if (stage->takes_table && stage->has_corners) fail("draw_boxes: the boxes of a table are xywh; leave out format");

  for (std::byte* to = stage->color.data(); const double number : color_of(node, image)) {
    const double sample = saturate(number, image.type);
    const auto write = [&](auto value) { std::memcpy(to, &value, sizeof value); };
    if (image.type == f32) write(static_cast<float>(sample));
    if (image.type == u8) write(static_cast<std::uint8_t>(sample));
    if (size_of(image.type) == 2) write(static_cast<std::uint16_t>(static_cast<int>(sample)));
    to += size_of(image.type);
  }
  if (stage->takes_table || boxes.type == f32) return steps.add(stage, in);
  const auto as_it_is = [](auto samples) { return samples[0]; };
  return steps.add(stage, {in[0], add_formula(steps, {in[1]}, boxes.with_type(f32), as_it_is)});
}

constexpr std::string_view draw_boxes_details =
    R"(`boxes` is a table of `components`, `component_properties` or `keep`, or N rows of 4 numbers: another input, or a `param`.
Those are read as `f32`. The image is `u8`, `u16`, `i16` or `f32`.

A box covers the columns from `round(x)` up to but not including `round(x + width)`, and likewise the rows. Its outline
lies inside that, so with a thickness of 1 it is OpenCV's `rectangle` of a `Rect`. A box may reach past the image. One that
is empty or has a NaN is left out, and so are all of a table that had too little room.)";

}  // namespace

std::string DrawBoxes::refuse_size_beside(Size /*input*/, Size whole) const {
  if (!takes_image || whole.width == 4) return {};
  return fmt::format("boxes must be rows of 4 numbers, not of {}", whole.width);
}

Family drawing_family() {
  return {{.info = {.name = "draw_boxes",
                    .summary = "Draws the outlines of boxes on the image.",
                    .details = draw_boxes_details,
                    .example = "draw_boxes(in, gray | threshold(otsu) | components | keep(area >= 20))",
                    .inputs = {"image", "boxes"},
                    .types = {f64, i32, u32, u8, u16, i16, f32},
                    .parameters = {{.name = "color",
                                    .kind = ParameterKind::list,
                                    .help = "A number for each channel. Default: green, or white on gray.",
                                    .min = 1,
                                    .max = 4},
                                   whole_parameter("thickness", "The outline's width in pixels.", 1, 1 << 20, 1),
                                   choice_parameter("format", "A corner and a size, or two corners.", {"xywh", "xyxy"},
                                                    "xywh")}},
           .takes_arrays = true,
           .takes_tables = true,
           .expand = expand_draw_boxes}};
}

}  // namespace ops

Node draw_boxes(const Node& image, const Node& boxes, const DrawBoxesOptions& options) {
  if (options.format != BoxFormat::xywh && options.format != BoxFormat::xyxy)
    fail("draw_boxes: format must be xywh or xyxy");
  return apply("draw_boxes", {image, boxes},
               {{"color", options.color.empty() ? Argument() : Argument(options.color)},
                ops::number_argument("thickness", options.thickness),
                ops::choice_argument("draw_boxes", "format", options.format)});
}

}  // namespace pixlane
