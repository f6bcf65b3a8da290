// The kernels of equalize and clahe, as ops/contrast.hpp defines them. Counts fit 32 bits.
#include "ops/contrast.hpp"

#include <limits>

#include "cpu/arena.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/running_sum.hpp"
#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <class T>
constexpr std::int64_t levels_of = std::int64_t{1} << 8 * sizeof(T);

template <class T>
T scaled_count(std::uint32_t count, float scale) {
  return static_cast<T>(
      std::min(std::nearbyint(static_cast<float>(count) * scale), float{std::numeric_limits<T>::max()}));
}

/// A vector of samples from `x` on, of which `part(x)` gives some in 32 bits.
template <class T>
HWY_INLINE auto saturated(const auto& part, std::int64_t x) {
  constexpr std::int64_t n = float_lanes;
  if constexpr (sizeof(T) == 1) {
    return narrow(part(x), part(x + n), part(x + 2 * n), part(x + 3 * n));
  } else {
    const I32 middle = splat<std::int32_t>(0x8000);
    return narrow(part(x) - middle, part(x + n) - middle) ^ splat<std::int16_t>(0x8000);
  }
}

template <class T>
class EqualizingTable final : public Kernel {
 public:
  explicit EqualizingTable(const ops::EqualizingTable& stage) : channels_(stage.output.channels) {}

  void run(const Band& band) const override {
    for (std::int64_t c = 0; c < channels_; ++c) {
      const auto count_at = [&](std::int64_t level) { return sample_at<std::uint32_t>(band.whole.row(level), c); };
      std::uint32_t first = 0;
      std::uint32_t all = 0;
      for (std::int64_t level = 0; level < levels_of<T>; ++level) {
        if (first == 0) first = count_at(level);
        all += count_at(level);
      }
      const float scale = float{levels_of<T> - 1} / static_cast<float>(std::max(all - first, 1U));
      std::uint32_t sum = 0;
      for (std::int64_t level = 0; level < levels_of<T>; ++level) {
        sum += count_at(level);
        set_sample(band.out[0], level * channels_ + c,
                   all == first ? static_cast<T>(level) : scaled_count<T>(std::max(sum, first) - first, scale));
      }
    }
  }

 private:
  std::int64_t channels_;
};

template <class T>
class TileTables final : public Kernel {
 public:
  explicit TileTables(const ops::TileTables& stage) : stage_(stage) {}

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return 4 * copies * pitch; }

  void run(const Band& band) const override {
    auto* const counts = reinterpret_cast<std::uint32_t*>(band.scratch);
    const Size tile = stage_.grid.tile(band.input_size);
    const double clip = band.small != nullptr ? sample_at<double>(band.small->data, 0) : stage_.clip;
    const auto area = static_cast<double>(tile.pixels());
    const auto limit = static_cast<std::uint32_t>(clip > 0 ? std::clamp(clip * area / levels, 1.0, area) : area);
    for (std::int64_t index = band.rows.begin; index < band.rows.end; ++index) {
      const std::int64_t across = stage_.grid.counts.width;
      count(band, {index % across * tile.width, index / across * tile.height, tile.width, tile.height}, counts);
      auto rest = static_cast<std::uint32_t>(tile.pixels());
      for (std::int64_t level = 0; level < levels; ++level) {
        for (std::int64_t k = 1; k < copies; ++k) counts[level] += counts[k * pitch + level];
        counts[level] = std::min(counts[level], limit);
        rest -= counts[level];
      }
      const auto each = static_cast<std::uint32_t>(rest / levels);
      rest %= levels;
      for (std::int64_t k = 0, step = levels / std::max(rest, 1U); k < rest; ++k) ++counts[k * step];
      write_table(counts, each, float{levels - 1} / static_cast<float>(tile.pixels()),
                  band.out[index - band.rows.begin]);
    }
  }

 private:
  static constexpr std::int64_t levels = levels_of<T>;
  /// Neighbouring bytes count in different tables, so that equal ones need not wait for each other.
  static constexpr std::int64_t copies = sizeof(T) == 1 ? 8 : 1;
  static constexpr std::int64_t pitch = levels + 16;

  /// The `scaled_count` of the sum up to each level, with `each` more at every level.
  static void write_table(std::uint32_t* counts, std::uint32_t each, float scale, std::byte* out) {
    RunningSum sums(0);
    for (std::int64_t level = 0; level < levels; level += float_lanes) {
      const I32 own = load<std::int32_t>(counts + level) + splat<std::int32_t>(each);
      put(sums.before(own) + own, counts + level);
    }
    const auto part = [&](std::int64_t level) PIXLANE_INLINE {
      const auto sum = load<std::uint32_t>(counts + level);
      const auto floats = [](auto half) PIXLANE_INLINE { return hn::ConvertTo(tag<float>, as<std::int32_t>(half)); };
      const F32 whole =
          floats(hn::ShiftRight<16>(sum)) * splat<float>(0x10000) + floats(sum & splat<std::uint32_t>(0xFFFF));
      return nearest(whole * splat<float>(scale));
    };
    for (std::int64_t level = 0; level < levels; level += lanes<T>)
      put(saturated<T>(part, level), out + level * bytes_of<T>);
  }

  static void count(const Band& band, const Rect& tile, std::uint32_t* counts) {
    std::fill_n(counts, copies * pitch, 0);
    const auto [height, width] = band.input_size;
    const std::int64_t end = std::min(tile.x + tile.width, width);
    for (std::int64_t y = tile.y; y < tile.y + tile.height; ++y) {
      const std::byte* const row = band.whole.row(graph::border_index(y, height, Border::mirror));
      std::int64_t x = tile.x;
      for (; x + 8 <= end; x += 8) {
        if (x % line_bytes < 8) __builtin_prefetch(row + x * bytes_of<T> + 4 * band.whole.stride);
        unrolled<8>([&](auto k)
                        PIXLANE_INLINE { ++counts[k % copies * pitch + sample_at<T>(row, x + std::int64_t{k})]; });
      }
      for (; x < end; ++x) ++counts[sample_at<T>(row, x)];
      for (; x < tile.x + tile.width; ++x) ++counts[sample_at<T>(row, graph::border_index(x, width, Border::mirror))];
    }
  }

  const ops::TileTables& stage_;
};

