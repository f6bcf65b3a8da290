// Small separable filters from `u8` to `u8`, in one sweep for each two rows. The sweep weighs two new input rows along
// the row, in 16 bits, and keeps those sums in scratch memory from band to band. The column pass then loads
// only whole aligned vectors, and no lane ever leaves block order.
//
// For each vector of samples, the scratch memory has a ring of *slots*, each with the sums of two rows.
#include "cpu/kernels/rolling_filter.hpp"

#include <numeric>

#include "cpu/kernels/byte_sum.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using ops::IntegerFilter;
using TwoRows = std::array<Words, 2>;

constexpr std::int64_t slot_bytes = 4 * vector_bytes;
/// The samples between two looks at where the results go. More spread the prefetches and streaming stores less evenly.
constexpr std::int64_t chunk = 16 * line_bytes;
/// How far the row pass is ahead of the column pass, which then never waits for its stores.
constexpr std::int64_t ahead = 4 * line_bytes;
/// Beyond this, the rings crowd the L2 cache, and a column pass that comes first is quicker.
constexpr std::int64_t most_slots = vector_bytes > 32 ? 8 : 6;

std::int64_t slots_for(std::int64_t height) { return height / 2 + 1; }

/// GCC would otherwise keep a pointer for each tap of each row, and run out of registers.
HWY_INLINE const std::byte* opaque(const std::byte* address) {
  asm("" : "+r"(address));
  return address;
}

StoredWeights stored(std::int32_t pair) {
  StoredWeights weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  weights.pairs.fill(pair);
  return weights;
}

/// A mirrored column of `2 * Slots - 1` weights, whose sums fit 16 bits. With `IsBinomial`, the filter is the
/// Gaussian of that size with no sigma, whose weights and divisor are mostly shifts.
template <std::int64_t Slots, bool IsBinomial>
class NarrowColumn {
 public:
  static constexpr std::int64_t slots = Slots;
  static constexpr std::int64_t row_start = 0;

  NarrowColumn(const IntegerFilter& filter, const WordDivision& division) : division_(division) {
    std::copy_n(filter.column.begin(), Slots, weights_.begin());
  }

  static HWY_INLINE TwoRows as_kept(const TwoRows& sums) { return sums; }

  /// Gives the function that makes two rows of results from a ring, whose slot `newest` has just been filled.
  HWY_INLINE auto for_step(std::int64_t newest) const {
    std::array<std::int64_t, Slots> offsets{};
    std::array<I16, Slots> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<Slots>([&](auto k) PIXLANE_INLINE {
      offsets[k] = (newest + 1 + static_cast<std::int64_t>(k)) % Slots * slot_bytes;
      weights[k] = splat<std::int16_t>(weights_[k]);
    });
    return [=, start = splat<std::int16_t>(division_.start), divider = WordDivider(division_)](const std::byte* ring)
               PIXLANE_INLINE {
                 TwoRows sums;
                 unrolled<2>([&](auto half) PIXLANE_INLINE {
                   std::array<I16, 2 * Slots> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
                   unrolled<2 * Slots>([&](auto y) PIXLANE_INLINE {
                     rows[y] = held(load<std::int16_t>(ring + offsets[y / 2] + (y % 2 * 2 + half) * vector_bytes));
                   });
                   unrolled<2>([&](auto r) PIXLANE_INLINE {
                     const I16 outer = rows[r] + rows[r + 2 * Slots - 2];
                     const I16 inner = Slots == 3 ? rows[r + 1] + rows[r + 2 * Slots - 3] : outer;
                     const I16 centre = rows[r + Slots - 1];
                     I16& sum = half == 0 ? sums[r].low : sums[r].high;
                     if constexpr (!IsBinomial) {
                       sum = outer * weights[0] + start + centre * weights[Slots - 1];
                       if constexpr (Slots == 3) sum += inner * weights[1];
                     } else {
                       sum = held(outer + start) +
                             (Slots == 3 ? hn::ShiftLeft<2>(inner) + centre * weights[Slots - 1] : centre + centre);
                       sum = as<std::int16_t>(hn::ShiftRight<4 * (Slots - 1)>(as<std::uint16_t>(sum)));
                     }
                   });
                 });
                 if constexpr (!IsBinomial) divider.divide(sums);
                 return std::array{narrow_blocks(sums[0]), narrow_blocks(sums[1])};
               };
  }

