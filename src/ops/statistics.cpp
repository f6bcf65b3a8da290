#include "ops/statistics.hpp"

#include <cmath>
#include <limits>
#include <pixlane/operators/measure.hpp>

#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/measurements.hpp"
#include "ops/parameters.hpp"
#include "ops/registry.hpp"
#include "ops/signed.hpp"

namespace pixlane {
namespace ops {
namespace {

using graph::Axes;
using graph::Expansion;
using graph::NodeData;
using graph::Operands;

constexpr double infinity = std::numeric_limits<double>::infinity();

Expansion::Value expand_histogram(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  const graph::Element image = steps.element(in[0]);
  auto stage = std::make_shared<Histogram>();
  stage->output = {Kind::array, u32, Format::unspecified, image.channels, Axes::rows};
  stage->bins = node.integer("bins");
  const bool integers = is_integer(image.type);
  const double low =
      image.type == i16 && !node.has("high") && node.number("low") == 0 ? -signed_offset : node.number("low");
  const double high =
      node.has("high") ? node.number("high") : static_cast<double>(integers ? highest(image.type) + 1 : 1);
  const double range = high - low;
  if (!(range >= std::numeric_limits<float>::min()))
    fail("histogram: high must be above low, but they are {} and {}", high, low);
  const double offset = image.type == i16 ? signed_offset : 0;
  stage->low = low + offset;
  stage->end = integers ? high + offset : std::nextafter(high, infinity);
  // Rounded up, so that a sample on a boundary never falls short of its bin.
  stage->scale = stage->bins / range;
  if (std::fma(stage->scale, range, -stage->bins) < 0) stage->scale = std::nextafter(stage->scale, infinity);
  stage->work = image.type == u8 ? 60 : 120;
  return steps.add(stage, {as_unsigned(steps, in[0])});
}

std::shared_ptr<graph::Stage> resolve_stats(const NodeData& node, const Operands& in) {
  return make_stats(node, in[0], Stats::sum);
}

Expansion::Value add_otsu_level(Expansion& steps, Expansion::Value image) {
  const graph::Element element = steps.element(image);
  auto stage = std::make_shared<OtsuLevel>();
  stage->output = graph::single_of(element.type, element.channels);
  return steps.add(stage, {level_counts(steps, image)});
}

Expansion::Value expand_otsu(const NodeData& node, Expansion& steps, const std::vector<Expansion::Value>& in) {
  using formula::Value;
  const graph::Element image = steps.element(in[0]);
  if (image.type != f32) return add_otsu_level(steps, in[0]);
  constexpr double bins = 256;
  const Expansion::Value totals = totals_of(node, steps, in[0]);
  const auto least_and_range = [&](formula::Builder& builder) {
    const Value least = load_column(builder, 1, Stats::minimum, image.channels);
    return std::pair(least, load_column(builder, 1, Stats::maximum, image.channels) - least);
  };
  const Expansion::Value bin = add_formula(steps, {in[0], totals}, image.with_type(u8), [&](auto samples) {
    const auto [least, range] = least_and_range(samples[0].builder());
    return apply(formula::Op::floor, (as_float(samples[0], range.domain()) - least) * (range.like(bins) / range));
  });
  return add_formula(steps, {add_otsu_level(steps, bin), totals}, graph::single_of(f32, image.channels),
                     [&](auto samples) {
                       const auto [least, range] = least_and_range(samples[0].builder());
                       return least + (as_float(samples[0], range.domain()) + 0.5) * (range / bins);
                     });
}

constexpr std::string_view histogram_details =
    R"(Gives `u32` counts of bins x channels. The bins are equally wide, and each holds its lower boundary. Samples below `low`,
from `high` on, and NaN are not counted, except that the last bin of an `f32` image holds `high` too, as NumPy's does. The
bin is `(sample - low) * scale` in `f64`, rounded down, where `scale` is `bins / (high - low)` rounded up.

With `low` and `high` left as they are, an `i16` image is counted over its whole range, from -32768. Its samples and both
limits have 32768 added before they are compared.)";

constexpr std::string_view stats_details =
    R"(Gives `f64` with a row for each channel. The rows go by the channels' order in memory, so row 0 of a BGR image is blue.
The deviation is that of the whole population, as in NumPy's `std`. A NaN makes all but the count NaN.

Integers add up exactly, and their squares are taken about the level nearest the mean. Floats add up in `f64` in one
order: pixel `x` of a row goes to partial sum `x % 32`, the upper half of those is added to the lower until one is left,
and the rows' totals then add up in the same way. Their squares are taken about each row's first sample, so a small
deviation beside a large mean keeps its digits. A flat image has the deviation 0.)";

constexpr std::string_view otsu_details =
    R"(Gives one row with a sample for each channel, of the image's type. That is the level that best parts the samples up to it from those
above: the first with the greatest `n0 * n1 * (mean0 - mean1)^2` in `f64`, or 0 for a flat image. That is OpenCV's level,
unless two are equally good but for rounding. In an operator of two inputs it stands for an image of that level, so
`threshold(otsu)` is `greater(in, otsu(in))`. On `i16` it is the level of the samples plus 32768, less that.

An `f32` image is counted in 256 bins from its minimum to its maximum, and the level is the centre of a bin, as in
scikit-image's `threshold_otsu`. A flat image gives its value, and a sample that is not finite gives NaN or infinity.)";

}  // namespace

