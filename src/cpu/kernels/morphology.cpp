// erode and dilate. A row is flat bytes, with taps a pixel apart, and samples stay in lanes of their own type.
#include "ops/morphology.hpp"

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/extreme.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/fold.hpp"
#include "cpu/kernels/walks.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Fold = void (*)(std::span<const std::byte* const>, const std::byte*, Target);

class Morphology : public Kernel {
 protected:
  Morphology(const ops::Morphology& stage, Fold loop) : stage_(stage), fold_(loop) { band_rows = 16; }

  /// The bytes of a row that go through all steps at once. More redo less of the halo; fewer stay in the L1 cache.
  static constexpr std::int64_t piece_bytes = 4096;

  const ops::Morphology& stage() const { return stage_; }
  std::int64_t pixel() const { return stage_.output.pixel_bytes(); }
  std::int64_t margin() const { return (stage_.halo.width() - 1) * pixel(); }
  /// Room for a piece with its margin, in an odd count of lines.
  std::int64_t room(std::int64_t width) const {
    return round_up(std::min(piece_bytes, width * pixel()) + margin() + 3 * line_bytes, line_bytes) | line_bytes;
  }

  void fold(std::span<const std::byte* const> runs, Target target) const { fold_(runs, runs.front(), target); }
  void fold(std::span<const std::byte* const> runs, const std::byte* upcoming, Target target) const {
    fold_(runs, upcoming, target);
  }

 private:
  const ops::Morphology& stage_;
  Fold fold_;
};

/// Samples in the form in which they are quickest to compare, by `Order`. `Last` does the same, and turns them back.
template <class Op>
struct KeysFor {
  using Order = Op;
  using Last = Op;
  static HWY_INLINE auto key_of(auto samples) { return samples; }
};

#if PIXLANE_X86
/// x86 takes up to five instructions to compare floats, and one for integers. These are in the floats' order, and
/// wrap round so that all NaNs are at the end that wins.
template <bool Greatest>
struct KeysFor<Extreme<float, Greatest>> {
  using Order = Extreme<std::int32_t, Greatest>;
  struct Last : Order {
    static HWY_INLINE I32 finish(I32 keys) { return flipped(keys - splat<std::int32_t>(turn)); }
  };
  static HWY_INLINE I32 key_of(I32 bits) { return flipped(bits) + splat<std::int32_t>(turn); }

 private:
  static constexpr std::int32_t turn = Greatest ? -0x7FFFFF : 0x7FFFFF;
  static HWY_INLINE I32 flipped(I32 bits) {
    return bits ^ as<std::int32_t>(hn::ShiftRight<1>(as<std::uint32_t>(hn::ShiftRight<31>(bits))));
  }
};
#endif

/// The extremes down the columns for `Group` rows, which go `pitch` apart. The rows that all their windows hold are
/// taken once. Those above and below are running extremes, as in van Herk's method. `height` is at least `Group`.
/// They are left as `Keys` has them.
template <class Keys, std::size_t Group>
void fold_columns(RowList rows, std::int64_t height, RowList upcoming, Range bytes, std::byte* to, std::int64_t pitch) {
  constexpr std::size_t vectors = line_bytes / vector_bytes;
  using Op = typename Keys::Order;
  using Line = std::array<Vec<typename Op::Lane>, vectors>;
  const auto of = [](Line a, const Line& b) PIXLANE_INLINE {
    unrolled<vectors>([&](auto v) PIXLANE_INLINE { a[v] = Op::of(a[v], b[v]); });
    return a;
  };
  for (std::int64_t x = bytes.begin; x < bytes.end; x += line_bytes, to += line_bytes) {
    const auto row = [&](std::int64_t y) PIXLANE_INLINE {
      Line line;
      unrolled<vectors>([&](auto v) PIXLANE_INLINE {
        line[v] = Keys::key_of(load<typename Op::Lane>(rows[y] + x + v * vector_bytes));
      });
      return line;
    };
    std::byte* next = to;
    const auto put_row = [&](std::size_t r, const Line& line) PIXLANE_INLINE {
      prefetch(upcoming[r] + x);
      unrolled<vectors>([&](auto v) PIXLANE_INLINE { put(line[v], next + v * vector_bytes); });
      next += pitch;
    };
    std::array<Line, Group> upper;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    upper.back() = row(Group - 1);
    for (std::int64_t y = Group; y < height; ++y) upper.back() = of(upper.back(), row(y));
    unrolled<Group - 1>([&](auto k)
                            PIXLANE_INLINE { upper[Group - 2 - k] = of(upper[Group - 1 - k], row(Group - 2 - k)); });
    put_row(0, upper[0]);
    Line lower;
    unrolled<Group - 1>([&](auto k) PIXLANE_INLINE {
      lower = k == 0 ? row(height) : of(lower, row(height + k));
      put_row(k + 1, of(upper[k + 1], lower));
    });
  }
}

