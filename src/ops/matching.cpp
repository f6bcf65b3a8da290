#include "ops/matching.hpp"

#include <pixlane/operators/inspection.hpp>

#include "core/fail.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

std::shared_ptr<graph::Stage> resolve_match_template(const graph::NodeData& node, const graph::Operands& in) {
  for (const graph::Element& each : in.elements) require_one_channel(node, each);
  if (in[0].type != in[1].type) {
    fail<TypeError>("match_template: the image is {} and the template {}; convert one of them", to_string(in[0].type),
                    to_string(in[1].type));
  }
  auto stage = std::make_shared<MatchTemplate>();
  stage->output = {.type = f32};
  stage->work = 1000 * size_of(in[0].type);
  return stage;
}

std::shared_ptr<graph::Stage> resolve_peak(const graph::NodeData& node, const graph::Operands& in) {
  require_one_channel(node, in[0]);
  auto stage = std::make_shared<Peak>();
  stage->output = {Kind::array, f64, Format::unspecified, Peak::columns, graph::Axes::rows};
  stage->work = 3 * size_of(in[0].type);
  return stage;
}

constexpr std::string_view match_template_details =
    R"(Takes two images of one channel and one type, and gives `f32` with a score from -1 to 1 for each place at which the
template lies wholly in the image: pixel (x, y) is for the template's top left corner there. The score is the normalised
cross-correlation of OpenCV's `TM_CCOEFF_NORMED` and scikit-image's `match_template`, so brightness and contrast don't
count. A perfect match is exactly 1. A flat template or a flat window gives 0, where OpenCV gives 1 for a flat template.

With the samples of `u8` less 128 and those of `u16` less 32768, all sums over a window of `n` pixels are exact.
`spread(a, b)` is `n * sum(a * b) - sum(a) * sum(b)`, and the score is `spread(x, t) / sqrt(spread(x, x) * spread(t, t))`,
in unfused `f64`. The template may have up to 2^20 pixels. On the CPU the time grows little with its size, and on a GPU in
proportion to its pixels.)";

constexpr std::string_view peak_details =
    R"(Takes one channel and gives one row of `f64`. `value`, `pixel_x` and `pixel_y` are those of the greatest sample, the first of
equal ones along the rows; NaN counts as minus infinity. `x` and `y` are the top of the parabola through that sample `b`
and its neighbours `a` and `c` along each axis: the index plus `(a - c) / (2 * ((a - b) + (c - b)))` in `f64`. They are
the index itself at the image's edge, and where that is not finite. For the least sample, take `peak(-in)`.)";

}  // namespace

std::string MatchTemplate::refuse_size_beside(Size input, Size whole) const {
  if (whole.pixels() == 0) return "the template is empty";
  if (whole.height > input.height || whole.width > input.width) {
    return fmt::format("the template is {}x{}, and does not fit in the image of {}x{}", whole.width, whole.height,
                       input.width, input.height);
  }
  if (whole.pixels() <= max_pixels) return {};
  return fmt::format("a template may have at most 2^20 pixels, and this is {}x{}", whole.width, whole.height);
}

Family matching_family() {
  return {{.info = {.name = "match_template",
                    .summary = "How well a template fits at each place, by normalised cross-correlation.",
                    .details = match_template_details,
                    .example = "g = gray; match_template(g, crop(g, 4, 2, 8, 8)) | peak",
                    .inputs = {"image", "template"},
                    .types = {u8, u16, i16}},
           .resolve = resolve_match_template},
          {.info = {.name = "peak",
                    .summary = "The greatest sample, and its position to a fraction of a pixel.",
                    .details = peak_details,
                    .example = "gray | gaussian(sigma=2) | peak",
                    .types = {u8, u16, i16, f32},
                    .columns = {"x", "y", "value", "pixel_x", "pixel_y"}},
           .resolve = resolve_peak}};
}

}  // namespace ops

Node match_template(const Node& image, const Node& pattern) { return apply("match_template", {image, pattern}); }
Node peak(const Node& image) { return apply("peak", {image}); }

}  // namespace pixlane
