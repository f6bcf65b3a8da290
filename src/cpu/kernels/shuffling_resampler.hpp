// Resamples rows of `u8` whose pixels have at most four taps, as in a cubic resize. Each block of a vector makes up to
// four neighbouring samples, whose taps it shuffles out of one *window* of 16 bytes. With AVX-512 the whole vector
// shares a window of 64 bytes, if its taps lie that close.
#pragma once

#include "cpu/arena.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/weighted_sum.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// A view of tables that last in scratch memory.
template <class Sum>
class ShufflingResampler {
 public:
  static constexpr int most_taps = 4;
  /// More rows share the loads of a step's tables. Fewer stay in the L1 cache even if their lines share a set.
  static constexpr std::size_t rows_at_once = 4;

  ShufflingResampler(Arena& arena, const graph::Element& element, std::int64_t width)
      : channels_(element.channels),
        width_(width),
        each_(arena.take<std::int64_t>(1)),
        // A block has at least a whole pixel.
        steps_(arena.take<Step>(element.type == u8 ? ceil_div(width, blocks) : 0)) {}

  /// `weights` has those of each run, one after another. Taps beyond the `columns` repeat the nearest, and those have
  /// at least 16 bytes.
  void aim(const TapRun* runs, const Sum* weights, Range columns) const {
    *each_ = lanes<Sum>;
    if (is_wide() && columns.count() * channels_ >= wide_bytes && fill_steps(runs, weights, columns)) return;
    for (*each_ = 4; !fill_steps(runs, weights, columns);) --*each_;
  }

  /// Calls `visit(bytes)` with all that `aim` has made.
  void each_table(const auto& visit) const {
    visit(std::as_writable_bytes(std::span(each_, 1)));
    visit(std::as_writable_bytes(std::span(steps_, static_cast<std::size_t>(step_count()))));
  }

  /// Each row of `from` starts at the first of those columns. It writes less than a vector beyond each row of `to`.
  HWY_NOINLINE void run(std::span<const std::byte* const> from, Sum* const* to) const {
    if constexpr (wide_bytes > block_bytes) {
      if (is_wide()) return run_all<true>(from, to);
    }
    run_all<false>(from, to);
  }

 private:
  static constexpr std::int64_t blocks = vector_bytes / block_bytes;

  /// What makes one vector.
  struct Step {
    std::array<std::array<Sum, lanes<Sum>>, most_taps> weights;
    /// For each lane, the places of its taps in the window.
    std::array<std::uint8_t, vector_bytes> places;
    std::array<std::uint32_t, blocks> windows;
  };

  /// Whether one window of a whole vector serves all lanes.
  bool is_wide() const { return wide_bytes > block_bytes && *each_ == lanes<Sum>; }
  std::int64_t step_count() const { return ceil_div(width_ * channels_, *each_ * (is_wide() ? 1 : blocks)); }

  /// False if the taps of `each_` samples do not always fit a window.
  bool fill_steps(const TapRun* run, const Sum* weights, Range columns) const {
    const auto place_of = [&](const TapRun& own, int k) {
      return (std::clamp<std::int64_t>(own.first + k, columns.begin, columns.end - 1) - columns.begin) * channels_;
    };
    const TapRun* const end = run + width_;
    const auto each = static_cast<std::size_t>(*each_);
    const std::int64_t bytes = is_wide() ? wide_bytes : block_bytes;
    std::int64_t channel = 0;
    for (Step& step : std::span(steps_, static_cast<std::size_t>(step_count()))) {
      step = {};
      for (std::size_t block = 0; block < (is_wide() ? 1 : blocks) && run != end; ++block) {
        // The next pixel may start at the same place, with an earlier channel.
        std::int64_t window = std::min(place_of(*run, 0) + channel, columns.count() * channels_ - bytes);
        if (channel + *each_ > channels_ && run + 1 != end) window = std::min(window, place_of(run[1], 0));
        step.windows[block] = static_cast<std::uint32_t>(window);
        for (std::size_t lane = 4 * block; lane < 4 * block + each && run != end; ++lane) {
          for (int k = 0; k < run->count; ++k) {
            const std::int64_t place = place_of(*run, k) + channel - window;
            if (place >= bytes) return false;
            step.places[4 * lane + static_cast<std::size_t>(k)] = static_cast<std::uint8_t>(place);
            step.weights.data()[k][lane] = weights[k];
          }
          if (++channel < channels_) continue;
          channel = 0;
          weights += run++->count;
        }
      }
    }
    return true;
  }

