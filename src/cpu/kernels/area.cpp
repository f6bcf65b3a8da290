// The area resize. Input rows first add up as flat samples. For `u8` and small whole factors, the sums are words of at
// most 255 x 128: each takes in its right-hand neighbours and is divided, and those that start a block are picked out.
// Otherwise they are floats, and each output pixel is the four lanes of a short vector. Sums that floats
// would not hold are doubles. tabled_area.hpp takes integers at small factors that are not whole.
#include "cpu/kernels/area.hpp"

#include "core/samples.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/tabled_area.hpp"
#include "cpu/kernels/word_division.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Beyond this factor across, the sums that are not picked cost more than floats do.
constexpr std::int64_t max_word_factor = 8;
constexpr std::int64_t max_word_area = 128;

/// Calls `step(x, row)` for each `Step` samples of `T`, where `row(r)` gives them. A row is the caller's memory, so a
/// short one is copied.
template <class T, std::int64_t Step, class Body>
HWY_INLINE void for_each_step(RowList rows, std::int64_t height, std::int64_t count, const Body& step) {
  if (HWY_UNLIKELY(count < Step)) {
    std::array<T, Step> few{};
    step(0, [&](std::int64_t r) {
      return static_cast<std::byte*>(std::memcpy(few.data(), rows[r], static_cast<std::size_t>(count) * sizeof(T)));
    });
    return;
  }
  const std::int64_t ahead = std::min<std::int64_t>(short_prefetch_distance, 4 * short_prefetch_distance / height);
  for (std::int64_t next = 0; next < count; next += Step) {
    const std::int64_t x = std::min(next, count - Step);
    step(x, [&](std::int64_t r) PIXLANE_INLINE {
      for (std::int64_t b = 0; b < Step * bytes_of<T>; b += line_bytes) prefetch(rows[r] + x * bytes_of<T> + ahead + b);
      return rows[r] + x * bytes_of<T>;
    });
  }
}

/// Calls `then(x)` after the line of sums at `x`.
template <class Then>
HWY_INLINE void add_byte_rows(RowList rows, std::int64_t height, std::int64_t count, std::int16_t* sums,
                              const Then& then) {
  for_each_step<std::uint8_t, line_bytes>(rows, height, count, [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
    constexpr std::size_t parts = line_bytes / lanes<std::int16_t>;
    std::array<I16, parts> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] = splat<std::int16_t>(0); });
    for (std::int64_t r = 0; r < height; ++r) {
      const std::byte* const from = row(r);
      unrolled<parts>([&](auto i) PIXLANE_INLINE {
        add_to(sum[i], load_as<std::int16_t, std::uint8_t>(from + i * lanes<std::int16_t>));
      });
    }
    unrolled<parts>([&](auto i) PIXLANE_INLINE { put(sum[i], sums + x + i * lanes<std::int16_t>); });
    then(x);
  });
}

/// For one channel and a factor of 2 across, whose neighbours add in one instruction. It writes at least a line.
void add_byte_pairs(RowList rows, std::int64_t height, std::int64_t count, const WordDivision& division,
                    std::byte* to) {
  const WordDivider divider(division);
  const I16 start = splat<std::int16_t>(division.start);
  for_each_step<std::uint8_t, 2 * line_bytes>(rows, height, count, [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
    LineSums line;
    unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { line[v] = {start, start}; });
    for (std::int64_t r = 0; r < height; ++r) {
      const std::byte* const from = row(r);
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        const std::byte* const both = from + 2 * v * vector_bytes;
        add_byte_neighbours(line[v].low, load<std::uint8_t>(both));
        add_byte_neighbours(line[v].high, load<std::uint8_t>(both + vector_bytes));
      });
    }
    put_line<std::uint8_t>(line, divider, to + x / 2, false);
  });
}