/// Down the columns and then along the row. A row's window grows three- or fourfold in each step. Rows share the work
/// on their columns: a few of them in registers, and many through memory.
class Rectangle final : public Morphology {
 public:
  template <class Op>
  Rectangle(const ops::Morphology& stage, Op /*op*/)
      : Morphology(stage, simd::HWY_NAMESPACE::fold<Op>),
        height_(stage.halo.height()),
        few_(height_ >= 8 ? 8 : 4),
        fold_columns_(few_ == 8 ? fold_columns<KeysFor<Op>, 8> : fold_columns<KeysFor<Op>, 4>),
        of_samples_{simd::HWY_NAMESPACE::fold<Op>, simd::HWY_NAMESPACE::fold<Op>},
        of_keys_{simd::HWY_NAMESPACE::fold<typename KeysFor<Op>::Order>,
                 simd::HWY_NAMESPACE::fold<typename KeysFor<Op>::Last>} {
    if (shares_many()) band_rows = static_cast<int>(std::min(height_, max_shared_rows));
  }

  std::int64_t scratch_bytes(const Extent& extent) const override { return (2 + band_rows) * room(extent.width); }

  void run(const Band& band) const override {
    const std::int64_t bytes = band.width * pixel();
    const std::int64_t pitch = room(band.width);
    const std::int64_t piece = shares_many() ? piece_bytes : piece_bytes / 2;
    for (std::int64_t x = 0; x < bytes; x += piece) {
      const std::int64_t count = std::min(piece + (band.store == Store::stream ? line_bytes : 0), bytes - x) + margin();
      const auto finish = [&](std::int64_t r, const std::byte* down, std::byte* spare, RowFolds folds) {
        if (const Rows part = piece_of(band, r, x, piece, bytes, 1); !part.empty())
          along_row(folds, down + (part.begin - x), spare, {band.out[r] + part.begin, part.count(), band.store});
      };
      std::int64_t first = 0;
      for (; !shares_many() && height_ >= few_ && first + few_ <= band.rows.count(); first += few_) {
        fold_columns_(band.inputs[0] + first, height_, band.upcoming + first, {x, x + count}, band.scratch, pitch);
        for (std::int64_t i = 0; i < few_; ++i)
          finish(first + i, band.scratch + i * pitch, band.scratch + i * pitch, of_keys_);
      }
      const std::int64_t group = height_ > 7 ? band_rows : 1;
      for (; first < band.rows.count(); first += group)
        run_group(band, {first, std::min(first + group, band.rows.count())}, {x, x + count}, finish);
    }
  }

 private:
  struct RowFolds {
    Fold step;
    Fold last;
  };

  static constexpr std::size_t max_height = 255;
  /// More rows in a group share more, and take more scratch memory.
  static constexpr std::int64_t max_shared_rows = 64;

  /// That costs three passes for each row, which is about what a window this high costs in registers.
  bool shares_many() const { return height_ > 20; }

  /// Calls `finish(r, columns, spare, folds)` with the extremes down the columns for each of those rows of the band.
  template <class Finish>
  void run_group(const Band& band, Rows group, Range bytes, const Finish& finish) const {
    const std::int64_t rows = group.count();
    const std::int64_t count = bytes.count();
    const std::int64_t pitch = room(band.width);
    std::byte* const columns = band.scratch;
    std::byte* const lower = columns + pitch;
    const auto upper = [&](std::int64_t i) { return lower + (i + 1) * pitch; };
    const auto row = [&](std::int64_t y) { return band.inputs[0][group.begin + y] + bytes.begin; };
    const auto upcoming = [&](std::int64_t i) { return band.upcoming[group.begin + i] + bytes.begin; };
    // The rows that all windows of the group hold, and then those above them that each holds.
    std::array<const std::byte*, max_height> runs;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const std::span shared(runs.data(), static_cast<std::size_t>(height_ - rows + 1));
    for (std::int64_t y = rows - 1; const std::byte*& each : shared) each = row(y++);
    if (height_ > 1) fold(shared, upcoming(0), {rows > 1 ? upper(rows - 1) : columns, count});
    for (std::int64_t i = rows - 2; i >= 0; --i)
      fold(std::array<const std::byte*, 2>{upper(i + 1), row(i)}, upcoming(i + 1), {upper(i), count});
    for (std::int64_t i = 0; i < rows; ++i) {
      const std::byte* down = rows > 1 ? upper(i) : (height_ > 1 ? columns : row(0));
      if (i > 1)
        fold(std::array<const std::byte*, 2>{i == 2 ? row(height_) : lower, row(height_ - 1 + i)}, {lower, count});
      if (i > 0) {
        fold(std::array<const std::byte*, 2>{down, i == 1 ? row(height_) : lower}, {columns, count});
        down = columns;
      }
      finish(group.begin + i, down, columns, of_samples_);
    }
  }

