// Medians of windows too large for a sorting network. A row is flat samples, with taps a pixel apart. Both kernels keep
// each count less the median's rank, so that its sign says on which side of the median a level is. A window has fewer
// than 2^16 samples, so that fits 16 bits.
#include <bit>
#include <limits>

#include "cpu/arena.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Finds the bits of a vector of medians from the highest down, by counting the samples below each guess. `Key` is a
/// signed integer of the samples' size, in their order.
template <class Key>
class BitByBit final : public Kernel {
 public:
  /// With bytes, the count must fit a byte too.
  static constexpr int longest_side = sizeof(Key) == 1 ? 13 : 255;

  explicit BitByBit(const graph::Stage& stage)
      : side_(stage.halo.width()),
        channels_(stage.output.channels),
        pitch_(round_up((chunk + (side_ - 1) * channels_) * bytes_of<Key> + vector_bytes, line_bytes) | line_bytes) {
    band_rows = rows_at_once;
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return (rows_at_once + side_) * pitch_; }

  void run(const Band& band) const override {
    const std::int64_t samples = band.width * channels_;
    for (std::int64_t top = 0; top < band.rows.count(); top += rows_at_once) {
      const std::int64_t rows = std::min(rows_at_once, band.rows.count() - top);
      for (std::int64_t x = 0; x < samples; x += chunk) {
        const std::int64_t count = std::min(chunk, samples - x);
        for (std::int64_t r = 0; r < rows + side_ - 1; ++r) {
          for (std::int64_t i = 0; i < (count + (side_ - 1) * channels_) * bytes_of<Key>; i += vector_bytes)
            put(key_of(load<Key>(band.inputs[0][top + r] + x * bytes_of<Key> + i)), band.scratch + r * pitch_ + i);
        }
        for (std::int64_t r = 0; r < rows; ++r)
          find(band.scratch + r * pitch_, {band.out[top + r] + x * bytes_of<Key>, count, Store::exact});
      }
    }
  }

 private:
  using V = Vec<Key>;
  static constexpr std::size_t parts = 4;
  /// The keys of this many samples of this many rows are made at once, and should stay in the L1 cache.
  static constexpr std::int64_t chunk = 512 / bytes_of<Key>;
  static constexpr std::int64_t rows_at_once = 16;
  static constexpr Key least = std::numeric_limits<Key>::min();

  /// It is its own inverse, but for NaN.
  static HWY_INLINE V flipped(V v) {
    if constexpr (sizeof(Key) == 4) {
      return v ^ as<Key>(hn::ShiftRight<1>(as<std::uint32_t>(hn::BroadcastSignBit(v))));
    } else {
      return v ^ splat<Key>(least);
    }
  }

  static HWY_INLINE V key_of(V v) {
    if constexpr (sizeof(Key) == 4) {
      return hn::IfThenElse(hn::RebindMask(tag<Key>, hn::IsNaN(as<float>(v))), splat<Key>(0x7FFFFFFF), flipped(v));
    } else {
      return flipped(v);
    }
  }

  void find(const std::byte* keys, Target target) const {
    const std::int64_t side = side_;
    const std::int64_t pitch = pitch_;
    const std::int64_t pixel = channels_ * bytes_of<Key>;
    sweep<Key, parts * lanes<Key>>(target, [&](std::int64_t x, std::byte* to, bool /*stream*/) PIXLANE_INLINE {
      std::array<V, parts> guess;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<V, parts> below;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<parts>([&](auto i) PIXLANE_INLINE { guess[i] = splat<Key>(least); });
      for (int bit = 8 * sizeof(Key) - 1; bit >= 0; --bit) {
        const V place = splat<Key>(std::uint32_t{1} << bit);
        unrolled<parts>([&](auto i) PIXLANE_INLINE {
          guess[i] ^= place;
          below[i] = splat<Key>(-(side * side / 2 + 1));
        });
        for (const std::byte* row = keys + x * bytes_of<Key>; row < keys + x * bytes_of<Key> + side * pitch;
             row += pitch) {
#pragma GCC unroll 2
          for (const std::byte* from = row; from < row + side * pixel; from += pixel) {
            unrolled<parts>([&](auto i) PIXLANE_INLINE {
              below[i] = held(below[i] - hn::VecFromMask(tag<Key>, load<Key>(from + i * vector_bytes) < guess[i]));
            });
          }
        }
        unrolled<parts>([&](auto i)
                            PIXLANE_INLINE { guess[i] ^= hn::IfThenZeroElse(below[i] < splat<Key>(0), place); });
      }
      unrolled<parts>([&](auto i) PIXLANE_INLINE { put(flipped(guess[i]), to + i * vector_bytes); });
    });
  }

  std::int64_t side_;
  std::int64_t channels_;
  std::int64_t pitch_;
};

/// For `u8`, by Perreault and Hebert's method, whose time does not grow with the window. Each column has a histogram of
/// its samples' upper four bits, and one of the lower four for each of those bins. All are cumulative. The window's
/// coarse histogram follows it along the row, and a fine one catches up only when the median falls in it.
class ByHistograms final : public Kernel {
 public:
  explicit ByHistograms(const graph::Stage& stage) : side_(stage.halo.width()), channels_(stage.output.channels) {
    band_rows = 2 * stage.halo.height();
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return (bins + 1) * pitch() * block_bytes; }