/// Between four tiles' centres, a pixel's four entries come by one load for `u8`, from a table that has them side by
/// side.
template <class T>
class TileBlend final : public Kernel {
 public:
  explicit TileBlend(const ops::TileBlend& stage) : grid_(stage.grid) {}

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.width);
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const Memory memory = lay_out(arena, band.width);
    const Size tile = grid_.tile(band.place.whole);
    if (band.fresh) {
      *memory.row_of_cells = -1;
      std::fill_n(memory.ends, grid_.counts.width + 1, 0);
      for (std::int64_t x = 0; x < band.width + 2 * line_bytes; ++x) {
        const Between at = between(band.place.origin.x + x, tile.width);
        memory.rests[x] = at.rest;
        if (x < band.width) memory.ends[std::min(at.cell, grid_.counts.width)] = x + 1;
      }
    }
    is_byte ? run_bytes(band, memory, tile.height) : run_words(band, memory, tile.height);
  }

 private:
  static constexpr bool is_byte = sizeof(T) == 1;
  static constexpr int bits = 8 * sizeof(T);
  using Corners = std::array<const std::byte*, 4>;

  /// Cell `i` lies between the tiles `i - 1` and `i`.
  struct Between {
    std::int64_t cell;
    float rest;
  };

  struct Memory {
    /// The one that `packed` is for.
    std::int64_t* row_of_cells;
    /// The column after each cell's last, or 0 if it has none.
    std::int64_t* ends;
    std::uint32_t* packed;
    /// These three have an entry for each column. `u16` has its lower two entries apart.
    float* rests;
    std::uint32_t* upper;
    std::uint32_t* lower;
  };

  Memory lay_out(Arena& arena, std::int64_t width) const {
    const std::int64_t cells = grid_.counts.width + 1;
    const std::int64_t room = width + 2 * line_bytes;
    return {arena.take<std::int64_t>(1),
            arena.take<std::int64_t>(cells),
            arena.take<std::uint32_t>(is_byte ? cells * levels_of<T> : 0),
            arena.take<float>(room),
            arena.take<std::uint32_t>(room),
            arena.take<std::uint32_t>(is_byte ? 0 : room)};
  }

  static Between between(std::int64_t position, std::int64_t tile) {
    const float at = static_cast<float>(position) * (1 / static_cast<float>(tile)) - 0.5F;
    return {static_cast<std::int64_t>(std::floor(at)) + 1, at - std::floor(at)};
  }

  void run_bytes(const Band& band, const Memory& memory, std::int64_t tile_height) const {
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const Between down = between(band.place.origin.y + band.rows.begin + r, tile_height);
      if (std::exchange(*memory.row_of_cells, down.cell) != down.cell) pack(*band.small, down.cell, memory.packed);
      for (std::int64_t cell = 0, x = 0; cell <= grid_.counts.width; x = std::max(x, memory.ends[cell++])) {
        const std::byte* const row = band.inputs[0][r];
        const std::int64_t end = memory.ends[cell];
        const std::uint32_t* const table = memory.packed + cell * levels_of<T>;
#pragma GCC unroll 8
        for (std::int64_t i = x; i < end; ++i) memory.upper[i] = table[sample_at<T>(row, i)];
      }
      blend(memory, down.rest, 0, {band.out[r], band.width, band.store});
    }
  }

  /// The tables of a whole row of cells would leave the cache, so it goes down one column of cells at a time.
  void run_words(const Band& band, const Memory& memory, std::int64_t tile_height) const {
    const Store store = band.store == Store::stream ? Store::stream : Store::exact;
    for (std::int64_t cell = 0, x = 0; cell <= grid_.counts.width; x = std::max(x, memory.ends[cell++])) {
      const std::int64_t end = memory.ends[cell];
      for (std::int64_t r = 0; r < band.rows.count() && x < end; ++r) {
        const Between down = between(band.place.origin.y + band.rows.begin + r, tile_height);
        const Corners tables = corners_of(*band.small, down.cell, cell);
        const std::byte* const row = band.inputs[0][r];
        prefetch_run(band.inputs[0][std::min(r + 2, band.rows.count() - 1)] + x * bytes_of<T>, (end - x) * bytes_of<T>);
#pragma GCC unroll 4
        for (std::int64_t i = x; i < end; ++i) {
          const T sample = sample_at<T>(row, i);
          const auto entry = [&](std::size_t k) -> std::uint32_t { return sample_at<T>(tables[k], sample); };
          const std::array pairs{entry(0) | entry(1) << 16, entry(2) | entry(3) << 16};
          memory.upper[i] = pairs[0];
          memory.lower[i] = pairs[1];
        }
        blend(memory, down.rest, x, {band.out[r] + x * bytes_of<T>, end - x, store});
      }
    }
  }

  Corners corners_of(const plan::Surface& tables, std::int64_t down, std::int64_t across) const {
    const auto [rows, columns] = grid_.counts;
    const auto at = [&, rows = rows, columns = columns](std::int64_t y, std::int64_t x) {
      return tables.row(std::clamp<std::int64_t>(y, 0, rows - 1) * columns +
                        std::clamp<std::int64_t>(x, 0, columns - 1));
    };
    return {at(down - 1, across - 1), at(down - 1, across), at(down, across - 1), at(down, across)};
  }

  void pack(const plan::Surface& tables, std::int64_t down, std::uint32_t* packed) const {
    for (std::int64_t cell = 0; cell <= grid_.counts.width; ++cell) {
      const Corners from = corners_of(tables, down, cell);
      for (std::int64_t level = 0; level < levels_of<T>; level += vector_bytes) {
        const auto table = [&](std::size_t k) { return load<std::uint8_t>(from[k] + level); };
        hn::StoreInterleaved4(table(0), table(1), table(2), table(3), tag<std::uint8_t>,
                              reinterpret_cast<std::uint8_t*>(packed + cell * levels_of<T> + level));
      }
    }
  }

  void blend(const Memory& memory, float rest, std::int64_t first, Target target) const {
    const F32 lower = splat<float>(rest);
    const F32 upper = splat<float>(1 - rest);
    const auto part = [&, rests = memory.rests, above = memory.upper,
                       below = memory.lower](std::int64_t x) PIXLANE_INLINE {
      const F32 right = load<float>(rests + x);
      const F32 left = splat<float>(1) - right;
      const auto across = [&](Vec<std::uint32_t> two) PIXLANE_INLINE {
        const auto entry = [](Vec<std::uint32_t> v) PIXLANE_INLINE {
          return hn::ConvertTo(tag<float>, as<std::int32_t>(v & splat<std::uint32_t>((1 << bits) - 1)));
        };
        return entry(two) * left + entry(hn::ShiftRight<bits>(two)) * right;
      };
      const auto first = load<std::uint32_t>(above + x);
      return nearest(across(first) * upper +
                     across(is_byte ? hn::ShiftRight<16>(first) : load<std::uint32_t>(below + x)) * lower);
    };
    sweep<T, lanes<T>>(target, [&](std::int64_t x, std::byte* to, bool stream)
                                   PIXLANE_INLINE { put(saturated<T>(part, first + x), to, stream); });
  }

  ops::TileGrid grid_;
};

template <template <class> class Own, class Stage>
KernelPtr make_contrast(const Stage& stage, Inputs /*inputs*/) {
  if (stage.output.type == u8) return std::make_unique<Own<std::uint8_t>>(stage);
  return std::make_unique<Own<std::uint16_t>>(stage);
}

}  // namespace

void add_contrast(KernelTable& table) {
  table.add(make_contrast<EqualizingTable, ops::EqualizingTable>, make_contrast<TileTables, ops::TileTables>,
            make_contrast<TileBlend, ops::TileBlend>);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
