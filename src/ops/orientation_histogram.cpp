#include "ops/orientation_histogram.hpp"

#include <cmath>
#include <numbers>

#include "ops/parameters.hpp"
#include "ops/registry.hpp"

namespace pixlane {
namespace ops {
namespace {

/// The cotangent of `part / whole` of a half turn; exact at 45, 90 and 135 degrees.
float cotangent(int part, int whole) {
  if (4 * part % whole == 0) return static_cast<float>(2 - 4 * part / whole);  // NOLINT(bugprone-integer-division)
  return static_cast<float>(1 / std::tan(std::numbers::pi * part / whole));
}

std::shared_ptr<graph::Stage> resolve_orientations(const graph::NodeData& node, const graph::Operands& in) {
  require_one_channel(node, in[0]);
  auto stage = std::make_shared<OrientationHistogram>();
  const int bins = node.integer("bins");
  stage->output = {Kind::array, f32, Format::unspecified, bins};
  stage->halo = {.top = 1, .bottom = 1, .left = 1, .right = 1};
  stage->cell = node.integer("cell");
  stage->period = {stage->cell, stage->cell};
  stage->bins = bins;
  stage->is_signed = node.flag("signed");
  stage->weight = node.choice<Vote>("weight");
  stage->interpolate = node.flag("interpolate");
  stage->bins_per_degree = static_cast<float>(bins / (stage->is_signed ? 360.0 : 180.0));
  stage->work = 60 + 4 * bins;

  // A boundary lies at `part / bins` of a half turn.
  const int step = stage->is_signed ? 2 : 1;
  for (int part = step; part < step * bins; part += step) {
    if (part < bins) stage->upper_cotangents.push_back(cotangent(part, bins));
    if (part > bins) stage->lower_cotangents.push_back(cotangent(part - bins, bins));
  }
  if (stage->is_signed) {
    stage->lower_first = bins / 2;
  } else {
    stage->lower_cotangents = stage->upper_cotangents;
  }
  return stage;
}

constexpr std::string_view orientations_details =
    R"(Takes one channel and gives an `f32` array of (height / cell) x (width / cell) x bins; partial cells are dropped. The
gradient is 3x3 Sobel with `mirror`, and a zero gradient casts no vote.

Bin `k` holds the angles from `k * w` up to but not including `(k + 1) * w`, where `w` is 180 / bins, or 360 / bins if
signed; unsigned, 180 degrees folds to 0. A gradient that points upwards is first turned half a turn, and has passed a
boundary if `dx <= dy * cot(boundary)` in `f32`, so 45 and 90 degrees are exact.

A vote is `sqrt(fma(dx, dx, dy * dy))`, or 1 for `weight=count`. With `interpolate` it is shared between the two nearest
bin centres, wrapping around: with `p = fma(angle, 1 / w, -0.5)`, the upper bin gets `vote * (p - floor(p))` and the lower
the rest. For integer images, votes and shares are rounded to 256ths and add exactly. For `f32` images they add row by row
within the cell.)";

}  // namespace

Family orientation_histogram_family() {
  return {{.info = {.name = "orientation_histogram",
                    .summary = "A histogram of gradient directions for each cell.",
                    .details = orientations_details,
                    .example = "gray | orientation_histogram(cell=8, bins=9)",
                    .types = {u8, u16, i16, f32},
                    .parameters = {whole_parameter("cell", "A cell's width and height in pixels.", 1, 4096, 8),
                                   whole_parameter("bins", "The bins of each cell.", 1, 360, 9),
                                   flag_parameter("signed", "Whether the bins cover 360 degrees, not 180."),
                                   choice_parameter("weight", "What a pixel's vote is.", {"magnitude", "count"},
                                                    "magnitude"),
                                   flag_parameter("interpolate", "Whether a vote is shared between two bins.")}},
           .resolve = resolve_orientations,
           .offsets_signed = true}};
}

}  // namespace ops

Node orientation_histogram(const Node& image, const OrientationHistogramOptions& options) {
  return apply("orientation_histogram", {image},
               {ops::number_argument("cell", options.cell), ops::number_argument("bins", options.bins),
                ops::flag_argument("signed", options.is_signed),
                ops::choice_argument("orientation_histogram", "weight", options.weight),
                ops::flag_argument("interpolate", options.interpolate)});
}

}  // namespace pixlane
