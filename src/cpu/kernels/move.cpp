// The kernels that only move bytes: crop, pad, flips, turns, select_channels and the nearest resize.
#include "ops/move.hpp"

#include <bit>
#include <numeric>

#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "ops/mix.hpp"
#include "ops/resize.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The executor lists the input's rows from the crop's first column on.
class Crop final : public Kernel {
 public:
  explicit Crop(const ops::Crop& stage) : stage_(stage) {}

  void run(const Band& band) const override {
    const std::int64_t pixel = stage_.output.pixel_bytes();
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      copy_row(band.out[r], band.inputs[0][r], band.width * pixel, band.store);
    }
  }

 private:
  const ops::Crop& stage_;
};

/// A kernel whose scratch is one output row.
class LineKernel : public Kernel {
 public:
  explicit LineKernel(const graph::Stage& stage) : pixel_(stage.output.pixel_bytes()) {}
  std::int64_t scratch_bytes(const Extent& extent) const override { return extent.width * pixel_; }

 protected:
  std::int64_t pixel() const { return pixel_; }

 private:
  std::int64_t pixel_;
};

class Pad final : public LineKernel {
 public:
  explicit Pad(const ops::Pad& stage) : LineKernel(stage), stage_(stage) {
    block = stage.margin.border == Border::mirror || stage.margin.border == Border::reflect ? stage.margin.height() : 1;
  }

  void run(const Band& band) const override {
    const graph::Halo& margin = stage_.margin;
    const graph::Element& element = stage_.output;
    const std::int64_t width = band.input_size.width;
    std::array<std::byte*, rows_at_once> middles;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::size_t waiting = 0;
    const auto pad_waiting = [&] { pad_rows({middles.data(), std::exchange(waiting, 0)}, width, element, margin); };
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const std::int64_t y =
          graph::border_index(band.rows.begin + r - margin.top, band.input_size.height, margin.border);
      if (y >= 0 && band.store == Store::stream && 2 * margin.width() < width) {
        stream_row(band.inputs[0][y - band.first], width, band.scratch, band.out[r]);
        continue;
      }
      write_row(band.out[r], band.width * pixel(), band.store, band.scratch, [&](std::byte* to) {
        if (y < 0) return fill_samples(to, band.width * element.channels, element.type, margin.value);
        middles[waiting] = to + margin.left * pixel();
        copy_row(middles[waiting++], band.inputs[0][y - band.first], width * pixel(), Store::exact);
        if (waiting == rows_at_once || band.store == Store::stream) pad_waiting();
      });
    }
    if (waiting > 0) pad_waiting();
  }

 private:
  /// More share the cost of a call to `pad_rows`; fewer are still in the L1 cache for it.
  static constexpr std::size_t rows_at_once = 16;

  /// Finds the borders from a short row of only the two ends, so that the middle is read once.
  void stream_row(const std::byte* from, std::int64_t width, std::byte* line, std::byte* to) const {
    const graph::Halo& margin = stage_.margin;
    const std::int64_t left = margin.left * pixel();
    const std::int64_t end = margin.width() * pixel();
    std::byte* const ends = line + left;
    stream_copy(to + left, from, width * pixel());
    copy_row(ends, from, end, Store::exact);
    copy_row(ends + end, from + width * pixel() - end, end, Store::exact);
    pad_rows({&ends, 1}, 2 * std::int64_t{margin.width()}, stage_.output, margin);
    copy_row(to, line, left, Store::exact);
    copy_row(to + left + width * pixel(), ends + 2 * end, margin.right * pixel(), Store::exact);
  }

  const ops::Pad& stage_;
};

RunShuffle reversal(std::int64_t pixel) {
  Pattern places{};
  std::iota(places.begin(), places.end(), 0);
  return {pixel, {places.data(), static_cast<std::size_t>(pixel)}, true};
}

class Flip final : public Kernel {
 public:
  explicit Flip(const ops::Flip& stage) : stage_(stage), shuffle_(reversal(stage.output.pixel_bytes())) {}

