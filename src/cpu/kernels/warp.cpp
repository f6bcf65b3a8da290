// The kernels of warp, remap and turned regions. A band goes in pieces of a few columns, so that the input under them
// stays in cache. For each piece, warp_positions.hpp finds the positions, cpu/sampler.hpp fetches the pixels, and
// warp_blends.hpp or cubic.hpp blends those; warp_windows.hpp has a quicker way for gray bytes.
#include "ops/warp.hpp"

#include <numeric>

#include "cpu/framed.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/cubic.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/warp_blends.hpp"
#include "cpu/kernels/warp_windows.hpp"
#include "cpu/sampler.hpp"
#include "ops/regions.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace warping {
namespace {

/// The input under a tile of a warp, as its bounding box; none if that is far larger than the tile.
Rect input_under(const projection::Backward& matrix, Rows rows, Range columns, Size input) {
  std::array<float, 2> least{static_cast<float>(input.width), static_cast<float>(input.height)};
  std::array<float, 2> most{};
  const std::array limits = least;
  for (const std::int64_t y : {rows.begin, rows.end}) {
    for (const std::int64_t column : {columns.begin, columns.end}) {
      const auto row = [&](std::size_t i) {
        const auto& m = matrix.m;
        return m[3 * i] * static_cast<float>(column) + m[3 * i + 1] * static_cast<float>(y) + m[3 * i + 2];
      };
      for (std::size_t axis = 0; axis < 2; ++axis) {
        const float position = row(axis) / row(2);
        least[axis] = std::min(least[axis], std::max(0.0F, position));
        most[axis] = std::max(most[axis], std::min(limits[axis], position + 2));
      }
    }
  }
  const Rect box{static_cast<std::int64_t>(least[0]), static_cast<std::int64_t>(least[1]),
                 static_cast<std::int64_t>(most[0] - least[0]), static_cast<std::int64_t>(most[1] - least[1])};
  return box.width > 0 && box.width * box.height <= 16 * columns.count() * rows.count() ? box : Rect{};
}

/// The `columns` of the band's row `r`, whose indices and weights are in `work`.
void run_piece(const ops::Sampling& stage, const Band& band, std::int64_t r, Range columns, const Sampler& sampler,
               Lie lie, Work& work) {
  const graph::Element& element = stage.output;
  const std::int64_t pixel = element.pixel_bytes();
  const std::int64_t x = columns.begin - band.x;
  const std::int64_t count = columns.count();
  std::byte* const out = band.out[r] + x * pixel;
  prefetch_run(out + piece * pixel, piece * pixel);

  const bool blends = stage.method == Interpolation::linear;
  const Positions at{work.index[0].data(), work.index[1].data(), count, lie == Lie::inner};
  if (lie == Lie::outside) return fill_samples(out, count * element.channels, element.type, stage.value);
  if (stage.method == Interpolation::cubic)
    return blend_cubic(element, sampler, at, {work.position[0].data(), work.position[1].data()}, out);
  if (blends && element.type == f32 && element.channels == 1 && count % float_lanes == 0)
    return blend_gray<float>(sampler, at, work, out);
  if (blends && element.type != u8) {
    blend_floats(element, sampler, at, work);
    return writer_for<float>(element.type)(work.samples[0].data(), {out, count * element.channels, Store::exact});
  }

  // What spills past a piece is overwritten by the next, which comes later.
  std::byte* const to = x + round_up(count, float_lanes) + block_bytes <= band.width ? out : work.fetched[2].data();
  if (blends) {
    std::array{blend_bytes<1>, blend_bytes<2>, blend_colours<3>, blend_colours<4>}.data()[pixel - 1](sampler, at, work,
                                                                                                     to);
  } else {
    sampler.pixels(at, to);
  }
  if (to != out) copy_row(out, to, count * pixel, Store::exact);
}

bool has_windows(const ops::Sampling& stage) {
  return stage.method == Interpolation::linear && stage.output.pixel_bytes() == 1;
}

/// Makes the `columns` of the band's row `r` that lie in their windows, and calls `otherwise(columns)` for the others.
template <class Otherwise>
HWY_INLINE void run_windows(const Windows& windows, const Band& band, std::int64_t r, Range columns,
                            const Otherwise& otherwise) {
  std::byte* const out = band.out[r] + (columns.begin - band.x);
  prefetch_run(out + columns.count(), columns.count());
  for (std::int64_t x = 0; x < columns.count();) {
    const Range fitting = windows.fitting_from(x);
    windows.blend(fitting, out);
    x = std::min(columns.count(), windows.next_after(fitting.end, columns.count()));
    for (std::int64_t left = fitting.end; left < x; left += piece)
      otherwise(Range{columns.begin + left, columns.begin + std::min(left + piece, x)});
  }
}

/// `run_piece` from the positions in `work`. The sampler's image is the part `within` of the input.
void run_positions(const ops::Sampling& stage, const Band& band, std::int64_t r, Range columns, const Sampler& sampler,
                   const Rect& within, Work& work) {
  const auto one_by_one = [&](Range some) {
    for (auto& axis : work.position) {
      if (some.begin > columns.begin)
        std::copy_n(axis.begin() + (some.begin - columns.begin), some.count(), axis.begin());
    }
    run_piece(stage, band, r, some, sampler, split_both(stage, some.count(), within, work), work);
  };
  const std::int64_t count = columns.count();
  const auto slope = [&](std::size_t axis) {
    return (work.position[axis].data()[count - 1] - work.position[axis].front()) / static_cast<float>(count - 1);
  };
  if (!has_windows(stage) || count < Windows::step) return one_by_one(columns);
  Windows windows(sampler, within, slope(0), slope(1));
  if (!windows.can_hold_groups()) return one_by_one(columns);
  windows.aim(count, work);
  run_windows(windows, band, r, columns, one_by_one);
}

/// The same for those `rows`, from where `matrix` puts them. It calls `before(r)` for each.
template <class Before>
void run_projected(const ops::Sampling& stage, const Band& band, const projection::Backward& matrix, Rows rows,
                   Range columns, const Sampler& sampler, const Rect& within, Work& work, const Before& before) {
  const bool is_affine = ops::is_affine(matrix);
  // The first row and the last bound the others.
  const bool is_inner = is_affine && lie_of(matrix, rows.begin, columns, within) == Lie::inner &&
                        lie_of(matrix, rows.end - 1, columns, within) == Lie::inner;
  Windows windows(sampler, within, matrix.m[0], matrix.m[3]);
  for (std::int64_t y = rows.begin; y < rows.end; ++y) {
    const std::int64_t r = y - band.rows.begin;
    before(r);
    const auto one_by_one = [&](Range some) {
      run_piece(stage, band, r, some, sampler, project(stage, matrix, y, some, within, is_inner, work), work);
    };
    if (!is_affine) {
      find_positions(matrix, y, columns.begin, columns.count(), work);
      run_positions(stage, band, r, columns, sampler, within, work);
    } else if (has_windows(stage) && windows.can_hold_groups()) {
      windows.aim(matrix, y, columns);
      run_windows(windows, band, r, columns, one_by_one);
    } else {
      one_by_one(columns);
    }
  }
}

Work& work_for(const ops::Sampling& stage, const Band& band) {
  // Lanes past a piece's end are computed too, and stray denormals there would be slow.
  if (band.fresh && stage.output.type != u8) std::memset(band.scratch, 0, sizeof(Work));
  return *reinterpret_cast<Work*>(band.scratch);
}

class Sampling final : public Kernel {
 public:
  explicit Sampling(const ops::Sampling& stage) : stage_(stage), warp_(stage.as<ops::Warp>()) { band_rows = 32; }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return sizeof(Work); }

