// Bilinear resizing of images and of boxes. Two input rows are blended into one, from which each output sample gathers
// its two. For `u8` the blended row is at most 255 x 256, and is kept less 2^15 to fit a signed word.
#include "ops/resize.hpp"

#include <bit>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/pixels.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Beyond this many input pixels for each output pixel, picking out the two that count beats blending them all.
constexpr std::int64_t max_dense_ratio = 12;

/// Samples are gathered by 32-bit index.
constexpr std::int64_t max_row_samples = 1 << 30;

/// Where the output positions along one axis come from.
struct Axis {
  std::int32_t* first;
  std::int32_t* second;
  /// The second's weight: in 256ths for `u8`, else the bits of a float.
  std::int32_t* weight;

  Axis(Arena& arena, std::int64_t count)
      : first(arena.take<std::int32_t>(count + line_bytes)),
        second(arena.take<std::int32_t>(count + line_bytes)),
        weight(arena.take<std::int32_t>(count + line_bytes)) {}
};

/// `from` pixels that start at `origin`, which may lie outside the `length` that there are.
struct Stretch {
  std::int64_t origin;
  std::int64_t from;
  std::int64_t length;

  std::int64_t begin() const { return std::clamp<std::int64_t>(origin, 0, length - 1); }
  std::int64_t end() const { return std::clamp<std::int64_t>(origin + from, 1, length); }
};

/// ops::linear_tap for the `wanted` of `to` positions, as indices less `base`.
void find_taps(const Stretch& stretch, std::int64_t to, Rows wanted, std::int64_t base, bool in_256ths,
               const Axis& axis) {
  const F64 step = splat<double>(ops::linear_step(stretch.from, to));
  const F64 half = splat<double>(0.5);
  const F64 last = splat<double>(stretch.from - 1);
  const I32 origin = splat<std::int32_t>(stretch.origin - base);
  const I32 lowest = splat<std::int32_t>(stretch.begin() - base);
  const I32 highest = splat<std::int32_t>(stretch.end() - 1 - base);
  F64 centre = hn::Iota(tag<double>, 0.5) + splat<double>(wanted.begin);
  for (std::int64_t x = 0; x < wanted.count(); x += lanes<std::int32_t>) {
    std::array<F64, 2> index{};
    std::array<F64, 2> fraction{};
    PIXLANE_UNROLL
    for (std::size_t i = 0; i < 2; ++i) {
      const F64 source = hn::Min(hn::Max(step * centre - half, splat<double>(0)), last);
      index[i] = hn::Floor(source);
      fraction[i] = source - index[i];
      centre += splat<double>(lanes<double>);
    }
    const I32 first = nearest(index[0], index[1]) + origin;
    put(hn::Clamp(first, lowest, highest), axis.first + x);
    put(hn::Clamp(first + splat<std::int32_t>(1), lowest, highest), axis.second + x);
    if (in_256ths) {
      put(nearest(fraction[0] * splat<double>(256), fraction[1] * splat<double>(256)), axis.weight + x);
    } else {
      const hn::Half<hn::ScalableTag<float>> floats;
      put(hn::Combine(tag<float>, hn::DemoteTo(floats, fraction[1]), hn::DemoteTo(floats, fraction[0])),
          axis.weight + x);
    }
  }
}

HWY_INLINE F32 blend(F32 a, F32 b, F32 w) {
  return hn::IfThenElse(w == splat<float>(0), a, fused(w, b, (splat<float>(1) - w) * a));
}

/// The 32 bits at each of `offsets`, which count `Unit` bytes.
template <int Unit>
HWY_INLINE I32 gather(const std::byte* from, const std::int32_t* offsets) {
#if HWY_TARGET == HWY_AVX2
  // Faster than the gather instruction on AMD's cores, and on Intel's since their Downfall update.
  const auto at = [&](int i) PIXLANE_INLINE {
    std::int32_t bits = 0;
    std::memcpy(&bits, from + std::int64_t{offsets[i]} * Unit, sizeof bits);
    return held(splat<std::int32_t>(bits)).raw;
  };
  const auto two = [&](int i) PIXLANE_INLINE { return _mm256_blend_epi32(at(i), at(i + 1), 0xAA); };
  const auto four = [&](int i) PIXLANE_INLINE { return _mm256_blend_epi32(two(i), two(i + 2), 0xCC); };
  return I32{_mm256_blend_epi32(four(0), four(4), 0xF0)};
#else
  return hn::GatherOffset(tag<std::int32_t>, reinterpret_cast<const std::int32_t*>(from),
                          hn::ShiftLeft<Unit / 2>(load<std::int32_t>(offsets)));
#endif
}

