// Canny's gradient and thinning, into the bit masks of cpu/edge_map.hpp. Three rows of magnitudes are kept in the
// narrowest lanes that hold them exactly: words for `u8` with l1 (2040), floats up to 2^24, doubles for `u16` with l2.
#include "ops/canny.hpp"

#include <bit>

#include "cpu/edge_map.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/gradient.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Word = EdgeMap::Word;
constexpr std::int64_t word_bits = EdgeMap::word_bits;

/// The part that works on the masks.
class Linker : public WholeImageKernel {
 public:
  std::int64_t state_bytes(const Strips& strips) const override {
    Arena counter;
    const EdgeMap map(strips, counter);
    return counter.used();
  }

  /// Most links are short and steep, so a sweep down and one up find them without a branch. The flood does the rest.
  void end_strip(const Strips& strips, std::int64_t index, std::byte* state, std::byte* scratch) const override {
    Arena shared(state);
    Arena own(scratch);
    const EdgeMap map(strips, shared);
    const EdgeMap::Work work(own, strips.size.width, std::min(strips.rows, strips.size.height));
    const Rows rows = strips[index];
    const std::int64_t used = ceil_div(strips.size.width, word_bits);
    for (std::int64_t y = rows.begin + 1; y < rows.end; ++y) grow(map, y, y - 1, used);
    for (std::int64_t y = rows.end - 2; y >= rows.begin; --y) grow(map, y, y + 1, used);
    for (std::int64_t y = rows.begin; y < rows.end; ++y) {
      const Word* const above = map.edges(std::max(y - 1, rows.begin));
      const Word* const middle = map.edges(y);
      const Word* const below = map.edges(std::min(y + 1, rows.end - 1));
      const Word* const weak = map.weak(y);
      Word* const seeds = work.seeds + (y - rows.begin) * map.pitch();
      seeds[-1] = seeds[map.words()] = 0;
      for (std::int64_t i = round_up(used, lanes<Word>); i < map.words(); i += lanes<Word>)
        put(splat<Word>(0), seeds + i);
      for (std::int64_t i = 0; i < used; i += lanes<Word>) {
        const U64 near = widened(i, [&](std::int64_t at) PIXLANE_INLINE {
          return load<Word>(above + at) | load<Word>(middle + at) | load<Word>(below + at);
        });
        put(hn::AndNot(load<Word>(middle + i), near & load<Word>(weak + i)), seeds + i);
      }
    }
    map.link_within(index, work);
  }

  bool links() const override { return true; }

  void link(const Strips& strips, std::int64_t index, std::byte* state) const override {
    Arena shared(state);
    if (index > 0) EdgeMap(strips, shared).link_upwards(index);
  }

  void emit(const Strips& strips, std::int64_t index, std::byte* state, std::byte* scratch, const plan::Surface& out,
            Store store) const override {
    Arena shared(state);
    Arena own(scratch);
    const EdgeMap map(strips, shared);
    map.finish(index, EdgeMap::Work(own, strips.size.width, std::min(strips.rows, strips.size.height)));
    for (std::int64_t y = strips[index].begin; y < strips[index].end; ++y) {
      const Word* const edges = map.edges(y);
      sweep<std::uint8_t, word_bits>(
          {out.row(y), strips.size.width, store}, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
            const Word bits = edges[x >> 6] >> (x & 63) | edges[(x >> 6) + 1] << 1 << (~x & 63);
            PIXLANE_UNROLL
            for (std::int64_t i = 0; i < word_bits; i += vector_bytes) {
              const Word part = bits >> i;
              const auto mask = hn::LoadMaskBits(tag<std::uint8_t>, reinterpret_cast<const std::uint8_t*>(&part));
              put(hn::VecFromMask(tag<std::uint8_t>, mask), to + i, stream);
            }
          });
    }
  }

 private:
  /// The words from `i` on, with each bit spread to its two neighbours.
  template <class Words>
  static HWY_INLINE U64 widened(std::int64_t i, const Words& words) {
    const U64 own = words(i);
    return own | hn::ShiftLeft<1>(own) | hn::ShiftRight<1>(own) | hn::ShiftRight<63>(words(i - 1)) |
           hn::ShiftLeft<63>(words(i + 1));
  }

  /// Makes edges of the survivors in row `y` that touch one in row `from`, and of most that run on from those.
  static HWY_INLINE void grow(const EdgeMap& map, std::int64_t y, std::int64_t from, std::int64_t words) {
    const Word* const other = map.edges(from);
    const Word* const weak = map.weak(y);
    Word* const edges = map.edges(y);
    for (std::int64_t i = 0; i < words; i += lanes<Word>) {
      // Links across words are left to the flood: loads that straddle the stores just before would stall.
      const U64 near = load<Word>(other + i);
      const U64 open = load<Word>(weak + i);
      U64 v = load<Word>(edges + i) | ((near | hn::ShiftLeft<1>(near) | hn::ShiftRight<1>(near)) & open);
      v |= ((open + v) ^ open) & open;
      const U64 two = open & hn::ShiftRight<1>(open);
      v |= hn::ShiftRight<1>(v) & open;
      v |= hn::ShiftRight<2>(v) & two;
      v |= hn::ShiftRight<4>(v) & two & hn::ShiftRight<2>(two);
      put(v, edges + i);
    }
  }
};