  void run(const Band& band) const override {
    Work& work = work_for(stage_, band);
    const Sampler sampler(stage_, band.whole, band.input_size);
    warp_ != nullptr ? run_warp(band, sampler, work) : run_remap(band, sampler, work);
  }

 private:
  /// While it makes a tile, it asks for the next one's input.
  void run_warp(const Band& band, const Sampler& sampler, Work& work) const {
    const std::int64_t pixel = stage_.output.pixel_bytes();
    const projection::Backward matrix = band.small != nullptr ? warp_->matrix_for(band.small->data) : warp_->matrix;
    // Windows leave little work for each pixel to spread a piece's set-up over. A steep row crosses many lines.
    const bool is_wide = has_windows(stage_) && ops::is_affine(matrix) && std::abs(matrix.m[3]) < 0.125 &&
                         Windows(sampler, all_of(band.input_size), matrix.m[0], matrix.m[3]).can_hold_groups();
    const std::int64_t width = is_wide ? Windows::widest : piece;
    for (std::int64_t x = 0; x < band.width; x += width) {
      const Range columns{x, std::min(x + width, band.width)};
      const Rect next =
          columns.end < band.width ? input_under(matrix, band.rows, columns.moved(width), band.input_size) : Rect{};
      const std::int64_t share = ceil_div(next.height, band.rows.count());
      run_projected(stage_, band, matrix, band.rows, columns, sampler, all_of(band.input_size), work,
                    [&](std::int64_t r) PIXLANE_INLINE {
                      for (std::int64_t i = r * share; i < std::min((r + 1) * share, next.height); ++i) {
                        prefetch_run(band.whole.row(next.y + i) + next.x * pixel, next.width * pixel);
                      }
                    });
    }
  }