  void run(const Band& band) const override {
    auto* const columns = reinterpret_cast<Pattern*>(band.scratch);
    for (std::int64_t x = 0; x < band.width; x += chunk) {
      const std::int64_t width = std::min(chunk, band.width - x);
      for (std::int64_t c = 0; c < channels_; ++c) {
        const std::int64_t first = x * channels_ + c;
        std::fill_n(columns, (bins + 1) * pitch(), Pattern{});
        for (std::int64_t r = 0; r < side_ - 1; ++r) count<true>(band.inputs[0][r] + first, width, columns);
        for (std::int64_t r = 0; r < band.rows.count(); ++r) {
          count<true>(band.inputs[0][r + side_ - 1] + first, width, columns);
          walk(columns, width, band.out[r] + first);
          count<false>(band.inputs[0][r] + first, width, columns);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t bins = 16;
  /// The pixels that go down a band together. More count fewer columns twice; fewer keep their histograms in cache.
  static constexpr std::int64_t chunk = 384;
  using D = hn::CappedTag<std::int16_t, bins>;
  static constexpr std::size_t parts = bins / hn::MaxLanes(D{});
  using Counts = std::array<hn::Vec<D>, parts>;

  /// The columns of each kind of histogram. The fine ones come first, and then the coarse one.
  std::int64_t pitch() const { return (chunk + side_) | 4; }

  template <bool Adds>
  void count(const std::byte* row, std::int64_t width, Pattern* columns) const {
    // From `bins - n` on, it is -1 in the bins from `n` up.
    static constexpr auto steps = [] {
      std::array<std::uint8_t, 2 * bins> bytes{};
      std::fill_n(bytes.begin() + bins, bins, 0xFF);
      return bytes;
    }();
    const auto update = [](Pattern& counts, std::int64_t bin) PIXLANE_INLINE {
      const Block step = load_block(steps.data() + bins - bin);
      put_block(Adds ? load_block(&counts) - step : load_block(&counts) + step, &counts);
    };
    const std::int64_t each = pitch();
    const std::int64_t channels = channels_;
    for (const Pattern* const end = columns + width + side_ - 1; columns < end; ++columns, row += channels) {
      const auto level = static_cast<std::int64_t>(*row);
      update(columns[bins * each], level >> 4);
      update(columns[(level >> 4) * each], level & 15);
    }
  }

  static HWY_INLINE hn::Vec<D> widened(const Pattern& counts, std::size_t part) {
    return hn::PromoteTo(D{}, hn::LoadU(hn::Rebind<std::uint8_t, D>(), counts.data() + part * hn::MaxLanes(D{})));
  }

  static HWY_INLINE Counts total_of(const Pattern* columns, std::int64_t count, std::int64_t start) {
    Counts sum;
    unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] = hn::Set(D{}, static_cast<std::int16_t>(start)); });
#pragma GCC unroll 4
    for (std::int64_t x = 0; x < count; ++x)
      unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] += widened(columns[x], i); });
    return sum;
  }

  static HWY_INLINE void slide(Counts& sum, const Pattern& leaving, const Pattern& entering) {
    unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] += widened(entering, i) - widened(leaving, i); });
  }

  /// How many of the counts are negative, with `more` added.
  static HWY_INLINE std::size_t negatives(const Counts& counts, std::int16_t more) {
    std::size_t count = 0;
    unrolled<parts>([&](auto i) PIXLANE_INLINE {
      const auto signs = hn::BroadcastSignBit(counts[i] + hn::Set(D{}, more));
      const hn::Repartition<std::uint8_t, D> bytes;
      count += hn::CountTrue(bytes, hn::MaskFromVec(hn::BitCast(bytes, signs)));
    });
    return count / 2;
  }

  void walk(const Pattern* columns, std::int64_t width, std::byte* out) const {
    const std::int64_t side = side_;
    const std::int64_t each = pitch();
    const std::int64_t channels = channels_;
    const Pattern* const coarse_columns = columns + bins * each;
    const auto start = static_cast<std::int16_t>(-(side * side / 2 + 1));
    Counts coarse = total_of(coarse_columns, side, start);
    // Each fine histogram is that of the window at its `places`.
    std::array<Counts, bins> fines;         // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<std::int64_t, bins> places;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<std::int16_t, bins + 1> before{start};
    places.fill(-side);
    for (std::int64_t x = 0; x < width; ++x, out += channels) {
      unrolled<parts>([&](auto i)
                          PIXLANE_INLINE { hn::StoreU(coarse[i], D{}, before.data() + 1 + i * hn::MaxLanes(D{})); });
      const std::size_t bin = negatives(coarse, 0);
      const Pattern* const own = columns + static_cast<std::int64_t>(bin) * each;
      std::int64_t place = std::exchange(places[bin], x);
      Counts fine;
      if (2 * (x - place) > side) {
        fine = total_of(own + x, side, 0);
      } else {
        for (fine = fines[bin]; place < x; ++place) slide(fine, own[place], own[place + side]);
      }
      fines[bin] = fine;
      *out = static_cast<std::byte>(bin * bins + negatives(fine, before[bin]));
      slide(coarse, coarse_columns[x], coarse_columns[x + side]);
    }
  }

  std::int64_t side_;
  std::int64_t channels_;
};

}  // namespace

KernelPtr make_large_median(const graph::Stage& stage) {
  if (stage.output.type == f32) return std::make_unique<BitByBit<std::int32_t>>(stage);
  if (stage.output.type == u16) return std::make_unique<BitByBit<std::int16_t>>(stage);
  if (stage.halo.width() <= BitByBit<std::int8_t>::longest_side) return std::make_unique<BitByBit<std::int8_t>>(stage);
  return std::make_unique<ByHistograms>(stage);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
