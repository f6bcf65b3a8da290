// A band goes from left to right. A cache line of each input row is converted into a tile, whose vectors lie column by
// column. Their sums queue up transposed, and the row pass takes them from there a chunk at a time.
#include "cpu/kernels/transposing_filter.hpp"

#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t n = lanes<float>;
/// The samples of a row that are written at once. More spread the cost of the calls; fewer stay in the L1 cache.
constexpr std::int64_t chunk = 256;
/// An odd count of lines, so that the rows share no cache sets.
constexpr std::int64_t chunk_pitch = chunk + line_bytes + line_bytes / bytes_of<float>;
/// Room is in whole groups of rows, for the lanes and for the column pass.
constexpr std::int64_t row_step = std::max<std::int64_t>(n, sums_at_once);

/// Puts lane `l` of vector `v` at `to[l * pitch + v]`, for the four vectors from `First` on.
template <std::size_t First, std::size_t Count>
HWY_INLINE void put_transposed(const std::array<F32, Count>& vectors, float* to, std::int64_t pitch) {
  const auto bits = [&](std::size_t v) PIXLANE_INLINE { return as<std::int32_t>(vectors[First + v]); };
  std::array blocks = transposed(bits(0), bits(1), bits(2), bits(3));
  unrolled<4>([&](auto j) PIXLANE_INLINE {
    put_blocks(as<std::uint8_t>(blocks[j]), raw(to + std::int64_t{j} * pitch), 4 * pitch * bytes_of<float>);
  });
}

/// Fills the `height` rows of a tile from byte `offset` on. Those past the `count` that there are repeat the last.
template <class T>
void fill_tile(RowList rows, std::int64_t count, std::int64_t offset, float* tile, std::int64_t height) {
  for (std::int64_t y = 0; y < height; ++y, tile += n) {
    const std::byte* const from = rows[std::min(y, count - 1)] + offset;
    __builtin_prefetch(from + 2 * line_bytes);
    unrolled<line_bytes / sizeof(T) / n>([&](auto v) PIXLANE_INLINE {
      put(load_as<float, T>(from + v * n * sizeof(T)), tile + std::int64_t{v} * height * n);
    });
  }
}

}  // namespace

struct TransposingFilter::Memory {
  std::int64_t tile_rows;
  float* tile;
  /// Each group of `n` rows has this many vectors of column sums.
  std::int64_t queue_length;
  float* queues;
  float* sums;

  float* queue_of(std::int64_t row) const { return queues + row / n * queue_length * n; }
};

TransposingFilter::TransposingFilter(const graph::Stage& stage, Type input, const Frame<float>& frame,
                                     std::span<const float> column, std::span<const float> row, Order order)
    : output_(stage.output),
      input_(input),
      frame_(frame),
      column_(column),
      row_(row),
      order_(order),
      line_samples_(line_bytes / size_of(input)),
      margin_((std::ssize(row) - 1) * output_.channels) {}

TransposingFilter::Memory TransposingFilter::lay_out(Arena& arena, std::int64_t rows) const {
  const std::int64_t room = round_up(rows, row_step);
  const std::int64_t tile_rows = (room + std::ssize(column_) - 1) | 1;
  const std::int64_t queue_length = chunk + margin_ + line_samples_;
  return {tile_rows, arena.take<float>(tile_rows * line_samples_), queue_length, arena.take<float>(room * queue_length),
          arena.take<float>(n * chunk_pitch)};
}

std::int64_t TransposingFilter::scratch_bytes(const Extent& extent) const {
  Arena counter;
  lay_out(counter, extent.band_rows);
  return counter.used();
}