  /// A map seldom turns the image, so it goes row by row, and asks for the input below what it has used.
  void run_remap(const Band& band, const Sampler& sampler, Work& work) const {
    const std::int64_t pixel = stage_.output.pixel_bytes();
    const std::int64_t step = std::max<std::int64_t>(line_bytes / pixel, 4);
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      for (std::int64_t x = 0; x < band.width; x += piece) {
        const std::int64_t count = std::min(piece, band.width - x);
        read_positions(band.inputs[0][r] + 8 * x, count, work);
        for (std::int64_t i = 0; i < count; i += step) {
          const std::array at{work.position[0].data()[i], work.position[1].data()[i]};
          if (std::abs(at[0]) + std::abs(at[1]) < ops::Sampling::reach)
            prefetch(band.whole.row(static_cast<std::int64_t>(at[1]) + 3) + static_cast<std::int64_t>(at[0]) * pixel);
        }
        run_positions(stage_, band, r, {x, x + count}, sampler, all_of(band.input_size), work);
      }
    }
  }

  const ops::Sampling& stage_;
  const ops::Warp* warp_;
};

/// For each tile of a patch it asks for the window of the frame under it, which the sampler then takes for the image.
/// A position outside that window is outside the frame too.
class ProjectedRegions final : public PatchKernel {
 public:
  explicit ProjectedRegions(const ops::ProjectedRegions& stage) : stage_(stage) {
    // The squarer a turned tile is, the less of the window under it is computed in vain.
    band_rows = 64;
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return sizeof(Work); }
  Size largest_request(std::int64_t frame_width) const override {
    return {largest_window.height, std::min(frame_width, largest_window.width)};
  }
  double pixels_wanted(const graph::BoxNumbers& box, Size frame) const override {
    const projection::Backward matrix = stage_.matrix_of(box);
    if (!matrix.is_valid) return 0;
    Bounds bounds;
    const framing::Framing scaled = stage_.framing_of(box);
    for (const int y : {0, scaled.down.length}) {
      for (const int x : {0, scaled.across.length}) {
        const auto row = [&](const float* m) {
          return m[0] * static_cast<float>(x) + m[1] * static_cast<float>(y) + m[2];
        };
        bounds.include(row(matrix.m) / row(matrix.m + 6), row(matrix.m + 3) / row(matrix.m + 6));
      }
    }
    const Rect window = bounds.window_in(frame);
    return static_cast<double>(window.width * window.height);
  }

  void run(const Band& band) const override {
    const projection::Backward matrix = stage_.matrix_of(*band.box);
    Work& work = work_for(stage_, band);
    if (!matrix.is_valid) return clear_band(band, stage_.output);
    for (std::int64_t x = band.x; x < band.x + band.width; x += piece)
      run_tile(band, matrix, band.rows, {x, std::min(x + piece, band.x + band.width)}, work);
  }