/// The same for more channels, whose samples are first shuffled beside their neighbours. It writes a step more.
template <std::int64_t Channels>
void add_pixel_pairs(RowList rows, std::int64_t height, std::int64_t count, const WordDivision& division,
                     std::byte* to) {
  // The bytes of a block that are whole pairs of pixels.
  constexpr std::int64_t used = block_bytes / (2 * Channels) * 2 * Channels;
  constexpr std::int64_t step = 2 * used * vector_bytes / block_bytes;
  const U8 beside = block_pattern(
      [](int i) { return i < used ? (i / (2 * Channels) * 2 + i % 2) * Channels + i / 2 % Channels : 0; });
  const U8 together = block_pattern([](int i) { return i < used / 2 ? i : (i - used / 2 + 8) % block_bytes; });
  const WordDivider divider(division);
  const I16 start = splat<std::int16_t>(division.start);
  const auto run = [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
    std::array sums{Words{start, start}};
    const auto add = [&](std::int64_t r) PIXLANE_INLINE {
      const std::byte* const from = row(r);
      add_byte_neighbours(sums[0].low, hn::TableLookupBytes(load_blocks(from, 2 * used), beside));
      add_byte_neighbours(sums[0].high, hn::TableLookupBytes(load_blocks(from + used, 2 * used), beside));
    };
    // Most often there are two rows, for which a loop would cost as much as its work.
    add(0);
    if (HWY_LIKELY(height > 1)) add(1);
    for (std::int64_t r = 2; HWY_UNLIKELY(r < height); ++r) add(r);
    divider.divide(sums);
    put_blocks(hn::TableLookupBytes(narrow_blocks(sums[0]), together), to + x / 2, used);
  };
  // The rows of the next result, unless they are so far that they would leave the cache again.
  const std::int64_t ahead =
      height > 1 && height * count <= 128 << 10 ? height * (rows[1] - rows[0]) : short_prefetch_distance;
  std::int64_t x = 0;
  for (; x + step + block_bytes - used <= count; x += step) {
    run(x, [&](std::int64_t r) PIXLANE_INLINE {
      for (std::int64_t b = 0; b < step; b += line_bytes) prefetch(rows[r] + x + ahead + b);
      return rows[r] + x;
    });
  }
  std::array<std::byte, step + block_bytes> few{};
  if (x == count) return;
  run(x, [&](std::int64_t r) {
    return static_cast<std::byte*>(std::memcpy(few.data(), rows[r] + x, static_cast<std::size_t>(count - x)));
  });
}

template <class T>
void add_rows(RowList rows, const ops::Cover<float> cover, std::int64_t count, float* sums) {
  constexpr std::size_t parts = 4;
  constexpr std::int64_t n = lanes<float>;
  for_each_step<T, parts * n>(rows, cover.count, count, [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
    std::array<F32, parts> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto take = [&](std::int64_t r, const auto& add) PIXLANE_INLINE {
      const std::byte* const from = row(r);
      unrolled<parts>([&](auto i) PIXLANE_INLINE { add(sum[i], load_as<float, T>(from + i * n * sizeof(T))); });
    };
    take(0, [&](F32& total, F32 v) PIXLANE_INLINE { total = splat<float>(cover.first_weight) * v; });
    for (std::int64_t r = 1; r < cover.count; ++r) {
      const F32 weight = splat<float>(cover.weight(r));
      take(r, [&](F32& total, F32 v) PIXLANE_INLINE { total = fused(weight, v, total); });
    }
    unrolled<parts>([&](auto i) PIXLANE_INLINE { put(sum[i], sums + x + i * n); });
  });
}

/// For one channel and a whole factor.
template <int Factor>
void add_runs(const float* sums, std::int64_t width, float* to) {
  for (std::int64_t x = 0; x < width; x += lanes<float>) {
    std::array<F32, 4> v{};
    if constexpr (Factor == 2) hn::LoadInterleaved2(tag<float>, sums + 2 * x, v[0], v[1]);
    if constexpr (Factor == 3) hn::LoadInterleaved3(tag<float>, sums + 3 * x, v[0], v[1], v[2]);
    if constexpr (Factor == 4) hn::LoadInterleaved4(tag<float>, sums + 4 * x, v[0], v[1], v[2], v[3]);
    unrolled<Factor - 1>([&](auto i) PIXLANE_INLINE { v[0] += v[i + 1]; });
    put(v[0], to + x);
  }
}

