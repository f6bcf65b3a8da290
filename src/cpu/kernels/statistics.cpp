// The kernels of stats. Each strip has totals of its own in the state, which are added up at the end. Sums of squares
// fit 64 bits, since an image has fewer than 2^32 pixels.
#include "ops/statistics.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "cpu/arena.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using ops::Totals;

/// The kernel of stats, whose state is a set of totals for each strip or each row.
template <class Sum>
class StatsKernel : public WholeImageKernel {
 public:
  explicit StatsKernel(const ops::Stats& stage)
      : channels_(stage.channels),
        columns_(static_cast<std::size_t>(stage.output.channels)),
        gives_totals_(stage.gives_totals),
        needs_only_sums_(stage.needs_only_sums) {}

  void end_strip(const Strips& /*strips*/, std::int64_t /*index*/, std::byte* /*state*/,
                 std::byte* /*scratch*/) const override {}

 protected:
  struct alignas(32) Set : std::array<Totals<Sum>, 4> {};

  static Set& set_at(std::byte* state, std::int64_t index) { return reinterpret_cast<Set*>(state)[index]; }

  void write(std::byte* to, const ops::StatsRow& row) const { std::memcpy(to, row.data(), columns_ * sizeof(double)); }
  void write(std::byte* to, const Set& totals) const {
    std::memcpy(to, totals.data(), static_cast<std::size_t>(channels_) * sizeof(Totals<Sum>));
  }

  std::int64_t channels_;
  std::size_t columns_;
  bool gives_totals_;
  bool needs_only_sums_;
};

/// A lane keeps to one channel, so three channels take three passes, each over every third vector. Even and odd lanes
/// add up apart, in lanes twice as wide. Samples of `i16` are read as `u16` with their sign flipped.
template <class T, Type Input>
class IntegerStats final : public StatsKernel<std::uint64_t> {
 public:
  using StatsKernel::StatsKernel;

  std::int64_t state_bytes(const Strips& strips) const override { return strips.count() * std::int64_t{sizeof(Set)}; }