  void run(const Band& band) const override {
    const std::int64_t pixel = stage_.output.pixel_bytes();
    const std::int64_t bytes = band.width * pixel;
    // A row is read backwards, so the next one is asked for instead.
    const std::int64_t ahead = stage_.y ? -band.whole.stride : bytes;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const std::byte* from =
          stage_.y ? band.whole.row(band.input_size.height - 1 - band.rows.begin - r) : band.inputs[0][r];
      const auto make = [&](std::int64_t x, std::int64_t count, std::byte* to) {
        shuffle_.run(from + (band.width - x - count) * pixel, count, to, ahead);
      };
      if (!stage_.x) {
        copy_row(band.out[r], from, bytes, band.store);
      } else if (band.store == Store::stream) {
        write_in_pieces(band.out[r], band.width, pixel, band.store, make);
      } else {
        make(0, band.width, band.out[r]);
      }
    }
  }

 private:
  const ops::Flip& stage_;
  RunShuffle shuffle_;
};

RunShuffle selection(const ops::SelectChannels& stage, const graph::Element& input) {
  const int size = size_of(input.type);
  Pattern places{};
  for (int i = 0; i < stage.output.pixel_bytes(); ++i) {
    places.data()[i] = static_cast<std::uint8_t>(stage.from.data()[i / size] * size + i % size);
  }
  return {input.pixel_bytes(), {places.data(), static_cast<std::size_t>(stage.output.pixel_bytes())}, false};
}

class SelectChannels final : public Kernel {
 public:
  SelectChannels(const ops::SelectChannels& stage, const graph::Element& input)
      : in_(input.pixel_bytes()), out_(stage.output.pixel_bytes()), shuffle_(selection(stage, input)) {}

  void run(const Band& band) const override {
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      if (band.store == Store::stream || band.out[r] == band.inputs[0][r]) {
        write_in_pieces(band.out[r], band.width, out_, band.store,
                        [&](std::int64_t x, std::int64_t count, std::byte* to) {
                          shuffle_.run(band.inputs[0][r] + x * in_, count, to);
                        });
      } else {
        shuffle_.run(band.inputs[0][r], band.width, band.out[r]);
      }
    }
  }

 private:
  std::int64_t in_;
  std::int64_t out_;
  RunShuffle shuffle_;
};

class Nearest final : public Kernel {
 public:
  explicit Nearest(const ops::Resize& stage) : stage_(stage) {}

  std::int64_t scratch_bytes(const Extent& extent) const override {
    Arena counter;
    lay_out(counter, extent.width);
    return counter.used();
  }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    const auto [picker, line] = lay_out(arena, band.width);
    const Size scaled = stage_.scaled(band.input_size);
    const double across = ops::nearest_step(band.input_size.width, scaled.width);
    const double down = ops::nearest_step(band.input_size.height, scaled.height);
    if (band.fresh)
      picker.aim(band.input_size.width, [&](std::int64_t x) { return ops::nearest_index(band.x + x, across); });
    const std::int64_t bytes = band.width * stage_.output.pixel_bytes();
    const std::byte* made = nullptr;
    for (std::int64_t r = 0, last = -1; r < band.rows.count(); ++r) {
      const std::int64_t y = ops::nearest_index(band.rows.begin + r, down);
      if (std::exchange(last, y) != y) {
        std::byte* const to = band.store == Store::stream ? line : band.out[r];
        picker.run(band.inputs[0][y - band.first], to);
        made = to;
      }
      if (made != band.out[r]) copy_row(band.out[r], made, bytes, band.store);
    }
  }

 private:
  std::pair<Picker, std::byte*> lay_out(Arena& arena, std::int64_t width) const {
    const int pixel = stage_.output.pixel_bytes();
    return {Picker(arena, width, pixel), arena.take(width * pixel)};
  }

  const ops::Resize& stage_;
};

