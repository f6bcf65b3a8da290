// Histograms of gradient directions, one row of cells at a time. A `u8` vote is below 2^19, so a cell of up to 64 x 64
// adds up in 32 bits; a `u16` vote is below 2^27, and a cell of any size adds up in 64.
#include "ops/orientation_histogram.hpp"

#include <optional>
#include <utility>

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/gradient.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE Gradient<float> gradient_at(RowList rows, std::int64_t x) {
  const std::int64_t skipped = x * bytes_of<T>;
  if constexpr (std::is_integral_v<T>) {
    const auto [dx, dy] = sobel<std::int32_t, T>(rows[0] + skipped, rows[1] + skipped, rows[2] + skipped);
    return {hn::ConvertTo(tag<float>, dx), hn::ConvertTo(tag<float>, dy)};
  } else {
    return sobel<float, T>(rows[0] + skipped, rows[1] + skipped, rows[2] + skipped);
  }
}

HWY_INLINE Mask<float> is_lower(const Gradient<float>& g) {
  const F32 zero = splat<float>(0);
  return hn::Or(g.dy < zero, hn::And(g.dy == zero, g.dx < zero));
}

HWY_INLINE Gradient<float> turned(const Gradient<float>& g, Mask<float> where) {
  const F32 sign = hn::IfThenElseZero(where, splat<float>(-0.0F));
  return {g.dx ^ sign, g.dy ^ sign};
}

/// 0 for a zero gradient.
HWY_INLINE F32 vote_of(const Gradient<float>& g, bool counts) {
  if (!counts) return length(g.dx, g.dy);
  const F32 zero = splat<float>(0);
  return hn::IfThenZeroElse(hn::And(g.dx == zero, g.dy == zero), splat<float>(1));
}

HWY_INLINE Mask<std::int32_t> passes(const Gradient<float>& g, float cotangent) {
  return hn::RebindMask(tag<std::int32_t>, g.dx <= g.dy * splat<float>(cotangent));
}

class OrientationKernel : public Kernel {
 protected:
  explicit OrientationKernel(const ops::OrientationHistogram& stage) : stage_(stage) {
    block = stage.cell;
    overread = 2 * line_bytes;
  }
  const ops::OrientationHistogram& stage() const { return stage_; }

 private:
  const ops::OrientationHistogram& stage_;
};

