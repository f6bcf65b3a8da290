// From the totals of an image's parts to its stats, and the mergers of stats and histogram.
#include <bit>
#include <cmath>
#include <numeric>

#include "core/samples.hpp"
#include "graph/node.hpp"
#include "ops/statistics.hpp"

namespace pixlane::ops {
namespace {

/// Adds up `item(0)` to `item(count - 1)` in the order that Stats::partial_sums describes.
template <class Item>
double ordered_sum(std::int64_t count, const Item& item) {
  std::array<double, Stats::partial_sums> sums{};
  for (std::int64_t i = 0; i < count; ++i) sums[static_cast<std::size_t>(i) % sums.size()] += item(i);
  for (std::size_t half = sums.size() / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) sums[i] += sums[half + i];
  }
  return sums[0];
}

graph::Partial bytes_of_rows(const ConstView& packed_rows) {
  return {packed_rows.data(), packed_rows.data() + packed_rows.spec().bytes()};
}

class HistogramMerger final : public graph::Merger {
 public:
  explicit HistogramMerger(const Histogram& stage) : stage_(std::make_shared<Histogram>(stage)) {}

  Node measure(const Node& piece) const override { return graph::stage_node(stage_, {piece}, "histogram"); }
  graph::Partial summarize(const ConstView& /*piece*/, const ConstView& counts, const Rect& /*place*/) const override {
    return bytes_of_rows(counts);
  }
  void combine(graph::Partial& total, const graph::Partial& more) const override {
    total.resize(more.size());
    auto* const counts = reinterpret_cast<std::uint32_t*>(total.data());
    std::transform(counts, counts + total.size() / 4, reinterpret_cast<const std::uint32_t*>(more.data()), counts,
                   std::plus());
  }
  Image result(const graph::Partial& total, Size image) const override {
    Image counts(graph::spec_of(stage_->output, stage_->output_size(image)));
    std::ranges::copy(total, counts.data());
    return counts;
  }

 private:
  std::shared_ptr<const Histogram> stage_;
};

/// A piece's Partial is its first row's index, and its Totals.
template <class Sum>
class StatsMerger final : public graph::Merger {
 public:
  explicit StatsMerger(const Stats& stage) : output_(stage.output), totals_(std::make_shared<Stats>(stage)) {
    totals_->gives_totals = true;
    totals_->output.channels = stage.channels * static_cast<int>(sizeof(Totals<Sum>) / sizeof(double));
  }

  /// A row of floats adds up in one order.
  bool needs_whole_rows() const override { return totals_->is_float(); }
  Node measure(const Node& piece) const override { return graph::stage_node(totals_, {piece}, "stats"); }

  graph::Partial summarize(const ConstView& /*piece*/, const ConstView& totals, const Rect& place) const override {
    const auto* first = totals.row<Totals<Sum>>(0);
    graph::Partial partial;
    graph::write_list(partial, std::vector{place.y});
    graph::write_list(partial, std::vector(first, first + totals.height() * totals_->channels));
    return partial;
  }

  Image result(const graph::Partial& total, Size image) const override {
    const std::int64_t channels = totals_->channels;
    std::vector<Totals<Sum>> all(static_cast<std::size_t>((totals_->is_float() ? image.height : 1) * channels));
    for (std::span<const std::byte> rest = total; !rest.empty();) {
      const std::int64_t y = graph::read_list<std::int64_t>(rest).front();
      const auto own = graph::read_list<Totals<Sum>>(rest);
      if (totals_->is_float()) {
        std::ranges::copy(own, all.begin() + y * channels);
      } else {
        for (std::size_t c = 0; c < own.size(); ++c) all[c].add(own[c]);
      }
    }
    Image table(graph::spec_of(output_, {channels, 1}));
    for (std::int64_t c = 0; c < channels; ++c) {
      if constexpr (std::is_integral_v<Sum>) {
        std::copy_n(integer_stats(all.data()[c], image, totals_->type).data(), output_.channels, table.row<double>(c));
      } else {
        std::copy_n(float_stats(all.data() + c, channels, image, totals_->type).data(), output_.channels,
                    table.row<double>(c));
      }
    }
    return table;
  }

 private:
  graph::Element output_;
  std::shared_ptr<Stats> totals_;
};

}  // namespace

StatsRow integer_stats(const Totals<std::uint64_t>& all, Size image, Type type) {
  // The squares about the level nearest the mean are exact, though a term may wrap, and what is left to take from them
  // is at most half of them.
  const auto n = static_cast<std::uint64_t>(image.pixels());
  const std::uint64_t level = (all.sum + n / 2) / n;
  const auto squares = static_cast<double>(all.squares - 2 * level * all.sum + n * level * level);
  const auto rest = static_cast<double>(static_cast<std::int64_t>(all.sum - n * level));
  const auto pixels = static_cast<double>(n);
  const auto offset = static_cast<double>(lowest(type));
  const double sum = static_cast<double>(all.sum) + offset * pixels;
  return {pixels,
          all.least + offset,
          all.greatest + offset,
          sum / pixels,
          std::sqrt((squares - rest * rest / pixels) / pixels),
          sum};
}

StatsRow float_stats(const Totals<double>* rows, std::int64_t step, Size image, Type type) {
  const auto width = static_cast<double>(image.width);
  const auto pixels = static_cast<double>(image.pixels());
  const double sum = ordered_sum(image.height, [&](std::int64_t y) { return rows[y * step].sum; });
  const double mean = sum / pixels;
  // A row's squares about its own mean, and that mean's distance from the image's.
  const double squares = ordered_sum(image.height, [&](std::int64_t y) {
    const Totals<double>& row = rows[y * step];
    const double above_first = row.sum - width * row.first;
    const double apart = (row.first - mean) + above_first / width;
    return (row.squares - above_first * above_first / width) + width * (apart * apart);
  });
  Totals<double> all;
  for (std::int64_t y = 0; y < image.height; ++y) all.include(rows[y * step].least, rows[y * step].greatest);
  const auto sample_of = [&](std::int32_t key) -> double {
    return type == f32 ? std::bit_cast<float>(ordered_bits(key)) : key + (type == u32 ? 0x1p31 : 0);
  };
  double least = sample_of(all.least);
  double greatest = sample_of(all.greatest);
  if (std::isnan(least) || std::isnan(greatest)) least = greatest = std::numeric_limits<double>::quiet_NaN();
  const bool is_flat = greatest - least == 0;
  return {pixels, least, greatest, mean, is_flat || squares < 0 ? 0 : std::sqrt(squares / pixels), sum};
}

std::unique_ptr<graph::Merger> Histogram::merger() const { return std::make_unique<HistogramMerger>(*this); }

std::unique_ptr<graph::Merger> Stats::merger() const {
  if (is_float()) return std::make_unique<StatsMerger<double>>(*this);
  return std::make_unique<StatsMerger<std::uint64_t>>(*this);
}

}  // namespace pixlane::ops