std::string Tally::refuse_size(Size input) const {
  if (input.pixels() <= std::numeric_limits<std::uint32_t>::max()) return {};
  return fmt::format("an image must have fewer than 2^32 pixels, and this is {}x{}; take it in parts", input.width,
                     input.height);
}

std::shared_ptr<graph::Stage> make_stats(const NodeData& node, const graph::Element& input, int columns) {
  Stats stats;
  stats.output = {Kind::array, f64, Format::unspecified, columns, Axes::rows};
  stats.channels = input.channels;
  stats.type = input.type;
  stats.work = 8 * size_of(input.type);
  if (!has_own_sizes(node.inputs[0].data())) return std::make_shared<Stats>(stats);
  auto stage = std::make_shared<BoxStats>();
  stage->output = stats.output;
  stage->stats = stats;
  // Estimates count the samples of the output, and know nothing of the boxes.
  constexpr double typical_box_pixels = 128 * 128;
  stage->work = stats.work * typical_box_pixels / columns;
  stage->read_like(node.inputs[0].data());
  return stage;
}

Family statistics_family() {
  const std::vector<std::string_view> each_channel{"channel0", "channel1", "channel2", "channel3"};
  return {
      {.info = {.name = "histogram",
                .summary = "Counts each channel's samples in bins.",
                .details = histogram_details,
                .example = "histogram(bins=64)",
                .types = {u8, u16, i16, f32},
                .parameters = {{.name = "bins",
                                .kind = ParameterKind::integer,
                                .help = "How many bins.",
                                .default_value = 256.0,
                                .min = 1,
                                .max = 65536},
                               {.name = "low", .help = "Where the first bin starts.", .default_value = 0.0},
                               {.name = "high",
                                .help = "Where the last bin ends. Default: 256, 65536, 32768 or 1, by the type."}},
                .columns = each_channel},
       .expand = expand_histogram},
      {.info = {.name = "stats",
                .summary = "Each channel's minimum, maximum, mean and standard deviation.",
                .details = stats_details,
                .example = "stats",
                .types = {u8, u16, i16, f32},
                .columns = {"count", "minimum", "maximum", "mean", "deviation"}},
       .resolve = resolve_stats,
       .takes_own_sizes = true},
      {.info = {.name = "otsu",
                .summary = "The level that parts dark from bright, by Otsu's method.",
                .details = otsu_details,
                .example = "gray | otsu",
                .types = {u8, u16, i16, f32},
                .columns = each_channel},
       .expand = expand_otsu,
       .measures = true,
       .offsets_signed = true},
  };
}

}  // namespace ops

Node histogram(const Node& image, const HistogramOptions& options) {
  return apply(
      "histogram", {image},
      {{"bins", static_cast<double>(options.bins)}, {"low", options.low}, ops::number_argument("high", options.high)});
}

Node stats(const Node& image) { return apply("stats", {image}); }
Node otsu(const Node& image) { return apply("otsu", {image}); }

}  // namespace pixlane
