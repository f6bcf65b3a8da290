// The stages that sum up a whole image: histogram, stats, Otsu's level and a percentile's.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>

#include "ops/regions.hpp"

namespace pixlane::ops {

/// A summary whose counts and sums need the pixels to number less than 2^32.
struct Tally : graph::Stage {
  Tally() : Stage(graph::Footprint::pixel, graph::Merge::summary) {}

  std::string refuse_size(Size input) const override;
};

/// Rows of counts. A sample from `low` up to but not including `end` is in the bin `(sample - low) * scale`, in `f64`,
/// rounded down and at most the last.
struct Histogram : Tally {
  int bins = 0;
  double low = 0;
  double end = 0;
  double scale = 1;

  /// `bins` for a sample that is in none.
  int bin_of(double sample) const {
    return sample >= low && sample < end ? static_cast<int>(std::min<double>((sample - low) * scale, bins - 1)) : bins;
  }
  Size output_size(Size /*input*/) const override { return {bins, 1}; }
  std::unique_ptr<graph::Merger> merger() const override;
};

/// A row for each channel: count, minimum, maximum, mean and standard deviation, and the sum if the output has a sixth
/// column. `integer_stats` and `float_stats` have
/// the arithmetic, in which nothing is fused but where it says so.
struct Stats : Tally {
  enum Column : std::uint8_t { count, minimum, maximum, mean, deviation, sum, columns };

  /// A sum of floats is in `f64`: item i goes to partial sum `i % partial_sums`, and the upper half of those is added
  /// to the lower until one is left.
  static constexpr int partial_sums = 32;

  int channels = 1;
  /// Nothing reads the extremes or the deviation, so a kernel may leave them wrong.
  bool needs_only_sums = false;
  /// For pieces, on the CPU alone: its rows are `Totals`, each with one for every channel. An integer image has one row
  /// of them, and an `f32` image one for each of its own.
  bool gives_totals = false;
  /// The input's: `u8`, `u16`, `i16`, `f32`, `i32` or `u32`. The last two add up as floats do, and the Totals of `i16`
  /// are of its samples plus 32768.
  Type type = u8;

  bool is_float() const { return size_of(type) == 4; }

  Size output_size(Size input) const override { return {gives_totals ? (is_float() ? input.height : 1) : channels, 1}; }
  std::unique_ptr<graph::Merger> merger() const override;
};

/// The Stats of the part of each box that is inside the frame, or zeros if there is none.
struct BoxStats : RectReader {
  Stats stats;

  Size output_size(Size input) const override { return stats.output_size(input); }
  std::string refuse_size(Size input) const override { return stats.refuse_size(input); }
};

/// The stage of `node`'s first input, which is `input`, with this many columns. It is BoxStats after a `regions` that
/// has no size.
std::shared_ptr<graph::Stage> make_stats(const graph::NodeData& node, const graph::Element& input, int columns);

/// Of one channel. `Sum` is `std::uint64_t`, which is exact, or `double` for one row of floats.
template <class Sum>
struct Totals {
  Sum sum = 0;
  /// For floats, `fma(d, d, squares)` of each sample's distance `d` from `first`, which is the row's first. The squares
  /// of the samples themselves would lose a small deviation beside a large mean.
  Sum squares = 0;
  Sum first = 0;
  /// For `f32` these are `ordered_bits`, and for `u32` the samples less 2^31.
  std::int32_t least = std::numeric_limits<std::int32_t>::max();
  std::int32_t greatest = std::numeric_limits<std::int32_t>::min();

  void include(std::int32_t low, std::int32_t high) {
    least = std::min(least, low);
    greatest = std::max(greatest, high);
  }
  /// For integers.
  void add(const Totals& more) {
    sum += more.sum;
    squares += more.squares;
    include(more.least, more.greatest);
  }
};

/// Puts the bits of floats in the floats' order, with -0 below +0 and NaNs at both ends. It is its own inverse.
inline std::int32_t ordered_bits(std::int32_t bits) { return bits ^ (bits >> 31 & 0x7FFFFFFF); }

using StatsRow = std::array<double, Stats::columns>;

StatsRow integer_stats(const Totals<std::uint64_t>& all, Size image, Type type);
/// From one channel's Totals of each row, which are `step` apart.
StatsRow float_stats(const Totals<double>* rows, std::int64_t step, Size image, Type type);

/// From a histogram with a bin for each level. For each channel it gives the first level that has the greatest
/// `(n0 n1) (d d)`, where `n0` samples are at most that and `n1` above, and `d` is the difference of their means in
/// `f64`. With no such split it gives 0.
struct OtsuLevel : graph::Stage {
  OtsuLevel() : Stage(graph::Footprint::pixel) { whole_input = 0; }

  Size output_size(Size /*input*/) const override { return {1, 1}; }
  bool runs_on_tiles() const override { return false; }
};

/// From a histogram with a bin for each level. For each channel it gives a row of two `f64`: the level of one sample in
/// rising order, and how many of that level's samples come after it. Of `n` samples that is number
/// `floor((n - 1) * (percent / 100))`, and with none the level is NaN. Samples that do not count must be in bin 0.
struct Rank : graph::Stage {
  Rank() { whole_input = 0; }

  double percent = 0;
  /// These three are small inputs, if it has them. The percent as one `f64`, which is clamped, with 0 for NaN.
  std::optional<std::size_t> percent_input;
  /// Stats whose sum is `n`, in one row or in one for each channel. Without them all samples count.
  std::optional<std::size_t> count_input;
  bool counts_by_channel = false;
  /// An earlier Rank, whose second column says how many samples come after the one that is wanted.
  std::optional<std::size_t> earlier_input;
  /// Whether the last bin holds NaN, any of which makes the last sample the one that is wanted.
  bool last_is_nan = false;
  int levels = 0;
  int channels = 1;

  Size output_size(Size /*input*/) const override { return {channels, 1}; }
  bool runs_on_tiles() const override { return false; }
};

}  // namespace pixlane::ops