/// Makes output rows from pairs of input rows, for one stretch of columns.
class RowMaker {
 public:
  /// `widest` is the most pixels that an input row will have.
  RowMaker(Arena& arena, const graph::Element& element, std::int64_t width, std::int64_t widest)
      : element_(element),
        width_(width),
        samples_(width * element.channels),
        axis_(arena, samples_),
        picks_(arena.take<std::int64_t>(2 * width)),
        blended_(arena.take<float>(room(widest))),
        below_(arena.take<float>(element.type == u8 ? 0 : room(widest))) {}

  static bool is_sparse(const Stretch& columns, std::int64_t width) {
    return columns.end() - columns.begin() > max_dense_ratio * width;
  }
  static std::int64_t widest(std::int64_t input_width, std::int64_t width) {
    return std::max(std::min(input_width, max_dense_ratio * width + line_bytes), 2 * width);
  }
  static void check(std::int64_t pixels, const graph::Element& element) {
    if (pixels * element.pixel_bytes() > max_row_samples || pixels * element.channels > max_row_samples / 4) {
      fail("a row of {} pixels is too long to resize", pixels);
    }
  }

  /// The columns that the input rows must hold if the stretch is sparse.
  std::span<const std::int64_t> picks() const { return {picks_, static_cast<std::size_t>(2 * width_)}; }

  /// Unless the stretch is sparse, the input rows start at column `base`.
  void aim(const Stretch& columns, std::int64_t base) const {
    const bool is_byte = element_.type == u8;
    find_taps(columns, width_, {0, width_}, base, is_byte, axis_);
    if (is_sparse(columns, width_)) {
      for (std::int64_t x = 0; x < width_; ++x) {
        picks_[2 * x] = base + std::exchange(axis_.first[x], static_cast<std::int32_t>(2 * x));
        picks_[2 * x + 1] = base + std::exchange(axis_.second[x], static_cast<std::int32_t>(2 * x + 1));
      }
    }
    const int channels = element_.channels;
    for (std::int64_t x = width_ - 1; x >= 0 && channels > 1; --x) {
      for (int c = channels - 1; c >= 0; --c) {
        axis_.first[x * channels + c] = axis_.first[x] * channels + c;
        axis_.second[x * channels + c] = axis_.second[x] * channels + c;
        axis_.weight[x * channels + c] = axis_.weight[x];
      }
    }
    for (std::int64_t x = 0; x < samples_ && is_byte; x += lanes<std::int32_t>) {
      const auto differ = load<std::int32_t>(axis_.first + x) != load<std::int32_t>(axis_.second + x);
      const I32 w = hn::IfThenElseZero(differ, load<std::int32_t>(axis_.weight + x));
      put(hn::ShiftLeft<16>(w) | (splat<std::int32_t>(256) - w), axis_.weight + x);
    }
    std::memset(axis_.first + samples_, 0, line_bytes * sizeof(std::int32_t));
    std::memset(axis_.second + samples_, 0, line_bytes * sizeof(std::int32_t));
  }

  /// The rows have `pixels` pixels. `weight` is as in Axis.
  HWY_INLINE void make(const std::byte* above, const std::byte* below, std::int32_t weight, std::int64_t pixels,
                       std::byte* out, Store store) const {
    const std::int64_t count = pixels * element_.channels;
    if (element_.type != u8)
      return make_floats(above, below, std::bit_cast<float>(weight), count, {out, samples_, store});
    blend_bytes(above, below, weight, count);
    (element_.channels == 1 ? gather_bytes<true> : gather_bytes<false>)(axis_, raw(blended_), {out, samples_, store});
  }

 private:
  std::int64_t room(std::int64_t widest) const {
    return std::max(widest * element_.channels, samples_) + 2 * line_bytes;
  }

  HWY_INLINE void blend_bytes(const std::byte* above, const std::byte* below, int weight, std::int64_t count) const {
    constexpr std::int64_t step = lanes<std::int16_t>;
    std::array<std::array<std::byte, step>, 2> few;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if (count < step) {
      few = {};
      above = static_cast<std::byte*>(std::memcpy(few[0].data(), above, static_cast<std::size_t>(count)));
      below = static_cast<std::byte*>(std::memcpy(few[1].data(), below, static_cast<std::size_t>(count)));
      count = step;
    }
    std::byte* const to = raw(blended_);
    const I16 first = splat<std::int16_t>(256 - weight);
    const I16 second = splat<std::int16_t>(weight);
    for (std::int64_t done = 0; done < count; done += step) {
      const std::int64_t x = std::min(done, count - step);
      const I16 sum = load_as<std::int16_t, std::uint8_t>(above + x) * first +
                      load_as<std::int16_t, std::uint8_t>(below + x) * second;
      put(sum ^ splat<std::int16_t>(0x8000), to + 2 * x);
    }
  }

