#include "ops/regions.hpp"

#include <algorithm>
#include <cmath>
#include <pixlane/formula.hpp>
#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/resize.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::BoxNumbers;
using graph::NodeData;

constexpr const char* unreadable_boxes = "are in device memory, where they cannot be checked";
constexpr const char* not_finite = "has a value that is not finite";

/// Absent for upright boxes.
std::optional<projection::Form> form_of(const NodeData& node) {
  const int index = node.choice<int>("format") - static_cast<int>(BoxFormat::rotated);
  return index >= 0 ? std::optional(static_cast<projection::Form>(index)) : std::nullopt;
}

int box_columns(const NodeData& node) {
  const std::optional<projection::Form> form = form_of(node);
  return form ? projection::columns_of(*form) : 4;
}

void check_regions(const NodeData& node) {
  if (node.has("width") != node.has("height"))
    fail("regions: {} is missing; write regions(width, height)", node.has("width") ? "height" : "width");
  if (form_of(node) && !node.has("width")) fail("regions: format={} needs a width and a height", node.word("format"));
  if (!node.takes_boxes() && node.choice<BoxFormat>("format") != BoxFormat::xywh)
    fail("regions: the boxes of a table are xywh, not {}", node.word("format"));
  const Fit fit = fit_of(node);
  const Interpolation method = method_of(node);
  if (!node.has("width") &&
      (fit != Fit::stretch || method != Interpolation::linear || node.flag("antialias") || node.flag("alpha")))
    fail("regions: method, fit, antialias and alpha need a width and a height");
  if (!form_of(node)) return;
  if (method == Interpolation::area || method == Interpolation::lanczos || node.flag("antialias"))
    fail("regions: format={} is sampled as by warp, with linear, nearest or cubic and no antialias",
         node.word("format"));
  if (form_of(node) >= projection::Form::affine && fit != Fit::stretch)
    fail("regions: format={} takes no fit, since the matrix places the patch", node.word("format"));
}

/// The default room of `components` would be tens of thousands of patches, and that of `keep` is far less.
Node with_little_room(const Node& table) {
  const graph::Operator* op = table.data().op;
  if (op == nullptr || !op->has_spare_rows) fail("regions: boxes must be a table of components or of keep");
  return op->takes_tables || table.data().has("limit") ? table : keep(table, field(table, "area") > 0);
}

std::shared_ptr<graph::Stage> make_regions(const NodeData& node, const graph::Element& image, const Scaling& scaling) {
  const Size size{node.integer("height"), node.integer("width")};
  if (const std::optional<projection::Form> form = form_of(node)) {
    auto stage = std::make_shared<ProjectedRegions>();
    stage->output = image;
    stage->size = size;
    stage->form = *form;
    stage->invalid = node.choice<InvalidBox>("invalid");
    stage->border = *form >= projection::Form::affine ? Border::constant : Border::replicate;
    stage->scaling = scaling;
    stage->method = scaling.method;
    stage->work = sampling_work(scaling.method) / image.channels;
    if (const std::string why = stage->refuse_size(size); !why.empty()) fail("regions: {}", why);
    return stage;
  }
  const std::optional<resampling::Filter> filter = filter_for(scaling.method, node.flag("antialias"));
  auto stage = filter ? std::make_shared<FilteredRegions>() : std::make_shared<Regions>();
  stage->output = image;
  stage->size = size;
  stage->scaling = scaling;
  stage->scaling.filter = filter;
  if (filter) stage->longest_side = Regions::longest_filtered_side;
  stage->work = stage->scaling.work();
  stage->read_like(node);
  return stage;
}

graph::Expansion::Value expand_regions(const NodeData& node, graph::Expansion& steps,
                                       const std::vector<graph::Expansion::Value>& in) {
  if (has_own_sizes(node)) return in[0];
  return add_scaled(node, steps, in[0], [&](const graph::Element& image, const Scaling& scaling) {
    return make_regions(node, image, scaling);
  });
}

/// Rounds to nearest even in the default rounding mode, for values within 2^51.
std::int64_t whole(double value) { return static_cast<std::int64_t>((value + 0x1.8p52) - 0x1.8p52); }

bool are_finite(const BoxNumbers& box) {
  return std::ranges::all_of(box, [](double value) { return std::isfinite(value); });
}

constexpr std::string_view regions_details =
    R"(Crops each box and resizes the crop as an image of its own, as `resize` does. What follows in the pipeline runs on each
patch, and the result is one array of all patches, frame by frame. The boxes come with each call, or from the table
`boxes`; none give an empty array.

Corners are rounded to whole pixels, ties to even. Parts of a box outside the frame repeat the frame's edge. A box is
invalid if it has no area, a value that is not finite, or a corner farther than 2^29 from the origin. Boxes in device
memory need `invalid=zero`, since the host cannot check them without waiting for the device.

