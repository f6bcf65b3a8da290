// Resamples a vector of rows at once, with a lane for each row. Their samples are transposed into such vectors, so that
// a tap is one load and one multiplication whatever the factor and the channels, and the sums are transposed back.
// Bytes with few taps go to shuffling_resampler.hpp instead.
#pragma once

#include "cpu/arena.hpp"
#include "cpu/kernels/bilinear.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/shuffling_resampler.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// A view of tables that last in scratch memory.
template <class Sum>
class RowResampler {
 public:
  static constexpr std::int64_t rows_at_once = lanes<Sum>;
  /// It writes whole runs of this many pixels.
  static constexpr std::int64_t run_pixels = 16;

  /// `widest` is the most input pixels that the `width` come from.
  RowResampler(Arena& arena, const graph::Element& element, std::int64_t width, std::int64_t widest)
      : element_(element),
        width_(width),
        aim_(arena.take<Aim>(1)),
        runs_(arena.take<Run>(width + 1)),
        weights_(arena.take<Sum>(resampling::most_taps * (widest + 2 * width))),
        held_(arena.take<Sum>((held_samples + block_bytes) * rows_at_once)),
        shuffling_(arena, element, width) {}

  /// Its pixels are those from `first` on of the `scaled` that `columns` become.
  void aim(resampling::Filter filter, const Stretch& columns, std::int64_t scaled, std::int64_t first) const {
    const resampling::Weights weights(filter, static_cast<int>(columns.from), static_cast<int>(scaled));
    Sum* next = weights_;
    for (std::int64_t x = 0; x < width_; ++x) {
      const resampling::Taps taps = weights.taps(static_cast<int>(first + x));
      runs_[x] = {static_cast<std::int32_t>(columns.origin + taps.first), taps.count};
      WeightedSum<Sum>::weigh(weights, taps, [&](int /*k*/, Sum weight) { *next++ = weight; });
    }
    const auto inside = [&](std::int64_t x) { return std::clamp(x, columns.begin(), columns.end() - 1); };
    const Run& last = runs_[width_ - 1];
    aim_->weights = static_cast<std::size_t>(next - weights_);
    aim_->end = last.first + last.count;
    aim_->columns = {inside(runs_->first), inside(aim_->end - 1) + 1};
    aim_->is_sparse = (aim_->end - runs_->first) * element_.pixel_bytes() >
                      width_ * (last.count * element_.pixel_bytes() + 2 * block_bytes);
    aim_->has_four_taps = std::all_of(runs_, runs_ + width_, [](const Run& run) { return run.count == 4; });
    const auto is_short = [](const Run& run) { return run.count <= ShufflingResampler<Sum>::most_taps; };
    aim_->shuffles = element_.type == u8 && aim_->columns.count() * element_.channels >= block_bytes &&
                     std::all_of(runs_, runs_ + width_, is_short);
    if (aim_->shuffles) shuffling_.aim(runs_, weights_, aim_->columns);
  }

  /// Calls `visit(bytes)` with all that `aim` has made and `run` reads.
  void each_table(const auto& visit) const {
    visit(std::as_writable_bytes(std::span(aim_, 1)));
    if (aim_->shuffles) return shuffling_.each_table(visit);
    visit(std::as_writable_bytes(std::span(runs_, static_cast<std::size_t>(width_))));
    visit(std::as_writable_bytes(std::span(weights_, aim_->weights)));
  }

  /// How many rows `run` needs to reach its full speed. The results of more would only leave the L1 cache.
  std::int64_t rows_wanted() const {
    return aim_->shuffles ? std::min<std::int64_t>(ShufflingResampler<Sum>::rows_at_once, rows_at_once) : rows_at_once;
  }
  /// The columns that `run` reads.
  Range columns() const { return aim_->columns; }

  /// Each of the `rows_at_once` rows of `from` starts at the first of the `columns`. Those after the first `count`
  /// repeat the last of those. It may write a vector beyond the last run of a row.
  void run(RowList from, Sum* const* to, std::size_t count) const {
    if (aim_->shuffles) return shuffling_.run({from, count}, to);
    if (element_.channels == 1) run_channels<1>(from, to);
    if (element_.channels == 2) run_channels<2>(from, to);
    if (element_.channels == 3) run_channels<3>(from, to);
    if (element_.channels == 4) run_channels<4>(from, to);
  }

 private:
  using V = Vec<Sum>;
  /// The transposed samples at hand. More are transposed twice less often; fewer stay in the L1 cache.
  static constexpr std::int64_t held_samples = 512;