 private:
  std::array<std::int64_t, Slots> weights_{};
  WordDivision division_;
};

/// The column of a blur, in 32 bits. Its weights are scaled to add up to 256, and so are the row's. The row's sums
/// start at a half less 128, in 256ths, so the upper word of the column's is the result less 128. A slot has its rows
/// as `pair_words` gives them, and serves both results.
template <std::int64_t Slots>
class WideColumn {
 public:
  static constexpr std::int64_t slots = Slots;
  static constexpr std::int64_t row_start = 128 - 0x8000;

  explicit WideColumn(std::span<const std::int64_t> column) {
    const auto weight = [&](std::int64_t y) {
      y -= 2 * slots - 1 - std::ssize(column);
      return y >= 0 && y < std::ssize(column) ? column[static_cast<std::size_t>(y)] : 0;
    };
    // Twice over, since the weights turn and the slots stay where they are.
    for (std::int64_t k = 0; k < 2 * slots; ++k) {
      for (const std::int64_t y : {k % slots * 2, k % slots * 2 - 1})
        weights_.push_back(stored(word_pair(weight(y), weight(y + 1))));
    }
  }

  static HWY_INLINE TwoRows as_kept(const TwoRows& sums) {
    return {pair_words(sums[0].low, sums[1].low), pair_words(sums[0].high, sums[1].high)};
  }

  HWY_INLINE auto for_step(std::int64_t newest) const {
    return [weights = weights_.data() + 2 * (slots - 1 - newest)](const std::byte* ring) PIXLANE_INLINE {
      std::array<std::array<I32, 4>, 2> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      const auto add_slot = [&](std::int64_t k, bool begins) PIXLANE_INLINE {
        const std::array each{held(load<std::int32_t>(weights + 2 * k)), held(load<std::int32_t>(weights + 2 * k + 1))};
        unrolled<2>([&](auto half) PIXLANE_INLINE {
          const std::byte* const from = ring + k * slot_bytes + 2 * half * vector_bytes;
          const Words both{held(load<std::int16_t>(from)), held(load<std::int16_t>(from + vector_bytes))};
          unrolled<2>([&](auto r) PIXLANE_INLINE {
            weigh_words(sums[r][2 * half], sums[r][2 * half + 1], both, each[r], begins);
          });
        });
      };
      add_slot(0, true);
      PIXLANE_UNROLL
      for (std::int64_t k = 1; k < slots; ++k) add_slot(k, false);
      const auto bytes = [&](const std::array<I32, 4>& row) PIXLANE_INLINE {
        return narrow_blocks_signed({upper_words(row[0], row[1]), upper_words(row[2], row[3])}) ^
               splat<std::uint8_t>(128);
      };
      return std::array{bytes(sums[0]), bytes(sums[1])};
    };
  }

 private:
  static HWY_INLINE I16 upper_words(I32 low, I32 high) {
    return hn::ReorderDemote2To(tag<std::int16_t>, hn::ShiftRight<16>(low), hn::ShiftRight<16>(high));
  }

  /// For each slot from the oldest on, those of the upper result and of the lower one.
  std::vector<StoredWeights> weights_;
};

/// One row's way out. What is not written in place is made aside, at the same distance from the row's start.
class RowOut {
 public:
  /// A null `row` is not wanted.
  RowOut(std::byte* row, std::byte* aside, std::int64_t samples, Store store)
      : row_(row),
        aside_(aside),
        samples_(samples),
        streams_(row != nullptr && store == Store::stream && samples >= 2 * lag),
        prefetches_(store != Store::loose),
        in_place_(row == nullptr || streams_ ? 0 : (store == Store::loose ? samples : samples & -chunk)),
        head_(streams_ ? bytes_to_line(row) : 0) {}

  /// Where the chunk from `x` on goes. Meanwhile it streams an earlier one, whose stores have reached the cache.
  HWY_INLINE std::byte* chunk_at(std::int64_t x) const {
    if (streams_) {
      for (std::int64_t i = std::max<std::int64_t>(x - lag, 0); i < x - lag + chunk; i += line_bytes)
        stream_line(head_ + i);
    }
    if (x >= in_place_) return aside_ + x;
    for (std::int64_t i = 0; i < chunk && prefetches_; i += line_bytes) prefetch_output(row_ + x + i);
    return row_ + x;
  }