  template <class D = hn::ScalableTag<std::uint8_t>>
  static HWY_INLINE hn::Vec<D> load_windows(const std::byte* row, const std::size_t* windows) {
    if constexpr (hn::MaxLanes(D{}) == block_bytes) {
      return load_block(row + *windows);
    } else {
      using Half = hn::Half<D>;
      return hn::Combine(D{}, load_windows<Half>(row, windows + hn::MaxLanes(Half{}) / block_bytes),
                         load_windows<Half>(row, windows));
    }
  }

  /// The byte that the first of each lane's four in `table` names.
  template <bool Wide>
  static HWY_INLINE I32 pick(U8 bytes, U8 table) {
#if HWY_TARGET == HWY_AVX3_DL
    if constexpr (Wide) return I32{_mm512_maskz_permutexvar_epi8(0x1111111111111111, table.raw, bytes.raw)};
#endif
    return as<std::int32_t>(hn::TableLookupBytesOr0(bytes, table));
  }

  template <bool Wide>
  HWY_INLINE void run_all(std::span<const std::byte* const> from, Sum* const* to) const {
    std::size_t r = 0;
    for (; r + rows_at_once <= from.size(); r += rows_at_once) run_rows<rows_at_once, Wide>(&from[r], to + r);
    for (; r < from.size(); ++r) run_rows<1, Wide>(&from[r], to + r);
  }

  template <std::size_t Rows, bool Wide>
  HWY_INLINE void run_rows(RowList given, Sum* const* wanted) const {
    std::array<const std::byte*, Rows> from{};
    std::array<std::byte*, Rows> to{};
    unrolled<Rows>([&](auto r) PIXLANE_INLINE { from[r] = given[r], to[r] = raw(wanted[r]); });
    const std::int64_t apart = Wide ? block_bytes : *each_ * bytes_of<Sum>;
    std::int64_t done = 0;
    for (const Step& step : std::span(steps_, static_cast<std::size_t>(step_count()))) {
      std::array<std::size_t, blocks> windows{};
      unrolled<blocks>([&](auto b) PIXLANE_INLINE { windows[b] = step.windows[b]; });
      std::array<U8, Rows> bytes;       // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<Vec<Sum>, Rows> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<Rows>([&](auto r) PIXLANE_INLINE {
        __builtin_prefetch(from[r] + windows[0] + 8 * line_bytes);
        bytes[r] = Wide ? load<std::uint8_t>(from[r] + windows[0]) : load_windows(from[r], windows.data());
      });
      const auto places = load<std::uint32_t>(step.places.data());
      unrolled<most_taps>([&](auto k) PIXLANE_INLINE {
        // An index of 128 or more gives 0.
        const U8 table = as<std::uint8_t>(hn::ShiftRight<8 * k>(places) | splat<std::uint32_t>(0x80808000));
        const Vec<Sum> weight = load<Sum>(step.weights[k].data());
        unrolled<Rows>([&](auto r) PIXLANE_INLINE {
          const Vec<Sum> sample = WeightedSum<Sum>::of(pick<Wide>(bytes[r], table));
          sums[r] = WeightedSum<Sum>::add(weight, sample, k == 0 ? WeightedSum<Sum>::start() : sums[r]);
        });
      });
      unrolled<Rows>([&](auto r) PIXLANE_INLINE {
        const U8 result = as<std::uint8_t>(WeightedSum<Sum>::between_passes(sums[r]));
        apart == block_bytes ? put(result, to[r] + done) : put_blocks(result, to[r] + done, apart);
      });
      done += blocks * apart;
    }
  }

  std::int64_t channels_;
  std::int64_t width_;
  /// The samples that a block makes.
  std::int64_t* each_;
  Step* steps_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
