// The functions of a formula that say where a sample is: channels, neighbours, and the pixel's place.
#include <array>
#include <cmath>
#include <pixlane/formula.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/formula.hpp"
#include "ops/functions.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

using formula::Builder;
using formula::Op;
using graph::Element;
using graph::Expansion;
using graph::NodeData;

/// A halo is kept in rings of whole rows.
constexpr double max_offset = 1024;
constexpr std::array<std::string_view, 4> colour_names{"red", "green", "blue", "alpha"};

/// `like` with other channels.
std::optional<Element> with_channels(const std::optional<Element>& like, int channels) {
  if (!like) return std::nullopt;
  if (like->kind == Kind::image) return plain_image(channels);
  return Element{like->kind, like->type, Format::unspecified, channels, like->axes};
}

Term picked(const NodeData& node, const Term& whole, int index) {
  if (whole.channels > 4) fail<TypeError>("{} takes 1 to 4 channels, not {}", node.op->info.name, whole.channels);
  if (index >= whole.channels)
    fail<TypeError>("{}: there is no channel {} among {}", node.op->info.name, index, whole.channels);
  return {whole.value.builder().of_channel(whole.value, index), 1, with_channels(whole.element, 1), whole.type};
}

Term channel_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  return picked(node, in[0], node.integer("index"));
}

template <Channel Which>
Term colour_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  const Format format = in[0].element ? in[0].element->format : plain_image(in[0].channels).format;
  const bool is_turned = format == Format::bgr || format == Format::bgra;
  const bool has_colour = is_turned || format == Format::rgb || format == Format::rgba;
  const bool has_alpha = format == Format::gray_alpha || format == Format::rgba || format == Format::bgra;
  if (!(Which == Channel::alpha ? has_alpha : has_colour)) {
    fail<TypeError>("{0}: {1} has no {0}; channel(x, n) takes one by its number", node.op->info.name,
                    format == Format::unspecified ? "an array" : to_string(format));
  }
  const int index = static_cast<int>(Which);
  return picked(node, in[0], Which == Channel::alpha ? in[0].channels - 1 : (is_turned ? 2 - index : index));
}

Term merge_term(const NodeData& node, Terms in, Builder& builder) {
  std::vector<Term> singles;
  for (const Term& part : in) {
    for (int index = 0; index < part.channels; ++index) singles.push_back(picked(node, part, index));
  }
  if (singles.size() > 4) fail<TypeError>("merge: an image has at most 4 channels, and these are {}", singles.size());
  Term term = combined(node, singles, builder.apply(Op::by_channel, alike(singles)));
  term.channels = static_cast<int>(singles.size());
  term.element = with_channels(term.element, term.channels);
  if (in[0].element && in[0].element->format == Format::bgr && term.element) term.element->format = Format::bgra;
  term.type = shared_type(singles);
  return term;
}

template <Op Place>
Term place_term(const NodeData& node, Terms in, Builder& builder) {
  if (!in.empty() && node.inputs[0].data().is_small)
    fail<TypeError>("{} takes an image, not a param or a measurement", node.op->info.name);
  return {builder.place(Place), 1, in.empty() ? std::nullopt : with_channels(in[0].element, 1)};
}

/// The operand in a type that holds it and the border's value.
Term stored_term(const NodeData& node, Terms in, Builder& /*builder*/) {
  Term stored = in[0];
  const double border = node.choice<Border>("border") == Border::constant ? node.number("value") : 0;
  if (stored.value.domain() == formula::Domain::truth) {
    stored.type = Type::boolean;
  } else if (stored.value.is_float() || (!stored.type && !(is_whole(border) && std::abs(border) < 0x1p32))) {
    stored.type = f32;
  } else if (!stored.type) {
    const formula::Bounds all =
        hull(stored.value.bounds(), {static_cast<std::int64_t>(border), static_cast<std::int64_t>(border)});
    for (const Type type : {u32, i32, u16, i16, u8}) {
      if (formula::Bounds::of(type).holds(all)) stored.type = type;
    }
    if (!stored.type) fail<TypeError>("at: its integer could pass 32 bits; put a cast such as f32(...) around it");
  }
  stored.value = to_sample(stored.value, stored.type.value_or(f32));
  return stored;
}