/// From four pixels of 3 bytes to lanes of 4, and back.
alignas(block_bytes) constexpr Pattern threes_parted{0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
alignas(block_bytes) constexpr Pattern threes_joined{0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};

/// Each block of `D` turns a square of as many rows as it has lanes. A lane is a pixel of `Pixel` bytes. Output row `k`
/// goes to `rows[k * direction] + at`. Pixels of 3 bytes read and write 4 bytes more.
template <std::int64_t Pixel, class D>
HWY_INLINE void turn_square(D d, const std::byte* from, std::int64_t stride, std::byte* const* rows,
                            std::int64_t direction, std::int64_t at) {
  constexpr std::size_t side = block_bytes / sizeof(hn::TFromD<D>);
  const hn::Repartition<std::uint8_t, D> bytes;
  const auto shuffled = [&](auto v, bool joins) PIXLANE_INLINE {
    return Pixel == 3 ? hn::TableLookupBytes(v, hn::LoadDup128(bytes, (joins ? threes_joined : threes_parted).data()))
                      : v;
  };
  std::array<hn::Vec<D>, side> v;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  unrolled<side>([&](auto i) PIXLANE_INLINE {
    const auto blocks =
        load_blocks<hn::Repartition<std::uint8_t, D>>(from + std::int64_t{i} * stride, std::int64_t{side} * stride);
    v[i] = hn::BitCast(d, shuffled(blocks, false));
  });
  unrolled<std::bit_width(side) - 1>([&](auto /*round*/) PIXLANE_INLINE {
    const auto before = v;
    unrolled<side / 2>([&](auto i) PIXLANE_INLINE {
      v[2 * i] = hn::InterleaveLower(before[i], before[i + side / 2]);
      v[2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + side / 2]);
    });
  });
  unrolled<side>([&](auto i) PIXLANE_INLINE {
    std::byte* const to = rows[std::int64_t{i} * direction] + at;
    const auto pixels = shuffled(hn::BitCast(bytes, v[i]), true);
    Pixel == 3 ? put_blocks(pixels, to, 12) : hn::StoreU(pixels, bytes, reinterpret_cast<std::uint8_t*>(to));
  });
}