/// For any channels and a whole factor.
template <int Factor>
void add_pixels(const float* sums, std::int64_t width, std::int64_t channels, float* to) {
  const hn::Full128<float> d;
  for (const float* const end = to + width * channels; to < end; to += channels, sums += Factor * channels) {
    auto sum = hn::LoadU(d, sums);
    unrolled<Factor - 1>([&](auto i) PIXLANE_INLINE { sum += hn::LoadU(d, sums + std::int64_t{i + 1} * channels); });
    hn::StoreU(sum, d, to);
  }
}

void add_covers(const float* sums, std::span<const ops::Cover<float>> covers, std::int64_t channels, float* to) {
  const hn::Full128<float> d;
  for (const ops::Cover<float>& cover : covers) {
    const float* from = sums + cover.first * channels;
    auto sum = hn::Set(d, cover.first_weight) * hn::LoadU(d, from);
    if (cover.count > 1) {
      for (std::int64_t k = 2; k < cover.count; ++k) sum += hn::LoadU(d, from += channels);
      sum = fused(hn::Set(d, cover.last_weight), hn::LoadU(d, from + channels), sum);
    }
    hn::StoreU(sum, d, to);
    to += channels;
  }
}

template <class T>
void add_rows_in_f64(RowList rows, const ops::Cover<double> cover, std::int64_t count, double* sums) {
  constexpr std::size_t parts = 4;
  constexpr std::int64_t n = lanes<double>;
  for_each_step<T, parts * n>(rows, cover.count, count, [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
    std::array<F64, parts> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] = splat<double>(-0.0); });
    for (std::int64_t r = 0; r < cover.count; ++r) {
      const F64 weight = splat<double>(cover.weight(r));
      const std::byte* const from = row(r);
      unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] += weight * load_as<double, T>(from + i * n * sizeof(T)); });
    }
    unrolled<parts>([&](auto i) PIXLANE_INLINE { put(sum[i], sums + x + i * n); });
  });
}

/// Of the channel that starts at `sums`.
double add_cover_in_f64(const double* sums, const ops::Cover<double>& cover, std::int64_t channels) {
  const double* from = sums + cover.first * channels;
  double sum = cover.first_weight * *from;
  if (cover.count == 1) return sum;
  for (std::int64_t k = 2; k < cover.count; ++k) sum += *(from += channels);
  return sum + cover.last_weight * from[channels];
}

