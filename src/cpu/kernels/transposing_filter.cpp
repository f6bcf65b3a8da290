// A band goes from left to right. A cache line of each input row is converted into a tile, whose vectors lie column by
// column. Their sums queue up transposed, and the row pass takes them from there a chunk at a time.
#include "cpu/kernels/transposing_filter.hpp"

#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The samples of a row that are written at once. More spread the cost of the calls; fewer stay in the L1 cache.
constexpr std::int64_t column_chunk = 256;
/// An odd count of lines, so that the rows share no cache sets.
constexpr std::int64_t chunk_pitch = column_chunk + line_bytes + line_bytes / bytes_of<float>;
/// Room is in whole groups of rows, for the lanes and for the column pass.
constexpr std::int64_t row_step = std::max<std::int64_t>(float_lanes, float_sums_at_once);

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
  for (std::int64_t y = 0; y < height; ++y, tile += float_lanes) {
    const std::byte* const from = rows[std::min(y, count - 1)] + offset;
    __builtin_prefetch(from + 2 * line_bytes);
    unrolled<line_bytes / sizeof(T) / float_lanes>([&](auto v) PIXLANE_INLINE {
      put(load_as<float, T>(from + v * float_lanes * sizeof(T)), tile + std::int64_t{v} * height * float_lanes);
    });
  }
}

}  // namespace

struct TransposingFilter::Memory {
  std::int64_t tile_rows;
  float* tile;
  /// Each group of `float_lanes` rows has this many vectors of column sums.
  std::int64_t queue_length;
  float* queues;
  float* sums;

  float* queue_of(std::int64_t row) const { return queues + row / float_lanes * queue_length * float_lanes; }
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
  const std::int64_t queue_length = column_chunk + margin_ + line_samples_;
  return {tile_rows, arena.take<float>(tile_rows * line_samples_), queue_length, arena.take<float>(room * queue_length),
          arena.take<float>(float_lanes * chunk_pitch)};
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
  for (std::int64_t x = 0; x < line_samples_; x += float_lanes) {
    // Spare lanes get sums too, since stray denormals there would be slow.
    for (std::int64_t y = 0; y < round_up(rows, float_lanes); y += std::int64_t{count}) {
      const float* const top = memory.tile + x * memory.tile_rows + y * float_lanes;
      // GCC would keep a const array in memory.
      std::array sums = weighted_sums<How>(y < rows ? weights : weights.first(1), Frame<float>{},
                                           [&](std::int64_t tap, std::size_t v) PIXLANE_INLINE {
                                             return load<float>(top + tap * float_lanes + v * float_lanes);
                                           });
      unrolled<count / 4>([&](auto quad) PIXLANE_INLINE {
        const std::int64_t row = y + 4 * std::int64_t{quad};
        put_transposed<4 * quad>(sums, memory.queue_of(row) + (first + x) * float_lanes + row % float_lanes,
                                 float_lanes);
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
  const std::int64_t apart = output_.channels * float_lanes;
  const std::int64_t size = size_of(output_.type);
  for (std::int64_t i = 0; i < count; i += step, columns += step * float_lanes) {
    if (const auto row = static_cast<std::size_t>(i / step % float_lanes); row < out.size())
      prefetch_run(out[row] + (x + i / (step * float_lanes) * step * float_lanes) * size, step * float_lanes * size);
    std::array sums = weighted_sums<How>(weights, frame, [&](std::int64_t tap, std::size_t v) PIXLANE_INLINE {
      return load<float>(columns + tap * apart + v * float_lanes);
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
  for (std::int64_t x = 0; x < samples; x += column_chunk, queued -= column_chunk) {
    const std::int64_t count = std::min(column_chunk, samples - x);
    for (; queued < count + margin_; queued += line_samples_) {
      fill(band.inputs[0], rows + std::ssize(column_) - 1, (x + queued) * size_of(input_), memory.tile,
           memory.tile_rows);
      down_columns<How>(memory, rows, queued);
    }
    for (std::int64_t y = 0; y < rows; y += float_lanes) {
      float* const queue = memory.queue_of(y);
      const std::span out(band.out + y, static_cast<std::size_t>(std::min(float_lanes, rows - y)));
      along_rows<How>(memory, queue, out, x, count);
      for (const float* sums = memory.sums; std::byte* const row : out)
        writer(std::exchange(sums, sums + chunk_pitch), {row + x * size_of(output_.type), count, Store::exact});
      if (x + column_chunk < samples)
        std::copy(queue + column_chunk * float_lanes, queue + queued * float_lanes, queue);
    }
  }
}

std::int64_t TransposingFilter::run(const Band& band) const {
  // A group that is under half full wastes more than it saves.
  const std::int64_t rows =
      std::min((band.rows.count() + float_lanes / 2) / float_lanes * float_lanes, band.rows.count());
  if (rows == 0) return 0;
  if (order_ == Order::in_order) run_as<Order::in_order>(band, rows);
  if (order_ == Order::paired) run_as<Order::paired>(band, rows);
  if (order_ == Order::centred) run_as<Order::centred>(band, rows);
  return rows;
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
