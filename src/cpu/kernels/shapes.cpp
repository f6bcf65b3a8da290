// fill_holes and component_properties, on the runs of pixels that the kernel of components finds and joins.
#include <bit>

#include "core/stream_copy.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/abreast.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/run_map.hpp"
#include "ops/masks.hpp"
#include "ops/shape.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Index = RunMap::Index;

/// Its state starts with a RunMap that measures nothing.
class OnRuns : public WholeImageKernel {
 protected:
  explicit OnRuns(const ops::Components& stage) : runs_(make_runs(labelling_)) {
    labelling_.joins_diagonals = stage.joins_diagonals;
  }

  RunMap map_of(const Strips& strips, std::byte* state) const { return {labelling_, strips, state}; }
  const WholeImageKernel& runs() const { return *runs_; }
  bool joins_diagonals() const { return labelling_.joins_diagonals; }

 private:
  ops::Components labelling_{graph::Merge::links};
  std::unique_ptr<const WholeImageKernel> runs_;
};

/// Each row gets one more pixel of background at either end, and the runs of the first and the last row are joined. All
/// that touches the image's edge is then component 0.
class FillHoles final : public OnRuns {
 public:
  explicit FillHoles(const ops::FillHoles& stage) : OnRuns(stage) {}

  std::int64_t state_bytes(const Strips& strips) const override { return runs().state_bytes(widened(strips)); }
  std::int64_t scratch_bytes(const Extent& extent) const override {
    return row_bytes(extent.width) + runs().scratch_bytes({.width = extent.width + 2});
  }

  void run(const Band& band) const override {
    const Strips strips = widened({band.input_size, band.strip_rows});
    const RunMap map = map_of(strips, band.state);
    const std::byte* const row = band.scratch;
    const RowList list = &row;
    Band one = band;
    one.inputs = {&list, 1};
    one.width = strips.size.width;
    one.input_size = strips.size;
    one.scratch = band.scratch + row_bytes(band.width);
    band.scratch[0] = band.scratch[band.width + 1] = std::byte{1};
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y, one.fresh = false) {
      std::copy_n(band.inputs[0][y - band.rows.begin], band.width, band.scratch + 1);
      one.rows = {y, y + 1};
      runs().run(one);
      if (y > 0 && y + 1 < strips.size.height) continue;
      for (Index run = map.row(y).first + 1; run < map.row(y).end; ++run) RunMap::unite(map.parents(), run - 1, run);
    }
  }

  void end_strip(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/) const override {
    map_of(widened(strips), state).end_strip(index);
  }
  void join(const Strips& strips, std::byte* state) const override { map_of(widened(strips), state).join(); }

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* scratch, const plan::Surface& out,
            Store store) const override {
    const RunMap map = map_of(widened(strips), state);
    map.number_strip(index);
    const Index first = map.first_run(strips[index].begin);
    // Each stretch spills into the next, which is painted later.
    const auto paint = [&](std::int64_t x, std::int64_t end, int level) PIXLANE_INLINE {
      do put(splat<std::uint8_t>(level), scratch + x);
      while ((x += vector_bytes) < end);
    };
    for (std::int64_t y = strips[index].begin; y < strips[index].end; ++y) {
      Index x = 0;
      for (Index run = map.row(y).first; run < map.row(y).end; ++run) {
        if (map.number_of(first, run) != 0) continue;
        const Index* const ends = map.ends() + 2 * std::size_t{run};
        paint(x, ends[0], 255);
        paint(ends[0], ends[1], 0);
        x = ends[1];
      }
      if (store == Store::stream) {
        stream_copy(out.row(y), scratch + 1, strips.size.width);
      } else {
        std::copy_n(scratch + 1, strips.size.width, out.row(y));
      }
    }
  }

 private:
  static Strips widened(const Strips& strips) { return {{strips.size.height, strips.size.width + 2}, strips.rows}; }
  static std::int64_t row_bytes(std::int64_t width) { return round_up(width + 2 + vector_bytes, line_bytes); }
};

