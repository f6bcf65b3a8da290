// Boxes of `f32`. A row is flat samples, with taps `channels` apart. Sums keep the order of ops::FloatSeparable, and
// each load serves several of them. Where a formula made the samples of integers, any order gives the same: column
// sums then move down a row at a time, and window sums slide along it or are sums of shorter runs.
#include "cpu/kernels/float_filter.hpp"
#include "cpu/kernels/running_sum.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The rows whose column sums share their loads. Two vectors of each fill AVX2's registers.
constexpr std::int64_t rows_at_once = 6;

/// `sum += term`. `AsProduct` gives the same bits on the multipliers, which many cores have beside their adders.
template <bool AsProduct>
HWY_INLINE void add_term(F32& sum, F32 term, F32 one) {
  sum = in_turn(AsProduct && HWY_TARGET <= HWY_AVX2 ? hn::MulAdd(term, one, sum) : sum + term);
}

/// Puts `count` column sums in each of `rows_at_once` rows that are `pitch` apart. It reads
/// `height + rows_at_once - 1` rows, and `height` is at least `rows_at_once`.
void add_columns(RowList rows, std::int64_t height, std::int64_t count, float* to, std::int64_t pitch) {
  const F32 one = held(splat<float>(1));
  for (std::int64_t x = 0; x < count; x += 2 * float_lanes) {
    std::array<F32, 2 * rows_at_once> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<2 * rows_at_once>([&](auto i) PIXLANE_INLINE { sums[i] = splat<float>(0); });
    const auto add = [&](std::int64_t y, std::size_t turn, std::size_t begin, std::size_t end) PIXLANE_INLINE {
      unrolled<2>([&](auto v) PIXLANE_INLINE {
        const F32 samples = held(load<float>(rows[y] + (x + v * float_lanes) * bytes_of<float>));
        unrolled<rows_at_once>([&](auto r) PIXLANE_INLINE {
          if (r < begin || r >= end) return;
          F32& sum = sums[2 * r + v];
          (r + turn) % 3 == 0 ? add_term<true>(sum, samples, one) : add_term<false>(sum, samples, one);
        });
      });
    };
    unrolled<rows_at_once - 1>([&](auto y) PIXLANE_INLINE { add(y, y, 0, y + 1); });
    std::int64_t y = rows_at_once - 1;
    for (; y + 3 <= height; y += 3) unrolled<3>([&](auto k) PIXLANE_INLINE { add(y + k, k, 0, rows_at_once); });
    for (; y < height; ++y) add(y, 0, 0, rows_at_once);
    unrolled<rows_at_once - 1>([&](auto k) PIXLANE_INLINE { add(height + k, k, k + 1, rows_at_once); });
    unrolled<rows_at_once>([&](auto r) PIXLANE_INLINE {
      __builtin_prefetch(rows[height - 1 + r] + x * bytes_of<float> + 4 * line_bytes);
      unrolled<2>([&](auto v)
                      PIXLANE_INLINE { put(sums[2 * r + v], to + std::int64_t{r} * pitch + x + v * float_lanes); });
    });
  }
}

/// The most sums that `add_windows` makes beyond those that it is asked for.
constexpr std::int64_t windows_beyond = 24 * float_lanes;