  void run(const Band& band) const override {
    Set& totals = set_at(band.state, band.rows.begin / band.strip_rows);
    if (band.fresh) totals = {};
    const std::int64_t samples = band.width * channels_;
    const bool is_gray = sizeof(T) == 1 && channels_ == 1 && !needs_only_sums_;
    const std::int64_t stride = is_gray ? line_bytes : (channels_ == 3 ? 3 : 1) * lanes<T>;
    const std::int64_t steps = samples / stride;
    const std::int64_t max_steps = is_gray ? max_gray_lines : std::int64_t{1} << 8 * sizeof(T);
    // As many rows at once as the narrowest sums allow, since emptying the lanes is slow.
    const std::int64_t rows_at_once = std::max<std::int64_t>(max_steps / std::max<std::int64_t>(steps, 1), 1);
    for (std::int64_t r = 0; r < band.rows.count(); r += rows_at_once) {
      const std::span rows(band.inputs[0] + r, static_cast<std::size_t>(std::min(rows_at_once, band.rows.count() - r)));
      for (std::int64_t step = 0; step < steps; step += max_steps) {
        const std::int64_t end = std::min(step + max_steps, steps) * stride;
        if (is_gray) {
          add_gray(rows, step * stride, end, totals[0]);
          continue;
        }
        if (needs_only_sums_)
          (this->*(channels_ == 3 ? &IntegerStats::add_sums<3> : &IntegerStats::add_sums<1>))(rows, step * stride, end,
                                                                                              totals);
        for (std::int64_t first = 0; !needs_only_sums_ && first < stride; first += lanes<T>)
          (this->*(channels_ <= 2 ? &IntegerStats::add_vectors<sizeof(T) == 1> : &IntegerStats::add_vectors<false>))(
              rows, step * stride + first, end, stride, totals);
      }
      for (const std::byte* row : rows) {
        for (std::int64_t c = 0; c < channels_; ++c) {
          Totals<std::uint64_t>& own = totals.data()[c];
          for (std::int64_t i = steps * stride + c; i < samples; i += channels_) {
            const auto sample = static_cast<T>(sample_at<T>(row, i) ^ sign);
            own.sum += sample;
            own.squares += std::uint64_t{sample} * sample;
            own.include(sample, sample);
          }
        }
      }
    }
  }

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/,
            const plan::Surface& out, Store /*store*/) const override {
    if (index > 0) return;
    Set& all = set_at(state, 0);
    for (std::int64_t c = 0; c < channels_; ++c) {
      for (std::int64_t strip = 1; strip < strips.count(); ++strip) all.data()[c].add(set_at(state, strip).data()[c]);
      if (!gives_totals_) write(out.row(c), ops::integer_stats(all.data()[c], strips.size, Input));
    }
    if (gives_totals_) write(out.row(0), all);
  }

 private:
  using Wide = hwy::MakeWide<T>;
  using Wider = hwy::MakeWide<Wide>;
  static constexpr int sign = Input == i16 ? 0x8000 : 0;
  /// What lets a 32-bit lane hold its squares, with the narrowest vectors.
  static constexpr std::int64_t max_gray_lines = 4096;

  template <class To, class V>
  static HWY_INLINE std::array<Vec<To>, 2> even_and_odd(V v) {
    constexpr int bits = 4 * sizeof(To);
    return {as<To>(v) & splat<To>((To{1} << bits) - 1), hn::ShiftRight<bits>(as<To>(v))};
  }

  template <std::size_t Vectors>
  void add_sums(std::span<const std::byte* const> rows, std::int64_t begin, std::int64_t end, Set& totals) const {
    // The sums of whole lanes wrap around, and those of their upper halves put that right.
    std::array<std::array<Vec<Wide>, 2>, Vectors> sums;  // NOLINT(*-member-init)
    unrolled<Vectors>([&](auto v) PIXLANE_INLINE { sums[v] = {splat<Wide>(0), splat<Wide>(0)}; });
    for (const std::byte* row : rows) {
      for (std::int64_t i = begin; i < end; i += std::int64_t{Vectors} * lanes<T>) {
        unrolled<Vectors>([&](auto v) PIXLANE_INLINE {
          const std::byte* const from = row + i * bytes_of<T> + v * vector_bytes;
          if constexpr (v * vector_bytes % line_bytes == 0) prefetch(from + prefetch_distance);
          const Vec<Wide> both = held(as<Wide>(load<T>(from) ^ splat<T>(sign)));
          sums[v][0] += both;
          sums[v][1] += hn::ShiftRight<8 * sizeof(T)>(both);
        });
      }
    }
    std::array<std::array<Wide, Vectors * lanes<Wide>>, 2> lane_sums;  // NOLINT(*-member-init)
    unrolled<Vectors>([&](auto v) PIXLANE_INLINE {
      put(sums[v][0] - hn::ShiftLeft<8 * sizeof(T)>(sums[v][1]), lane_sums[0].data() + v * lanes<Wide>);
      put(sums[v][1], lane_sums[1].data() + v * lanes<Wide>);
    });
    constexpr std::size_t period = Vectors == 3 ? 3 : 4;
    std::array<std::uint64_t, period> each{};
    unrolled<Vectors * lanes<T>>([&](auto i) PIXLANE_INLINE { each[i % period] += lane_sums[i % 2][i / 2]; });
    for (std::int64_t k = 0; const std::uint64_t sum : each) totals.data()[k++ % channels_].sum += sum;
  }

  /// Bytes whose lanes need not keep to a channel.
  static void add_gray(std::span<const std::byte* const> rows, std::int64_t begin, std::int64_t end,
                       Totals<std::uint64_t>& totals) {
    U8 least = splat<std::uint8_t>(255);
    U8 greatest = splat<std::uint8_t>(0);
    U64 sums = splat<std::uint64_t>(0);
    I32 squares = splat<std::int32_t>(0);
    for (const std::byte* row : rows) {
      for (const std::byte* line = row + begin; line != row + end; line += line_bytes) {
        prefetch(line + prefetch_distance);
        unrolled<line_bytes / vector_bytes>([&](auto k) PIXLANE_INLINE {
          const U8 v = held(load<std::uint8_t>(line + k * vector_bytes));
          least = hn::Min(least, v);
          greatest = hn::Max(greatest, v);
          sums += hn::SumsOf8(v);
          const auto [low, high] = zip(v, splat<std::uint8_t>(0));
          add_to(squares, dot_words(high, as<std::int32_t>(high), dot_words(low, as<std::int32_t>(low))));
        });
      }
    }
    const auto [even, odd] = even_and_odd<std::uint64_t>(squares);
    totals.sum += hn::GetLane(hn::SumOfLanes(tag<std::uint64_t>, sums));
    totals.squares += hn::GetLane(hn::SumOfLanes(tag<std::uint64_t>, even + odd));
    std::array<std::array<std::uint8_t, vector_bytes>, 2> extremes;  // NOLINT(*-member-init)
    put(least, &extremes[0]);
    put(greatest, &extremes[1]);
    totals.include(std::ranges::min(extremes[0]), std::ranges::max(extremes[1]));
  }

  /// With `Paired`, the squares of bytes that are two apart are added at once, and count for the first of those.
  template <bool Paired>
  void add_vectors(std::span<const std::byte* const> rows, std::int64_t begin, std::int64_t end, std::int64_t stride,
                   Set& totals) const {
    Vec<T> least = splat<T>(std::numeric_limits<T>::max());
    Vec<T> greatest = splat<T>(0);
    std::array<Vec<Wide>, 2> sums{splat<Wide>(0), splat<Wide>(0)};
    std::array<Vec<Wider>, 4> squares{splat<Wider>(0), splat<Wider>(0), splat<Wider>(0), splat<Wider>(0)};
    for (const std::byte* row : rows) {
      for (std::int64_t i = begin; i < end; i += stride) {
        prefetch(row + i * bytes_of<T> + prefetch_distance);
        const Vec<T> v = load<T>(row + i * bytes_of<T>) ^ splat<T>(sign);
        least = hn::Min(least, v);
        greatest = hn::Max(greatest, v);
        const auto halves = even_and_odd<Wide>(v);
        unrolled<2>([&](auto k) PIXLANE_INLINE {
          sums[k] += halves[k];
          if constexpr (Paired) {
            squares[k] += as<Wider>(dot_words(as<std::int16_t>(halves[k]), as<std::int32_t>(halves[k])));
          } else {
            const auto quarters = even_and_odd<Wider>(halves[k] * halves[k]);
            squares[k] += quarters[0];
            squares[k + 2] += quarters[1];
          }
        });
      }
    }
    std::array<std::array<T, lanes<T>>, 2> extremes;              // NOLINT(*-member-init)
    std::array<std::array<Wide, lanes<Wide>>, 2> lane_sums;       // NOLINT(*-member-init)
    std::array<std::array<Wider, lanes<Wider>>, 4> lane_squares;  // NOLINT(*-member-init)
    put(least, &extremes[0]);
    put(greatest, &extremes[1]);
    unrolled<2>([&](auto k) PIXLANE_INLINE { put(sums[k], &lane_sums[k]); });
    unrolled<4>([&](auto k) PIXLANE_INLINE { put(squares[k], &lane_squares[k]); });
    for (std::int64_t k = 0; k < channels_; ++k) {
      Totals<std::uint64_t> own = totals.data()[(begin + k) % channels_];
      for (auto i = static_cast<std::size_t>(k); i < lanes<T>; i += static_cast<std::size_t>(channels_)) {
        own.sum += lane_sums[i % 2][i / 2];
        own.squares += lane_squares[i % 4][i / 4];
        own.include(extremes[0][i], extremes[1][i]);
      }
      totals.data()[(begin + k) % channels_] = own;
    }
  }
};

