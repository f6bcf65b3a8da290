// Histograms of gradient directions, one row of cells at a time. A `u8` vote is below 2^19, so a cell of up to 64 x 64
// adds up in 32 bits; a `u16` vote is below 2^27, and a cell of any size adds up in 64.
#include "ops/orientation_histogram.hpp"

#include <utility>

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/gradient.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Stage = ops::OrientationHistogram;

constexpr std::int64_t n = lanes<float>;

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

class Histogram : public Kernel {
 protected:
  explicit Histogram(const Stage& stage) : stage_(stage) {
    block = stage.cell;
    overread = 2 * line_bytes;
  }
  const Stage& stage() const { return stage_; }

 private:
  const Stage& stage_;
};

/// Finds each pixel's bin and vote in vectors, and adds the votes one by one in raster order.
template <class T>
class Scattering final : public Histogram {
 public:
  explicit Scattering(const Stage& stage) : Histogram(stage) {}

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
      for (std::size_t i = 0; i < count; i += n) cast(gradient_at<T>(rows, x + static_cast<std::int64_t>(i)), votes, i);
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

/// For `u8` and few bins. For each boundary it adds up the votes that have passed it, down each column of a cell and
/// then across. A bin is the difference of two such sums, so no vote needs a scattered store.
class Cumulative final : public Histogram {
 public:
  static bool suits(const Stage& stage) { return !stage.interpolate && stage.cell <= max_cell && stage.bins <= 36; }

  explicit Cumulative(const Stage& stage) : Histogram(stage) {
    add_half(stage.upper_cotangents, 0);
    if (stage.is_signed) add_half(stage.lower_cotangents, stage.lower_first);
    piece_cells_ = round_up(ceil_div(piece_pixels, stage.cell), n);
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return ((sums_ + group) * round_up(std::min(extent.width, piece_cells_), n) * stage().cell + 2 * n) *
           bytes_of<std::int32_t>;
  }

  void run(const Band& band) const override {
    auto* const sums = reinterpret_cast<std::int32_t*>(band.scratch);
    const std::int64_t cell = stage().cell;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      for (std::int64_t first = 0; first < band.width; first += piece_cells_) {
        const std::int64_t cells = std::min(piece_cells_, band.width - first);
        std::int64_t pitch = cells;
        while (pitch * cell % n != 0) ++pitch;
        for (std::int64_t x = 0; x < cells * cell; x += n) {
          add_down(band.inputs[0] + r * cell, first * cell + x, sums + x, pitch * cell);
        }
        add_across(sums, sums_ * pitch);
        write(sums, pitch, cells, band.out[r] + first * stage().bins * bytes_of<float>);
      }
    }
  }

 private:
  static constexpr int max_cell = 64;
  /// The boundaries that share one pass over a cell's gradients.
  static constexpr std::size_t group = 4;
  /// About how much of a row is in hand at once, for the L1 cache.
  static constexpr std::int64_t piece_pixels = 256;

  /// Its sums are that of all its votes and then one for each boundary.
  struct Half {
    std::vector<float> cotangents;
    std::int64_t boundaries;
    std::int64_t first_sum;
    int first_bin;
  };

  void add_half(std::vector<float> cotangents, int first_bin) {
    const std::int64_t boundaries = std::ssize(cotangents);
    cotangents.resize(static_cast<std::size_t>(round_up(boundaries, group)));
    halves_.push_back({std::move(cotangents), boundaries, sums_, first_bin});
    sums_ += boundaries + 1;
  }

