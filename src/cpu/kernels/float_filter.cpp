// Separable filters in floating-point lanes, and the choice of a kernel for each filter.
#include "cpu/kernels/float_filter.hpp"

#include <optional>

#include "core/samples.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/transposing_filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Converted input rows are kept in tiles of about this size, for the L1 cache.
constexpr std::int64_t tile_bytes = 20 << 10;

/// One pass of a separable filter.
template <class Lane>
class Pass {
 public:
  static constexpr std::int64_t longest_step = sums_at_once * lanes<Lane>;

  template <class Weight>
  Pass(const std::vector<Weight>& weights, Order order) : weights_(weights.begin(), weights.end()), order_(order) {}

  std::int64_t size() const { return std::ssize(weights_); }
  const std::vector<Lane>& weights() const { return weights_; }
  Order order() const { return order_; }
  std::int64_t step() const { return static_cast<std::int64_t>(vectors_for(order_)) * lanes<Lane>; }

  /// Tap `i` of the first sum is at `taps[i]`.
  void run(RowList taps, const Frame<Lane>& frame, Target target) const {
    if (order_ == Order::in_order) return run_as<Order::in_order>(taps, frame, target);
    if constexpr (std::is_same_v<Lane, float>) {
      order_ == Order::paired ? run_as<Order::paired>(taps, frame, target)
                              : run_as<Order::centred>(taps, frame, target);
    }
  }

  /// Whether `run_two` is quicker than `run` twice.
  bool shares_loads() const { return order_ == Order::centred && size() > 5; }

  /// Two rows of centred sums, the second a tap lower. Each step of one row reads what the other's last or next does.
  void run_two(RowList taps, std::int64_t count, std::byte* upper, std::byte* lower) const {
    const Lane* const weights = weights_.data();
    const std::int64_t last = size() - 1;
    const std::int64_t centre = last / 2;
    constexpr std::size_t half = vectors_for(Order::centred) / 2;
    for (std::int64_t x = 0; x < count * bytes_of<Lane>; x += half * vector_bytes) {
      const auto at = [&](std::int64_t tap, std::size_t v)
                          PIXLANE_INLINE { return held(load<Lane>(taps[tap] + x + v * vector_bytes)); };
      std::array<std::array<Vec<Lane>, 2>, half> sums;   // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<std::array<Vec<Lane>, 2>, half> twice;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<std::array<Vec<Lane>, 2>, half> ends;   // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<half>([&](auto v) PIXLANE_INLINE {
        unrolled<2>([&](auto r) PIXLANE_INLINE {
          sums[v][r] = splat<Lane>(0);
          twice[v][r] = at(centre + r, v) + at(centre + r, v);
          ends[v][r] = at(r == 0 ? 0 : last + 1, v);
        });
      });
#pragma GCC unroll 2
      for (std::int64_t i = 0; i < centre; ++i) {
        const Vec<Lane> weight = splat<Lane>(weights[i]);
        unrolled<half>([&](auto v) PIXLANE_INLINE {
          const Vec<Lane> above = at(i + 1, v);
          const Vec<Lane> below = at(last - i, v);
          sums[v][0] = add_product(weight, (ends[v][0] + below) - twice[v][0], sums[v][0]);
          sums[v][1] = add_product(weight, (above + ends[v][1]) - twice[v][1], sums[v][1]);
          ends[v][0] = above;
          ends[v][1] = below;
        });
      }
      unrolled<half>([&](auto v) PIXLANE_INLINE {
        put(ends[v][0] + sums[v][0], upper + x + v * vector_bytes);
        put(ends[v][1] + sums[v][1], lower + x + v * vector_bytes);
      });
    }
  }

 private:
  template <Order How>
  void run_as(RowList taps, const Frame<Lane> frame, Target target) const {
    const std::span<const Lane> weights = weights_;
    sweep<Lane, vectors_for(How) * lanes<Lane>>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      std::array sums = weighted_sums<How>(weights, frame, [&](std::int64_t tap, std::size_t v) PIXLANE_INLINE {
        return load<Lane>(taps[tap] + x * bytes_of<Lane> + v * vector_bytes);
      });
      frame.finish(sums, to, stream);
    });
  }

  std::vector<Lane> weights_;
  Order order_;
};