/// Extremes are kept as integers that are in the floats' order, with -0 below +0 and NaNs at both ends. `T`
/// may also be an integer of 32 bits.
template <class T>
class FloatStats final : public StatsKernel<double> {
 public:
  using StatsKernel::StatsKernel;

  std::int64_t state_bytes(const Strips& strips) const override { return strips.size.height * row_bytes(); }

  void run(const Band& band) const override {
    for (std::int64_t r = 0; r < band.rows.count(); ++r)
      write(band.state + (band.rows.begin + r) * row_bytes(), totals_of(band.inputs[0][r], band.width * channels_));
  }

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/,
            const plan::Surface& out, Store /*store*/) const override {
    for (std::int64_t y = strips[index].begin; gives_totals_ && y < strips[index].end; ++y)
      std::memcpy(out.row(y), state + y * row_bytes(), static_cast<std::size_t>(row_bytes()));
    for (std::int64_t c = 0; !gives_totals_ && index == 0 && c < channels_; ++c)
      write(out.row(c), ops::float_stats(reinterpret_cast<Totals<double>*>(state) + c, channels_, strips.size, type));
  }

 private:
  static constexpr std::int64_t partials = ops::Stats::partial_sums;
  static constexpr Type type = std::is_same_v<T, float> ? f32 : (std::is_signed_v<T> ? i32 : u32);
  /// A key is the sample's bits with these flipped: some in every sample, and some in those that have a sign.
  static constexpr std::int32_t always = type == u32 ? std::numeric_limits<std::int32_t>::min() : 0;
  static constexpr std::int32_t if_signed = type == f32 ? 0x7FFFFFFF : 0;

  /// The rows' totals are packed, since one thread reads them all from the other threads' caches.
  std::int64_t row_bytes() const { return channels_ * std::int64_t{sizeof(Totals<double>)}; }

  static void fold(double* sums, std::int64_t channels) {
    for (std::int64_t half = partials / 2 * channels; half >= channels; half /= 2) {
      for (std::int64_t i = 0; i < half; ++i) sums[i] += sums[half + i];
    }
  }

  Set totals_of(const std::byte* row, std::int64_t samples) const {
    constexpr std::int64_t n = lanes<float>;
    const std::int64_t stride = partials * channels_;
    const std::int64_t whole = samples / stride * stride;
    std::array<double, 4 * partials> sums;            // NOLINT(*-member-init)
    std::array<double, 4 * partials> squares;         // NOLINT(*-member-init)
    std::array<std::int32_t, 4 * partials> least;     // NOLINT(*-member-init)
    std::array<std::int32_t, 4 * partials> greatest;  // NOLINT(*-member-init)
    std::array<double, 4 * partials> firsts;          // NOLINT(*-member-init)
    for (std::int64_t c = 0; c < channels_; ++c) {
      const double first = sample_at<T>(row, c);
      for (std::int64_t i = c; i < stride; i += channels_) firsts.data()[i] = first;
    }
    for (std::int64_t first = 0; first < stride; first += 2 * n) {
      const F64 zero = splat<double>(0);
      std::array sum{zero, zero, zero, zero};
      std::array square = sum;
      std::array low{splat<std::int32_t>(0x7FFFFFFF), splat<std::int32_t>(0x7FFFFFFF)};
      std::array high{hn::Not(low[0]), hn::Not(low[0])};
      for (std::int64_t i = first; i < whole; i += stride) {
        prefetch(row + 4 * (i + samples));
        unrolled<4>([&](auto k) PIXLANE_INLINE {
          const F64 v = load_as<double, T>(row + 4 * (i + std::int64_t{k} * n / 2));
          sum[k] += v;
          const F64 apart = v - load<double>(firsts.data() + first + k * n / 2);
          square[k] = fused(apart, apart, square[k]);
        });
        unrolled<2>([&](auto k) PIXLANE_INLINE {
          const I32 bits = load<std::int32_t>(row + 4 * (i + std::int64_t{k} * n));
          const I32 key =
              bits ^ splat<std::int32_t>(always) ^ (hn::ShiftRight<31>(bits) & splat<std::int32_t>(if_signed));
          low[k] = hn::Min(low[k], key);
          high[k] = hn::Max(high[k], key);
        });
      }
      unrolled<4>([&](auto k) PIXLANE_INLINE {
        put(sum[k], sums.data() + first + k * n / 2);
        put(square[k], squares.data() + first + k * n / 2);
        put(low[k / 2], least.data() + first + k / 2 * n);
        put(high[k / 2], greatest.data() + first + k / 2 * n);
      });
    }
    for (std::int64_t i = 0; i < samples - whole; ++i) {
      const double v = sample_at<T>(row, whole + i);
      sums.data()[i] += v;
      squares.data()[i] = std::fma(v - firsts.data()[i], v - firsts.data()[i], squares.data()[i]);
      const auto bits = sample_at<std::int32_t>(row, whole + i);
      const std::int32_t key = bits ^ always ^ (bits >> 31 & if_signed);
      least.data()[i] = std::min(least.data()[i], key);
      greatest.data()[i] = std::max(greatest.data()[i], key);
    }
    fold(sums.data(), channels_);
    fold(squares.data(), channels_);
    Set totals{};
    for (std::int64_t c = 0; c < channels_; ++c) {
      Totals<double> own{sums.data()[c], squares.data()[c], firsts.data()[c]};
      for (std::int64_t i = c; i < stride; i += channels_) own.include(least.data()[i], greatest.data()[i]);
      totals.data()[c] = own;
    }
    return totals;
  }
};