/// Queues the sums of the tile's columns, from place `first` on.
template <Order How>
void TransposingFilter::down_columns(const Memory& memory, std::int64_t rows, std::int64_t first) const {
  constexpr std::size_t count = vectors_for(How);
  const std::span<const float> weights = column_;
  for (std::int64_t x = 0; x < line_samples_; x += n) {
    // Spare lanes get sums too, since stray denormals there would be slow.
    for (std::int64_t y = 0; y < round_up(rows, n); y += std::int64_t{count}) {
      const float* const top = memory.tile + x * memory.tile_rows + y * n;
      // GCC would keep a const array in memory.
      std::array sums = weighted_sums<How>(y < rows ? weights : weights.first(1), Frame<float>{},
                                           [&](std::int64_t tap, std::size_t v)
                                               PIXLANE_INLINE { return load<float>(top + tap * n + v * n); });
      unrolled<count / 4>([&](auto quad) PIXLANE_INLINE {
        const std::int64_t row = y + 4 * std::int64_t{quad};
        put_transposed<4 * quad>(sums, memory.queue_of(row) + (first + x) * n + row % n, n);
      });
    }
  }
}

/// Leaves `count` sums for each of the rows `out` in `memory.sums`, and meanwhile asks for those rows from sample `x`
/// on.
template <Order How>
void TransposingFilter::along_rows(const Memory& memory, const float* columns, std::span<std::byte* const> out,
                                   std::int64_t x, std::int64_t count) const {
  constexpr std::int64_t step = vectors_for(How);
  const std::span<const float> weights = row_;
  const Frame<float> frame = frame_;
  const std::int64_t apart = output_.channels * n;
  const std::int64_t size = size_of(output_.type);
  for (std::int64_t i = 0; i < count; i += step, columns += step * n) {
    if (const auto row = static_cast<std::size_t>(i / step % n); row < out.size())
      prefetch_run(out[row] + (x + i / (step * n) * step * n) * size, step * n * size);
    std::array sums = weighted_sums<How>(weights, frame, [&](std::int64_t tap, std::size_t v) PIXLANE_INLINE {
      return load<float>(columns + tap * apart + v * n);
    });
    frame.finish(sums);
    unrolled<step / 4>([&](auto quad)
                           PIXLANE_INLINE { put_transposed<4 * quad>(sums, memory.sums + i + 4 * quad, chunk_pitch); });
  }
}

template <Order How>
void TransposingFilter::run_as(const Band& band, std::int64_t rows) const {
  Arena arena(band.scratch);
  const Memory memory = lay_out(arena, rows);
  const auto fill = with_blended_type(input_, []<class T>(T) { return &fill_tile<T>; });
  const Writer writer = writer_for<float>(output_.type);
  const std::int64_t samples = band.width * output_.channels;
  std::int64_t queued = 0;
  for (std::int64_t x = 0; x < samples; x += chunk, queued -= chunk) {
    const std::int64_t count = std::min(chunk, samples - x);
    for (; queued < count + margin_; queued += line_samples_) {
      fill(band.inputs[0], rows + std::ssize(column_) - 1, (x + queued) * size_of(input_), memory.tile,
           memory.tile_rows);
      down_columns<How>(memory, rows, queued);
    }
    for (std::int64_t y = 0; y < rows; y += n) {
      float* const queue = memory.queue_of(y);
      const std::span out(band.out + y, static_cast<std::size_t>(std::min(n, rows - y)));
      along_rows<How>(memory, queue, out, x, count);
      for (const float* sums = memory.sums; std::byte* const row : out)
        writer(std::exchange(sums, sums + chunk_pitch), {row + x * size_of(output_.type), count, Store::exact});
      if (x + chunk < samples) std::copy(queue + chunk * n, queue + queued * n, queue);
    }
  }
}

std::int64_t TransposingFilter::run(const Band& band) const {
  // A group that is under half full wastes more than it saves.
  const std::int64_t rows = std::min((band.rows.count() + n / 2) / n * n, band.rows.count());
  if (rows == 0) return 0;
  if (order_ == Order::in_order) run_as<Order::in_order>(band, rows);
  if (order_ == Order::paired) run_as<Order::paired>(band, rows);
  if (order_ == Order::centred) run_as<Order::centred>(band, rows);
  return rows;
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
