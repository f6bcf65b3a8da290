#include "ops/morphology.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <pixlane/operators/neighborhood.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/window.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Expansion;
using graph::NodeData;
/// Whether each place along a row or a column counts.
using Places = std::vector<bool>;

constexpr int max_element_side = 255;

/// The mask's columns.
std::vector<Places> mask_of(const NodeData& node) {
  const auto* given = std::get_if<Matrix>(&node.argument("shape"));
  const Size size = given != nullptr ? Size{std::ssize(*given), std::ssize(given->front())} : window_of(node);
  const std::string shape = given != nullptr ? "" : node.word("shape");
  const std::int64_t rx = size.width / 2;
  const std::int64_t ry = size.height / 2;
  const auto reach_of_row = [&](std::int64_t dy) -> std::int64_t {
    if (shape == "cross" && dy != 0) return 0;
    if (shape != "ellipse") return rx;
    if (ry == 0) return 0;
    const double part = static_cast<double>(ry * ry - dy * dy) * (1 / static_cast<double>(ry * ry));
    return static_cast<std::int64_t>(round_even(static_cast<double>(rx) * std::sqrt(part)));
  };
  std::vector<Places> columns(static_cast<std::size_t>(size.width));
  for (std::size_t y = 0; y < static_cast<std::size_t>(size.height); ++y) {
    const std::int64_t reach = reach_of_row(static_cast<std::int64_t>(y) - ry);
    for (std::size_t x = 0; x < columns.size(); ++x) {
      columns[x].push_back(given != nullptr ? (*given)[y][x] != 0
                                            : std::abs(static_cast<std::int64_t>(x) - rx) <= reach);
    }
  }
  return columns;
}

std::vector<Morphology::Run> runs_of(const Places& places) {
  std::vector<Morphology::Run> runs;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!places[i]) continue;
    if (i == 0 || !places[i - 1]) runs.push_back({static_cast<int>(i), 0});
    ++runs.back().count;
  }
  return runs;
}

std::vector<Morphology::Layer> layers_of(const std::vector<Places>& mask) {
  // Where each kind of column is, the lowest kinds first.
  std::map<std::pair<std::ptrdiff_t, Places>, Places> kinds;
  for (std::size_t x = 0; x < mask.size(); ++x) {
    const std::ptrdiff_t count = std::ranges::count(mask[x], true);
    if (count > 0) kinds.try_emplace({count, mask[x]}, mask.size()).first->second[x] = true;
  }
  std::vector<Morphology::Layer> layers;
  Places before(mask.front().size());
  for (const auto& [kind, columns] : kinds) {
    const Places& rows = kind.second;
    const bool extends = !layers.empty() && std::equal(before.begin(), before.end(), rows.begin(), std::less_equal());
    Places added = rows;
    for (std::size_t y = 0; y < added.size() && extends; ++y) added[y] = rows[y] && !before[y];
    layers.push_back({extends, runs_of(added), runs_of(columns)});
    before = rows;
  }
  return layers;
}

std::shared_ptr<graph::Stage> extreme(const NodeData& node, const graph::Element& input, bool dilates) {
  const std::vector<Places> mask = mask_of(node);
  auto stage = std::make_shared<Morphology>();
  stage->output = input;
  stage->dilates = dilates;
  stage->layers = layers_of(mask);
  const auto width = static_cast<int>(mask.size());
  const auto height = static_cast<int>(mask.front().size());
  double value = (dilates ? -1 : 1) * std::numeric_limits<double>::infinity();
  if (input.type != f32) value = static_cast<double>(dilates ? lowest(input.type) : highest(input.type));
  if (node.has("value")) value = saturate(node.number("value"), input.type);
  stage->halo = {height / 2, (height - 1) / 2, width / 2, (width - 1) / 2, node.choice<Border>("border"), value};

  double taps = 0;
  for (const Morphology::Layer& layer : stage->layers) {
    for (const Morphology::Run& run : layer.rows) taps += run.count;
    for (const Morphology::Run& run : layer.columns) taps += run.count;
  }
  stage->work = size_of(input.type) * (stage->is_rectangle() ? std::min(taps, 16.0) : taps) / 2;
  return stage;
}

template <bool... Dilates>
Expansion::Value expand(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  Expansion::Value value = in[0];
  ((value = steps.add(extreme(node, steps.element(value), Dilates), {value})), ...);
  return value;
}