/// Takes a band down the columns a tile at a time, into pieces of rows of lanes, and then each of those along the row.
template <class Lane>
class Separable final : public FloatFilter<Lane> {
 public:
  Separable(const graph::Stage& stage, Type input, const Frame<Lane>& frame, Pass<Lane> column, Pass<Lane> row)
      : FloatFilter<Lane>(stage, input, frame), column_(std::move(column)), row_(std::move(row)) {
    this->overread = static_cast<int>(column_.step() * bytes_of<Lane>);
    // A higher band converts each input row fewer times.
    this->band_rows = static_cast<int>(std::clamp<std::int64_t>(column_.size() / 2, 4, 32)) & ~1;
    // Rows far apart in memory may all fall into one cache set, so many of them are copied to a tile even as floats.
    if (column_.size() > 9) this->reader_ = reader_for<Lane>(input);
    if constexpr (std::is_same_v<Lane, float>) {
      if (!TransposingFilter::suits(stage, input)) return;
      transposing_.emplace(stage, input, frame, column_.weights(), row_.weights(), row_.order());
      this->band_rows = TransposingFilter::band_rows;
      this->overread = std::max<int>(this->overread, line_bytes);
    }
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.width, extent.band_rows);
    return std::max(counter.used(), transposing_ ? transposing_->scratch_bytes(extent) : 0);
  }

  void run(const Band& band) const override {
    const std::int64_t done = transposing_ ? transposing_->run(band) : 0;
    if (done < band.rows.count()) with_rows_from(band, done, [&](const Band& rest) { run_row_by_row(rest); });
  }

 private:
  void run_row_by_row(const Band& band) const {
    const std::int64_t step = column_.step();
    const std::int64_t rows = band.rows.count();
    Arena arena(band.scratch);
    const Memory memory = lay_out(arena, band.width, rows);
    const std::int64_t samples = band.width * this->channels();
    const std::int64_t size = size_of(this->stage_.output.type);
    const std::int64_t tile_width =
        std::max(tile_bytes / bytes_of<Lane> / this->input_rows(rows) / step, std::int64_t{1}) * step;
    const bool is_direct = this->is_lanes(this->stage_.output.type);
    for (std::int64_t first = 0; first < samples; first += piece_) {
      const std::int64_t padded =
          std::min(piece_ + (band.store == Store::stream ? line_bytes : 0), samples - first) + this->margin();
      for (std::int64_t x = 0; x < padded; x += tile_width) {
        const std::int64_t count = std::min(tile_width, padded - x);
        this->list_lanes(band, first + x, count, memory.tile, tile_width + lanes<Lane>, memory.list);
        const auto columns_of = [&](std::int64_t r) {
          for (std::int64_t i = 0; i < count * this->input_bytes_; i += line_bytes) {
            prefetch(band.upcoming[r] + (first + x) * this->input_bytes_ + i);
          }
          return raw(memory.columns + r * memory.pitch + x);
        };
        std::int64_t r = 0;
        for (; r + 1 < rows && column_.shares_loads(); r += 2)
          column_.run_two(memory.list + r, round_up(count, step), columns_of(r), columns_of(r + 1));
        for (; r < rows; ++r) column_.run(memory.list + r, {}, {columns_of(r), round_up(count, step)});
      }
      for (std::int64_t r = 0; r < rows; ++r) {
        const Rows part = piece_of(band, r, first, piece_, samples, size);
        if (part.empty()) continue;
        const Target target{band.out[r] + part.begin * size, part.count(), band.store};
        for (std::int64_t i = 0; i < row_.size(); ++i) {
          memory.list[i] = raw(memory.columns + r * memory.pitch + (part.begin - first) + i * this->channels());
        }
        row_.run(memory.list, this->frame_,
                 is_direct ? target : Target{raw(memory.sums), round_up(target.count, step)});
        if (!is_direct) this->writer_(memory.sums, target);
      }
    }
  }

  struct Memory {
    const std::byte** list;
    Lane* tile;
    std::int64_t pitch;
    Lane* columns;
    Lane* sums;
  };

  Memory lay_out(Arena& arena, std::int64_t width, std::int64_t rows) const {
    const std::int64_t pitch =
        this->pitch_for(std::min(piece_ + line_bytes, width * this->channels()) + this->margin());
    const std::int64_t tile =
        tile_bytes / bytes_of<Lane> + this->input_rows(rows) * (Pass<Lane>::longest_step + lanes<Lane>);
    return {arena.take<const std::byte*>(std::max(this->input_rows(rows), row_.size())), arena.take<Lane>(tile), pitch,
            arena.take<Lane>(rows * pitch), arena.take<Lane>(pitch)};
  }

  Pass<Lane> column_;
  Pass<Lane> row_;
  std::optional<TransposingFilter> transposing_;
  /// The samples of a row that go through both passes at once. More redo less of the halo; fewer keep a band's columns
  /// in cache.
  std::int64_t piece_ = round_up(std::max<std::int64_t>(2048, 16 * this->margin()), line_bytes);
};

