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

/// Takes a band down the columns a tile at a time, into pieces of rows of lanes, and then each of those along the row.
template <class Lane>
class Separable final : public FloatFilter<Lane> {
 public:
  Separable(const graph::Stage& stage, Type input, const Frame<Lane>& frame, Pass<Lane> column, Pass<Lane> row)
      : FloatFilter<Lane>(stage, input, frame), column_(std::move(column)), row_(std::move(row)) {
    this->overread = static_cast<int>(column_.step() * bytes_of<Lane>);
    // A higher band converts each input row fewer times.
    this->band_rows = static_cast<int>(std::clamp<std::int64_t>(column_.size() + 1, 4, 32)) & ~1;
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
  if (KernelPtr kernel = make_float_box(filter, inputs[0].type, frame)) return kernel;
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