  using Run = TapRun;

  struct Aim {
    Range columns;
    std::size_t weights;
    /// After the last tap, which may be past the edge.
    std::int64_t end;
    /// Whether most pixels lie between the taps.
    bool is_sparse;
    bool has_four_taps;
    bool shuffles;
  };

  /// Block `b` is from `rows[4 b]`.
  template <class D = hn::ScalableTag<std::uint8_t>>
  static HWY_INLINE hn::Vec<D> load_rows(RowList rows, std::int64_t at) {
    if constexpr (hn::MaxLanes(D{}) == block_bytes) {
      return load_block(*rows + at);
    } else {
      using Half = hn::Half<D>;
      return hn::Combine(D{}, load_rows<Half>(rows + hn::MaxLanes(Half{}) / 4, at), load_rows<Half>(rows, at));
    }
  }

  template <class Bytes>
  static HWY_INLINE void put_rows(Bytes v, Sum* const* rows, std::int64_t at) {
    using D = hn::DFromV<Bytes>;
    if constexpr (hn::MaxLanes(D{}) == block_bytes) {
      put_block(v, *rows + at);
    } else {
      const hn::Half<D> half;
      put_rows(hn::LowerHalf(half, v), rows, at);
      put_rows(hn::UpperHalf(half, v), rows + hn::MaxLanes(half) / 4, at);
    }
  }

  /// Sample `K` of the four bytes in each lane.
  template <class T, int K>
  static HWY_INLINE V sample_of(I32 word) {
    if constexpr (sizeof(T) == 4) {
      return as<Sum>(word);
    } else {
      constexpr int bits = 8 * sizeof(T);
      if constexpr (std::is_signed_v<T>) {
        word = hn::ShiftRight<16>(K == 0 ? hn::ShiftLeft<16>(word) : word);
      } else {
        if constexpr (K > 0) word = as<std::int32_t>(hn::ShiftRight<K * bits>(as<std::uint32_t>(word)));
        if constexpr ((K + 1) * bits < 32) word &= splat<std::int32_t>((1 << bits) - 1);
      }
      return WeightedSum<Sum>::of(word);
    }
  }

  /// The `bytes` from `first` on of each row, which are at least a block.
  template <class T>
  static void transpose(RowList from, std::int64_t first, std::int64_t bytes, Sum* held) {
    // The stores cannot change a copy of the list, so it need not be read again.
    std::array<const std::byte*, rows_at_once> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<rows_at_once>([&](auto r) PIXLANE_INLINE { rows[r] = from[r] + first; });
    for (std::int64_t next = 0; next < bytes; next += block_bytes) {
      const std::int64_t at = std::min(next, bytes - block_bytes);
      const auto row = [&](int r) PIXLANE_INLINE { return as<std::int32_t>(load_rows(rows.data() + r, at)); };
      // The hardware's prefetcher does not follow this many rows. A quarter of them at each step covers every line.
      unrolled<rows_at_once / 4>([&](auto r) PIXLANE_INLINE {
        __builtin_prefetch(from[(next / block_bytes & 3) * (rows_at_once / 4) + r] + first + at + 4 * line_bytes);
      });
      const std::array words = transposed(row(0), row(1), row(2), row(3));
      Sum* const to = held + at / bytes_of<T> * rows_at_once;
      constexpr std::size_t each = 4 / sizeof(T);
      unrolled<4 * each>([&](auto i)
                             PIXLANE_INLINE { put(sample_of<T, i % each>(words[i / each]), to + i * rows_at_once); });
    }
  }