  void add_down(RowList rows, std::int64_t x, std::int32_t* sums, std::int64_t pitch) const {
    struct Pixels {
      Gradient<float> gradient;
      std::array<I32, 2> votes;
    };
    std::array<Pixels, max_cell> column;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const std::span<Pixels> pixels(column.data(), static_cast<std::size_t>(stage().cell));
    const bool counts = stage().weight == Vote::count;
    const bool is_signed = stage().is_signed;

    // Each row's difference and smoothed sum serve three gradients.
    const auto along = [&](const std::byte* row) PIXLANE_INLINE {
      const auto at = [&](int i) PIXLANE_INLINE { return load_as<std::int32_t, std::uint8_t>(row + x + i); };
      return Gradient<std::int32_t>{at(2) - at(0), at(0) + at(2) + (at(1) + at(1))};
    };
    Gradient<std::int32_t> above = along(*rows++);
    Gradient<std::int32_t> middle = along(*rows++);
    for (Pixels& pixel : pixels) {
      const Gradient<std::int32_t> below = along(*rows++);
      const I32 dx = above.dx + below.dx + (middle.dx + middle.dx);
      const I32 dy = below.dy - above.dy;
      above = middle;
      middle = below;
      const Gradient<float> g{hn::ConvertTo(tag<float>, dx), hn::ConvertTo(tag<float>, dy)};
      const I32 lower = hn::BroadcastSignBit(dy + hn::BroadcastSignBit(dx) + dy);
      const F32 sign = as<float>(hn::ShiftLeft<31>(lower));
      pixel.gradient = {g.dx ^ sign, g.dy ^ sign};
      const I32 vote = nearest(vote_of(g, counts) * splat<float>(256));
      pixel.votes[0] = is_signed ? hn::AndNot(lower, vote) : vote;
      if (is_signed) pixel.votes[1] = lower & vote;
    }

    for (std::size_t h = 0; h < halves_.size(); ++h) {
      const Half& half = halves_[h];
      std::int32_t* to = sums + half.first_sum * pitch;
      I32 all = splat<std::int32_t>(0);
      for (const Pixels& pixel : pixels) all += pixel.votes[h];
      put(all, to);
      for (std::size_t first = 0; first < half.cotangents.size(); first += group) {
        std::array<I32, group> passed{};
        for (const Pixels& pixel : pixels) {
          const Gradient<float> g{held(pixel.gradient.dx), held(pixel.gradient.dy)};
          const I32 vote = held(pixel.votes[h]);
          PIXLANE_UNROLL
          for (std::size_t k = 0; k < group; ++k)
            passed[k] = add_where(passes(g, half.cotangents[first + k]), passed[k], vote);
        }
        PIXLANE_UNROLL
        for (const I32 sum : passed) put(sum, to += pitch);
      }
    }
  }

  static HWY_INLINE I32 add_where(Mask<std::int32_t> where, I32 sum, I32 term) {
    return HWY_TARGET <= HWY_AVX3 ? hn::IfThenElse(where, sum + term, sum) : sum + hn::IfThenElseZero(where, term);
  }

  /// Turns `count` runs of a cell's columns into their sums, in place.
  void add_across(std::int32_t* sums, std::int64_t count) const {
    constexpr auto d = tag<std::int32_t>;
    std::int64_t run = stage().cell;
    for (; run % 2 == 0; run /= 2) {
      for (std::int64_t i = 0; i < count * run; i += 2 * n) {
        const I32 low = load<std::int32_t>(sums + i);
        const I32 high = load<std::int32_t>(sums + i + n);
        put(hn::ConcatEven(d, high, low) + hn::ConcatOdd(d, high, low), sums + i / 2);
      }
    }
    for (std::int64_t i = 0; i < count && run > 1; ++i) {
      std::uint32_t sum = 0;
      for (std::int64_t k = 0; k < run; ++k) sum += static_cast<std::uint32_t>(sums[i * run + k]);
      sums[i] = static_cast<std::int32_t>(sum);
    }
  }

  void write(const std::int32_t* sums, std::int64_t pitch, std::int64_t cells, std::byte* out) const {
    const std::int64_t bins = stage().bins;
    std::array<std::int32_t, 64> votes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      // With an odd count of signed bins, both halves have a part of the middle one.
      std::int32_t shared = 0;
      for (const Half& half : halves_) {
        const std::int32_t* sum = sums + half.first_sum * pitch + cell;
        std::int32_t* bin = votes.data() + half.first_bin;
        for (std::int64_t k = 0; k < half.boundaries; ++k, sum += pitch)
          *bin++ = sum[0] - sum[pitch] + std::exchange(shared, 0);
        *bin = *sum + shared;
        shared = bins % 2 == 0 ? 0 : *bin;
      }
      for (std::int64_t k = 0; k < bins; ++k, out += sizeof(float)) {
        const float result = static_cast<float>(votes[static_cast<std::size_t>(k)]) / 256;
        std::memcpy(out, &result, sizeof result);
      }
    }
  }

  std::vector<Half> halves_;
  std::int64_t sums_ = 0;
  std::int64_t piece_cells_ = 0;
};

}  // namespace

KernelPtr make_orientation_histogram(const graph::Stage& stage, Inputs inputs) {
  const auto* own = stage.as<Stage>();
  if (own == nullptr) return nullptr;
  if (inputs.front().type == f32) return std::make_unique<Scattering<float>>(*own);
  if (inputs.front().type == u16) return std::make_unique<Scattering<std::uint16_t>>(*own);
  if (Cumulative::suits(*own)) return std::make_unique<Cumulative>(*own);
  return std::make_unique<Scattering<std::uint8_t>>(*own);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
