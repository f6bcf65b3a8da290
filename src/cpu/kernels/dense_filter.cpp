// Filters in floating-point lanes whose kernels do not factor. float_filter.hpp has the layout and the bounds.
#include "cpu/kernels/float_filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Makes two rows at once, which share most of their loads.
template <class Lane>
class Dense final : public FloatFilter<Lane> {
 public:
  Dense(const graph::Stage& stage, Type input, const Frame<Lane>& frame, const std::vector<Lane>& weights)
      : FloatFilter<Lane>(stage, input, frame) {
    this->band_rows = 8;
    const int width = stage.halo.width();
    const int height = stage.halo.height();
    const auto weight = [&](int y, int x) {
      return y < 0 || y >= height ? 0 : weights[static_cast<std::size_t>(y * width + x)];
    };
    for (int y = 0; y <= height; ++y) {
      for (int x = 0; x < width; ++x) {
        const Tap tap{x * this->channels() * bytes_of<Lane>, {weight(y, x), weight(y - 1, x)}};
        const int users = (tap.weights[0] != 0 ? 1 : 0) | (tap.weights[1] != 0 ? 2 : 0);
        if (users == 0) continue;
        if (runs_.empty() || runs_.back().row != y || runs_.back().users != users) runs_.push_back({y, users, 0});
        ++runs_.back().count;
        taps_.push_back(tap);
      }
    }
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.width, extent.band_rows);
    return counter.used();
  }

  void run(const Band& band) const override {
    const std::int64_t rows = band.rows.count();
    const std::int64_t samples = band.width * this->channels();
    Arena arena(band.scratch);
    const Memory memory = lay_out(arena, band.width, rows);
    const bool is_direct = this->is_lanes(this->stage_.output.type) && band.store != Store::stream && samples >= step;
    const auto sums_of = [&](std::int64_t r) {
      return is_direct && r < rows ? band.out[r] : raw(memory.sums + r * memory.pitch);
    };
    for (std::int64_t x = 0, count = 0; x < samples; x += count) {
      count = this->reader_ == nullptr || samples - x < tile_width + step ? samples - x : tile_width;
      this->list_lanes(band, x, count + this->margin(), memory.tile, tile_pitch(), memory.list);
      // An odd band's last sum has no use.
      memory.list[this->input_rows(rows)] = memory.list[0];
      for (std::int64_t r = 0; r < rows; r += 2) {
        const std::int64_t skipped = x * this->input_bytes_;
        sum_two(memory.list + r, count, {sums_of(r) + x * bytes_of<Lane>, sums_of(r + 1) + x * bytes_of<Lane>},
                {band.upcoming[r] + skipped, band.upcoming[std::min(r + 1, rows - 1)] + skipped});
      }
    }
    for (std::int64_t r = 0; r < rows && !is_direct; ++r) this->writer_(sums_of(r), {band.out[r], samples, band.store});
  }

 private:
  static constexpr std::size_t vectors = float_sums_at_once / 2;
  static constexpr std::int64_t step = vectors * lanes<Lane>;
  static constexpr std::int64_t tile_width = chunk_samples;

  /// A sample, with its weight for each of the two rows.
  struct Tap {
    std::int64_t offset;
    std::array<Lane, 2> weights;
  };
  /// Taps in one input row that the same rows use: the first (1), the second (2) or both.
  struct Run {
    int row;
    int users;
    std::int64_t count;
  };
  struct Memory {
    const std::byte** list;
    Lane* tile;
    std::int64_t pitch;
    Lane* sums;
  };

  std::int64_t tile_pitch() const { return this->pitch_for(tile_width + step + this->margin()); }

  Memory lay_out(Arena& arena, std::int64_t width, std::int64_t rows) const {
    const std::int64_t pitch = this->pitch_for(width * this->channels());
    const std::int64_t tile = this->reader_ == nullptr ? 0 : this->input_rows(rows) * tile_pitch();
    return {arena.take<const std::byte*>(this->input_rows(rows) + 1), arena.take<Lane>(tile), pitch,
            arena.take<Lane>((rows + 1) * pitch)};
  }

  /// Writes `count` sums, or a whole step if that is more.
  void sum_two(RowList rows, std::int64_t count, std::array<std::byte*, 2> out,
               std::array<const std::byte*, 2> upcoming) const {
    const Frame<Lane> frame = this->frame_;
    const std::span<const Run> runs = runs_;
    const std::int64_t input_bytes = this->input_bytes_;
    for (std::int64_t done = 0; done < count; done += step) {
      const std::int64_t x = std::min(done, std::max<std::int64_t>(count - step, 0));
      for (std::int64_t i = x * input_bytes; i < (x + step) * input_bytes; i += line_bytes) {
        prefetch(upcoming[0] + i);
        prefetch(upcoming[1] + i);
      }
      std::array<Vec<Lane>, vectors> first;   // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<Vec<Lane>, vectors> second;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      frame.begin(first);
      frame.begin(second);
      const Tap* tap = taps_.data();
      for (const Run& run : runs) {
        const std::byte* const row = rows[run.row] + x * bytes_of<Lane>;
        const Tap* const end = tap + run.count;
        const auto add = [&](int users) PIXLANE_INLINE {
          do {
            PIXLANE_UNROLL
            for (std::size_t v = 0; v < vectors; ++v) {
              const Vec<Lane> sample = held(load<Lane>(row + tap->offset + v * vector_bytes));
              if ((users & 1) != 0) first[v] = add_product(splat<Lane>(tap->weights[0]), sample, first[v]);
              if ((users & 2) != 0) second[v] = add_product(splat<Lane>(tap->weights[1]), sample, second[v]);
            }
          } while (++tap != end);
        };
        run.users == 3 ? add(3) : (run.users == 1 ? add(1) : add(2));
      }
      unrolled<vectors * vector_bytes / line_bytes>([&](auto line) PIXLANE_INLINE {
        for (const std::byte* row : out) prefetch_output(row + x * bytes_of<Lane> + line * line_bytes);
      });
      frame.finish(first, out[0] + x * bytes_of<Lane>, false);
      frame.finish(second, out[1] + x * bytes_of<Lane>, false);
    }
  }

  std::vector<Tap> taps_;
  std::vector<Run> runs_;
};

}  // namespace

template <class Lane>
KernelPtr make_dense(const graph::Stage& stage, Type input, const Frame<Lane>& frame,
                     const std::vector<Lane>& weights) {
  return std::make_unique<Dense<Lane>>(stage, input, frame, weights);
}

template KernelPtr make_dense(const graph::Stage&, Type, const Frame<float>&, const std::vector<float>&);
template KernelPtr make_dense(const graph::Stage&, Type, const Frame<double>&, const std::vector<double>&);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