class Area final : public Kernel {
 public:
  explicit Area(const ops::Resize& stage) : stage_(stage), writer_(writer_for<float>(stage.output.type)) {}

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.input_width, extent.width);
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const Memory memory = lay_out(arena, band.input_size.width, band.width);
    if (band.fresh) aim(memory, band.input_size, {band.x, band.x + band.width});
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const ops::Cover<float> cover = ops::cover_of<float>(band.rows.begin + r, memory.aim->down);
      const RowList rows = band.inputs[0] + (cover.first - band.first);
      const Target target{band.out[r], band.width * stage_.output.channels, band.store};
      const std::int64_t count = band.input_size.width * stage_.output.channels;
      if (memory.aim->tabled) {
        run_tabled(memory, rows, cover, target);
      } else if (memory.aim->division) {
        run_words(memory, rows, cover.count, count, target);
      } else if (memory.aim->in_f64) {
        run_doubles(memory, rows, ops::cover_of<double>(band.rows.begin + r, memory.aim->down), count, target);
      } else {
        run_floats(memory, rows, cover, count, target);
      }
    }
  }

 private:
  struct Aim {
    std::int64_t down;
    std::int64_t across;
    bool in_f64;
    /// Across, if that is whole; else 0.
    std::int64_t factor;
    float area;
    bool rounds_up;
    /// Those of the scaled image that it makes.
    Range columns;
    /// Only if the sums are words.
    std::optional<WordDivision> division;
    std::optional<TabledArea> tabled{};
  };

  struct Memory {
    Aim* aim;
    Picker picker;
    ops::Cover<float>* covers;
    /// With room for as many doubles.
    float* sums;
    float* results;
    std::byte* table;
  };

  static std::int64_t room_for(std::int64_t samples) { return samples + 4 * line_bytes; }

  Memory lay_out(Arena& arena, std::int64_t input_width, std::int64_t width) const {
    const graph::Element& element = stage_.output;
    return {
        arena.take<Aim>(1),
        Picker(arena, width, element.pixel_bytes()),
        arena.take<ops::Cover<float>>(width),
        arena.take<float>(2 * room_for(input_width * element.channels)),
        arena.take<float>(room_for(width * element.channels)),
        arena.take(TabledArea::table_bytes(std::min(input_width, TabledArea::max_factor * width) * element.channels))};
  }

  void aim(const Memory& memory, Size input, Range columns) const {
    const Size size = stage_.scaled(input);
    const std::int64_t down = ops::area_step(input.height, size.height);
    const std::int64_t across = ops::area_step(input.width, size.width);
    const std::int64_t factor = input.width % size.width == 0 ? input.width / size.width : 0;
    const std::int64_t area = input.height % size.height == 0 ? input.height / size.height * factor : 0;
    Aim& aim = *std::construct_at(memory.aim, Aim{down,
                                                  across,
                                                  ops::needs_f64_sums(stage_.output.type, down, across),
                                                  factor,
                                                  static_cast<float>(ops::area_of(down, across)),
                                                  is_integer(stage_.output.type) && factor == 2 && area == 4,
                                                  columns,
                                                  {}});
    if (stage_.output.type == u8 && area > 0 && area <= max_word_area && factor <= max_word_factor) {
      aim.division = WordDivision::make(0, 255 * area + 2, aim.rounds_up ? 2 : 0, area, aim.rounds_up);
    }
    // Whole rows are halved with no tables.
    if (aim.division && factor == 2 && columns.count() == size.width) return;
    if (aim.division) {
      memory.picker.aim(input.width, [=](std::int64_t x) { return (columns.begin + x) * factor; });
    } else {
      for (std::int64_t x = 0; x < columns.count(); ++x)
        memory.covers[x] = ops::cover_of<float>(columns.begin + x, across);
    }
    const std::int64_t channels = stage_.output.channels;
    if (is_integer(stage_.output.type) && !aim.in_f64 && area == 0 && input.width > size.width &&
        input.width <= TabledArea::max_factor * columns.count()) {
      const std::span covers(memory.covers, static_cast<std::size_t>(columns.count()));
      aim.tabled.emplace(stage_.output, input.width * channels, down, across, covers, memory.table);
      memory.picker.aim(input.width, [&](std::int64_t x) { return memory.covers[x].first; });
    }
    // Lanes past the ends are computed too, and stray denormals there would be slow.
    std::fill_n(memory.sums + input.width * channels, room_for(0), 0);
    std::fill_n(memory.results + columns.count() * channels, room_for(0), 0);
  }

  void run_tabled(const Memory& memory, RowList rows, const ops::Cover<float>& cover, Target target) const {
    const std::int64_t bytes = target.count * size_of(stage_.output.type);
    memory.aim->tabled->run(rows, cover, raw(memory.sums), target.data, target.store == Store::stream ? 0 : bytes);
    write_row(target.data, bytes, target.store, raw(memory.results),
              [&](std::byte* to) { memory.picker.run(raw(memory.sums), to); });
  }

  void run_words(const Memory& memory, RowList rows, std::int64_t height, std::int64_t count, Target target) const {
    const WordDivision division = *memory.aim->division;
    const std::int64_t channels = stage_.output.channels;
    const std::int64_t reach = memory.aim->factor * channels;
    if (memory.aim->factor == 2 && count == 2 * target.count) {
      const bool is_direct = channels == 1 && count >= 2 * line_bytes && target.store != Store::stream;
      constexpr std::array adders{add_byte_pairs, add_pixel_pairs<2>, add_pixel_pairs<3>, add_pixel_pairs<4>};
      adders.data()[channels - 1](rows, height, count, division, is_direct ? target.data : raw(memory.results));
      if (is_direct) return;
      return copy_row(target.data, raw(memory.results), target.count, target.store);
    }
    auto* const sums = reinterpret_cast<std::int16_t*>(memory.sums);
    const WordDivider divider(division);
    const I16 start = splat<std::int16_t>(division.start);
    std::int64_t done = 0;
    const auto add_across_until = [&](std::int64_t end) PIXLANE_INLINE {
      for (; done < end; done += line_bytes) {
        LineSums line;
        unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { line[v] = {start, start}; });
        for (const std::int16_t* from = sums + done; from < sums + done + reach; from += channels) {
          unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
            add_to(line[v], {load<std::int16_t>(from + v * vector_bytes),
                             load<std::int16_t>(from + v * vector_bytes + lanes<std::int16_t>)});
          });
        }
        // The bytes take the place of sums that have been used.
        put_line<std::uint8_t>(line, divider, raw(sums) + done, false);
      }
    };
    // This work goes on while the rows come from memory, far enough behind for the sums' stores to have ended.
    const std::int64_t out_step = target.store == Store::stream ? 0 : line_bytes * target.count / count;
    const std::byte* out = target.data;
    add_byte_rows(rows, height, count, sums, [&](std::int64_t x) PIXLANE_INLINE {
      prefetch(out += out_step);
      add_across_until(x - 8 * line_bytes);
    });
    add_across_until(count);
    write_row(target.data, target.count, target.store, raw(memory.results),
              [&](std::byte* to) { memory.picker.run(raw(sums), to); });
  }

  void run_floats(const Memory& memory, RowList rows, const ops::Cover<float>& cover, std::int64_t count,
                  Target target) const {
    with_blended_type(stage_.output.type, [&]<class T>(T) { add_rows<T>(rows, cover, count, memory.sums); });
    const Aim aim = *memory.aim;
    const std::int64_t width = aim.columns.count();
    const std::int64_t channels = stage_.output.channels;
    const float* const first = memory.sums + aim.columns.begin * aim.factor * channels;
    float* const results = memory.results;
    if (aim.factor < 2 || aim.factor > 4) {
      add_covers(memory.sums, {memory.covers, static_cast<std::size_t>(width)}, channels, results);
    } else if (channels == 1) {
      std::array{add_runs<2>, add_runs<3>, add_runs<4>}.data()[aim.factor - 2](first, width, results);
    } else {
      std::array{add_pixels<2>, add_pixels<3>, add_pixels<4>}.data()[aim.factor - 2](first, width, channels, results);
    }
    // Half a unit takes a tie up, and nothing else past the next whole number. Adding -0 changes nothing.
    const F32 bias = splat<float>(aim.rounds_up ? 0.5F : -0.0F);
    const F32 area = splat<float>(aim.area);
    for (std::int64_t x = 0; x < target.count; x += lanes<float>)
      put((load<float>(results + x) + bias) / area, results + x);
    writer_(results, target);
  }

  void run_doubles(const Memory& memory, RowList rows, const ops::Cover<double>& cover, std::int64_t count,
                   Target target) const {
    const Type type = stage_.output.type;
    auto* const sums = reinterpret_cast<double*>(memory.sums);
    with_blended_type(type, [&]<class T>(T) { add_rows_in_f64<T>(rows, cover, count, sums); });
    const std::int64_t channels = stage_.output.channels;
    const double area = ops::area_of(memory.aim->down, memory.aim->across);
    for (std::int64_t x = 0; x < memory.aim->columns.count(); ++x) {
      const ops::Cover<double> across = ops::cover_of<double>(memory.aim->columns.begin + x, memory.aim->across);
      for (std::int64_t c = 0; c < channels; ++c) {
        const double mean = add_cover_in_f64(sums + c, across, channels) / area;
        // Rounding to a float first could make a tie of what is none.
        memory.results[x * channels + c] = static_cast<float>(type == f32 ? mean : std::rint(mean));
      }
    }
    writer_(memory.results, target);
  }

  const ops::Resize& stage_;
  Writer writer_;
};

}  // namespace

KernelPtr make_area(const ops::Resize& stage) { return std::make_unique<Area>(stage); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
