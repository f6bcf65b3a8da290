// The bilateral filter, as ops::Bilateral defines it. A tile of the band is first spread into a plane of floats for
// each channel, so that a lane is a pixel.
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
        pitch_(round_up(tile_width + 2 * radius_, line_bytes / 4) | line_bytes / 4),
        reader_(reader_for<float>(stage.output.type)),
        writer_(writer_for<float>(stage.output.type)) {
    band_rows = tile_height;
    const int radius = stage.halo.left;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -stage.reach(dy); dx <= stage.reach(dy); ++dx) {
        if (dx != 0 || dy != 0)
          taps_.push_back({static_cast<std::int32_t>(dy * channels * pitch_ + dx),
                           static_cast<float>(dx * dx + dy * dy) * stage.space});
      }
    }
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return 4 * (line_floats() + plane_floats()); }

  void run(const Band& band) const override {
    auto* const line = reinterpret_cast<float*>(band.scratch);
    float* const planes = line + line_floats();
    // Lanes past a row's end are computed too, and stray denormals there would be slow.
    if (band.fresh) std::fill_n(line, line_floats() + plane_floats(), 0);
    const F32 color = splat<float>(band.small != nullptr ? sample_at<float>(band.small->data, 0) : stage_.color);
    const std::int64_t pixel = stage_.output.pixel_bytes();
    for (std::int64_t top = 0; top < band.rows.count(); top += tile_height) {
      const std::int64_t rows = std::min(tile_height, band.rows.count() - top);
      for (std::int64_t x = 0; x < band.width; x += tile_width) {
        const std::int64_t width = std::min(tile_width, band.width - x);
        for (std::int64_t r = 0; r < rows + 2 * radius_; ++r)
          spread(band.inputs[0][top + r] + x * pixel, width + 2 * radius_, line, planes + r * channels * pitch_);
        for (std::int64_t r = 0; r < rows; ++r) {
          for (std::int64_t i = 0; i < width; i += parts * n)
            smooth(planes + (r + radius_) * channels * pitch_ + radius_ + i, color, line + i * channels);
          writer_(line, {band.out[top + r] + x * pixel, width * channels, band.store});
        }
      }
    }
  }

 private:
  static constexpr std::int64_t n = lanes<float>;
  static constexpr std::int64_t channels = Channels;
  /// A larger tile converts fewer samples twice; a smaller one stays in the L1 cache.
  static constexpr std::int64_t tile_width = 128;
  static constexpr std::int64_t tile_height = 16;
  /// The vectors that share the work on each tap. They go step by step side by side, since each step of a weight
  /// waits for the one before.
  static constexpr std::int64_t parts = 64 / std::max<std::int64_t>(n, 8);
  using Pixels = std::array<F32, Channels>;

  struct Tap {
    std::int32_t offset;
    float power;
  };

  std::int64_t line_floats() const { return channels * (pitch_ + 2 * line_bytes); }
  std::int64_t plane_floats() const { return (tile_height + 2 * radius_) * channels * pitch_; }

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

  void smooth(const float* centre, F32 color, float* to) const {
    const std::int64_t pitch = pitch_;
    std::array<Pixels, parts> own;   // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<Pixels, parts> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<F32, parts> totals;   // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<parts>([&](auto p) PIXLANE_INLINE {
      unrolled<Channels>([&](auto c) PIXLANE_INLINE {
        sums[p][c] = own[p][c] = load<float>(centre + std::int64_t{c} * pitch + p * n);
      });
      totals[p] = splat<float>(1);
    });
    for (const Tap& tap : taps_) {
      const auto sample = [&](std::size_t p, std::int64_t c)
                              PIXLANE_INLINE { return load<float>(centre + tap.offset + c * pitch + p * n); };
      std::array<F32, parts> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<parts>([&](auto p) PIXLANE_INLINE {
        F32 distance = sample(p, 0) - own[p][0];
        if constexpr (Channels > 1) distance = hn::Abs(distance);
        unrolled<Channels - 1>([&](auto c) PIXLANE_INLINE { distance += hn::Abs(sample(p, c + 1) - own[p][c + 1]); });
        weights[p] = in_turn(fused(distance * distance, color, splat<float>(tap.power)));
      });
      raise_two_to(weights);
      unrolled<parts>([&](auto p) PIXLANE_INLINE {
        unrolled<Channels>([&](auto c) PIXLANE_INLINE { sums[p][c] = fused(weights[p], sample(p, c), sums[p][c]); });
        totals[p] += weights[p];
      });
    }
    unrolled<parts>([&](auto p) PIXLANE_INLINE {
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
  std::int64_t pitch_;
  Reader reader_;
  Writer writer_;
  std::vector<Tap> taps_;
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