  /// `from` may lie in `spare`.
  void along_row(RowFolds folds, const std::byte* from, std::byte* spare, Target target) const {
    const std::int64_t width = stage().halo.width();
    std::array<const std::byte*, max_unrolled_runs> runs{};
    std::int64_t span = 1;
    for (const std::int64_t factor = width <= 9 ? 3 : 4; width > std::ssize(runs) * span; span *= factor) {
      const std::int64_t step = span * pixel();
      const std::array apart{from, from + step, from + 2 * step, from + 3 * step};
      folds.step(std::span(apart).first(static_cast<std::size_t>(factor)), from,
                 {spare, target.count + margin() - (factor - 1) * step});
      from = spare;
    }
    std::size_t count = 0;
    for (std::int64_t x = 0; x < width; x += span) runs[count++] = from + std::min(x, width - span) * pixel();
    folds.last(std::span(runs).first(count), from, target);
  }

  std::int64_t height_;
  /// The rows that share their columns in registers.
  std::int64_t few_;
  void (*fold_columns_)(RowList, std::int64_t, RowList, Range, std::byte*, std::int64_t);
  RowFolds of_samples_;
  RowFolds of_keys_;
};

/// Any mask, layer by layer.
class Layered final : public Morphology {
 public:
  Layered(const ops::Morphology& stage, Fold loop) : Morphology(stage, loop) {}

  std::int64_t scratch_bytes(const Extent& extent) const override { return 2 * room(extent.width); }

  void run(const Band& band) const override {
    std::byte* const columns = band.scratch;
    std::byte* const so_far = columns + room(band.width);
    const std::int64_t size = size_of(stage().output.type);
    // Pieces this short keep the rows of a window in the L1 cache from one row to the next.
    for_each_piece(band, stage().output, piece_bytes / 2 / size,
                   [&](std::int64_t r, std::int64_t first, Target target) {
                     const std::int64_t x = first * size;
                     const std::int64_t bytes = target.count * size;
                     std::array<const std::byte*, max_runs> runs;  // NOLINT(cppcoreguidelines-pro-type-member-init)
                     const std::byte* down = nullptr;
                     for (const ops::Morphology::Layer& layer : stage().layers) {
                       std::size_t count = 0;
                       if (layer.extends) runs[count++] = down;
                       for (const ops::Morphology::Run& each : layer.rows) {
                         for (int y = each.first; y < each.first + each.count; ++y)
                           runs[count++] = band.inputs[0][r + y] + x;
                       }
                       if (count > 1)
                         fold(std::span(runs).first(count), band.upcoming[r] + x, {columns, bytes + margin()});
                       down = count > 1 ? columns : runs[0];

                       count = 0;
                       if (&layer != &stage().layers.front()) runs[count++] = so_far;
                       for (const ops::Morphology::Run& each : layer.columns) {
                         for (int i = each.first; i < each.first + each.count; ++i) runs[count++] = down + i * pixel();
                       }
                       const bool is_last = &layer == &stage().layers.back();
                       fold(std::span(runs).first(count),
                            is_last ? Target{target.data, bytes, target.store} : Target{so_far, bytes});
                     }
                   });
  }

 private:
  static constexpr std::size_t max_runs = 256;
};

/// A small mask on `u8`, whose rows each have the taps within one of `Reaches` of the middle.
template <bool Greatest, std::size_t... Reaches>
class SmallMask final : public Kernel {
 public:
  explicit SmallMask(std::int64_t pixel_bytes) : pixel_(pixel_bytes) {
    band_rows = walks_band_rows;
    has_cheap_calls = true;
  }