  /// With one channel, a sample's two words lie side by side.
  template <bool Adjacent>
  static void gather_bytes(const Axis axis, const std::byte* words, Target target) {
    constexpr std::int64_t n = lanes<std::int32_t>;
    const std::int64_t count = target.count;
    sweep<std::uint8_t, vector_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      const auto part = [&](std::int64_t i) PIXLANE_INLINE {
        const I32 start = splat<std::int32_t>((0x8000 << 8) + 0x8000);
        if (i >= count) return start;
        I16 both = as<std::int16_t>(gather<2>(words, axis.first + i));
        if constexpr (!Adjacent)
          both = hn::OddEven(as<std::int16_t>(hn::ShiftLeft<16>(gather<2>(words, axis.second + i))), both);
        return hn::ShiftRight<16>(dot_words(both, load<std::int32_t>(axis.weight + i), start));
      };
      put(narrow(part(x), part(x + n), part(x + 2 * n), part(x + 3 * n)), to, stream);
    });
  }

  void make_floats(const std::byte* above, const std::byte* below, float weight, std::int64_t count,
                   Target target) const {
    const Reader reader = reader_for<float>(element_.type);
    reader(above, count, blended_);
    if (weight != 0) {
      reader(below, count, below_);
      for (std::int64_t x = 0; x < count; x += lanes<float>) {
        put(blend(load<float>(blended_ + x), load<float>(below_ + x), splat<float>(weight)), blended_ + x);
      }
    }
    for (std::int64_t x = 0; x < samples_; x += lanes<float>) {
      put(blend(as<float>(gather<4>(raw(blended_), axis_.first + x)),
                as<float>(gather<4>(raw(blended_), axis_.second + x)), load<float>(axis_.weight + x)),
          below_ + x);
    }
    writer_for<float>(element_.type)(below_, target);
  }

  const graph::Element& element_;
  std::int64_t width_;
  std::int64_t samples_;
  Axis axis_;
  std::int64_t* picks_;
  float* blended_;
  float* below_;
};

class Resize final : public Kernel {
 public:
  explicit Resize(const ops::Resize& stage) : stage_(stage) { block = 2; }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    RowMaker::check(std::max(extent.input_width, 2 * extent.width), stage_.output);
    Arena counter;
    lay_out(counter, extent.input_width);
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const Size input = band.input_size;
    const auto [picked, maker] = lay_out(arena, input.width);
    const Stretch columns{0, input.width, input.width};
    if (band.fresh) maker.aim(columns, 0);
    const bool is_sparse = RowMaker::is_sparse(columns, band.width);
    const double step = ops::linear_step(input.height, stage_.size.height);
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const ops::Tap tap = ops::linear_tap(y, step, input.height);
      std::array<const std::byte*, 2> rows{};
      for (std::size_t i = 0; i < 2; ++i) {
        rows[i] = band.inputs[0][tap.index - band.first + (i == 1 && tap.fraction != 0 ? 1 : 0)];
        if (!is_sparse) continue;
        pick_pixels(rows[i], maker.picks(), stage_.output.pixel_bytes(), picked[i]);
        rows[i] = picked[i];
      }
      const std::int32_t weight = stage_.output.type == u8
                                      ? static_cast<std::int32_t>(std::nearbyint(256 * tap.fraction))
                                      : std::bit_cast<std::int32_t>(static_cast<float>(tap.fraction));
      maker.make(rows[0], rows[1], weight, is_sparse ? 2 * band.width : input.width, band.out[y - band.rows.begin],
                 band.store);
    }
  }

 private:
  struct Memory {
    std::array<std::byte*, 2> picked;
    RowMaker maker;
  };

  Memory lay_out(Arena& arena, std::int64_t input_width) const {
    const std::int64_t width = stage_.size.width;
    const std::int64_t picked = 2 * width * stage_.output.pixel_bytes();
    return {{arena.take(picked), arena.take(picked)},
            RowMaker(arena, stage_.output, width, RowMaker::widest(input_width, width))};
  }

  const ops::Resize& stage_;
};

class Regions final : public PatchKernel {
 public:
  explicit Regions(const ops::Regions& stage) : stage_(stage) {
    // The input rows for this many output rows are asked for at once. More spread the cost of asking; fewer stay in
    // cache.
    constexpr std::int64_t request_bytes = 32 << 10;
    const std::int64_t typical_row = 4 * stage.size.width * stage.output.pixel_bytes();
    group_ = std::min(std::max<std::int64_t>(request_bytes / (2 * typical_row), 2), stage.size.height);
    band_rows = 32;
  }

