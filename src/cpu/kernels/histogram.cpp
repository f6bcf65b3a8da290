// The kernels of histogram and Otsu's level. Each strip has counts of its own in the state, which are added up at the
// end. They fit 32 bits, since an image has fewer than 2^32 pixels.
#include <bit>

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/level_counts.hpp"
#include "ops/statistics.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// A strip's counts are those of the output, and then a row for the samples that are in no bin.
class Histogram final : public WholeImageKernel {
 public:
  Histogram(const ops::Histogram& stage, Type type)
      : stage_(stage),
        channels_(stage.output.channels),
        each_(round_up((stage.bins + 1) * channels_, line_bytes / 4)),
        type_(type),
        floats_do_(is_exact_in_floats(stage, type)),
        reader_(floats_do_ ? reader_for<float>(type) : reader_for<double>(type)) {
    for (int level = 0; int& bin : bins_) bin = stage.bin_of(level++);
    for (std::int64_t i = 0; std::int32_t & channel : channel_of_) channel = static_cast<std::int32_t>(i++ % channels_);
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return type_ == u8 ? sizeof(LevelCounts) : 0; }
  std::int64_t state_bytes(const Strips& strips) const override { return strips.count() * each_ * 4; }

  void run(const Band& band) const override {
    std::uint32_t* const counts = counts_of(band.state, band.rows.begin / band.strip_rows);
    auto& levels = *reinterpret_cast<LevelCounts*>(band.scratch);
    if (band.fresh) std::fill_n(counts, each_, 0);
    if (band.fresh && type_ == u8) levels.start({.height = band.strip_rows, .width = band.width});
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      if (type_ != u8) {
        (this->*(floats_do_ ? &Histogram::count_bins<float> : &Histogram::count_bins<double>))(
            band.inputs[0][r], band.width * channels_, counts);
      } else {
        constexpr std::array adders{&LevelCounts::add<1>, &LevelCounts::add<2>, &LevelCounts::add<3>,
                                    &LevelCounts::add<4>};
        (levels.*adders[static_cast<std::size_t>(channels_ - 1)])(band.inputs[0][r], band.width);
      }
    }
  }

  void end_strip(const Strips& /*strips*/, std::int64_t index, std::byte* state, std::byte* scratch) const override {
    if (type_ != u8) return;
    std::uint32_t* const counts = counts_of(state, index);
    for (std::int64_t table = 0; const auto& levels : reinterpret_cast<LevelCounts*>(scratch)->tables()) {
      std::uint32_t* const own = counts + table++ % channels_;
      for (std::size_t level = 0; level < bins_.size(); ++level) own[bins_[level] * channels_] += levels[level];
    }
  }

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/,
            const plan::Surface& out, Store /*store*/) const override {
    const Rows bins{stage_.bins * index / strips.count(), stage_.bins * (index + 1) / strips.count()};
    std::uint32_t* const totals = counts_of(state, 0);
    for (std::int64_t strip = 1; strip < strips.count(); ++strip) {
      const std::uint32_t* const counts = counts_of(state, strip);
      for (std::int64_t i = bins.begin * channels_; i < bins.end * channels_; ++i) totals[i] += counts[i];
    }
    for (std::int64_t bin = bins.begin; bin < bins.end; ++bin) {
      for (std::int64_t c = 0; c < channels_; ++c) set_sample(out.row(bin), c, totals[bin * channels_ + c]);
    }
  }

 private:
  std::uint32_t* counts_of(std::byte* state, std::int64_t strip) const {
    return reinterpret_cast<std::uint32_t*>(state) + strip * each_;
  }

  /// As for the whole range of 12 or 16 bits, with a power of two of bins.
  static bool is_exact_in_floats(const ops::Histogram& stage, Type type) {
    const auto is_whole = [](double bound) { return bound == std::floor(bound) && std::abs(bound) <= 0x1p23; };
    int exponent = 0;
    return size_of(type) == 2 && is_whole(stage.low) && is_whole(stage.end) &&
           std::frexp(stage.scale, &exponent) == 0.5 && stage.bins <= 1 << 20;
  }

  template <class Lane>
  void count_bins(const std::byte* row, std::int64_t samples, std::uint32_t* counts) const {
    alignas(line_bytes) std::array<Lane, chunk + 2 * line_bytes> values;  // NOLINT(*-member-init)
    alignas(line_bytes) std::array<std::int32_t, chunk> places;           // NOLINT(*-member-init)
    const Vec<Lane> low = splat<Lane>(stage_.low);
    const Vec<Lane> end = splat<Lane>(stage_.end);
    const Vec<Lane> scale = splat<Lane>(stage_.scale);
    const auto bin_at = [&](std::int64_t i) PIXLANE_INLINE {
      const Vec<Lane> v = load<Lane>(values.data() + i);
      const Vec<Lane> bin = hn::Floor(hn::Min((v - low) * scale, splat<Lane>(stage_.bins - 1)));
      return hn::IfThenElse(hn::And(v >= low, v < end), bin, splat<Lane>(stage_.bins)) * splat<Lane>(channels_);
    };
    for (std::int64_t x = 0; x < samples; x += chunk) {
      const std::int64_t count = std::min(chunk, samples - x);
      reader_(row + x * size_of(type_), count, values.data());
      for (std::int64_t i = 0; i < count; i += lanes<std::int32_t>) {
        const I32 channel = load<std::int32_t>(channel_of_.data() + i);
        if constexpr (sizeof(Lane) == 4) {
          put(nearest(bin_at(i)) + channel, places.data() + i);
        } else {
          put(nearest(bin_at(i), bin_at(i + lanes<Lane>)) + channel, places.data() + i);
        }
      }
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i) ++counts[places.data()[i]];
    }
  }

  /// Whole pixels and whole vectors.
  static constexpr std::int64_t chunk = 3 * line_bytes;

  const ops::Histogram& stage_;
  std::int64_t channels_;
  std::int64_t each_;
  Type type_;
  bool floats_do_;
  Reader reader_;
  std::array<int, 256> bins_{};
  std::array<std::int32_t, chunk> channel_of_{};
};