/// Finds each pixel's bin and vote in vectors, and adds the votes one by one in raster order.
template <class T>
class Scattering final : public OrientationKernel {
 public:
  explicit Scattering(const ops::OrientationHistogram& stage) : OrientationKernel(stage) {}

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return extent.width * stage().bins * bytes_of<Sum>;
  }

  void run(const Band& band) const override {
    const std::int64_t cell = stage().cell;
    const std::int64_t count = band.width * stage().bins;
    auto* const sums = reinterpret_cast<Sum*>(band.scratch);
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      std::fill_n(sums, count, Sum{});
      for (std::int64_t y = r * cell; y < (r + 1) * cell; ++y) add_row(band.inputs[0] + y, band.width * cell, sums);
      for (std::int64_t i = 0; i < count; ++i) {
        const float result = static_cast<float>(sums[i]) / (is_exact ? 256 : 1);
        std::memcpy(band.out[r] + i * bytes_of<float>, &result, sizeof result);
      }
    }
  }

 private:
  static constexpr bool is_exact = std::is_integral_v<T>;
  using Sum = std::conditional_t<is_exact, std::int64_t, float>;
  using Share = std::conditional_t<is_exact, std::int32_t, float>;
  static constexpr std::size_t chunk = 256;

  static HWY_INLINE Vec<Share> share_of(F32 vote) {
    if constexpr (is_exact) {
      return nearest(vote);
    } else {
      return vote;
    }
  }

  struct Votes {
    std::array<std::int32_t, chunk> bin;
    std::array<Share, chunk> lower;
    std::array<Share, chunk> upper;
  };

  void add_row(RowList rows, std::int64_t width, Sum* sums) const {
    Votes votes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const int bins = stage().bins;
    const bool interpolates = stage().interpolate;
    int left_in_cell = stage().cell;
    for (std::int64_t x = 0; x < width; x += chunk) {
      const std::size_t count = std::min(chunk, static_cast<std::size_t>(width - x));
      for (std::size_t i = 0; i < count; i += float_lanes)
        cast(gradient_at<T>(rows, x + static_cast<std::int64_t>(i)), votes, i);
      for (std::size_t i = 0; i < count; ++i) {
        const int bin = votes.bin[i];
        sums[bin] += static_cast<Sum>(votes.lower[i]);
        if (interpolates) sums[bin + 1 == bins ? 0 : bin + 1] += static_cast<Sum>(votes.upper[i]);
        if (--left_in_cell > 0) continue;
        left_in_cell = stage().cell;
        sums += bins;
      }
    }
  }

  HWY_INLINE void cast(const Gradient<float>& g, Votes& votes, std::size_t i) const {
    F32 vote = vote_of(g, stage().weight == Vote::count);
    if constexpr (is_exact) vote = hn::Round(vote * splat<float>(256));
    if (!stage().interpolate) {
      put(bin_of(g), &votes.bin[i]);
      return put(share_of(vote), &votes.lower[i]);
    }
    F32 angle = degrees(g.dx, g.dy);
    const F32 half_turn = splat<float>(180);
    if (!stage().is_signed) angle = hn::IfThenElse(angle >= half_turn, angle - half_turn, angle);
    F32 place = fused(angle, splat<float>(stage().bins_per_degree), splat<float>(-0.5));
    place = hn::IfThenZeroElse(hn::IsNaN(place), place);
    const F32 floor = hn::Floor(place);
    const Vec<Share> upper = share_of(vote * (place - floor));
    const I32 bin = nearest(floor);
    put(hn::IfThenElse(bin < splat<std::int32_t>(0), splat<std::int32_t>(stage().bins - 1), bin), &votes.bin[i]);
    put(share_of(vote) - upper, &votes.lower[i]);
    put(upper, &votes.upper[i]);
  }

  HWY_INLINE I32 bin_of(const Gradient<float>& gradient) const {
    const auto lower = is_lower(gradient);
    const Gradient<float> g = turned(gradient, lower);
    const auto count = [&](const std::vector<float>& cotangents, int first) PIXLANE_INLINE {
      I32 bin = splat<std::int32_t>(first);
      for (const float cotangent : cotangents) bin -= hn::VecFromMask(tag<std::int32_t>, passes(g, cotangent));
      return bin;
    };
    const I32 upper = count(stage().upper_cotangents, 0);
    if (!stage().is_signed) return upper;
    return hn::IfThenElse(hn::RebindMask(tag<std::int32_t>, lower),
                          count(stage().lower_cotangents, stage().lower_first), upper);
  }
};

/// A `word_pair` whose product with (dx, dy) is positive if a `u8` gradient of the upper half passes the boundary, and
/// negative if not. It is the simplest fraction between those that pass and those that don't. There is none if the
/// rounding in `dx <= dy * cotangent` tells multiples of one gradient apart.
std::optional<std::int32_t> whole_boundary(float cotangent) {
  constexpr int steepest = 4 * 255;
  struct Slope {
    int dx;
    int dy;
  };
  const auto occurs = [](Slope s) { return std::abs(s.dx) <= steepest && s.dy <= steepest; };
  const auto passes = [&](Slope s) { return static_cast<float>(s.dx) <= static_cast<float>(s.dy) * cotangent; };
  Slope passing{-1, 0};
  Slope failing{1, 0};
  Slope between{0, 1};
  for (; occurs(between); between = {passing.dx + failing.dx, passing.dy + failing.dy}) {
    (passes(between) ? passing : failing) = between;
  }
  for (const Slope nearest : {passing, failing}) {
    for (Slope s = nearest; occurs(s); s = {s.dx + nearest.dx, s.dy + nearest.dy}) {
      if (passes(s) != passes(nearest)) return std::nullopt;
    }
  }
  return word_pair(-between.dy, between.dx);
}