  void finish() const {
    std::int64_t x = in_place_;
    if (streams_) {
      std::memcpy(row_, aside_, static_cast<std::size_t>(head_));
      for (x = round_up(samples_, chunk) - lag + head_; x + line_bytes <= samples_; x += line_bytes) stream_line(x);
    }
    if (row_ != nullptr && x < samples_) std::memcpy(row_ + x, aside_ + x, static_cast<std::size_t>(samples_ - x));
  }

 private:
  static constexpr std::int64_t lag = chunk + 2 * line_bytes;

  HWY_INLINE void stream_line(std::int64_t x) const {
    unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
      put(load<std::uint8_t>(aside_ + x + v * vector_bytes), row_ + x + v * vector_bytes, true);
    });
  }

  std::byte* row_;
  std::byte* aside_;
  std::int64_t samples_;
  bool streams_;
  bool prefetches_;
  std::int64_t in_place_;
  std::int64_t head_;
};

/// What the last of a row's pairs holds. A weight of 1 needs no multiplication.
enum class LastPair : std::uint8_t { two_taps, one_tap, one };

/// The row has as many pairs of taps as the column has slots.
template <class Column, LastPair Last>
class RollingFilter final : public Kernel {
 public:
  RollingFilter(const IntegerFilter& filter, std::span<const TapPair> pairs, Column column, KernelPtr plain)
      : plain_(std::move(plain)),
        plain_bytes_(round_up(plain_->scratch_bytes({}), line_bytes)),
        column_(std::move(column)),
        channels_(filter.output.channels),
        height_(filter.halo.height()),
        pairs_(pairs.begin(), pairs.end()) {
    band_rows = 8;
    keeps_sums = true;
    has_cheap_calls = true;
    for (const TapPair& pair : pairs) row_start_ += weighed_from * (pair.positive - pair.negative);
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return plain_bytes_ + (ceil_div(extent.width * channels_, line_bytes) + 1) * line_room;
  }

  void run(const Band& band) const override {
    // Of the parts of a row, only the last may start within a line.
    std::byte* const own = band.scratch + plain_bytes_ + ceil_div(band.x * channels_, line_bytes) * line_room;
    auto& phase = *reinterpret_cast<Phase*>(own);
    const bool is_fresh = band.fresh || phase == Phase::stale;
    if (is_fresh && band.rows.count() < least_rows) {
      phase = Phase::stale;
      return plain_->run(band);
    }
    // Later bands are likely to end on rows of the same parity as the first does.
    if (is_fresh) phase = band.rows.end % 2 == 0 ? Phase::even : Phase::odd;
    const std::int64_t begin = band.rows.begin + (phase == Phase::odd ? 1 : 0);
    std::byte* const aside = own + line_bytes;
    const std::int64_t samples = band.width * channels_;
    const std::int64_t room = round_up(samples, line_bytes);
    const std::int64_t count = band.rows.count();
    // A row that the band lacks has no weight in the rows that it wants.
    const auto input = [&](std::int64_t r) {
      return band.inputs[0][std::clamp<std::int64_t>(r, 0, count + height_ - 2)];
    };
    const std::int64_t first = -(begin % 2);
    for (std::int64_t r = first - (is_fresh ? 2 * (slots - 1) : 0); r < count; r += 2) {
      const Step step{
          {input(r + height_ - 1), input(r + height_)}, aside + 2 * room, ((begin + r) / 2 + slots) % slots, samples};
      if (r < first) {
        along_rows(step, 0, samples, [] {});
        continue;
      }
      const auto out = [&](std::int64_t k) {
        return RowOut(r + k >= 0 && r + k < count ? band.out[r + k] : nullptr, aside + k * room, samples, band.store);
      };
      sweep_rows(step, {out(0), out(1)},
                 {band.upcoming[std::max<std::int64_t>(r, 0)], band.upcoming[std::min(r + 1, count - 1)]});
    }
  }