class OtsuLevel final : public Kernel {
 public:
  explicit OtsuLevel(const graph::Element& output) : output_(output) {}

  void run(const Band& band) const override {
    for (std::int64_t c = 0; c < output_.channels; ++c) {
      const std::int64_t level = level_of(band.whole, band.input_size.height, c);
      with_type(output_.type, [&]<class T>(T) { set_sample(band.out[0], c, static_cast<T>(level)); });
    }
  }

 private:
  static std::int64_t level_of(const plan::Surface& counts, std::int64_t levels, std::int64_t channel) {
    const auto count_at = [&](std::int64_t level) -> std::int64_t {
      return sample_at<std::uint32_t>(counts.row(level), channel);
    };
    std::int64_t above = 0;
    std::int64_t sum_above = 0;
    for (std::int64_t level = 0; level < levels; ++level) {
      above += count_at(level);
      sum_above += count_at(level) * level;
    }
    std::int64_t best = 0;
    double best_score = 0;
    for (std::int64_t level = 0, below = 0, sum_below = 0; level < levels; ++level) {
      const std::int64_t count = count_at(level);
      below += count;
      above -= count;
      sum_below += count * level;
      sum_above -= count * level;
      if (count == 0 || above == 0) continue;
      const auto n0 = static_cast<double>(below);
      const auto n1 = static_cast<double>(above);
      const double apart = static_cast<double>(sum_below) / n0 - static_cast<double>(sum_above) / n1;
      if (const double score = (n0 * n1) * (apart * apart); score > best_score) {
        best_score = score;
        best = level;
      }
    }
    return best;
  }

  graph::Element output_;
};

KernelPtr make_histogram(const ops::Histogram& stage, Inputs inputs) {
  return std::make_unique<Histogram>(stage, inputs[0].type);
}
KernelPtr make_otsu_level(const ops::OtsuLevel& stage, Inputs /*inputs*/) {
  return std::make_unique<OtsuLevel>(stage.output);
}

}  // namespace

void add_histogram(KernelTable& table) { table.add(make_histogram, make_otsu_level); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
