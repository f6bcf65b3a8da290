// The exact Euclidean distance transform. The state has each pixel's distance to a 0 in its own column, as a saturated
// `u16`: first within its strip, and then through what lies above and below that. Along a row, the column of the
// nearest 0 never moves left as the pixel moves right. So it is found for every 16th pixel by bisection, and the pixels
// between two of those try only the columns between theirs. Squared distances are below 2^32, and kept less 2^31 as
// signed lanes.
#include <bit>
#include <limits>

#include "core/stream_copy.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/abreast.hpp"
#include "cpu/kernels/families.hpp"
#include "ops/masks.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Reach = std::uint16_t;

class Distance final : public WholeImageKernel {
 public:
  std::int64_t state_bytes(const Strips& strips) const override { return state_of(strips, nullptr).bytes; }
  std::int64_t scratch_bytes(const Extent& extent) const override { return row_of(extent.width, nullptr).bytes; }

  void run(const Band& band) const override {
    const State state = state_of({band.input_size, band.strip_rows}, band.state);
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      Reach* const own = state.down + y * state.pitch;
      const bool starts = band.fresh && y == band.rows.begin;
      Abreast<std::uint8_t, line_bytes> mask(1, band.width,
                                             [&](std::int64_t) { return band.inputs[0][y - band.rows.begin]; });
      for (std::int64_t first = 0; first < band.width; first += line_bytes) {
        mask.go_to(first);
        for (std::int64_t x = first; x < first + line_bytes; x += lanes<Reach>) {
          const U16 above = starts ? splat<Reach>(none) : load<Reach>(own - state.pitch + x);
          const auto is_zero = load_as<Reach, std::uint8_t>(mask.front() + (x - first)) == splat<Reach>(0);
          put(hn::IfThenZeroElse(is_zero, hn::SaturatedAdd(above, splat<Reach>(1))), own + x);
        }
      }
    }
  }

  void end_strip(const Strips& strips, std::int64_t index, std::byte* memory, std::byte* /*scratch*/) const override {
    const State state = state_of(strips, memory);
    for (std::int64_t y = strips[index].end - 2; y >= strips[index].begin; --y) {
      Reach* const own = state.down + y * state.pitch;
      take_nearer(own, own + state.pitch, 1, state.pitch, own);
    }
  }

  void join(const Strips& strips, std::byte* memory) const override {
    const State state = state_of(strips, memory);
    const std::int64_t pitch = state.pitch;
    const std::int64_t last = strips.count() - 1;
    std::fill_n(state.above, pitch, none);
    std::fill_n(state.below + last * pitch, pitch, none);
    for (std::int64_t upper = 0, lower = last; upper < last; ++upper, --lower) {
      take_nearer(state.down + (strips[upper].end - 1) * pitch, state.above + upper * pitch, strips[upper].count(),
                  pitch, state.above + (upper + 1) * pitch);
      take_nearer(state.down + strips[lower].begin * pitch, state.below + lower * pitch, strips[lower].count(), pitch,
                  state.below + (lower - 1) * pitch);
    }
  }

  void emit(const Strips& strips, std::int64_t index, std::byte* memory, std::byte* scratch, const plan::Surface& out,
            Store store) const override {
    const State state = state_of(strips, memory);
    const std::int64_t width = strips.size.width;
    const Row row = row_of(width, scratch);
    const Rows rows = strips[index];
    for (std::int64_t y = rows.begin; y < rows.end; ++y) {
      take_nearer(state.down + y * state.pitch, state.above + index * state.pitch, y - rows.begin + 1, state.pitch,
                  row.down);
      take_nearer(row.down, state.below + index * state.pitch, rows.end - y, state.pitch, row.down);
      for (std::int64_t x = 0; x < width; x += lanes<std::int32_t>) {
        const auto down = hn::Min(load_as<std::uint32_t, Reach>(row.down + x), splat<std::uint32_t>(far));
        put(as<std::int32_t>(down * down) ^ splat<std::int32_t>(bias), row.squares + x);
      }
      put(splat<std::int32_t>(far * far ^ 1U << 31), row.squares + width);
      find_nearest(row, width);
      measure(row, width);
      if (store == Store::stream) {
        stream_copy(out.row(y), raw(row.distances), 4 * width);
      } else {
        std::copy_n(raw(row.distances), 4 * width, out.row(y));
      }
    }
  }

 private:
  static constexpr Reach none = 0xFFFF;
  static constexpr std::uint32_t far = ops::Distance::far;
  static constexpr std::int32_t bias = std::numeric_limits<std::int32_t>::min();
  /// The pixels between two whose nearest column is searched for. More make fewer searches, and try more columns each.
  static constexpr std::int64_t span = 16;
  static constexpr std::size_t span_vectors = span / lanes<std::int32_t>;

  struct State {
    std::int64_t pitch;
    Reach* down;
    /// For each strip, the distances upwards from the row above it, and downwards from the row below it.
    Reach* above;
    Reach* below;
    std::int64_t bytes;
  };

  struct Row {
    Reach* down;
    std::int32_t* squares;
    /// Entry `i + 1` is the nearest column of pixel `i * span`, or of the last pixel. Entry 0 is 0.
    std::int32_t* nearest;
    float* distances;
    std::int64_t bytes;
  };

  static State state_of(const Strips& strips, std::byte* memory) {
    Arena arena(memory);
    const std::int64_t pitch = round_up(strips.size.width, line_bytes);
    return {pitch, arena.take<Reach>(strips.size.height * pitch), arena.take<Reach>(strips.count() * pitch),
            arena.take<Reach>(strips.count() * pitch), arena.used()};
  }

  static Row row_of(std::int64_t width, std::byte* memory) {
    Arena arena(memory);
    const std::int64_t pitch = round_up(width, line_bytes);
    return {arena.take<Reach>(pitch), arena.take<std::int32_t>(pitch + span),
            arena.take<std::int32_t>(pitch / span + 2), arena.take<float>(pitch), arena.used()};
  }

  /// The lesser of `own` and of `other`, which is `rows` away.
  static void take_nearer(const Reach* own, const Reach* other, std::int64_t rows, std::int64_t count, Reach* to) {
    for (std::int64_t x = 0; x < count; x += lanes<Reach>)
      put(hn::Min(load<Reach>(own + x), hn::SaturatedAdd(load<Reach>(other + x), splat<Reach>(rows))), to + x);
  }

  /// The squares of the differences of columns, which are in the lower half of each lane.
  static HWY_INLINE I32 squared_apart(I32 a, I32 b) {
    const I16 apart = as<std::int16_t>(a) - as<std::int16_t>(b);
    return dot_words(apart, as<std::int32_t>(apart));
  }

  /// It may try a few columns after `last`.
  static HWY_INLINE std::int32_t nearest_column(const Row& row, std::int32_t x, std::int32_t first, std::int32_t last) {
    if (first >= last) return first;
    I32 columns = hn::Iota(tag<std::int32_t>, first);
    I32 least = splat<std::int32_t>(~bias);
    I32 where = columns;
    for (; first <= last; first += lanes<std::int32_t>, columns += splat<std::int32_t>(lanes<std::int32_t>)) {
      const I32 square = squared_apart(columns, splat<std::int32_t>(x)) + load<std::int32_t>(row.squares + first);
      where = hn::IfThenElse(square < least, columns, where);
      least = hn::Min(least, square);
    }
    const auto is_least = least == hn::MinOfLanes(tag<std::int32_t>, least);
    return hn::GetLane(hn::MinOfLanes(tag<std::int32_t>, hn::IfThenElse(is_least, where, splat<std::int32_t>(~bias))));
  }

  static void find_nearest(const Row& row, std::int64_t width) {
    const auto last = static_cast<std::int32_t>(width - 1);
    const std::int64_t count = ceil_div(width, span) + 1;
    row.nearest[0] = 0;
    for (auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count))); step > 0;
         step /= 2) {
      for (std::int64_t i = step; i <= count; i += 2 * step) {
        const std::int32_t x = std::min(static_cast<std::int32_t>((i - 1) * span), last);
        // No nearer 0 is farther across than the one in its own column is down.
        row.nearest[i] = nearest_column(row, x, std::max(row.nearest[i - step], x - row.down[x]),
                                        std::min(i + step <= count ? row.nearest[i + step] : last, x + row.down[x]));
      }
    }
  }

  static void measure(const Row& row, std::int64_t width) {
    constexpr std::int64_t n = lanes<std::int32_t>;
    for (std::int64_t x = 0; x < width; x += span) {
      std::array<I32, span_vectors> least;    // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<I32, span_vectors> columns;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      I32 most = splat<std::int32_t>(bias);
      unrolled<span_vectors>([&](auto v) PIXLANE_INLINE {
        least[v] = load<std::int32_t>(row.squares + x + v * n);
        columns[v] = hn::Iota(tag<std::int32_t>, static_cast<std::int32_t>(x + std::int64_t{v} * n));
        most = hn::Max(most, least[v]);
      });
      if (hn::AllTrue(tag<std::int32_t>, most == splat<std::int32_t>(bias))) {
        unrolled<span_vectors>([&](auto v) PIXLANE_INLINE { put(splat<float>(0), row.distances + x + v * n); });
        continue;
      }
      const std::int32_t* const ends = row.nearest + x / span + 1;
      const std::int32_t last = std::max(ends[0], ends[1]);
      I32 column = splat<std::int32_t>(ends[0]);
      for (std::int32_t i = ends[0]; i <= last; ++i, column += splat<std::int32_t>(1)) {
        const I32 square = splat<std::int32_t>(row.squares[i]);
        unrolled<span_vectors>(
            [&](auto v) PIXLANE_INLINE { least[v] = hn::Min(least[v], squared_apart(columns[v], column) + square); });
      }
      unrolled<span_vectors>([&](auto v) PIXLANE_INLINE {
        const F32 square = hn::ConvertTo(tag<float>, least[v] ^ splat<std::int32_t>(bias));
        put(hn::IfThenElse(square < splat<float>(0), splat<float>(std::numeric_limits<float>::infinity()),
                           hn::Sqrt(square)),
            row.distances + x + v * n);
      });
    }
  }
};

KernelPtr make_distance(const ops::Distance& /*stage*/, Inputs /*inputs*/) { return std::make_unique<Distance>(); }

}  // namespace

void add_distance(KernelTable& table) { table.add(make_distance); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