 private:
  static constexpr std::int64_t slots = Column::slots;
  static constexpr std::int64_t ring_bytes = slots * slot_bytes;
  /// The scratch memory for each line of samples: two rows aside, the rings, and room for a Phase.
  static constexpr std::int64_t line_room = (3 + 4 * slots) * line_bytes;
  /// Fewer rows than this, as for a resize that skips some, are not worth filling the rings for.
  static constexpr std::int64_t least_rows = 4;

  /// The rows with which the slots start, if they hold the band before.
  enum class Phase : std::uint8_t { stale, even, odd };

  struct Step {
    std::array<const std::byte*, 2> inputs;
    std::byte* rings;
    std::int64_t newest;
    std::int64_t samples;
  };

  /// Fills the newest slots for `count` samples from `first` on, and calls `then()` after each vector.
  template <class Then>
  HWY_INLINE void along_rows(const Step& step, std::int64_t first, std::int64_t count, const Then& then) const {
    std::array<I32, slots> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<std::array<std::int64_t, 2>, slots> offsets{};
    unrolled<slots>([&](auto k) PIXLANE_INLINE {
      weights[k] = splat<std::int32_t>(pairs_[k].weights);
      offsets[k] = {pairs_[k].offsets[0], pairs_[k].offsets[1]};
    });
    const I16 start = splat<std::int16_t>(row_start_);
    std::array rows{step.inputs[0] + first, step.inputs[1] + first};
    std::byte* slot = step.rings + first / vector_bytes * ring_bytes + step.newest * slot_bytes;
    for (const std::byte* const end = rows[0] + count; rows[0] < end; slot += ring_bytes) {
      TwoRows sums;
      unrolled<slots>([&](auto k) PIXLANE_INLINE {
        unrolled<2>([&](auto r) PIXLANE_INLINE {
          const U8 a = held(load<std::uint8_t>(rows[r] + offsets[k][0]));
          if (k + 1 < slots || Last == LastPair::two_taps)
            return weigh(sums[r], a, held(load<std::uint8_t>(rows[r] + offsets[k][1])), weights[k], k == 0);
          if (Last == LastPair::one_tap || weighed_from != 0) return weigh(sums[r], a, a, weights[k]);
          add_to(sums[r], zip(a, splat<std::uint8_t>(0)));
        });
      });
      unrolled<2>([&](auto r) PIXLANE_INLINE {
        if constexpr (weighed_from != 0 || Column::row_start != 0) add_to(sums[r], {start, start});
        rows[r] = opaque(rows[r] + vector_bytes);
      });
      const TwoRows kept = Column::as_kept(sums);
      unrolled<2>([&](auto i) PIXLANE_INLINE {
        put(kept[i].low, slot + 2 * i * vector_bytes);
        put(kept[i].high, slot + (2 * i + 1) * vector_bytes);
      });
      then();
    }
  }

  /// As a function of its own, it has registers for its taps.
  HWY_NOINLINE void make_chunk(const Step& step, std::int64_t first, std::int64_t count, std::byte* upper,
                               std::byte* lower, const std::byte* upper_upcoming,
                               const std::byte* lower_upcoming) const {
    const auto results_of = column_.for_step(step.newest);
    const std::byte* ring = step.rings + first / vector_bytes * ring_bytes;
    std::int64_t i = 0;
    const auto one = [&]() PIXLANE_INLINE {
      if constexpr (line_vectors == 1) prefetch(lower_upcoming + i);
      prefetch((line_vectors > 1 && (i & vector_bytes) != 0 ? lower_upcoming : upper_upcoming) + i);
      const std::array<U8, 2> results = results_of(ring);
      put(results[0], upper + i);
      put(results[1], lower + i);
      i += vector_bytes;
      ring += ring_bytes;
    };
    along_rows(step, first + ahead, std::min(count, step.samples - first - ahead), one);
    for (std::int64_t left = count - i; left > 0; left -= vector_bytes) one();
  }