| format | a box | outside the frame | also invalid if |
|---|---|---|---|
| `rotated` | centre x and y, width, height, degrees clockwise | its edge | a side is not positive |
| `quad` | x and y of four corners, clockwise from the top left | its edge | it is not convex |
| `affine`, `perspective` | a 2x3 or 3x3 matrix from the frame to the patch | 0 | it has no inverse |

These four are sampled as by `warp`, and a matrix gives the bytes of `warp` with that matrix. The corners of the first two
are not rounded, and become the patch's outer corners. Pixel `x` reaches from `x` to `x + 1` there, as it does for `xywh`.

`method`, `fit`, `antialias`, `alpha` and `value` are those of `resize`, with the same bytes, except that `area` adds along
the rows first and may round otherwise. With any method but plain `linear`, a box with a side of more than 16,384 pixels is
invalid. A side that `fit` would round to 0 gets one pixel. Turned boxes take `linear`, `nearest` and `cubic`; for `fit`,
their sides are rounded down to whole pixels, and a quad's are the longer of each two that face each other.

Without a size, the next operator must be `stats`, `mean`, `std`, `sum`, `min` or `max`. It then measures the pixels of
each upright box that are inside the frame, and gives zeros where there are none.)";

}  // namespace

bool has_own_sizes(const NodeData& node) {
  return node.op != nullptr && node.op->box_columns != nullptr && !node.has("width");
}

void RectReader::read_like(const NodeData& regions) {
  format = regions.choice<BoxFormat>("format");
  invalid = regions.choice<InvalidBox>("invalid");
}

std::optional<Rect> RectReader::window_of(const BoxNumbers& box) const {
  const double right = format == BoxFormat::xywh ? box[2] + box[0] : box[2];
  const double bottom = format == BoxFormat::xywh ? box[3] + box[1] : box[3];
  const auto is_near = [](double corner) { return std::abs(corner) <= max_corner; };
  if (!is_near(box[0]) || !is_near(box[1]) || !is_near(right) || !is_near(bottom)) return std::nullopt;
  const Rect rect{whole(box[0]), whole(box[1]), whole(right) - whole(box[0]), whole(bottom) - whole(box[1])};
  if (std::min(rect.width, rect.height) <= 0 || std::max(rect.width, rect.height) > longest_side) return std::nullopt;
  return rect;
}

const char* RectReader::refuse_box(const BoxNumbers* box) const {
  if (invalid == InvalidBox::zero) return nullptr;
  if (box == nullptr) return unreadable_boxes;
  if (window_of(*box)) return nullptr;
  if (!are_finite(*box)) return not_finite;
  if (std::ranges::any_of(*box, [](double value) { return std::abs(value) > max_corner / 2; })) return "is too far out";
  const bool sized = format == BoxFormat::xywh;
  const auto [shorter, longer] =
      std::minmax({(*box)[2] - (sized ? 0 : (*box)[0]), (*box)[3] - (sized ? 0 : (*box)[1])});
  return shorter >= 1 && longer > Regions::longest_filtered_side ? "has a side of more than 16384 pixels"
                                                                 : "has no area";
}

std::optional<Rect> RectReader::window_at_a_glance(std::span<const float> boxes) const {
  // A call may check thousands of boxes, so both axes go through one vector, without a branch.
  using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;
  const double share_of_corner = format == BoxFormat::xywh ? 1 : 0;
  Pair least = Pair{} + max_corner;
  Pair most = -least;
  Pair shortest = least;
  Pair longest = most;
  // Only to notice a NaN, which the comparisons lose.
  Pair total{};
  for (std::size_t i = 0; i < boxes.size(); i += 4) {
    const Pair begin{boxes[i], boxes[i + 1]};
    const Pair end = Pair{boxes[i + 2], boxes[i + 3]} + share_of_corner * begin;
    const Pair side = end - begin;
    least = least < begin ? least : begin;
    most = most > end ? most : end;
    shortest = shortest < side ? shortest : side;
    longest = longest > side ? longest : side;
    total += side;
  }
  for (const int axis : {0, 1}) {
    // Sides of two pixels survive any rounding.
    if (!(total[axis] > 0) || shortest[axis] < 2 || longest[axis] > static_cast<double>(longest_side - 2) ||
        least[axis] < -max_corner || most[axis] > max_corner) {
      return std::nullopt;
    }
  }
  return rect_from({whole(least[1]), whole(most[1])}, {whole(least[0]), whole(most[0])});
}

framing::Framing Regions::framing_of(const Rect& window) const {
  return framing::of_box(scaling.fit, static_cast<double>(window.height), static_cast<double>(window.width),
                         static_cast<int>(size.height), static_cast<int>(size.width));
}