  /// Transposes `pixels`, of which those beyond the `columns` repeat the nearest.
  HWY_NOINLINE void hold(RowList from, Range pixels) const {
    const Range columns = aim_->columns;
    const std::int64_t begin = std::clamp(pixels.begin, columns.begin, columns.end - 1);
    const std::int64_t end = std::clamp(pixels.end, begin + 1, columns.end);
    const std::int64_t pitch = element_.channels * rows_at_once;
    const std::int64_t before = std::clamp(begin - pixels.begin, std::int64_t{0}, pixels.count() - 1);
    std::int64_t first = (begin - columns.begin) * element_.pixel_bytes();
    const std::int64_t bytes = (end - begin) * element_.pixel_bytes();
    std::array<Pattern, rows_at_once> few;              // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<const std::byte*, rows_at_once> copies;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (first + block_bytes > columns.count() * element_.pixel_bytes() && bytes < block_bytes) {
      for (std::size_t r = 0; r < few.size(); ++r) {
        few[r] = {};
        copies[r] = raw(
            static_cast<std::uint8_t*>(std::memcpy(few[r].data(), from[r] + first, static_cast<std::size_t>(bytes))));
      }
      from = copies.data();
      first = 0;
    }
    Sum* const inner = held_ + before * pitch;
    const auto of_type = [&]<class T>(T) { transpose<T>(from, first, std::max(bytes, block_bytes), inner); };
    if constexpr (WeightedSum<Sum>::is_float) {
      with_blended_type(element_.type, of_type);
    } else {
      of_type(std::uint8_t{});
    }
    for (std::int64_t x = 0; x < before; ++x) std::copy_n(inner, pitch, held_ + x * pitch);
    for (std::int64_t x = before + end - begin; x < pixels.count(); ++x)
      std::copy_n(held_ + (x - 1) * pitch, pitch, held_ + x * pitch);
  }

  template <std::size_t Channels>
  HWY_NOINLINE void run_channels(RowList from, Sum* const* to) const {
    constexpr std::int64_t room = held_samples / Channels;
    constexpr std::int64_t pitch = Channels * rows_at_once;
    const Aim aim = *aim_;
    const Sum* weight = weights_;
    Range at_hand{runs_->first, runs_->first};
    const Sum* const held = held_;
    const auto need = [&](Range pixels) PIXLANE_INLINE {
      if (HWY_LIKELY(pixels.begin >= at_hand.begin && pixels.end <= at_hand.end)) return;
      at_hand = {pixels.begin, std::min(pixels.begin + room, aim.is_sparse ? pixels.end : aim.end)};
      hold(from, at_hand);
    };
    std::array<Sum*, rows_at_once> out;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::copy_n(to, rows_at_once, out.begin());
    alignas(line_bytes) std::array<Sum, run_pixels * pitch> sums{};
    for (std::int64_t left = 0; left < width_; left += run_pixels) {
      const std::span runs(runs_ + left, static_cast<std::size_t>(std::min(run_pixels, width_ - left)));
      const Range all{runs.front().first, runs.back().first + runs.back().count};
      // Short sums would spend most of their time on finding their samples.
      const bool is_plain = aim.has_four_taps && !aim.is_sparse && all.count() <= room;
      if (is_plain) need(all);
      for (Sum* next = sums.data(); const Run run : runs) {
        std::array<V, Channels> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        unrolled<Channels>([&](auto c) PIXLANE_INLINE { sum[c] = WeightedSum<Sum>::start(); });
        const auto add_tap = [&](const Sum* sample) PIXLANE_INLINE {
          const V each = splat<Sum>(*weight++);
          unrolled<Channels>([&](auto c) PIXLANE_INLINE {
            sum[c] = WeightedSum<Sum>::add(each, load<Sum>(sample + c * rows_at_once), sum[c]);
          });
        };
        if (is_plain) {
          unrolled<4>([&](auto k) PIXLANE_INLINE { add_tap(held + (run.first - at_hand.begin) * pitch + k * pitch); });
        } else {
          for (Range taps{run.first, run.first + run.count}; !taps.empty();) {
            need(taps);
#pragma GCC unroll 2
            for (const std::int64_t end = std::min(taps.end, at_hand.end); taps.begin < end; ++taps.begin)
              add_tap(held + (taps.begin - at_hand.begin) * pitch);
          }
        }
        unrolled<Channels>(
            [&](auto c) PIXLANE_INLINE { put(WeightedSum<Sum>::between_passes(sum[c]), next + c * rows_at_once); });
        next += pitch;
      }
      for (std::int64_t i = 0; i < run_pixels * std::int64_t{Channels}; i += 4) {
        const auto sum = [&](int k) PIXLANE_INLINE { return load<std::int32_t>(sums.data() + (i + k) * rows_at_once); };
        const std::array rows = transposed(sum(0), sum(1), sum(2), sum(3));
        unrolled<4>([&](auto r) PIXLANE_INLINE {
          put_rows(as<std::uint8_t>(rows[r]), out.data() + r, left * std::int64_t{Channels} + i);
        });
      }
    }
  }

  const graph::Element& element_;
  std::int64_t width_;
  Aim* aim_;
  Run* runs_;
  /// Those of each run, one after another.
  Sum* weights_;
  Sum* held_;
  ShufflingResampler<Sum> shuffling_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