  void sweep_rows(const Step& step, const std::array<RowOut, 2>& out,
                  const std::array<const std::byte*, 2>& upcoming) const {
    along_rows(step, 0, std::min(ahead, step.samples), [] {});
    for (std::int64_t first = 0; first < step.samples; first += chunk) {
      const std::int64_t count = std::min(chunk, step.samples - first);
      make_chunk(step, first, count, out[0].chunk_at(first), out[1].chunk_at(first), upcoming[0] + first,
                 upcoming[1] + first);
    }
    for (const RowOut& row : out) row.finish();
  }

  KernelPtr plain_;
  std::int64_t plain_bytes_;
  Column column_;
  std::int64_t channels_;
  std::int64_t height_;
  std::vector<TapPair> pairs_;
  std::int64_t row_start_ = Column::row_start;
};

template <class Column, LastPair Last, class... Arguments>
KernelPtr make(KernelPtr& plain, const IntegerFilter& filter, std::span<const TapPair> pairs,
               const Arguments&... arguments) {
  return std::make_unique<RollingFilter<Column, Last>>(filter, pairs, Column(arguments...), std::move(plain));
}

KernelPtr make_narrow(KernelPtr& plain, const IntegerFilter& filter, const WordDivision& division) {
  const std::vector<TapPair> pairs = pair_taps(filter.row, filter.halo.width(), filter.output.channels);
  const std::vector<std::int64_t>& column = filter.column;
  if ((column.size() != 3 && column.size() != 5) || std::ssize(pairs) != slots_for(std::ssize(column)) ||
      !std::equal(column.begin(), column.end(), column.rbegin()))
    return nullptr;
  const std::vector<std::int64_t> binomial =
      column.size() == 3 ? std::vector<std::int64_t>{1, 2, 1} : std::vector<std::int64_t>{1, 4, 6, 4, 1};
  if (column == binomial && filter.row == binomial && filter.divisor == 1 << 2 * (column.size() - 1) &&
      filter.rounding == IntegerFilter::Rounding::down && filter.least >= 0) {
    return column.size() == 3 ? make<NarrowColumn<2, true>, LastPair::one>(plain, filter, pairs, filter, division)
                              : make<NarrowColumn<3, true>, LastPair::one>(plain, filter, pairs, filter, division);
  }
  return column.size() == 3 ? make<NarrowColumn<2, false>, LastPair::two_taps>(plain, filter, pairs, filter, division)
                            : make<NarrowColumn<3, false>, LastPair::two_taps>(plain, filter, pairs, filter, division);
}

KernelPtr make_wide(KernelPtr& plain, const IntegerFilter& filter) {
  if (slots_for(std::ssize(filter.column)) > most_slots) return nullptr;
  std::int64_t divisor = 1;
  const auto in_256ths = [&](std::vector<std::int64_t> weights) {
    const std::int64_t sum = std::reduce(weights.begin(), weights.end());
    divisor *= std::ranges::min(weights) >= 0 && sum > 0 && 256 % sum == 0 ? sum : 0;
    for (std::int64_t& weight : weights) weight *= divisor > 0 ? 256 / sum : 0;
    return weights;
  };
  const std::vector<std::int64_t> row = in_256ths(filter.row);
  const std::vector<std::int64_t> column = in_256ths(filter.column);
  if (divisor != filter.divisor || 2 * filter.bias != divisor || filter.rounding != IntegerFilter::Rounding::down)
    return nullptr;
  const std::vector<TapPair> pairs = pair_taps(row, filter.halo.width(), filter.output.channels);
  KernelPtr kernel;
  unrolled<most_slots - 1>([&](auto more) {
    constexpr std::int64_t slots = 2 + more;
    if (std::ssize(pairs) != slots || slots_for(std::ssize(column)) != slots) return;
    kernel = pairs.back().offsets[0] == pairs.back().offsets[1]
                 ? make<WideColumn<slots>, LastPair::one_tap>(plain, filter, pairs, column)
                 : make<WideColumn<slots>, LastPair::two_taps>(plain, filter, pairs, column);
  });
  return kernel;
}

}  // namespace

KernelPtr with_rolling_sums(KernelPtr plain, const ops::IntegerFilter& filter,
                            const std::optional<WordDivision>& division) {
  if (!filter.separable() || filter.output.type != u8) return plain;
  KernelPtr rolling = division ? make_narrow(plain, filter, *division) : make_wide(plain, filter);
  return rolling ? std::move(rolling) : std::move(plain);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