template <class T, class Lane, Norm How>
class Canny final : public Linker {
 public:
  explicit Canny(const ops::Canny& stage) : thresholds_{stage.low, stage.high} {
    band_rows = 8;
    overread = word_bits * sizeof(T);
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    // Each call has the masks' work first, but only uses it once the rows of gradients are done with.
    Arena linking;
    const EdgeMap::Work work(linking, extent.width, extent.strip_rows);
    return std::max(linking.used(), 3 * planes * pitch_for(extent.width) * bytes_of<Lane>);
  }

  void run(const Band& band) const override {
    Arena shared(band.state);
    const EdgeMap map(band.input_size, shared);
    const std::int64_t pitch = pitch_for(band.width);
    std::array thresholds = thresholds_;
    if (band.small != nullptr) std::memcpy(thresholds.data(), band.small->data, sizeof thresholds);
    const auto low = static_cast<Lane>(thresholds[0]);
    const auto high = static_cast<Lane>(thresholds[1]);
    const auto line = [&](std::int64_t y) {
      Lane* const first = reinterpret_cast<Lane*>(band.scratch) + (y + 3) % 3 * planes * pitch + margin;
      return Line{first, first + pitch, first + 2 * pitch, reinterpret_cast<std::int64_t*>(first + 3 * pitch)};
    };
    const auto measure_row = [&](std::int64_t y, const std::byte* upcoming) {
      if (y >= 0 && y < band.input_size.height) {
        measure(band.inputs[0] + (y - band.rows.begin + 1), band.width, line(y), upcoming, low);
      } else {
        std::fill_n(line(y).m - margin, pitch, Lane{});
      }
    };
    for (std::int64_t y = band.rows.begin - 1; y <= band.rows.begin && band.fresh; ++y)
      measure_row(y, band.upcoming[0]);
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      measure_row(y + 1, band.upcoming[y - band.rows.begin]);
      for (Word* mask : {map.weak(y), map.edges(y)}) std::fill_n(mask - 1, map.pitch(), 0);
      thin(line(y - 1).m, line(y), line(y + 1).m, raw(map.weak(y)), raw(map.edges(y)), low, high);
    }
  }

 private:
  using V = Vec<Lane>;
  static constexpr std::int64_t n = lanes<Lane>;
  static constexpr std::int64_t margin = line_bytes / bytes_of<Lane>;

  struct Line {
    Lane* m;
    Lane* dx;
    Lane* dy;
    /// The starts of the groups that have a magnitude above the low threshold, ended by -1. Listing them needs no
    /// branch, where skipping the others would need one that cannot be predicted.
    std::int64_t* steep;
  };
  static constexpr std::int64_t planes = 4;
  /// Pixels that are thinned together: whole bytes of the masks.
  static constexpr std::int64_t group = std::max<std::int64_t>(2 * n, 8);

  static std::int64_t pitch_for(std::int64_t width) {
    return margin + round_up(width, word_bits) + word_bits + 2 * margin;
  }

  static HWY_INLINE Gradient<Lane> gradient(const std::array<const std::byte*, 3>& rows, std::int64_t x) {
    const std::int64_t skipped = (x + 1) * bytes_of<T>;
    if constexpr (std::is_integral_v<T> && std::is_same_v<Lane, float>) {
      const auto [dx, dy] = sobel<std::int32_t, T>(rows[0] + skipped, rows[1] + skipped, rows[2] + skipped);
      return {hn::ConvertTo(tag<float>, dx), hn::ConvertTo(tag<float>, dy)};
    } else {
      return sobel<Lane, T>(rows[0] + skipped, rows[1] + skipped, rows[2] + skipped);
    }
  }

  void measure(RowList list, std::int64_t width, const Line& to, const std::byte* upcoming, Lane least) const {
    const std::array rows{list[0], list[1], list[2]};
    const Line line{to.m, to.dx, to.dy, to.steep};
    const V low = splat<Lane>(least);
    std::int64_t* next = line.steep;
    for (std::int64_t first = 0; first < width; first += group) {
      Mask<Lane> any;
      unrolled<group / n>([&](auto i) PIXLANE_INLINE {
        const std::int64_t x = first + i * n;
        if (i * n * sizeof(T) % line_bytes == 0) prefetch(upcoming + x * bytes_of<T>);
        const auto [dx, dy] = gradient(rows, x);
        V m = hn::Abs(dx) + hn::Abs(dy);
        if constexpr (How == Norm::l2) m = fused(dx, dx, dy * dy);
        put(dx, line.dx + x);
        put(dy, line.dy + x);
        put(m, line.m + x);
        any = i == 0 ? m > low : hn::Or(any, m > low);
      });
      *next = first;
      next += hn::AllFalse(tag<Lane>, any) ? 0 : 1;
    }
    *next = -1;
    line.m[-1] = 0;
    PIXLANE_UNROLL
    for (std::int64_t x = 0; x < word_bits; x += n) put(splat<Lane>(0), line.m + width + x);
  }

  struct Direction {
    Mask<Lane> flat;
    Mask<Lane> steep;
  };

  static HWY_INLINE Direction direction_of(V ax, V ay) {
    constexpr int tan22 = ops::Canny::tan22;
    if constexpr (std::is_integral_v<Lane>) {
      // tan22 * ax is no multiple of 2^15 unless it is 0, so its high part decides.
      const V t = hn::MulHigh(ax, splat<Lane>(2 * tan22));
      return {t + splat<Lane>(1) > ay, ay > t + ax + ax};
    } else if constexpr (std::is_integral_v<T>) {
      // A fused result has the sign of the exact one.
      const V scale = splat<Lane>(-32768);
      return {fused(splat<Lane>(tan22), ax, scale * ay) > splat<Lane>(0),
              fused(splat<Lane>(tan22), ax, scale * (ay - ax - ax)) < splat<Lane>(0)};
    } else {
      const V t = splat<Lane>(tan22) * ax;
      const V y = splat<Lane>(32768) * ay;
      return {y<t, y> fused(splat<Lane>(65536), ax, t)};
    }
  }

  /// The magnitudes of the pixels that survive, and 0 for the others.
  static HWY_INLINE V survivors(const Lane* above, const Line& line, const Lane* below, std::int64_t x) {
    const V m = load<Lane>(line.m + x);
    const V dx = load<Lane>(line.dx + x);
    const V dy = load<Lane>(line.dy + x);
    const auto [flat, steep] = direction_of(hn::Abs(dx), hn::Abs(dy));
    const auto at = [&](const Lane* row, int offset) PIXLANE_INLINE { return load<Lane>(row + x + offset); };
    const V zero = splat<Lane>(0);
    if constexpr (std::is_integral_v<Lane>) {
      const V one = splat<Lane>(1);
      const V diagonal =
          hn::IfThenElse((dx ^ dy) < zero, hn::Max(at(above, 1), at(below, -1)), hn::Max(at(above, -1), at(below, 1)));
      const V rival = hn::IfThenElse(flat, hn::Max(at(line.m, -1), at(line.m, 1) - one),
                                     hn::IfThenElse(steep, hn::Max(at(above, 0), at(below, 0) - one), diagonal));
      return hn::IfThenElseZero(m > rival, m);
    } else {
      const auto rising = hn::Xor(dx < zero, dy < zero);
      const auto neighbour = [&](const Lane* row, int side) PIXLANE_INLINE {
        const V diagonal = hn::IfThenElse(rising, at(row, -side), at(row, side));
        return hn::IfThenElse(flat, at(line.m, side), hn::IfThenElse(steep, at(row, 0), diagonal));
      };
      const V after = neighbour(below, 1);
      const auto beats_after = hn::Or(m > after, hn::And(hn::Or(flat, steep), m == after));
      return hn::IfThenElseZero(hn::And(m > neighbour(above, -1), beats_after), m);
    }
  }

  HWY_INLINE void thin(const Lane* above, const Line line, const Lane* below, std::byte* weak, std::byte* strong,
                       Lane least, Lane sure) const {
    static_assert(std::endian::native == std::endian::little);
    const V low = splat<Lane>(least);
    const V high = splat<Lane>(sure);
    for (const std::int64_t* next = line.steep; *next >= 0; ++next) {
      const std::int64_t first = *next;
      Word weak_bits = 0;
      Word strong_bits = 0;
      for (std::int64_t i = 0; i < group; i += 2 * n) {
        const V left = survivors(above, line, below, first + i);
        const V right = survivors(above, line, below, first + i + n);
        weak_bits |= bits_of<Lane>(left > low, right > low) << i;
        strong_bits |= bits_of<Lane>(left > high, right > high) << i;
      }
      std::memcpy(weak + (first >> 3), &weak_bits, group / 8);
      std::memcpy(strong + (first >> 3), &strong_bits, group / 8);
    }
  }

  std::array<double, 2> thresholds_;
};

template <class T, class L1Lane, class L2Lane>
KernelPtr make_for(const ops::Canny& stage) {
  if (stage.norm == Norm::l1) return std::make_unique<Canny<T, L1Lane, Norm::l1>>(stage);
  return std::make_unique<Canny<T, L2Lane, Norm::l2>>(stage);
}

KernelPtr make_canny(const ops::Canny& stage, Inputs inputs) {
  if (inputs.front().type == u8) return make_for<std::uint8_t, std::int16_t, float>(stage);
  if (inputs.front().type == u16) return make_for<std::uint16_t, float, double>(stage);
  return make_for<float, float, float>(stage);
}

}  // namespace

void add_canny(KernelTable& table) { table.add(make_canny); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