Expansion::Value expand_at(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  auto stage = std::make_shared<Shift>();
  stage->output = steps.element(in[0]);
  if (stage->output.channels > 4 || stage->output.axes != graph::Axes::all)
    fail<TypeError>("at takes an image of 1 to 4 channels");
  stage->dx = node.integer("dx");
  stage->dy = node.integer("dy");
  stage->halo = {std::max(-stage->dy, 0),       std::max(stage->dy, 0),
                 std::max(-stage->dx, 0),       std::max(stage->dx, 0),
                 node.choice<Border>("border"), saturate(node.number("value"), stage->output.type)};
  stage->bounds = steps.bounds(in[0]);
  if (stage->bounds && stage->halo.border == Border::constant) {
    const auto value = static_cast<std::int64_t>(stage->halo.value);
    stage->bounds = hull(*stage->bounds, {value, value});
  }
  return steps.add(stage, in);
}

template <Channel Which>
graph::Operator colour(std::string_view summary, std::string_view example) {
  return formula_function({.name = colour_names[static_cast<std::size_t>(Which)],
                           .summary = summary,
                           .details = "The image's format says which channel that is. It keeps the type.",
                           .example = example,
                           .inputs = {"x"}},
                          colour_term<Which>);
}

template <Op Place>
graph::Operator place_function(std::string_view name, std::string_view summary, std::string_view example) {
  graph::Operator op = formula_function(
      {.name = name,
       .summary = summary,
       .details =
           "It is an integer of the whole image or patch, also where that is computed in bands or chunks. Without an "
           "input it is that of the formula's own images.",
       .example = example},
      place_term<Place>);
  op.info.takes_number = false;
  op.optional_inputs = 1;
  return op;
}

}  // namespace

Family places_family() {
  graph::Operator merging = formula_function(
      {.name = "merge",
       .summary = "Makes an image of two to four channels.",
       .details =
           "Three channels are RGB, and four RGBA. An input may have several, so `merge(in, mask)` adds an alpha "
           "channel. It keeps the type that its inputs share; a number that fits counts as that type.",
       .example = "merge(blue, green, 255)",
       .inputs = {"a", "b", "c", "d"}},
      merge_term);
  merging.optional_inputs = 2;
  graph::Operator neighbour =
      formula_function({.name = "at",
                        .summary = "The value at a neighbouring pixel.",
                        .details = "`x` may be a formula, which is not rounded for this, though an integer must fit 32 "
                                   "bits. It keeps the type.",
                        .example = "at(in, 1, 0) - in",
                        .inputs = {"x"},
                        .parameters = {whole_parameter("dx", "How far to the right.", -max_offset, max_offset),
                                       whole_parameter("dy", "How far down.", -max_offset, max_offset),
                                       border_parameter(), border_value_parameter()}},
                       stored_term);
  neighbour.info.takes_number = neighbour.takes_lists = false;
  neighbour.expand = expand_at;
  graph::Operator by_number = formula_function({.name = "channel",
                                                .summary = "One channel, by its place in memory.",
                                                .details = "It keeps the type.",
                                                .example = "channel(in, 1)",
                                                .inputs = {"x"},
                                                .parameters = {whole_parameter("index", "From 0.", 0, 3)}},
                                               channel_term);
  by_number.info.takes_number = false;
  return {
      by_number,
      colour<Channel::red>("The red channel.", "red - green"),
      colour<Channel::green>("The green channel.", "2 * green - red - blue"),
      colour<Channel::blue>("The blue channel.", "blue > red"),
      colour<Channel::alpha>("The alpha channel.", "alpha(merge(in, 200))"),
      merging,
      neighbour,
      place_function<Op::column>("column", "The pixel's column, from 0.", "in * column / width"),
      place_function<Op::row>("row", "The pixel's row, from 0.", "where(row % 2 == 0, in, 0)"),
      place_function<Op::width>("width", "The image's width.", "where(column < width // 2, in, 0)"),
      place_function<Op::height>("height", "The image's height.", "in * row / height"),
  };
}

}  // namespace ops

Node channel(const Node& x, int index) { return apply("channel", {x}, {ops::number_argument("index", index)}); }
Node channel(const Node& x, Channel which) { return apply(ops::colour_names.at(static_cast<std::size_t>(which)), {x}); }
Node merge(const std::vector<Operand>& channels) { return apply("merge", {channels.begin(), channels.end()}); }

Node at(const Node& x, int dx, int dy, const AtOptions& options) {
  return apply("at", {x},
               {ops::number_argument("dx", dx),
                ops::number_argument("dy", dy),
                ops::choice_argument("at", "border", options.border),
                {"value", options.value}});
}

Node place::column() { return apply("column", {}); }
Node place::row() { return apply("row", {}); }
Node place::width() { return apply("width", {}); }
Node place::height() { return apply("height", {}); }

}  // namespace pixlane