 private:
  /// A larger one serves a tile at more scales and angles, and leaves the cache.
  static constexpr Size largest_window{192, 512};

  /// Of some positions, clamped as ops::Sampling says.
  struct Bounds {
    static constexpr float reach = ops::Sampling::reach;
    std::array<float, 2> least{reach, reach};
    std::array<float, 2> most{-reach, -reach};

    void include(float x, float y) {
      for (std::size_t axis = 0; const float given : {x, y}) {
        const float position = given >= -reach ? std::min(given, reach) : -reach;
        least[axis] = std::min(least[axis], position);
        most[axis] = std::max(most[axis], position);
        ++axis;
      }
    }

    /// With room for rounding up, for the pixels on either side, and for the sampler's wide loads.
    Rect window_in(Size frame) const {
      const auto span = [&](std::size_t axis, std::int64_t length, int beyond) {
        const auto inside = [&](float at) {
          return std::clamp<std::int64_t>(static_cast<std::int64_t>(at), 0, length - 1);
        };
        return Range{inside(least[axis] - 1), std::min(inside(most[axis]) + 3 + beyond, length)};
      };
      return rect_from(span(1, frame.height, 0), span(0, frame.width, Sampler::margin));
    }
  };

  static Rect window_under(const projection::Backward& matrix, Rows rows, Range columns, Size frame, Work& work) {
    // The positions of an affine map rise or fall along each axis, so the corners bound them.
    const bool corners_do = ops::is_affine(matrix);
    const auto step_in = [&](Range range) { return corners_do ? std::max<std::int64_t>(range.count() - 1, 1) : 1; };
    Bounds bounds;
    for (std::int64_t y = rows.begin; y < rows.end; y += step_in(rows)) {
      find_positions(matrix, y, columns.begin, columns.count(), work);
      for (std::int64_t i = 0; i < columns.count(); i += step_in(columns))
        bounds.include(work.position[0].data()[i], work.position[1].data()[i]);
    }
    return bounds.window_in(frame);
  }

  void run_tile(const Band& band, const projection::Backward& matrix, Rows rows, Range columns, Work& work) const {
    const Rect window = window_under(matrix, rows, columns, band.input_size, work);
    if (window.height > largest_window.height || window.width > largest_window.width) {
      const bool is_wide = columns.count() >= rows.count();
      const Range cut = is_wide ? columns : rows;
      for (const Range half :
           {Range{cut.begin, cut.begin + cut.count() / 2}, Range{cut.begin + cut.count() / 2, cut.end}})
        run_tile(band, matrix, is_wide ? rows : half, is_wide ? half : columns, work);
      return;
    }
    std::array<std::int64_t, largest_window.height> wanted;  // NOLINT(*-member-init)
    const std::span listed = std::span(wanted).first(static_cast<std::size_t>(window.height));
    std::iota(listed.begin(), listed.end(), window.y);
    const RowList pixels = band.pixels->span(listed, window.x, window.width);
    const Sampler sampler(stage_, {const_cast<std::byte*>(pixels[0]), window.height > 1 ? pixels[1] - pixels[0] : 0},
                          {window.height, window.width});
    run_projected(stage_, band, matrix, rows, columns, sampler, window, work, [](std::int64_t /*r*/) {});
  }

  const ops::ProjectedRegions& stage_;
};

KernelPtr make_projected_regions(const ops::ProjectedRegions& stage, Inputs /*inputs*/) {
  return framed(std::make_unique<ProjectedRegions>(stage), stage.output, stage.scaling, [&](const Band& band) {
    return stage.matrix_of(*band.box).is_valid ? std::optional(stage.framing_of(*band.box)) : std::nullopt;
  });
}

template <class Stage>
KernelPtr make_sampling(const Stage& stage, Inputs /*inputs*/) {
  return std::make_unique<Sampling>(stage);
}

}  // namespace
}  // namespace warping

void add_warp(KernelTable& table) {
  table.add(warping::make_sampling<ops::Warp>, warping::make_sampling<ops::Remap>, warping::make_projected_regions);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