/// Output pixel (x, y) is at `corner + x * down + y * right * pixel`. A band is made in tiles, so that each line of the
/// input is used whole while it is in cache.
class QuarterTurn final : public Kernel {
 public:
  explicit QuarterTurn(const ops::QuarterTurn& stage) : stage_(stage) { band_rows = rows_at_once; }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return rows_at_once * pitch_for(extent.width, true);
  }

  void run(const Band& band) const override {
    if (band.store != Store::stream || pitch_for(band.width) == 0) return turn(band, false);
    // A tile has too little of each row to stream it, so whole rows are made aside.
    std::array<std::byte*, rows_at_once> aside{};
    Band part = band;
    part.out = aside.data();
    for (part.rows.end = band.rows.begin; part.rows.end < band.rows.end;) {
      part.rows = {part.rows.end, std::min(part.rows.end + band_rows, band.rows.end)};
      for (std::int64_t r = 0; r < part.rows.count(); ++r) aside.data()[r] = band.scratch + r * pitch_for(band.width);
      turn(part, true);
      for (std::int64_t r = 0; r < part.rows.count(); ++r)
        stream_copy(band.out[part.rows.begin - band.rows.begin + r], aside.data()[r],
                    band.width * stage_.output.pixel_bytes());
    }
  }

 private:
  static constexpr int rows_at_once = 64;
  static constexpr std::int64_t tile_width = 64;

  /// Of the rows that are made aside: an odd count of lines. It is 0 for rows too short to gain, and for those too long
  /// to stay in the L2 cache, unless it is to hold for all rows `up_to` that width.
  std::int64_t pitch_for(std::int64_t width, bool up_to = false) const {
    constexpr std::int64_t longest = 16 << 10;
    const std::int64_t bytes = width * stage_.output.pixel_bytes();
    if (bytes < 1024 || (bytes > longest && !up_to)) return 0;
    return round_up(std::min(bytes, longest), line_bytes) | line_bytes;
  }

  void turn(const Band& band, bool is_aside) const {
    const std::int64_t pixel = stage_.output.pixel_bytes();
    const std::int64_t right = stage_.clockwise ? 1 : -1;
    const std::int64_t down = -right * band.whole.stride;
    const std::byte* const corner = stage_.clockwise
                                        ? band.whole.row(band.input_size.height - 1) + band.rows.begin * pixel
                                        : band.whole.row(0) + (band.input_size.width - 1 - band.rows.begin) * pixel;
    const std::int64_t rows = band.rows.count();
    const bool has_pixels_beyond = (stage_.clockwise ? band.input_size.width - band.rows.end : band.rows.begin) >= 2;
    for (std::int64_t x = 0; x < band.width; x += tile_width) {
      const std::int64_t count = std::min(tile_width, band.width - x);
      const Tile tile{corner + x * down, down, right, band.out, x * pixel};
      if (x + count < band.width) {
        // The next tile's lines are a stride apart, which the hardware's prefetcher does not follow.
        const std::byte* next = tile.from + tile_width * down - (right < 0 ? (rows - 1) * pixel : 0);
        for (std::int64_t i = 0; i < tile_width; ++i, next += down) prefetch_run(next, rows * pixel);
        for (std::int64_t r = 0; r < rows && !is_aside; ++r)
          prefetch_run(band.out[r] + (x + tile_width) * pixel, tile_width * pixel);
      }
      if (pixel == 1 && turn_squares<1>(tile, rows, count)) continue;
      if (pixel == 2 && turn_squares<2>(tile, rows, count)) continue;
      if (pixel == 3 && has_pixels_beyond && x + count + 2 <= band.width && turn_squares<3>(tile, rows, count))
        continue;
      if (pixel == 4 && turn_squares<4>(tile, rows, count)) continue;
      for (std::int64_t r = 0; r < rows; ++r) {
        // A wider copy spills into pixels that are still to come, and reads into the next pixel of the input.
        const std::int64_t y = band.rows.begin + r;
        const bool spills = x + count < band.width && y != (stage_.clockwise ? band.input_size.width - 1 : 0);
        copy_spaced(tile.from + r * right * pixel, down, count, static_cast<int>(pixel), spills, band.out[r] + tile.at);
      }
    }
  }

  struct Tile {
    const std::byte* from;
    std::int64_t down;
    std::int64_t right;
    std::byte* const* out;
    std::int64_t at;
  };

  /// The last squares of each side overlap those before them. False if not one fits.
  template <std::int64_t Pixel, class D = hn::ScalableTag<hwy::UnsignedFromSize<Pixel == 3 ? 4 : Pixel>>>
  static bool turn_squares(const Tile tile, std::int64_t rows, std::int64_t count) {
    constexpr std::int64_t side = block_bytes / bytes_of<hn::TFromD<D>>;
    constexpr std::int64_t wide = hn::MaxLanes(D{});
    if (rows < side || count < side) return false;
    if constexpr (wide > side) {
      if (count < wide) return turn_squares<Pixel, hn::Full128<hn::TFromD<D>>>(tile, rows, count);
    }
    for (std::int64_t top = 0; top < rows; top += side) {
      const std::int64_t leftmost = std::min(top, rows - side) + (tile.right > 0 ? 0 : side - 1);
      for (std::int64_t left = 0; left < count; left += wide) {
        const std::int64_t x = std::min(left, count - wide);
        turn_square<Pixel>(D{}, tile.from + x * tile.down + leftmost * tile.right * Pixel, tile.down,
                           tile.out + leftmost, tile.right, tile.at + x * Pixel);
      }
    }
    return true;
  }

  const ops::QuarterTurn& stage_;
};

KernelPtr make_crop(const ops::Crop& stage, Inputs /*inputs*/) { return std::make_unique<Crop>(stage); }
KernelPtr make_pad(const ops::Pad& stage, Inputs /*inputs*/) { return std::make_unique<Pad>(stage); }
KernelPtr make_flip(const ops::Flip& stage, Inputs /*inputs*/) { return std::make_unique<Flip>(stage); }
KernelPtr make_quarter_turn(const ops::QuarterTurn& stage, Inputs /*inputs*/) {
  return std::make_unique<QuarterTurn>(stage);
}
KernelPtr make_selection(const ops::SelectChannels& stage, Inputs inputs) {
  return std::make_unique<SelectChannels>(stage, inputs[0]);
}

}  // namespace

KernelPtr make_nearest(const ops::Resize& stage) { return std::make_unique<Nearest>(stage); }

void add_move(KernelTable& table) { table.add(make_crop, make_pad, make_flip, make_quarter_turn, make_selection); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