/// A box of integers that are held as `f32`. Exact column sums move down a row at a time. Exact window sums are sums of
/// shorter runs, which takes about twice the square root of the width.
class RunningBox final : public FloatFilter<float> {
 public:
  RunningBox(const ops::FloatSeparable& filter, const Frame<float>& frame)
      : FloatFilter<float>(filter, f32, frame),
        run_(filter.has_exact_windows ? static_cast<int>(std::sqrt(filter.halo.width())) : 1),
        column_(filter.column, Order::in_order),
        runs_(ones(run_)),
        row_(ones(filter.halo.width() / run_ + filter.halo.width() % run_)) {
    overread = static_cast<int>(step * bytes_of<float>);
    // Each band adds up its first window anew.
    band_rows = std::clamp(filter.halo.height(), 16, 64);
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override {
    Arena counter;
    lay_out(counter);
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const Memory memory = lay_out(arena);
    const std::int64_t samples = band.width * channels();
    const RowList rows = band.inputs[0];
    for (std::int64_t first = 0; first < samples; first += piece_) {
      const std::int64_t padded =
          round_up(std::min(piece_ + (band.store == Store::stream ? line_bytes : 0), samples - first) + margin(), step);
      const std::int64_t skipped = first * bytes_of<float>;
      for (std::int64_t y = 0; y < column_.size(); ++y) memory.list[y] = rows[y] + skipped;
      column_.run(memory.list, {}, {raw(memory.columns), padded});
      for (std::int64_t r = 0; r < band.rows.count(); ++r) {
        if (r > 0) move(memory.columns, padded, rows[r + column_.size() - 1] + skipped, rows[r - 1] + skipped);
        const Rows part = piece_of(band, r, first, piece_, samples, bytes_of<float>);
        if (part.empty()) continue;
        along_row(memory, part.begin - first, {band.out[r] + part.begin * bytes_of<float>, part.count(), band.store});
      }
    }
  }

 private:
  static constexpr std::int64_t step = Pass<float>::longest_step;

  struct Memory {
    const std::byte** list;
    float* columns;
    float* runs;
  };

  static Pass<float> ones(int count) {
    return {std::vector<float>(static_cast<std::size_t>(count), 1), Order::in_order};
  }

  Memory lay_out(Arena& arena) const {
    const std::int64_t pitch = pitch_for(piece_ + line_bytes + margin() + 2 * step);
    return {arena.take<const std::byte*>(std::max(stage_.halo.height(), stage_.halo.width())), arena.take<float>(pitch),
            arena.take<float>(pitch)};
  }

  static void move(float* sums, std::int64_t count, const std::byte* entering, const std::byte* leaving) {
#pragma GCC unroll 4
    for (std::int64_t x = 0; x < count; x += lanes<float>) {
      const std::int64_t byte = x * bytes_of<float>;
      put(load<float>(sums + x) + load<float>(entering + byte) - load<float>(leaving + byte), sums + x);
    }
  }

  /// Window sums of one channel, with `Depth` whole vectors of taps and a rest. Loads that straddle two vectors are the
  /// bound, so each serves all the sums whose windows reach it: in order, unless they are `Exact`. Three parts of the
  /// row go side by side, to hide the latency of the additions.
  template <std::size_t Depth, bool Exact>
  HWY_NOINLINE void by_shared_loads(const float* columns, Target target) const {
    constexpr std::int64_t n = lanes<float>;
    const std::int64_t rest = stage_.halo.width() % n;
    const std::int64_t length = round_up(ceil_div(target.count, 3), n);
    const std::array starts{std::int64_t{0}, (target.count - length) / 2, target.count - length};
    const F32 divisor = splat<float>(frame_.divisor);
    // Sum `d` of a part has had `d` vectors of taps.
    std::array<std::array<F32, Depth + 1>, 3> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<3 * (Depth + 1)>([&](auto i) PIXLANE_INLINE { sums[i % 3][i / 3] = splat<float>(0); });
    for (std::int64_t x = -std::int64_t{Depth} * n; x < length; x += n, columns += n) {
#pragma GCC unroll 2
      for (std::int64_t tap = 0; tap < n; ++tap) {
        unrolled<3>([&](auto part) PIXLANE_INLINE {
          const F32 column = held(load<float>(columns + starts[part] + tap));
          unrolled<Exact ? 1 : Depth>([&](auto d) PIXLANE_INLINE { sums[part][d] = held(sums[part][d] + column); });
        });
      }
      for (std::int64_t tap = 0; tap < rest; ++tap)
        unrolled<3>([&](auto part) PIXLANE_INLINE { sums[part][Depth] += load<float>(columns + starts[part] + tap); });
      unrolled<3>([&](auto part) PIXLANE_INLINE {
        unrolled<Exact ? Depth - 1 : 0>([&](auto d) PIXLANE_INLINE { sums[part][d + 1] += sums[part][0]; });
        if (x >= 0) put(sums[part][Depth] / divisor, target.data + (starts[part] + x) * bytes_of<float>);
        unrolled<Depth>([&](auto d) PIXLANE_INLINE { sums[part][Depth - d] = sums[part][Depth - d - 1]; });
        sums[part][0] = splat<float>(0);
      });
    }
  }

  void along_row(const Memory& memory, std::int64_t first, Target target) const {
    const float* const columns = memory.columns + first;
    const std::int64_t depth = stage_.halo.width() / lanes<float>;
    if (channels() == 1 && depth >= 1 && depth <= 3 && target.store != Store::stream && target.count >= step) {
      return unrolled<3>([&](auto less) {
        if (depth != less + 1) return;
        run_ > 1 ? by_shared_loads<less + 1, true>(columns, target) : by_shared_loads<less + 1, false>(columns, target);
      });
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

  int run_;
  Pass<float> column_;
  Pass<float> runs_;
  Pass<float> row_;
  /// The samples of a row that go through both passes at once. More redo less of the halo; fewer stay in the L1 cache.
  std::int64_t piece_ = round_up(std::max<std::int64_t>(2048, 8 * margin()), line_bytes);
};

template <class Lane>
KernelPtr make_exact(const ops::IntegerFilter& filter, Type input) {
  const Frame<Lane> frame{static_cast<Lane>(filter.bias), static_cast<Lane>(filter.divisor), 0,
                          filter.rounding == ops::IntegerFilter::Rounding::down};
  if (!filter.separable())
    return make_dense<Lane>(filter, input, frame, {filter.weights.begin(), filter.weights.end()});
  return std::make_unique<Separable<Lane>>(filter, input, frame, Pass<Lane>(filter.column, Order::in_order),
                                           Pass<Lane>(filter.row, Order::in_order));
}

KernelPtr make_float_filter(const ops::FloatFilter& filter, Inputs inputs) {
  const Frame<float> frame{0, filter.finish.divisor, filter.finish.offset};
  return make_dense(filter, inputs[0].type, frame, filter.weights);
}

KernelPtr make_float_separable(const ops::FloatSeparable& filter, Inputs inputs) {
  const Frame<float> frame{0, filter.finish.divisor, filter.finish.offset};
  if (filter.has_exact_columns) return std::make_unique<RunningBox>(filter, frame);
  return std::make_unique<Separable<float>>(filter, inputs[0].type, frame, Pass<float>(filter.column, filter.order),
                                            Pass<float>(filter.row, filter.order));
}

/// In the narrowest lanes that keep its sums exact.
KernelPtr make_integer_filter(const ops::IntegerFilter& filter, Inputs inputs) {
  const Type input = inputs[0].type;
  if (KernelPtr kernel = make_box(filter, input)) return kernel;
  if (KernelPtr kernel = make_byte_filter(filter, input)) return kernel;
  // Every partial sum lies between these bounds too, since 0 is a sample.
  const auto largest = static_cast<double>(std::max({-filter.least, filter.greatest, filter.greatest - filter.least}));
  const auto divisor = static_cast<double>(filter.divisor);
  if (divides_in_float(largest, divisor)) return make_exact<float>(filter, input);
  return divides_in_double(largest, divisor) ? make_exact<double>(filter, input) : make_long_filter(filter, input);
}

}  // namespace

void add_filters(KernelTable& table) { table.add(make_float_filter, make_float_separable, make_integer_filter); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