  Size largest_request(std::int64_t frame_width) const override {
    return {2 * group_, RowMaker::widest(frame_width, stage_.size.width)};
  }

  double pixels_wanted(const Box& box, Size frame) const override {
    const std::optional<Rect> rect = stage_.rect_of(box);
    if (!rect) return 0;
    const Stretch columns{rect->x, rect->width, frame.width};
    const Stretch rows{rect->y, rect->height, frame.height};
    const std::int64_t width =
        RowMaker::is_sparse(columns, stage_.size.width) ? 2 * stage_.size.width : span_of(columns).count();
    return static_cast<double>(width * std::min(rows.end() - rows.begin(), 2 * stage_.size.height));
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    RowMaker::check(std::max(extent.input_width, 2 * extent.width), stage_.output);
    Arena counter;
    lay_out(counter, extent.input_width);
    return counter.used();
  }

  void run(const Band& band) const override {
    const std::optional<Rect> rect = stage_.rect_of(band.box);
    if (!rect) {
      const auto bytes = static_cast<std::size_t>(band.width * stage_.output.pixel_bytes());
      for (std::int64_t r = 0; r < band.rows.count(); ++r) std::memset(band.out[r], 0, bytes);
      return;
    }
    Arena arena(band.scratch);
    const auto [down, wanted, maker] = lay_out(arena, largest_request(band.input_size.width).width);
    const Stretch columns{rect->x, rect->width, band.input_size.width};
    const Stretch rows{rect->y, rect->height, band.input_size.height};
    const bool is_sparse = RowMaker::is_sparse(columns, band.width);
    const Rows span = span_of(columns);
    if (band.fresh) maker.aim(columns, span.begin);

    for (std::int64_t y = band.rows.begin; y < band.rows.end; y += group_) {
      const std::int64_t count = std::min(group_, band.rows.end - y);
      find_taps(rows, stage_.size.height, {y, y + count}, 0, stage_.output.type == u8, down);
      const std::span<const std::int64_t> listed(wanted, list_once(down, count, wanted));
      const RowList pixels =
          is_sparse ? band.pixels->pick(listed, maker.picks()) : band.pixels->span(listed, span.begin, span.count());
      for (std::int64_t r = 0; r < count; ++r) {
        maker.make(pixels[down.first[r]], pixels[down.second[r]], down.weight[r],
                   is_sparse ? 2 * band.width : span.count(), band.out[y - band.rows.begin + r], band.store);
      }
    }
  }

 private:
  struct Memory {
    Axis down;
    std::int64_t* wanted;
    RowMaker maker;
  };

  Memory lay_out(Arena& arena, std::int64_t widest) const {
    return {Axis(arena, group_), arena.take<std::int64_t>(2 * group_),
            RowMaker(arena, stage_.output, stage_.size.width, widest)};
  }

  /// The columns to ask for: whole vectors of them where the frame has room, since the stages before are quickest so.
  static Rows span_of(const Stretch& columns) {
    const std::int64_t count = std::min(round_up(columns.end() - columns.begin(), vector_bytes), columns.length);
    const std::int64_t begin = std::min(columns.begin(), columns.length - count);
    return {begin, begin + count};
  }

  /// Lists the rows that `down` names, each once, and makes `down` name their places in that list.
  static std::size_t list_once(const Axis& down, std::int64_t count, std::int64_t* list) {
    const std::int32_t begin = down.first[0];
    const std::int32_t range = down.second[count - 1] - begin + 1;
    for (std::int32_t r = 0; r < count; ++r) {
      if (range <= 2 * count) {
        down.first[r] -= begin;
        down.second[r] -= begin;
      } else {
        list[2 * std::int64_t{r}] = std::exchange(down.first[r], 2 * r);
        list[2 * std::int64_t{r} + 1] = std::exchange(down.second[r], 2 * r + 1);
      }
    }
    if (range > 2 * count) return static_cast<std::size_t>(2 * count);
    std::iota(list, list + range, begin);
    return static_cast<std::size_t>(range);
  }

  const ops::Regions& stage_;
  std::int64_t group_ = 0;
};

}  // namespace

KernelPtr make_resize(const graph::Stage& stage, Inputs /*inputs*/) {
  if (const auto* resize = stage.as<ops::Resize>()) return std::make_unique<Resize>(*resize);
  if (const auto* regions = stage.as<ops::Regions>()) return std::make_unique<Regions>(*regions);
  return nullptr;
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