/// Window sums, for a `width` of at least `(Deep - 1) * float_lanes`. Loads that straddle two vectors are the bound, so
/// each serves up to `Deep` sums that are `float_lanes` pixels apart. Several such parts go side by side, to hide the
/// latency of the additions.
template <std::size_t Deep>
void add_windows(const float* columns, std::int64_t width, std::int64_t channels, std::int64_t count,
                 const Frame<float> frame, float* to) {
  constexpr std::size_t parts = 12 / Deep;
  const std::int64_t apart = float_lanes * channels;
  // A block of `Deep * float_lanes` pixels has a part for each channel.
  for (std::int64_t block = 0, phase = 0; block < count;) {
    std::array<std::int64_t, parts> starts;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t& start : starts) {
      start = block + phase;
      phase = phase + float_lanes < apart ? phase + float_lanes : 0;
      if (phase == 0) block += std::int64_t{Deep} * apart;
    }
    std::array<F32, parts * Deep> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    frame.begin(sums);
    const float* from = columns;
    const auto add = [&](std::int64_t taps, std::size_t begin, std::size_t end) PIXLANE_INLINE {
      for (; taps > 0; --taps, from += channels) {
        unrolled<parts>([&](auto p) PIXLANE_INLINE {
          const F32 samples = held(load<float>(from + starts[p]));
          unrolled<Deep>([&](auto d) PIXLANE_INLINE {
            if (d >= begin && d < end) sums[p * Deep + d] = in_turn(sums[p * Deep + d] + samples);
          });
        });
      }
    };
    unrolled<Deep - 1>([&](auto d) PIXLANE_INLINE { add(float_lanes, 0, d + 1); });
    add(width - std::int64_t{Deep - 1} * float_lanes, 0, Deep);
    unrolled<Deep - 1>([&](auto d) PIXLANE_INLINE { add(float_lanes, d + 1, Deep); });
    frame.finish(sums);
    unrolled<parts * Deep>(
        [&](auto i) PIXLANE_INLINE { put(sums[i], to + starts[i / Deep] + std::int64_t{i % Deep} * apart); });
  }
}