std::unique_ptr<const WholeImageKernel> kernel_for(const ops::Stats& stage) {
  if (stage.type == u8) return std::make_unique<IntegerStats<std::uint8_t, u8>>(stage);
  if (stage.type == u16) return std::make_unique<IntegerStats<std::uint16_t, u16>>(stage);
  if (stage.type == i16) return std::make_unique<IntegerStats<std::uint16_t, i16>>(stage);
  if (stage.type == i32) return std::make_unique<FloatStats<std::int32_t>>(stage);
  if (stage.type == u32) return std::make_unique<FloatStats<std::uint32_t>>(stage);
  return std::make_unique<FloatStats<float>>(stage);
}

/// Gives the kernel of stats each box as an image of one strip.
class BoxStats final : public PatchKernel {
 public:
  explicit BoxStats(const ops::BoxStats& stage) : stage_(stage), stats_(kernel_for(stage.stats)) { band_rows = 4; }

  Size largest_request(std::int64_t frame_width) const override { return {rows_at_once, frame_width}; }
  double pixels_wanted(const graph::BoxNumbers& box, Size frame) const override {
    const Rect rect = inside(box, frame);
    return static_cast<double>(rect.width * rect.height);
  }
  std::int64_t scratch_bytes(const Extent& extent) const override {
    return stats_->state_bytes({{extent.frame_height, 1}, std::max<std::int64_t>(extent.frame_height, 1)});
  }