/// For `u8` and few bins. For each boundary it adds up the votes that have passed it, down each column of a cell and
/// then across. A bin is the difference of two such sums, so no vote needs a scattered store. A gradient is the two
/// words of a 32-bit lane.
class Cumulative final : public OrientationKernel {
 public:
  /// Null if it does not suit the stage.
  static KernelPtr make(const ops::OrientationHistogram& stage) {
    if (stage.interpolate || stage.cell > max_cell || stage.bins > max_bins) return nullptr;
    auto kernel = std::make_unique<Cumulative>(stage);
    const bool is_exact = kernel->add_half(stage.upper_cotangents, 0) &&
                          (!stage.is_signed || kernel->add_half(stage.lower_cotangents, stage.lower_first));
    return is_exact ? std::move(kernel) : nullptr;
  }

  explicit Cumulative(const ops::OrientationHistogram& stage)
      : OrientationKernel(stage), piece_cells_(round_up(ceil_div(piece_pixels, stage.cell), float_lanes)) {
    for (std::size_t i = 0; i < vector_bytes; ++i) {
      constexpr std::array<std::size_t, 4> taps{0, 2, 0, 1};
      three_taps_[i] = static_cast<std::uint8_t>(i / 4 + taps[i % 4]);
      right_tap_[i] = static_cast<std::uint8_t>(i % 4 == 2 ? i / 4 + 2 : 0x80);
    }
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return ((stage().bins + group) * round_up(std::min(extent.width, piece_cells_), float_lanes) * stage().cell +
            8 * float_lanes) *
           bytes_of<std::int32_t>;
  }