  static bool is(const std::vector<std::uint32_t>& mask) {
    return mask == std::vector<std::uint32_t>{((2U << 2 * Reaches) - 1) << (side / 2 - Reaches)...};
  }

  void run(const Band& band) const override {
    const std::int64_t pixel = pixel_;
    for_each_walk<walk_rows, side, line_bytes>(
        band, band.width * pixel,
        [&](RowList in, std::byte* const* out, std::int64_t rows, std::int64_t x) PIXLANE_INLINE {
          // The results that have seen one row, two rows, and so on. A walk is a cache line wide, so that rows which
          // share a cache set need not stay in it.
          std::array<std::array<U8, side>, vectors> lines{};
          const auto take_row = [&]() PIXLANE_INLINE {
            const std::byte* const line = *in++ + x + std::int64_t{side / 2} * pixel;
            __builtin_prefetch(line + walk_ahead);
            unrolled<vectors>([&](auto v) PIXLANE_INLINE { take(line + v * vector_bytes, pixel, lines[v]); });
          };
          unrolled<side - 1>([&](auto /*y*/) PIXLANE_INLINE { take_row(); });
#pragma GCC unroll 2
          for (std::byte* const row : std::span(out, static_cast<std::size_t>(rows))) {
            take_row();
            __builtin_prefetch(row + x + walk_ahead, 1);
            unrolled<vectors>([&](auto v) PIXLANE_INLINE { put(lines[v].back(), row + x + v * vector_bytes); });
          }
        });
  }

 private:
  using Op = Extreme<std::uint8_t, Greatest>;
  static constexpr std::size_t side = sizeof...(Reaches);
  /// A longer walk reads fewer rows twice; a shorter one has fewer rows that compete for the same cache sets.
  static constexpr std::size_t walk_rows = 8;
  static constexpr std::size_t vectors = line_bytes / vector_bytes;

  static HWY_INLINE void take(const std::byte* middle, std::int64_t pixel, std::array<U8, side>& open) {
    std::array<U8, side / 2 + 1> within{load<std::uint8_t>(middle)};
    unrolled<side / 2>([&](auto k) PIXLANE_INLINE {
      const std::int64_t apart = (std::int64_t{k} + 1) * pixel;
      within[k + 1] = Op::of(Op::of(within[k], load<std::uint8_t>(middle - apart)), load<std::uint8_t>(middle + apart));
    });
    constexpr std::array reaches{Reaches...};
    unrolled<side - 1>(
        [&](auto k) PIXLANE_INLINE { open[side - 1 - k] = Op::of(open[side - 2 - k], within[reaches[side - 1 - k]]); });
    open[0] = within[reaches[0]];
  }

  std::int64_t pixel_;
};

/// The squares, crosses and ellipses of size 3 and 5; null for any other.
template <bool Greatest>
KernelPtr make_small(const ops::Morphology& stage) {
  KernelPtr kernel;
  if (stage.output.type != u8 || stage.halo.width() != stage.halo.height() || stage.halo.width() > 5) return kernel;
  const auto try_each = [&]<class... Masks>() {
    ((Masks::is(stage.mask()) ? void(kernel = std::make_unique<Masks>(stage.output.pixel_bytes())) : void()), ...);
  };
  try_each.template
  operator()<SmallMask<Greatest, 1, 1, 1>, SmallMask<Greatest, 0, 1, 0>, SmallMask<Greatest, 2, 2, 2, 2, 2>,
             SmallMask<Greatest, 0, 2, 2, 2, 0>, SmallMask<Greatest, 0, 0, 2, 0, 0>>();
  return kernel;
}

KernelPtr make_morphology(const ops::Morphology& stage, Inputs /*inputs*/) {
  if (KernelPtr small = stage.dilates ? make_small<true>(stage) : make_small<false>(stage)) return small;
  const auto make = [&]<class Op>(Op op) -> KernelPtr {
    if (stage.is_rectangle()) return std::make_unique<Rectangle>(stage, op);
    return std::make_unique<Layered>(stage, fold<Op>);
  };
  return with_blended_type(stage.output.type, [&]<class T>(T) {
    return stage.dilates ? make(Extreme<T, true>{}) : make(Extreme<T, false>{});
  });
}

}  // namespace

void add_morphology(KernelTable& table) { table.add(make_morphology); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