framing::Framing ProjectedRegions::framing_of(const BoxNumbers& box) const {
  const auto number = [&](int i) { return box[static_cast<std::size_t>(i)]; };
  const auto [height, width] =
      scaling.fit == framing::Rule::stretch ? projection::Sides{1, 1} : projection::sides_of(form, number);
  return framing::of_box(scaling.fit, height, width, static_cast<int>(size.height), static_cast<int>(size.width));
}

projection::Backward ProjectedRegions::matrix_of(const BoxNumbers& box) const {
  const auto [down, across] = framing_of(box);
  return projection::of_box(
      form, [&](int i) { return box[static_cast<std::size_t>(i)]; }, across.length, down.length);
}

const char* ProjectedRegions::refuse_box(const BoxNumbers* box) const {
  if (invalid == InvalidBox::zero) return nullptr;
  if (box == nullptr) return unreadable_boxes;
  if (matrix_of(*box).is_valid) return nullptr;
  if (!are_finite(*box)) return not_finite;
  if (form == projection::Form::rotated) return "has no area, or is too far out";
  return form == projection::Form::quad ? "is not convex" : "has no inverse";
}

std::optional<Rect> ProjectedRegions::window_of(const BoxNumbers& box) const {
  const projection::Backward matrix = matrix_of(box);
  if (!matrix.is_valid) return std::nullopt;
  if (!is_affine(matrix)) return Rect{0, 0, reach, reach};
  const framing::Framing scaled = framing_of(box);
  // The positions of an affine map rise or fall along each axis, also when they are rounded, so the corners bound them.
  const auto span = [&](const float* row) {
    std::array<float, 4> at{};
    for (std::size_t k = 0; k < at.size(); ++k) {
      const auto x = static_cast<float>(k % 2 == 0 ? 0 : scaled.across.length - 1);
      const auto y = static_cast<float>(k < 2 ? 0 : scaled.down.length - 1);
      at[k] = std::clamp<float>(std::fma(row[0], x, std::fma(row[1], y, row[2])), -reach, reach);
    }
    // The pixels that are blended, and those that a kernel's wide loads reach.
    constexpr std::int64_t margin = 8;
    const auto [least, most] = std::ranges::minmax(at);
    return Range{static_cast<std::int64_t>(least) - margin, static_cast<std::int64_t>(most) + margin};
  };
  return rect_from(span(matrix.m + 3), span(matrix.m));
}

Family regions_family() {
  const auto side = [](std::string_view name, std::string_view help) -> ParameterInfo {
    return {.name = name, .kind = ParameterKind::integer, .help = help, .min = 1, .max = max_side};
  };
  std::vector<ParameterInfo> parameters{
      side("width", "A patch's width. Without a size, each box is measured at its own."),
      side("height", "A patch's height."),
      choice_parameter("format", "What the numbers of a box are.",
                       {"xywh", "xyxy", "rotated", "quad", "affine", "perspective"}, "xywh"),
      choice_parameter("invalid", "Whether an invalid box is an error or a patch of zeros.", {"error", "zero"},
                       "error"),
      {.name = "boxes",
       .kind = ParameterKind::node,
       .help = "A table of components or keep. Default: the call's boxes.",
       .named_only = true}};
  for (ParameterInfo& parameter : scaling_parameters()) {
    std::erase(parameter.words, "inside");
    parameter.named_only = true;
    parameters.push_back(std::move(parameter));
  }
  return {{.info = {.name = "regions",
                    .summary = "Cuts out each box as a patch of one size.",
                    .details = regions_details,
                    .example = "gray | regions(24, 24)",
                    .types = {u8, u16, i16, f32},
                    .parameters = std::move(parameters)},
           .box_columns = box_columns,
           .check = check_regions,
           .expand = expand_regions,
           .unnamed_parameters = 2,
           .adapt_argument = with_little_room,
           .defers_boxes = has_own_sizes}};
}

namespace {

Node apply_regions(const Node& image, std::vector<NamedArgument> arguments, const RegionsOptions& options) {
  std::ranges::move(scaling_arguments({options.method, options.fit, options.antialias, options.alpha, options.value}),
                    std::back_inserter(arguments));
  arguments.push_back(choice_argument("regions", "format", options.format));
  arguments.push_back(choice_argument("regions", "invalid", options.invalid));
  return apply("regions", {image}, std::move(arguments), node_argument("boxes", options.boxes));
}

}  // namespace
}  // namespace ops

Node regions(const Node& image, std::int64_t width, std::int64_t height, const RegionsOptions& options) {
  return ops::apply_regions(image, {{"width", static_cast<double>(width)}, {"height", static_cast<double>(height)}},
                            options);
}

Node regions(const Node& image, const RegionsOptions& options) { return ops::apply_regions(image, {}, options); }

}  // namespace pixlane