class FloatBox final : public FloatFilter<float> {
 public:
  FloatBox(const ops::FloatSeparable& filter, const Frame<float>& frame)
      : FloatFilter<float>(filter, f32, frame),
        moves_(filter.has_exact_columns),
        run_(filter.has_exact_windows ? static_cast<int>(std::sqrt(filter.halo.width())) : 1),
        column_(filter.column, Order::in_order),
        runs_(ones(run_)),
        row_(ones(filter.halo.width() / run_ + filter.halo.width() % run_)) {
    overread = static_cast<int>(step * bytes_of<float>);
    keeps_sums = moves_;
    band_rows = moves_ ? 8 : static_cast<int>(round_up(std::clamp(filter.halo.height(), 16, 64), 2 * rows_at_once));
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter);
    if (moves_) counter.take<float>(kept_for(extent.width) + (max_row_parts - 1) * (kept_for(0) + step));
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const Memory memory = lay_out(arena);
    if (!moves_) return add_anew(band, memory);
    if (band.x == 0) *memory.kept = 0;
    move_down(band, memory, arena.take<float>(0) + *memory.kept);
    *memory.kept += kept_for(band.width);
  }

 private:
  static constexpr std::int64_t step = Pass<float>::longest_step;
  /// A row comes whole, or as its middle and its two ends.
  static constexpr std::int64_t max_row_parts = 3;

  struct Memory {
    const std::byte** list;
    float* columns;
    float* runs;
    /// The moving sums that the earlier parts of this band's rows have. They lie after all else.
    std::int64_t* kept;
  };

  static Pass<float> ones(int count) {
    return {std::vector<float>(static_cast<std::size_t>(count), 1), Order::in_order};
  }

  std::int64_t pitch() const { return pitch_for(piece_ + line_bytes + margin() + 2 * step + windows_beyond); }

  Memory lay_out(Arena& arena) const {
    return {arena.take<const std::byte*>(std::max<std::int64_t>(input_rows(rows_at_once), stage_.halo.width())),
            arena.take<float>(moves_ ? 0 : rows_at_once * pitch()), arena.take<float>(pitch()),
            arena.take<std::int64_t>(1)};
  }

  /// The floats for the column sums of `width` pixels.
  std::int64_t kept_for(std::int64_t width) const {
    return round_up(width * channels() + margin(), step) + line_bytes + windows_beyond;
  }

  void add_anew(const Band& band, const Memory& memory) const {
    // Lanes past a piece's end are computed too, and stray denormals there would be slow.
    const std::int64_t longest = std::min(piece_, band.width * channels()) + margin();
    for (std::int64_t r = 0; band.fresh && r < rows_at_once; ++r)
      std::fill_n(memory.columns + r * pitch() + longest, line_bytes + windows_beyond, 0);
    const std::int64_t samples = band.width * channels();
    for (std::int64_t first = 0; first < samples; first += piece_) {
      const std::int64_t padded =
          round_up(std::min(piece_ + (band.store == Store::stream ? line_bytes : 0), samples - first) + margin(), step);
      for (std::int64_t r = 0; r < band.rows.count(); ++r) {
        if (r % rows_at_once == 0) {
          for (std::int64_t y = 0; y < input_rows(rows_at_once); ++y)
            memory.list[y] =
                band.inputs[0][std::min(r + y, input_rows(band.rows.count()) - 1)] + first * bytes_of<float>;
          add_columns(memory.list, column_.size(), padded, memory.columns, pitch());
        }
        const Rows part = piece_of(band, r, first, piece_, samples, bytes_of<float>);
        if (part.empty()) continue;
        along_row(memory, memory.columns + r % rows_at_once * pitch() + (part.begin - first),
                  {band.out[r] + part.begin * bytes_of<float>, part.count(), band.store});
      }
    }
  }

  /// Between bands, `sums` lack the last window's top row, which the next band is not given.
  void move_down(const Band& band, const Memory& memory, float* sums) const {
    const std::int64_t samples = band.width * channels();
    const std::int64_t padded = round_up(samples + margin(), step);
    const std::int64_t height = column_.size();
    const RowList rows = band.inputs[0];
    if (band.fresh) {
      column_.run(rows, {}, {raw(sums), padded});
      std::fill_n(sums + samples + margin(), line_bytes + windows_beyond, 0);
    }
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      for (std::int64_t first = 0, moved = 0; first < samples; first += piece_) {
        const Rows part = piece_of(band, r, first, piece_, samples, bytes_of<float>);
        if (part.empty()) continue;
        const Range columns{moved, round_up(part.end + margin(), step)};
        if (r > 0) move<true, true>(sums, columns, rows[r + height - 1], rows[r - 1]);
        if (r == 0 && !band.fresh) move<true, false>(sums, columns, rows[height - 1], nullptr);
        moved = columns.end;
        along_row(memory, sums + part.begin, {band.out[r] + part.begin * bytes_of<float>, part.count(), band.store});
      }
    }
    move<false, true>(sums, {0, padded}, nullptr, rows[band.rows.count() - 1]);
  }

  template <bool Enters, bool Leaves>
  static void move(float* sums, Range columns, const std::byte* entering, const std::byte* leaving) {
#pragma GCC unroll 4
    for (std::int64_t x = columns.begin; x < columns.end; x += lanes<float>) {
      F32 sum = load<float>(sums + x);
      if constexpr (Enters) sum += load<float>(entering + x * bytes_of<float>);
      if constexpr (Leaves) sum -= load<float>(leaving + x * bytes_of<float>);
      put(sum, sums + x);
    }
  }

  /// Window sums of one channel, with `Depth` whole vectors of taps and a rest. Loads that straddle two vectors are the
  /// bound, so each serves all the sums whose windows reach it, in order. Three parts of the
  /// row go side by side, to hide the latency of the additions.
  template <std::size_t Depth>
  HWY_NOINLINE void by_shared_loads(const float* columns, Target target) const {
    const std::int64_t rest = stage_.halo.width() % float_lanes;
    const std::int64_t length = round_up(ceil_div(target.count, 3), float_lanes);
    const std::array starts{std::int64_t{0}, (target.count - length) / 2, target.count - length};
    const F32 divisor = splat<float>(frame_.divisor);
    const F32 one = held(splat<float>(1));
    // Sum `d` of a part has had `d` vectors of taps.
    std::array<std::array<F32, Depth + 1>, 3> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<3 * (Depth + 1)>([&](auto i) PIXLANE_INLINE { sums[i % 3][i / 3] = splat<float>(0); });
    for (std::int64_t x = -std::int64_t{Depth} * float_lanes; x < length; x += float_lanes, columns += float_lanes) {
#pragma GCC unroll 1
      for (const float* from = columns; from < columns + float_lanes; from += 4) {
        unrolled<4 * 3>([&](auto i) PIXLANE_INLINE {
          constexpr std::size_t part = i % 3;
          const F32 term = held(load<float>(from + starts[part] + i / 3));
          unrolled<Depth>([&](auto d)
                              PIXLANE_INLINE { add_term<(i / 3 + part + d) % 4 == 3>(sums[part][d], term, one); });
        });
      }
      for (std::int64_t tap = 0; tap < rest; ++tap)
        unrolled<3>([&](auto part) PIXLANE_INLINE { sums[part][Depth] += load<float>(columns + starts[part] + tap); });
      unrolled<3>([&](auto part) PIXLANE_INLINE {
        if (x >= 0) put(sums[part][Depth] / divisor, target.data + (starts[part] + x) * bytes_of<float>);
        unrolled<Depth>([&](auto d) PIXLANE_INLINE { sums[part][Depth - d] = sums[part][Depth - d - 1]; });
        sums[part][0] = splat<float>(0);
      });
    }
  }

  /// For exact window sums of one channel. Two short loops overlap more of their steps than a long one.
  void slide(const float* columns, float* scratch, Target target) const {
    const std::int64_t width = stage_.halo.width();
    std::int32_t first = 0;
    for (std::int64_t x = 0; x < width; ++x) first += static_cast<std::int32_t>(columns[x]);
    RunningSum sums(first);
#pragma GCC unroll 2
    for (std::int64_t x = 0; x < target.count; x += float_lanes)
      put(sums.before(nearest(load<float>(columns + x + width)) - nearest(load<float>(columns + x))), scratch + x);
    const F32 divisor = splat<float>(frame_.divisor);
    sweep<float, float_lanes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      put(load_as<float, std::int32_t>(scratch + x) / divisor, to, stream);
    });
  }

  void along_row(const Memory& memory, const float* columns, Target target) const {
    const std::int64_t width = stage_.halo.width();
    if (channels() == 1 && run_ >= 4 && frame_.offset == 0) return slide(columns, memory.runs, target);
    if (channels() == 1 && width >= float_lanes && width < 4 * float_lanes && target.count >= step &&
        frame_.offset == 0) {
      const bool streams = target.store == Store::stream;
      const Target sums = streams ? Target{raw(memory.runs), target.count} : target;
      unrolled<3>([&](auto less) {
        if (width / float_lanes == less + 1) by_shared_loads<less + 1>(columns, sums);
      });
      if (streams) writer_(memory.runs, target);
      return;
    }
    if (run_ == 1 && width > float_lanes) {
      (width > 2 * float_lanes ? add_windows<3> : add_windows<2>)(columns, width, channels(), target.count, frame_,
                                                                  memory.runs);
      return writer_(memory.runs, target);
    }
    const std::int64_t in_runs = run_ > 1 ? stage_.halo.width() / run_ * run_ : 0;
    if (run_ > 1) {
      for (std::int64_t i = 0; i < run_; ++i) memory.list[i] = raw(columns + i * channels());
      runs_.run(memory.list, {}, {raw(memory.runs), round_up(target.count + (in_runs - run_) * channels(), step)});
    }
    const std::byte** tap = memory.list;
    for (std::int64_t i = 0; i < in_runs; i += run_) *tap++ = raw(memory.runs + i * channels());
    for (std::int64_t i = in_runs; i < stage_.halo.width(); ++i) *tap++ = raw(columns + i * channels());
    row_.run(memory.list, frame_, target);
  }

  bool moves_;
  int run_;
  Pass<float> column_;
  Pass<float> runs_;
  Pass<float> row_;
  /// The samples of a row that go through both passes at once. More redo less of the halo; fewer stay in the L1 cache.
  std::int64_t piece_ = round_up(std::max<std::int64_t>(moves_ ? 2048 : 1152, 8 * margin()), line_bytes);
};

}  // namespace

KernelPtr make_float_box(const ops::FloatSeparable& filter, Type input, const Frame<float>& frame) {
  const auto is_one = [](float weight) { return weight == 1; };
  const bool shares_loads = input == f32 && filter.output.type == f32 && filter.order == Order::in_order &&
                            filter.halo.height() >= 8 && std::ranges::all_of(filter.column, is_one) &&
                            std::ranges::all_of(filter.row, is_one);
  return filter.has_exact_columns || shares_loads ? std::make_unique<FloatBox>(filter, frame) : nullptr;
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