void check_mask(const NodeData& node) {
  const auto* mask = std::get_if<Matrix>(&node.argument("shape"));
  if (mask == nullptr) return;
  for (const std::string_view name : {"size", "width", "height"}) {
    if (node.has(name)) fail("{}: a mask has a size of its own, so leave out {}", node.op->info.name, name);
  }
  const auto has_one = [](const auto& row) { return std::ranges::any_of(row, [](double w) { return w != 0; }); };
  if (std::ranges::none_of(*mask, has_one)) fail("{}: the mask is all zeros", node.op->info.name);
}

graph::Operator morphology(OperatorInfo info, decltype(graph::Operator::expand) stages) {
  info.types = {u8, u16, i16, f32};
  info.parameters = window_parameters(max_element_side);
  info.parameters.insert(info.parameters.begin() + 1,
                         {.name = "shape",
                          .kind = ParameterKind::matrix,
                          .help = "Which pixels of the window count: a name, or rows in which 0 means no.",
                          .default_value = std::string("rectangle"),
                          .min = 1,
                          .max = max_element_side,
                          .words = {"rectangle", "cross", "ellipse"}});
  info.parameters.push_back(border_parameter("constant"));
  info.parameters.push_back(border_value_parameter());
  info.parameters.back().help = "The sample outside the image, for border=constant. Default: one that never wins.";
  info.parameters.back().default_value = {};
  return {.info = std::move(info), .check = check_mask, .expand = stages};
}

constexpr std::string_view erode_details =
    "The window is anchored at `size / 2`. The shapes are those of OpenCV's `getStructuringElement`, and the result is "
    "that of its `erode`. NaN is passed on, and -0 is below +0. A rectangle costs little more as it grows; a cross or "
    "an ellipse costs in proportion to its width plus its height.";
constexpr std::string_view as_erode = "As `erode`, with the bytes of OpenCV's `dilate`. The mask is not flipped.";
constexpr std::string_view both_details =
    "Both steps have the same arguments, as in OpenCV's `morphologyEx`, and the second does not flip the mask. So a "
    "mask "
    "with an even side, or one that is not symmetric about its centre, moves shapes, as it does in OpenCV: `size=2` "
    "moves them a pixel down and to the right. Use an odd, symmetric mask to keep them in place.";

Node apply_morphology(std::string_view name, const Node& image, const MorphologyOptions& options) {
  return apply(name, {image},
               {number_argument("size", options.size),
                {"shape", options.shape.argument()},
                number_argument("width", options.width),
                number_argument("height", options.height),
                choice_argument(name, "border", options.border),
                number_argument("value", options.value)});
}

}  // namespace

Family morphology_family() {
  return {morphology({.name = "erode",
                      .summary = "The least sample in a window, which shrinks bright shapes.",
                      .details = erode_details,
                      .example = "erode(5, ellipse)"},
                     expand<false>),
          morphology({.name = "dilate",
                      .summary = "The greatest sample in a window, which grows bright shapes.",
                      .details = as_erode,
                      .example = "dilate(width=15, height=1)"},
                     expand<true>),
          morphology({.name = "open",
                      .summary = "erode and then dilate, which removes small bright shapes.",
                      .details = both_details,
                      .example = "gray | threshold(128) | open(3)"},
                     expand<false, true>),
          morphology({.name = "close",
                      .summary = "dilate and then erode, which fills small dark gaps.",
                      .details = both_details,
                      .example = "close(shape=[[0,1,0],[1,1,1],[0,1,0]])"},
                     expand<true, false>)};
}

}  // namespace ops

std::vector<std::uint32_t> ops::Morphology::mask() const {
  const auto bits_of = [](const std::vector<Run>& runs) {
    std::uint32_t bits = 0;
    for (const auto [first, count] : runs) bits |= ((1U << count) - 1) << first;
    return bits;
  };
  std::vector<std::uint32_t> all(static_cast<std::size_t>(halo.height()));
  std::uint32_t rows = 0;
  for (const Layer& layer : layers) {
    rows = (layer.extends ? rows : 0) | bits_of(layer.rows);
    for (std::size_t y = 0; y < all.size(); ++y) all[y] |= (rows >> y & 1) * bits_of(layer.columns);
  }
  return all;
}

Node erode(const Node& image, const MorphologyOptions& options) {
  return ops::apply_morphology("erode", image, options);
}
Node dilate(const Node& image, const MorphologyOptions& options) {
  return ops::apply_morphology("dilate", image, options);
}
Node open(const Node& image, const MorphologyOptions& options) { return ops::apply_morphology("open", image, options); }
Node close(const Node& image, const MorphologyOptions& options) {
  return ops::apply_morphology("close", image, options);
}

}  // namespace pixlane
