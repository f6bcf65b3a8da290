// Finds the runs of each row for cpu/run_map.hpp, and joins them to those above. A row is first a bit for each pixel
// that differs from the one before, with a running count, so the runs that touch a span are found without a search.
#include <bit>

#include "core/stream_copy.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/run_map.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Index = RunMap::Index;

class Components final : public WholeImageKernel {
 public:
  explicit Components(const ops::Components& stage) : stage_(stage) {}

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return std::max<std::int64_t>(2 * words_for(extent.width) * std::int64_t{sizeof(Word)},
                                  stage_.makes_table() ? 0 : 4 * extent.width + line_bytes);
  }
  std::int64_t state_bytes(const Strips& strips) const override { return RunMap(stage_, strips, nullptr).bytes(); }

  void run(const Band& band) const override {
    const RunMap map(stage_, {band.input_size, band.strip_rows}, band.state);
    const auto words_of = [&](std::int64_t y) {
      return reinterpret_cast<Word*>(band.scratch) + (y & 1) * words_for(band.width);
    };
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const bool starts_strip = band.fresh && y == band.rows.begin;
      const Index first = starts_strip ? map.first_run(y) : map.row(y - 1).end;
      const Index count =
          find_runs(band.inputs[0][y - band.rows.begin], band.width, words_of(y), map.ends() + 2 * std::size_t{first});
      map.row(y) = {first, first + count};
      if (starts_strip) {
        for (Index run = first; run < first + count; ++run) map.parents()[run] = run;
      } else {
        join_above(map, y, words_of(y - 1));
      }
    }
  }

  void end_strip(const Strips& strips, std::int64_t index, std::byte* state, std::byte* /*scratch*/) const override {
    RunMap(stage_, strips, state).end_strip(index);
  }

  void join(const Strips& strips, std::byte* state) const override { RunMap(stage_, strips, state).join(); }

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* scratch, const plan::Surface& out,
            Store store) const override {
    const RunMap map(stage_, strips, state);
    if (stage_.makes_table()) return map.write_table(index, out);
    map.number_strip(index);
    const Rows rows = strips[index];
    const Index* const ends = map.ends();
    // Each stretch spills into the next, which is painted later.
    const auto paint = [&](std::int64_t x, std::int64_t end, Index label) PIXLANE_INLINE {
      do put(splat<Index>(label), scratch + 4 * x);
      while ((x += lanes<Index>) < end);
    };
    for (std::int64_t y = rows.begin; y < rows.end; ++y) {
      Index x = 0;
      for (Index run = map.row(y).first; run < map.row(y).end; ++run) {
        const Index begin = ends[2 * std::size_t{run}];
        paint(x, begin, 0);
        x = ends[2 * std::size_t{run} + 1];
        paint(begin, x, map.number_of(map.first_run(rows.begin), run) + 1);
      }
      paint(x, strips.size.width, 0);
      if (store == Store::stream) {
        stream_copy(out.row(y), scratch, 4 * strips.size.width);
      } else {
        std::copy_n(scratch, 4 * strips.size.width, out.row(y));
      }
    }
  }

 private:
  struct Word {
    std::uint64_t changes;
    Index before;
  };

  /// With room for the change after the last pixel, and for asking about the pixel after that.
  static std::int64_t words_for(std::int64_t width) { return (width + 1) / 64 + 1; }

  static HWY_INLINE std::uint64_t foreground(const std::byte* pixels) {
    std::uint64_t background = 0;
    PIXLANE_UNROLL
    for (std::int64_t i = 0; i < 64; i += vector_bytes)
      background |= bits_of<std::uint8_t>(load<std::uint8_t>(pixels + i) == splat<std::uint8_t>(0)) << i;
    return ~background;
  }

  static Index find_runs(const std::byte* pixels, std::int64_t width, Word* words, Index* ends) {
    std::array<std::byte, 64> last{};
    std::copy(pixels + width / 64 * 64, pixels + width, last.begin());
    Index count = 0;
    std::uint64_t carried = 0;
    for (std::int64_t x = 0; x < 64 * words_for(width); x += 64) {
      const std::uint64_t bits = x > width ? 0 : foreground(x + 64 <= width ? pixels + x : last.data());
      std::uint64_t changes = bits ^ (bits << 1 | carried);
      carried = bits >> 63;
      *words++ = {changes, count};
      for (; changes != 0; changes &= changes - 1) ends[count++] = static_cast<Index>(x + std::countr_zero(changes));
    }
    return count / 2;
  }

  void join_above(const RunMap& map, std::int64_t y, const Word* above) const {
    const auto changes_before = [&](Index x) PIXLANE_INLINE {
      const Word& word = above[x / 64];
      return word.before + static_cast<Index>(std::popcount(word.changes & ((std::uint64_t{1} << x % 64) - 1)));
    };
    const Index reach = stage_.joins_diagonals ? 1 : 0;
    const Index first_above = map.row(y - 1).first;
    const Index* const ends = map.ends();
    Index* const parents = map.parents();
    for (Index run = map.row(y).first, end = map.row(y).end; run < end; ++run) {
      const Index first = first_above + changes_before(ends[2 * std::size_t{run}] + 1 - reach) / 2;
      const Index last = first_above + (changes_before(ends[2 * std::size_t{run} + 1] + reach) + 1) / 2;
      parents[run] = run;
      parents[run] = parents[first < last ? first : run];
      for (Index other = first + 1; other < last; ++other) RunMap::unite(parents, run, other);
    }
  }

  const ops::Components& stage_;
};

KernelPtr make_components(const ops::Components& stage, Inputs /*inputs*/) { return make_runs(stage); }

}  // namespace

std::unique_ptr<const WholeImageKernel> make_runs(const ops::Components& stage) {
  return std::make_unique<Components>(stage);
}

void add_components(KernelTable& table) { table.add(make_components); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