  void run(const Band& band) const override {
    auto* const sums = reinterpret_cast<std::int32_t*>(band.scratch);
    const std::int64_t cell = stage().cell;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      for (std::int64_t first = 0; first < band.width; first += piece_cells_) {
        const std::int64_t cells = std::min(piece_cells_, band.width - first);
        std::int64_t pitch = cells;
        while (pitch * cell % float_lanes != 0) ++pitch;
        for (std::int64_t x = 0; x < cells * cell; x += float_lanes) {
          add_down(band.inputs[0] + r * cell, first * cell + x, sums + x, pitch * cell);
        }
        add_across(sums, stage().bins * pitch);
        write(sums, pitch, cells, band.out[r] + first * stage().bins * bytes_of<float>);
      }
    }
  }

 private:
  static constexpr int max_cell = 64;
  /// With more, scattering the votes is quicker.
  static constexpr int max_bins = 36;
  /// The boundaries that share one pass over a cell's gradients.
  static constexpr std::size_t group = 8;
  /// About how much of a row is in hand at once, for the L1 cache.
  static constexpr std::int64_t piece_pixels = 256;

  struct Half {
    /// Filled up to whole groups with a boundary that nothing passes.
    std::vector<std::int32_t> boundaries;
    int first_bin;
  };

  bool add_half(const std::vector<float>& cotangents, int first_bin) {
    Half& half = halves_.emplace_back(Half{{}, first_bin});
    for (const float cotangent : cotangents) {
      const auto boundary = whole_boundary(cotangent);
      if (!boundary) return false;
      half.boundaries.push_back(*boundary);
    }
    half.boundaries.resize(static_cast<std::size_t>(round_up(std::ssize(cotangents), group)), word_pair(-1, -upper_dy));
    return true;
  }

  /// A gradient is in the upper half if dx plus this many dy is positive.
  static constexpr int upper_dy = 1024;

  /// Shuffles the bytes of one vector of pixels and their halo. An index of 0x80 gives 0.
  static HWY_INLINE U8 spread(const std::byte* from, U8 table) {
#if HWY_TARGET == HWY_AVX3_DL
    return U8{_mm512_maskz_permutexvar_epi8(~_mm512_movepi8_mask(table.raw), table.raw, load<std::uint8_t>(from).raw)};
#else
    return hn::TableLookupBytesOr0(hn::LoadDup128(tag<std::uint8_t>, reinterpret_cast<const std::uint8_t*>(from)),
                                   table);
#endif
  }

  /// Counts `vote` where `side` is positive. `passed_of` gives the total from the count and the sum of all votes.
  static HWY_INLINE void count_vote(I32& count, I32 side, I32 vote) {
#if HWY_TARGET == HWY_AVX2
    add_to(count, I32{_mm256_sign_epi32(vote.raw, side.raw)});
#else
    count = hn::IfThenElse(side > splat<std::int32_t>(0), count + vote, count);
#endif
  }
  static HWY_INLINE I32 passed_of(I32 count, I32 all) {
    return HWY_TARGET == HWY_AVX2 ? hn::ShiftRight<1>(count + all) : count;
  }

  /// Puts each bin's sum for one vector of columns at `sums + bin * pitch`, and may overwrite a group more.
  void add_down(RowList rows, std::int64_t x, std::int32_t* sums, std::int64_t pitch) const {
    struct Pixels {
      I16 gradient;
      std::array<I32, 2> votes;
    };
    std::array<Pixels, max_cell> column;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const std::span<Pixels> pixels(column.data(), static_cast<std::size_t>(stage().cell));
    const bool counts = stage().weight == Vote::count;
    const bool is_signed = stage().is_signed;
    const auto words = [](int first, int second)
                           PIXLANE_INLINE { return as<std::int16_t>(splat<std::int32_t>(word_pair(first, second))); };

    // Each row's difference and smoothed sum serve three gradients.
    const U8 three_taps = load<std::uint8_t>(three_taps_.data());
    const U8 right_tap = load<std::uint8_t>(right_tap_.data());
    const auto along = [&](const std::byte* row) PIXLANE_INLINE {
      return dot_bytes(spread(row + x, three_taps), splat<std::int32_t>(0x020101FF)) +
             as<std::int16_t>(spread(row + x, right_tap));
    };
    // The sums of the upper two rows and of the lower two give dx when added, and dy when subtracted.
    I16 middle = along(rows[1]);
    I16 upper_two = along(rows[0]) + middle;
    rows += 2;
#pragma GCC unroll 2
    for (Pixels& pixel : pixels) {
      const I16 below = along(*rows++);
      const I16 lower_two = middle + below;
      pixel.gradient = upper_two * words(1, -1) + lower_two;
      upper_two = lower_two;
      middle = below;
    }
    // A loop of its own, since the wait for a square root would hold up the rest.
    I32 all_upper = splat<std::int32_t>(0);
    I32 all_lower = all_upper;
    for (Pixels& pixel : pixels) {
      const I16 g = pixel.gradient;
      const I32 square = dot_words(g, as<std::int32_t>(g));
      const I32 vote = counts ? hn::IfThenElseZero(square > splat<std::int32_t>(0), splat<std::int32_t>(256))
                              : nearest(hn::Sqrt(hn::ConvertTo(tag<float>, square)) * splat<float>(256));
      const I32 lower = hn::BroadcastSignBit(dot_words(g, as<std::int32_t>(words(1, upper_dy))));
      pixel.gradient = (g ^ as<std::int16_t>(lower)) - as<std::int16_t>(lower);
      all_upper += pixel.votes[0] = is_signed ? hn::AndNot(lower, vote) : vote;
      if (is_signed) all_lower += pixel.votes[1] = lower & vote;
    }

    for (std::size_t h = 0; h < halves_.size(); ++h) {
      const Half& half = halves_[h];
      const I32 all = h == 0 ? all_upper : all_lower;
      std::int32_t* to = sums + half.first_bin * pitch;
      // With an odd count of signed bins, both halves have a part of the middle one.
      I32 before = h == 1 && stage().bins % 2 == 1 ? all + load<std::int32_t>(to) : all;
      for (std::size_t first = 0; first < half.boundaries.size(); first += group) {
        std::array<I32, group> boundaries;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        std::array<I32, group> counted;     // NOLINT(cppcoreguidelines-pro-type-member-init)
        unrolled<group>([&](auto k) PIXLANE_INLINE {
          boundaries[k] = splat<std::int32_t>(half.boundaries[first + k]);
          counted[k] = splat<std::int32_t>(0);
        });
        for (const Pixels& pixel : pixels) {
          const I16 g = held(pixel.gradient);
          const I32 vote = held(pixel.votes[h]);
          unrolled<group>([&](auto k) PIXLANE_INLINE { count_vote(counted[k], dot_words(g, boundaries[k]), vote); });
        }
        unrolled<group>([&](auto k) PIXLANE_INLINE {
          const I32 passed = passed_of(counted[k], all);
          put(before - passed, to);
          before = passed;
          to += pitch;
        });
      }
      put(before, to);
    }
  }

  /// Turns `count` runs of a cell's columns into their sums, in place.
  void add_across(std::int32_t* sums, std::int64_t count) const {
    std::int64_t run = stage().cell;
#if HWY_TARGET == HWY_AVX2
    // Three halvings at once cross the vector's blocks only in the last.
    for (; run % 8 == 0; run /= 8) {
      for (std::int64_t i = 0; i < count * run; i += 8 * float_lanes) {
        const auto halved = [](I32 a, I32 b) PIXLANE_INLINE {
          const auto x = as<float>(a).raw;
          const auto y = as<float>(b).raw;
          return as<std::int32_t>(F32{_mm256_shuffle_ps(x, y, 0x88)}) +
                 as<std::int32_t>(F32{_mm256_shuffle_ps(x, y, 0xDD)});
        };
        const auto two = [&](int k) PIXLANE_INLINE {
          return halved(held(load<std::int32_t>(sums + i + k * float_lanes)),
                        held(load<std::int32_t>(sums + i + (k + 1) * float_lanes)));
        };
        const I32 low = halved(two(0), two(2));
        const I32 high = halved(two(4), two(6));
        put(hn::ConcatLowerLower(tag<std::int32_t>, high, low) + hn::ConcatUpperUpper(tag<std::int32_t>, high, low),
            sums + i / 8);
      }
    }
#else
    for (; run % 8 == 0; run /= 8) {
      for (std::int64_t i = 0; i < count * run; i += 8 * float_lanes) {
        const auto two = [&](int k) PIXLANE_INLINE {
          return add_neighbours(load<std::int32_t>(sums + i + k * float_lanes),
                                load<std::int32_t>(sums + i + (k + 1) * float_lanes));
        };
        put(add_neighbours(add_neighbours(two(0), two(2)), add_neighbours(two(4), two(6))), sums + i / 8);
      }
    }
#endif
    for (; run % 2 == 0; run /= 2) {
      for (std::int64_t i = 0; i < count * run; i += 2 * float_lanes) {
        put(add_neighbours(load<std::int32_t>(sums + i), load<std::int32_t>(sums + i + float_lanes)), sums + i / 2);
      }
    }
    for (std::int64_t i = 0; i < count && run > 1; ++i) {
      std::uint32_t sum = 0;
      for (std::int64_t k = 0; k < run; ++k) sum += static_cast<std::uint32_t>(sums[i * run + k]);
      sums[i] = static_cast<std::int32_t>(sum);
    }
  }

  void write(std::int32_t* sums, std::int64_t pitch, std::int64_t cells, std::byte* out) const {
    const std::int64_t bins = stage().bins;
    for (std::int64_t i = 0; i < bins * pitch; i += float_lanes)
      put(load_as<float, std::int32_t>(sums + i) * splat<float>(1.0 / 256), sums + i);
    for (std::int64_t cell = 0; cell < cells; ++cell) {
#pragma GCC unroll 3
      for (std::int64_t k = 0; k < bins; ++k, out += sizeof(float))
        std::memcpy(out, sums + k * pitch + cell, sizeof(float));
    }
  }

  std::vector<Half> halves_;
  std::int64_t piece_cells_;
  std::array<std::uint8_t, vector_bytes> three_taps_{};
  std::array<std::uint8_t, vector_bytes> right_tap_{};
};

KernelPtr make_orientation_histogram(const ops::OrientationHistogram& stage, Inputs inputs) {
  if (inputs.front().type == f32) return std::make_unique<Scattering<float>>(stage);
  if (inputs.front().type == u16) return std::make_unique<Scattering<std::uint16_t>>(stage);
  if (KernelPtr kernel = Cumulative::make(stage)) return kernel;
  return std::make_unique<Scattering<std::uint8_t>>(stage);
}

}  // namespace

void add_orientation_histogram(KernelTable& table) { table.add(make_orientation_histogram); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