  void run(const Band& band) const override {
    std::array<ops::StatsRow, 4> table{};
    if (const Rect rect = inside(*band.box, band.input_size); rect.width * rect.height > 0) {
      std::array<std::int64_t, rows_at_once> wanted{};
      RowList rows = nullptr;
      Band part;
      part.inputs = {&rows, 1};
      part.width = rect.width;
      part.state = band.scratch;
      part.strip_rows = rect.height;
      for (std::int64_t y = 0; y < rect.height; y = part.rows.end, part.fresh = false) {
        part.rows = {y, std::min(y + rows_at_once, rect.height)};
        std::iota(wanted.begin(), wanted.end(), rect.y + y);
        rows =
            band.pixels->span(std::span(wanted).first(static_cast<std::size_t>(part.rows.count())), rect.x, rect.width);
        stats_->run(part);
      }
      stats_->emit({{rect.height, rect.width}, rect.height}, 0, band.scratch, nullptr,
                   {raw(table.front().data()), sizeof(ops::StatsRow)}, Store::exact);
    }
    for (std::int64_t r = 0; r < band.rows.count(); ++r)
      std::memcpy(band.out[r], table.data() + band.rows.begin + r,
                  static_cast<std::size_t>(stage_.output.pixel_bytes()));
  }

 private:
  /// More spread the cost of asking; fewer stay in cache.
  static constexpr std::int64_t rows_at_once = 16;

  Rect inside(const graph::BoxNumbers& box, Size frame) const {
    const Rect rect = stage_.window_of(box).value_or(Rect{});
    const auto within = [](Range range, std::int64_t length) {
      return Range{std::clamp<std::int64_t>(range.begin, 0, length), std::clamp<std::int64_t>(range.end, 0, length)};
    };
    return rect_from(within(row_range(rect), frame.height), within(column_range(rect), frame.width));
  }

  const ops::BoxStats& stage_;
  std::unique_ptr<const WholeImageKernel> stats_;
};

KernelPtr make_statistics(const ops::Stats& stage, Inputs /*inputs*/) { return kernel_for(stage); }
KernelPtr make_box_statistics(const ops::BoxStats& stage, Inputs /*inputs*/) {
  return std::make_unique<BoxStats>(stage);
}

}  // namespace

void add_statistics(KernelTable& table) { table.add(make_statistics, make_box_statistics); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
