// The kernels of resize and regions, which find the input rows and columns for cpu/kernels/bilinear.hpp.
#include "ops/resize.hpp"

#include <bit>
#include <utility>

#include "cpu/framed.hpp"
#include "cpu/kernels/area.hpp"
#include "cpu/kernels/bilinear.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/pixels.hpp"
#include "ops/regions.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

class Resize final : public Kernel {
 public:
  explicit Resize(const ops::Resize& stage) : stage_(stage), halver_(make_area(stage)) { block = 2; }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.input_width, extent.width);
    const Extent halved{.input_width = std::min(extent.input_width, 2 * extent.width), .width = extent.width};
    return std::max(counter.used(), halver_->scratch_bytes(halved));
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const Size input = band.input_size;
    const Size scaled = stage_.scaled(input);
    // All four weights are then a quarter, and ties go up in both.
    if (stage_.output.type == u8 && band.width == scaled.width && input == Size{2 * scaled.height, 2 * scaled.width})
      return halver_->run(band);
    const auto [down, picked, bilinear] = lay_out(arena, input.width, band.width);
    const Stretch columns{0, input.width, input.width};
    if (band.fresh) bilinear.aim(columns, scaled.width, band.x, {0, input.width});
    down.first[0] = 0;
    down.second[0] = 1;
    const double step = ops::linear_step(input.height, scaled.height);
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const ops::Tap tap = ops::linear_tap(y, step, input.height);
      const RowList from = band.inputs[0] + (tap.index - band.first);
      std::array rows{from[0], from[tap.fraction == 0 ? 0 : 1]};
      for (std::size_t i = 0; i < 2 && Bilinear::is_sparse(columns, band.width); ++i) {
        pick_pixels(std::exchange(rows[i], picked[i]), bilinear.picks(), stage_.output.pixel_bytes(), picked[i]);
      }
      down.weight[0] = stage_.output.type == u8 ? static_cast<std::int32_t>(std::rint(256 * tap.fraction))
                                                : std::bit_cast<std::int32_t>(static_cast<float>(tap.fraction));
      bilinear.run(rows.data(), down, {band.out + (y - band.rows.begin), 1}, band.store);
    }
  }

 private:
  struct Memory {
    Axis down;
    std::array<std::byte*, 2> picked;
    Bilinear bilinear;
  };

  Memory lay_out(Arena& arena, std::int64_t input_width, std::int64_t width) const {
    const std::int64_t picked = 2 * width * stage_.output.pixel_bytes();
    return {Axis(arena, 1),
            {arena.take(picked), arena.take(picked)},
            Bilinear(arena, stage_.output, width, Bilinear::widest(input_width, width, stage_.output))};
  }

  const ops::Resize& stage_;
  KernelPtr halver_;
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
    return {2 * group_, Bilinear::widest(frame_width, stage_.size.width, stage_.output)};
  }

  double pixels_wanted(const graph::BoxNumbers& box, Size frame) const override {
    const std::optional<Rect> rect = stage_.window_of(box);
    if (!rect) return 0;
    const Stretch columns{rect->x, rect->width, frame.width};
    const Stretch rows{rect->y, rect->height, frame.height};
    const std::int64_t width =
        Bilinear::is_sparse(columns, stage_.size.width) ? 2 * stage_.size.width : span_of(columns).count();
    return static_cast<double>(width * std::min(rows.end() - rows.begin(), 2 * stage_.size.height));
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.input_width, extent.width);
    return counter.used();
  }

  void run(const Band& band) const override {
    const std::optional<Rect> rect = stage_.window_of(*band.box);
    if (!rect) return clear_band(band, stage_.output);
    Arena arena(band.scratch);
    const auto [down, wanted, bilinear] = lay_out(arena, largest_request(band.input_size.width).width, band.width);
    const framing::Framing scaled = stage_.framing_of(*rect);
    const Stretch columns{rect->x, rect->width, band.input_size.width};
    const Stretch rows{rect->y, rect->height, band.input_size.height};
    const bool is_sparse = Bilinear::is_sparse(columns, band.width);
    const Rows span = span_of(columns);
    if (band.fresh) bilinear.aim(columns, scaled.across.length, band.x, span);

    for (std::int64_t y = band.rows.begin; y < band.rows.end; y += group_) {
      const std::int64_t count = std::min(group_, band.rows.end - y);
      find_taps(rows, scaled.down.length, {y, y + count}, 0, stage_.output.type == u8, down);
      const std::span<const std::int64_t> listed(wanted, list_once(down, count, wanted));
      const RowList pixels =
          is_sparse ? band.pixels->pick(listed, bilinear.picks()) : band.pixels->span(listed, span.begin, span.count());
      bilinear.run(pixels, down, {band.out + (y - band.rows.begin), static_cast<std::size_t>(count)}, band.store);
    }
  }

 private:
  struct Memory {
    Axis down;
    std::int64_t* wanted;
    Bilinear bilinear;
  };

  Memory lay_out(Arena& arena, std::int64_t widest, std::int64_t width) const {
    return {Axis(arena, group_), arena.take<std::int64_t>(2 * group_), Bilinear(arena, stage_.output, width, widest)};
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
    if (range > 2 * count) {
      for (std::int32_t r = 0; r < count; ++r) {
        list[2 * std::int64_t{r}] = std::exchange(down.first[r], 2 * r);
        list[2 * std::int64_t{r} + 1] = std::exchange(down.second[r], 2 * r + 1);
      }
      return static_cast<std::size_t>(2 * count);
    }
    for (std::int64_t r = 0; r < count; r += lanes<std::int32_t>) {
      for (std::int32_t* const rows : {down.first + r, down.second + r})
        put(load<std::int32_t>(rows) - splat<std::int32_t>(begin), rows);
    }
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < range; ++i) list[i] = begin + i;
    return static_cast<std::size_t>(range);
  }

  const ops::Regions& stage_;
  std::int64_t group_ = 0;
};

KernelPtr make_method(const ops::Resize& stage) {
  if (stage.scaling.filter) return make_resampler(stage);
  if (stage.scaling.method == Interpolation::nearest) return make_nearest(stage);
  return stage.scaling.method == Interpolation::area ? make_area(stage) : std::make_unique<Resize>(stage);
}

template <class Stage>
KernelPtr make_resize(const Stage& stage, Inputs /*inputs*/) {
  return framed(make_method(stage), stage.output, stage.scaling,
                [&](const Band& band) { return stage.framing_of(band.input_size); });
}

template <class Stage>
KernelPtr make_regions(const Stage& stage, Inputs /*inputs*/) {
  return framed(stage.scaling.filter ? make_resampler(stage) : std::make_unique<Regions>(stage), stage.output,
                stage.scaling, [&](const Band& band) {
                  const std::optional<Rect> rect = stage.window_of(*band.box);
                  return rect ? std::optional(stage.framing_of(*rect)) : std::nullopt;
                });
}

}  // namespace

void add_resize(KernelTable& table) {
  table.add(make_resize<ops::Resize>, make_resize<ops::FilteredResize>, make_regions<ops::Regions>,
            make_regions<ops::FilteredRegions>);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
