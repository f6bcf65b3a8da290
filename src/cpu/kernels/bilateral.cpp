// The bilateral filter, as ops::Bilateral defines it. A tile of the band is first spread into a plane of floats for
// each channel, so that a lane is a pixel. Two pixels give each other the same weight, so a small window works out only
// those of the taps after its centre, and keeps them for the rows below.
#include "cpu/arena.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "ops/denoising.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <std::size_t Channels>
class Bilateral final : public Kernel {
 public:
  explicit Bilateral(const ops::Bilateral& stage)
      : stage_(stage),
        radius_(stage.halo.left),
        // With kept weights, a tile leaves room in its last vectors for the pixels beside it.
        tile_width_(keeps_weights() ? 184 : 128),
        tile_height_(keeps_weights() ? 32 : 16),
        pitch_(round_up(round_up(tile_width_, parts * n) + 2 * radius_, line_bytes / 4) | line_bytes / 4),
        reader_(reader_for<float>(stage.output.type)),
        writer_(writer_for<float>(stage.output.type)) {
    band_rows = static_cast<int>(tile_height_);
    const int radius = stage.halo.left;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -stage.reach(dy); dx <= stage.reach(dy); ++dx) {
        if (dx != 0 || dy != 0)
          taps_.push_back({static_cast<std::int32_t>(dy * channels * pitch_ + dx),
                           static_cast<float>(dx * dx + dy * dy) * stage.space, dx, dy});
      }
    }
    for (std::size_t i = taps_.size() / 2; i < taps_.size() && keeps_weights(); ++i) {
      taps_[i].first_row = taps_[taps_.size() - 1 - i].first_row = weight_rows_;
      weight_rows_ += taps_[i].dy + 1;
    }
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override {
    return 4 * all_floats() + 8 * std::ssize(taps_);
  }

  void run(const Band& band) const override {
    auto* const line = reinterpret_cast<float*>(band.scratch);
    // The tile's own pixels start at a cache line.
    float* const planes = line + line_floats() + (-radius_ & (line_bytes / 4 - 1));
    // Lanes past a row's end are computed too, and stray denormals there would be slow.
    if (band.fresh) std::fill_n(line, line_floats() + plane_floats(), 0);
    float* const kept = line + line_floats() + plane_floats();
    auto** const weights = reinterpret_cast<const float**>(line + all_floats());
    const F32 color = splat<float>(band.small != nullptr ? sample_at<float>(band.small->data, 0) : stage_.color);
    const std::int64_t pixel = stage_.output.pixel_bytes();
    for (std::int64_t top = 0; top < band.rows.count(); top += tile_height_) {
      const std::int64_t rows = std::min(tile_height_, band.rows.count() - top);
      for (std::int64_t x = 0; x < band.width; x += tile_width_) {
        const std::int64_t width = std::min(tile_width_, band.width - x);
        for (std::int64_t r = 0; r < rows + 2 * radius_; ++r)
          spread(band.inputs[0][top + r] + x * pixel, width + 2 * radius_, line, planes + r * channels * pitch_);
        for (std::int64_t r = keeps_weights() ? -radius_ : 0; r < rows; ++r) {
          const float* const centre = planes + (r + radius_) * channels * pitch_ + radius_;
          if (keeps_weights()) keep_weights(centre, r, width, color, kept, weights);
          if (r < 0) continue;
          for (std::int64_t i = 0; i < width; i += (keeps_weights() ? few_parts : parts) * n) {
            keeps_weights() ? smooth<true>(centre, i, color, weights, line)
                            : smooth<false>(centre, i, color, weights, line);
          }
          writer_(line, {band.out[top + r] + x * pixel, width * channels, band.store});
        }
      }
    }
  }

 private:
  static constexpr std::int64_t n = lanes<float>;
  static constexpr std::int64_t channels = Channels;
  /// The vectors that share the work on each tap. They go step by step side by side, since each step of a weight
  /// waits for the one before.
  static constexpr std::int64_t parts = 64 / std::max<std::int64_t>(n, 8);
  /// Where the weights are at hand, the sums of so many stay in registers.
  static constexpr std::int64_t few_parts = Channels <= 2 ? 4 : 2;
  using Pixels = std::array<F32, Channels>;

  struct Tap {
    std::int32_t offset;
    float power;
    int dx;
    int dy;
    /// Its kept weights, or those of the tap opposite, have `dy + 1` rows from this one on, which are used in turn.
    std::int64_t first_row = 0;
  };

  /// The weights of a larger window would leave the L2 cache.
  bool keeps_weights() const { return radius_ <= 7; }
  std::int64_t all_floats() const { return line_floats() + plane_floats() + weight_rows_ * pitch_; }

  std::int64_t line_floats() const { return channels * (pitch_ + 2 * line_bytes); }
  std::int64_t plane_floats() const { return ((tile_height_ + 2 * radius_) * channels + 1) * pitch_; }

  void spread(const std::byte* row, std::int64_t width, float* line, float* planes) const {
    reader_(row, width * channels, Channels == 1 ? planes : line);
    for (std::int64_t x = 0; Channels > 1 && x < width; x += n) {
      std::array<F32, 4> v{};
      if constexpr (Channels == 2) hn::LoadInterleaved2(tag<float>, line + 2 * x, v[0], v[1]);
      if constexpr (Channels == 3) hn::LoadInterleaved3(tag<float>, line + 3 * x, v[0], v[1], v[2]);
      if constexpr (Channels == 4) hn::LoadInterleaved4(tag<float>, line + 4 * x, v[0], v[1], v[2], v[3]);
      unrolled<Channels>([&](auto c) PIXLANE_INLINE { put(v[c], planes + std::int64_t{c} * pitch_ + x); });
    }
  }

  static HWY_INLINE void raise_two_to(std::array<F32, parts>& powers) {
    const F32 least = splat<float>(ops::Bilateral::least_power);
    const F32 rounder = splat<float>(0x1.8p23);
    std::array<F32, parts> shifted;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<F32, parts> sums;     // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto each = [&](std::array<F32, parts>& results, const auto& step) PIXLANE_INLINE {
      unrolled<parts>([&](auto p) PIXLANE_INLINE { results[p] = in_turn(step(p)); });
    };
    // x86 gives the second operand for NaN.
    each(powers, [&](auto p) PIXLANE_INLINE {
      return PIXLANE_X86 ? hn::Max(powers[p], least) : hn::IfThenElse(powers[p] > least, powers[p], least);
    });
    each(shifted, [&](auto p) PIXLANE_INLINE { return powers[p] + rounder; });
    each(powers, [&](auto p) PIXLANE_INLINE { return powers[p] - (shifted[p] - rounder); });
    unrolled<ops::Bilateral::power_series.size() - 1>([&](auto k) PIXLANE_INLINE {
      each(sums, [&](auto p) PIXLANE_INLINE {
        return fused(k == 0 ? splat<float>(ops::Bilateral::power_series[0]) : sums[p], powers[p],
                     splat<float>(ops::Bilateral::power_series[k + 1]));
      });
    });
    each(powers, [&](auto p) PIXLANE_INLINE {
      return as<float>(as<std::int32_t>(sums[p]) + hn::ShiftLeft<23>(as<std::int32_t>(shifted[p])));
    });
  }

  /// What `parts` vectors of pixels give to those under a tap.
  HWY_INLINE std::array<F32, parts> weights_of(const float* centre, const Tap tap, F32 color) const {
    const float* const other = centre + tap.offset;
    std::array<F32, parts> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<parts>([&](auto p) PIXLANE_INLINE {
      const auto apart = [&](std::int64_t c) PIXLANE_INLINE {
        return load<float>(other + c * pitch_ + p * n) - load<float>(centre + c * pitch_ + p * n);
      };
      F32 distance = Channels > 1 ? hn::Abs(apart(0)) : apart(0);
      unrolled<Channels - 1>([&](auto c) PIXLANE_INLINE { distance += hn::Abs(apart(c + 1)); });
      weights[p] = in_turn(fused(distance * distance, color, splat<float>(tap.power)));
    });
    raise_two_to(weights);
    return weights;
  }

  /// Works out those of the tile's row `r`, and lists where each tap finds its weights for that row.
  HWY_NOINLINE void keep_weights(const float* centre, std::int64_t r, std::int64_t width, F32 color, float* kept,
                                 const float** listed) const {
    for (std::size_t t = taps_.size() / 2; t < taps_.size(); ++t) {
      const Tap tap = taps_[t];
      if (r + tap.dy < 0) continue;
      const auto row = [&](std::int64_t y) {
        return kept +
               (tap.first_row + static_cast<std::uint32_t>(y + tap.dy) % static_cast<std::uint32_t>(tap.dy + 1)) *
                   pitch_;
      };
      // The pixels that are results, and those that have one under this tap.
      const std::int64_t before = std::max(tap.dx, 0);
      float* const to = row(r);
      for (std::int64_t x = 0; x < width + std::abs(tap.dx); x += parts * n) {
        const std::array weights = weights_of(centre - before + x, tap, color);
        unrolled<parts>([&](auto p) PIXLANE_INLINE { put(weights[p], to + x + p * n); });
      }
      listed[t] = to + before;
      if (r >= 0) listed[taps_.size() - 1 - t] = row(r - tap.dy) + before - tap.dx;
    }
  }

  /// Makes the row's pixels from `x` on in `line`.
  template <bool Kept>
  HWY_NOINLINE void smooth(const float* row, std::int64_t x, [[maybe_unused]] F32 color, const float* const* kept,
                           float* line) const {
    constexpr std::size_t count = Kept ? few_parts : parts;
    const float* const centre = row + x;
    float* const to = line + x * channels;
    const std::int64_t pitch = pitch_;
    std::array<Pixels, count> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<F32, count> totals;   // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<count>([&](auto p) PIXLANE_INLINE {
      unrolled<Channels>([&](auto c)
                             PIXLANE_INLINE { sums[p][c] = load<float>(centre + std::int64_t{c} * pitch + p * n); });
      totals[p] = splat<float>(1);
    });
    for (const Tap& tap : taps_) {
      const auto sample = [&](std::size_t p, std::int64_t c)
                              PIXLANE_INLINE { return load<float>(centre + tap.offset + c * pitch + p * n); };
      std::array<F32, count> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      if constexpr (!Kept) weights = weights_of(centre, tap, color);
      [[maybe_unused]] const float* const own = Kept ? *kept++ + x : nullptr;
      unrolled<count>([&](auto p) PIXLANE_INLINE {
        if constexpr (Kept) weights[p] = held(load<float>(own + p * n));
        unrolled<Channels>([&](auto c) PIXLANE_INLINE { sums[p][c] = fused(weights[p], sample(p, c), sums[p][c]); });
        totals[p] += weights[p];
      });
    }
    unrolled<count>([&](auto p) PIXLANE_INLINE {
      const auto mean = [&](std::size_t c) PIXLANE_INLINE { return sums[p][c] / totals[p]; };
      if constexpr (Channels == 1) put(mean(0), to + p * n);
      if constexpr (Channels == 2) hn::StoreInterleaved2(mean(0), mean(1), tag<float>, to + p * n * Channels);
      if constexpr (Channels == 3) hn::StoreInterleaved3(mean(0), mean(1), mean(2), tag<float>, to + p * n * Channels);
      if constexpr (Channels == 4)
        hn::StoreInterleaved4(mean(0), mean(1), mean(2), mean(3), tag<float>, to + p * n * Channels);
    });
  }

  const ops::Bilateral& stage_;
  std::int64_t radius_;
  /// A larger tile converts and weighs fewer samples twice; a smaller one stays in the L1 cache.
  std::int64_t tile_width_;
  std::int64_t tile_height_;
  std::int64_t pitch_;
  Reader reader_;
  Writer writer_;
  /// In raster order, so each is opposite the one as far from the other end.
  std::vector<Tap> taps_;
  std::int64_t weight_rows_ = 0;
};

KernelPtr make_bilateral(const ops::Bilateral& stage, Inputs /*inputs*/) {
  if (stage.output.channels == 1) return std::make_unique<Bilateral<1>>(stage);
  if (stage.output.channels == 2) return std::make_unique<Bilateral<2>>(stage);
  if (stage.output.channels == 3) return std::make_unique<Bilateral<3>>(stage);
  return std::make_unique<Bilateral<4>>(stage);
}

}  // namespace

void add_bilateral(KernelTable& table) { table.add(make_bilateral); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