/// The state keeps the mask as bits, with a border of zeros, and a copy of the intensities. An outline needs the rows
/// of other strips, so nothing is measured until all have ended.
template <class T>
class Properties final : public OnRuns {
 public:
  explicit Properties(const ops::ComponentProperties& stage) : OnRuns(stage), stage_(stage) {}

  std::int64_t state_bytes(const Strips& strips) const override { return state_of(strips, nullptr).bytes; }
  std::int64_t scratch_bytes(const Extent& extent) const override { return runs().scratch_bytes(extent); }

  void run(const Band& band) const override {
    runs().run(band);
    const State state = state_of({band.input_size, band.strip_rows}, band.state);
    if (band.rows.begin == 0) std::fill_n(state.bits, state.bit_pitch, 0);
    if (band.rows.end == band.input_size.height) std::fill_n(state.bit_row(band.rows.end), state.bit_pitch, 0);
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const std::int64_t r = y - band.rows.begin;
      std::uint64_t* words = state.bit_row(y);
      words[0] = words[state.bit_pitch - 1] = 0;
      Abreast<std::uint8_t, 64> mask(1, band.width, [&](std::int64_t) { return band.inputs[0][r]; });
      for (std::int64_t x = 0; x < band.width; x += 64) {
        mask.go_to(x);
        std::uint64_t background = 0;
        for (std::int64_t i = 0; i < 64; i += vector_bytes)
          background |= bits_of<std::uint8_t>(load<std::uint8_t>(mask.front() + i) == splat<std::uint8_t>(0)) << i;
        *++words = ~background;
      }
      const auto [first, end] = state.map.row(y);
      if (first == end) continue;
      const std::size_t left = state.map.ends()[2 * std::size_t{first}];
      std::memcpy(state.samples + y * state.width + left, band.inputs[1][r] + left * sizeof(T),
                  (state.map.ends()[2 * std::size_t{end} - 1] - left) * sizeof(T));
    }
  }

  void end_strip(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/) const override {
    map_of(strips, state).end_strip(index);
  }

  bool links() const override { return true; }
  void link(const Strips& strips, std::int64_t index, std::byte* memory) const override {
    const State state = state_of(strips, memory);
    const Range rims = state.map.rims_of(index);
    if (rims.empty()) return;
    std::fill_n(state.rims + rims.begin, rims.count(), shape::Totals{});
    measure(state, index, state.rims);
  }
  void join(const Strips& strips, std::byte* state) const override { map_of(strips, state).join(); }

  void emit(const Strips& strips, std::int64_t index, std::byte* memory, std::byte* /*scratch*/,
            const plan::Surface& out, Store /*store*/) const override {
    const State state = state_of(strips, memory);
    if (!state.map.clear_spare_rows(index, out, stage_.table_rows(strips.size), shape::columns)) return;
    const Range numbers = state.map.start_components(index, [&](Index number, Index rim) {
      state.totals[number] = {};
      for (; rim != RunMap::none; rim = state.map.next_rim(rim)) {
        shape::combine(
            state.totals[number], state.rims[rim], are_floats, [](shape::Wide& sum, shape::Wide more) { sum += more; },
            shape::raise);
      }
    });
    measure(state, index, state.totals);
    for (std::int64_t number = numbers.begin; number < numbers.end; ++number) {
      const shape::Row row = shape::row_of(
          state.totals[number], are_floats, [](double square) { return std::sqrt(square); },
          [](unsigned bits) { return std::bit_cast<float>(bits); });
      std::memcpy(out.row(number), &row, sizeof row);
    }
  }

 private:
  static constexpr bool are_floats = std::is_same_v<T, float>;

  struct State {
    RunMap map;
    std::int64_t width;
    std::int64_t bit_pitch;
    std::uint64_t* bits;
    T* samples;
    shape::Totals* rims;
    shape::Totals* totals;
    std::int64_t bytes;

    std::uint64_t* bit_row(std::int64_t y) const { return bits + (y + 1) * bit_pitch; }
    /// At least 55 pixels from `x` on.
    HWY_INLINE shape::Neighbours<std::uint64_t> pixels(std::int64_t y, Index x) const {
      const Index before = x + 63;
      const std::uint64_t left = sample_at<std::uint64_t>(raw(bit_row(y)) + before / 8, 0) >> before % 8;
      return {left, left >> 1, left >> 2};
    }
  };

  State state_of(const Strips& strips, std::byte* memory) const {
    const RunMap map = map_of(strips, memory);
    Arena arena(memory);
    arena.take(map.bytes());
    const std::int64_t pitch = ceil_div(strips.size.width, 64) + 2;
    return {map,
            strips.size.width,
            pitch,
            arena.take<std::uint64_t>((strips.size.height + 2) * pitch),
            arena.take<T>(strips.size.pixels()),
            arena.take<shape::Totals>(map.rim_count()),
            arena.take<shape::Totals>(stage_.table_rows(strips.size)),
            arena.used()};
  }

  /// Adds the strip's runs that have a key to those totals.
  HWY_FLATTEN void measure(const State& state, std::int64_t index, shape::Totals* totals) const {
    state.map.for_each_run(index, [&](Index key, Index y, Index begin, Index end) {
      if (key == RunMap::none) return;
      shape::Totals& own = totals[key];
      shape::add_run(own, y, begin, end);
      constexpr Index piece = 55;
      for (Index x = begin; x < end; x += piece) {
        const auto above = state.pixels(std::int64_t{y} - 1, x);
        shape::add_outline(own, (std::uint64_t{1} << std::min(piece, end - x)) - 1, above.own, above.right,
                           state.pixels(y, x), state.pixels(y + 1, x), joins_diagonals(),
                           [](std::uint64_t bits) { return std::popcount(bits); });
      }
      add_intensities(own, state.samples + y * state.width + begin, end - begin);
    });
  }

  /// The sum of a run of integers fits 32 bits, with or without a sign as they are.
  static HWY_INLINE void add_intensities(shape::Totals& own, const T* samples, std::int64_t count) {
    if constexpr (are_floats) {
      for (std::int64_t x = 0; x < count; ++x) {
        const auto bits = std::bit_cast<unsigned>(samples[x]);
        const shape::Digits digits(bits);
        own.digits[digits.index] += digits.low;
        own.digits[digits.index + 1] += digits.high;
        shape::raise(own.not_least, ~shape::float_key(bits));
        shape::raise(own.greatest, shape::float_key(bits));
      }
    } else {
      constexpr auto d = tag<std::int32_t>;
      std::int64_t sum = 0;
      std::int32_t least = samples[0];
      std::int32_t greatest = least;
      std::int64_t x = 0;
      if (count >= 2 * lanes<std::int32_t>) {
        I32 sums = splat<std::int32_t>(0);
        I32 low = splat<std::int32_t>(least);
        I32 high = low;
        for (; x + lanes<std::int32_t> <= count; x += lanes<std::int32_t>) {
          const I32 v = load_as<std::int32_t, T>(samples + x);
          sums += v;
          low = hn::Min(low, v);
          high = hn::Max(high, v);
        }
        const std::int32_t total = hn::GetLane(hn::SumOfLanes(d, sums));
        sum = std::is_signed_v<T> ? std::int64_t{total} : std::int64_t{static_cast<std::uint32_t>(total)};
        least = hn::GetLane(hn::MinOfLanes(d, low));
        greatest = hn::GetLane(hn::MaxOfLanes(d, high));
      }
      for (; x < count; ++x) {
        sum += samples[x];
        least = std::min<std::int32_t>(least, samples[x]);
        greatest = std::max<std::int32_t>(greatest, samples[x]);
      }
      own.digits[0] += static_cast<shape::Wide>(sum);
      shape::raise(own.not_least, ~shape::integer_key(least));
      shape::raise(own.greatest, shape::integer_key(greatest));
    }
  }

  const ops::ComponentProperties& stage_;
};

KernelPtr make_fill_holes(const ops::FillHoles& stage, Inputs /*inputs*/) { return std::make_unique<FillHoles>(stage); }

KernelPtr make_properties(const ops::ComponentProperties& stage, Inputs inputs) {
  return with_image_type(inputs[1].type, [&]<class T>(T) { return std::make_unique<Properties<T>>(stage); });
}

}  // namespace

void add_shapes(KernelTable& table) { table.add(make_fill_holes, make_properties); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
