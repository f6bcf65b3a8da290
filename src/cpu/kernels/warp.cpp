// The kernel of warp and remap. A band goes in pieces of a few columns, so that the input under them stays in cache.
// For each piece, vectors find the positions, cpu/sampler.hpp fetches the pixels, and vectors blend those. For `u8`, a
// lane is a pixel, and its sums are as in bilinear.cpp.
#include "ops/warp.hpp"

#include "cpu/kernels/bilinear.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/sampler.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t n = lanes<float>;
/// The pixels in a piece. More spread the cost of the calls; fewer keep a turned image's lines in the L1 cache.
constexpr std::int64_t piece = 128;

template <class T, std::int64_t Count>
using Buffer = std::array<T, Count + 2 * line_bytes>;

struct alignas(line_bytes) Work {
  /// Positions, and then their weights: in 256ths for `u8`, else floats.
  std::array<Buffer<float, piece>, 2> position;
  std::array<Buffer<std::int32_t, piece>, 2> index;
  std::array<Buffer<std::byte, 16 * piece>, 4> fetched;
  std::array<Buffer<float, 4 * piece>, 6> samples;
};

void find_positions(const ops::Warp& warp, std::int64_t y, std::int64_t first, std::int64_t count, Work& work) {
  const auto& m = warp.matrix;
  const auto start = [&](std::size_t row) {
    return fused(splat<float>(m[3 * row + 1]), splat<float>(y), splat<float>(m[3 * row + 2]));
  };
  const std::array starts{start(0), start(1), start(2)};
  const std::array steps{splat<float>(m[0]), splat<float>(m[3]), splat<float>(m[6])};
  const bool is_affine = warp.is_affine();
  F32 x = hn::Iota(tag<float>, 0) + splat<float>(first);
  for (std::int64_t i = 0; i < count; i += n, x += splat<float>(n)) {
    const F32 scale = is_affine ? splat<float>(1) : splat<float>(1) / fused(steps[2], x, starts[2]);
    put(fused(steps[0], x, starts[0]) * scale, work.position[0].data() + i);
    put(fused(steps[1], x, starts[1]) * scale, work.position[1].data() + i);
  }
}

void read_positions(const std::byte* map, std::int64_t count, Work& work) {
  const auto* pairs = reinterpret_cast<const float*>(map);
  if (count % n != 0) {
    pairs = static_cast<float*>(std::memcpy(work.samples[0].data(), map, static_cast<std::size_t>(8 * count)));
  }
  for (std::int64_t i = 0; i < count; i += n) {
    prefetch(map + 8 * i + prefetch_distance);
    const F32 low = load<float>(pairs + 2 * i);
    const F32 high = load<float>(pairs + 2 * i + n);
    put(hn::ConcatEven(tag<float>, high, low), work.position[0].data() + i);
    put(hn::ConcatOdd(tag<float>, high, low), work.position[1].data() + i);
  }
}

enum class Split : std::uint8_t { nearest, in_256ths, in_floats };

/// Splits one coordinate into indices and weights. True if all indices are from 0 to `last`.
template <Split How>
bool split(float* positions, std::int32_t* indices, std::int64_t count, std::int64_t last) {
  const F32 reach = splat<float>(ops::Sampling::reach);
  const I32 limit = splat<std::int32_t>(last);
  I32 signs = splat<std::int32_t>(0);
  for (std::int64_t i = 0; i < count; i += n) {
    const F32 given = load<float>(positions + i);
    const F32 position = hn::IfThenElse(given >= hn::Neg(reach), hn::Min(given, reach), hn::Neg(reach));
    I32 index = nearest(How == Split::in_floats ? hn::Floor(position)
                                                : position * splat<float>(How == Split::in_256ths ? 256 : 1));
    if constexpr (How == Split::in_floats) put(position - hn::Floor(position), positions + i);
    if constexpr (How == Split::in_256ths) {
      put(index & splat<std::int32_t>(255), positions + i);
      index = hn::ShiftRight<8>(index);
    }
    put(index, indices + i);
    signs |= index | (limit - index);
  }
  return hn::AllFalse(tag<std::int32_t>, signs < splat<std::int32_t>(0));
}

/// Writes whole vectors of pixels, and up to a block more.
template <int Channels>
void blend_bytes(std::int64_t count, const Work& work, std::byte* to) {
  const U8 side_by_side = block_pattern([](int i) { return (i / Channels * 4 + i % Channels) % block_bytes; });
  // Picks a channel's left and right sample, as words, from each lane of 4 bytes or of 8.
  constexpr int slot = Channels <= 2 ? 4 : 8;
  const I32 place = hn::Iota(tag<std::int32_t>, 0) & splat<std::int32_t>(block_bytes / slot - 1);
  const I32 pick = place * splat<std::int32_t>(slot * 0x10001) + splat<std::int32_t>(0x80008000 | Channels << 16);
  for (std::int64_t i = 0; i < count; i += n) {
    const I32 wx = load<std::int32_t>(work.position[0].data() + i);
    const I32 wy = load<std::int32_t>(work.position[1].data() + i);
    const I32 across = hn::ShiftLeft<16>(wx) | (splat<std::int32_t>(256) - wx);
    const I16 lower = as<std::int16_t>(hn::ShiftLeft<16>(wy) | wy);
    const I16 upper = splat<std::int16_t>(256) - lower;
    // With 8 bytes to a slot, the first vector has the first two pixels of each block, and the second the other two.
    const auto slots = [&](const std::byte* row) PIXLANE_INLINE {
      const I32 low = load<std::int32_t>(row + slot * i);
      if constexpr (slot == 4) return std::array{low, low};
      const I32 high = load<std::int32_t>(row + slot * i + vector_bytes);
      const I32 even = hn::ConcatEven(tag<std::int32_t>, high, low);
      const I32 odd = hn::ConcatOdd(tag<std::int32_t>, high, low);
      return std::array{hn::InterleaveLower(even, odd), hn::InterleaveUpper(tag<std::int32_t>, even, odd)};
    };
    const std::array above = slots(work.fetched[0].data());
    const std::array below = slots(work.fetched[1].data());
    I32 pixels = splat<std::int32_t>(0);
    unrolled<Channels>([&](auto c) PIXLANE_INLINE {
      const U8 table = as<std::uint8_t>(pick + splat<std::int32_t>(c * 0x10001));
      const auto words = [&](const std::array<I32, 2>& row) PIXLANE_INLINE {
        const U64 first = as<std::uint64_t>(hn::TableLookupBytesOr0(as<std::uint8_t>(row[0]), table));
        if constexpr (slot == 4) return as<std::int16_t>(first);
        return as<std::int16_t>(
            hn::OddEven(as<std::uint64_t>(hn::TableLookupBytesOr0(as<std::uint8_t>(row[1]), table)), first));
      };
      const I16 blended = (words(above) * upper + words(below) * lower) ^ splat<std::int16_t>(0x8000);
      const I32 sum = dot_words(blended, across, splat<std::int32_t>((0x8000 << 8) + 0x8000));
      pixels |= hn::ShiftLeft<8 * c>(hn::ShiftRight<16>(sum));
    });
    put_blocks(hn::TableLookupBytes(as<std::uint8_t>(pixels), side_by_side), to + i * Channels, 4 * Channels);
  }
}

/// The input under a tile of a warp, as its bounding box; none if that is far larger than the tile.
Rect input_under(const ops::Warp& warp, Rows rows, std::int64_t x, Size input) {
  std::array<float, 2> least{static_cast<float>(input.width), static_cast<float>(input.height)};
  std::array<float, 2> most{};
  const std::array limits = least;
  for (const std::int64_t y : {rows.begin, rows.end}) {
    for (const std::int64_t column : {x, x + piece}) {
      const auto row = [&](std::size_t i) {
        const auto& m = warp.matrix;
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
  return box.width > 0 && box.width * box.height <= 16 * piece * rows.count() ? box : Rect{};
}

class Sampling final : public Kernel {
 public:
  explicit Sampling(const ops::Sampling& stage) : stage_(stage), warp_(stage.as<ops::Warp>()) { band_rows = 32; }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return sizeof(Work); }

  void run(const Band& band) const override {
    // Lanes past a piece's end are computed too, and stray denormals there would be slow.
    if (band.fresh && stage_.output.type != u8) std::memset(band.scratch, 0, sizeof(Work));
    Work& work = *reinterpret_cast<Work*>(band.scratch);
    const Sampler sampler(stage_, band.whole, band.input_size);
    warp_ != nullptr ? run_warp(band, sampler, work) : run_remap(band, sampler, work);
  }

 private:
  /// While it makes a tile, it asks for the next one's input.
  void run_warp(const Band& band, const Sampler& sampler, Work& work) const {
    const std::int64_t pixel = stage_.output.pixel_bytes();
    for (std::int64_t x = 0; x < band.width; x += piece) {
      const Rect next = x + piece < band.width ? input_under(*warp_, band.rows, x + piece, band.input_size) : Rect{};
      const std::int64_t share = ceil_div(next.height, band.rows.count());
      for (std::int64_t r = 0; r < band.rows.count(); ++r) {
        for (std::int64_t i = r * share; i < std::min((r + 1) * share, next.height); ++i) {
          prefetch_run(band.whole.row(next.y + i) + next.x * pixel, next.width * pixel);
        }
        find_positions(*warp_, band.rows.begin + r, x, std::min(piece, band.width - x), work);
        run_piece(band, r, x, sampler, work);
      }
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
        run_piece(band, r, x, sampler, work);
        for (std::int64_t i = 0; i < count; i += step) {
          prefetch(band.whole.row(work.index[1].data()[i] + 3) + work.index[0].data()[i] * pixel);
        }
      }
    }
  }

  void run_piece(const Band& band, std::int64_t r, std::int64_t x, const Sampler& sampler, Work& work) const {
    const graph::Element& element = stage_.output;
    const std::int64_t pixel = element.pixel_bytes();
    const std::int64_t count = std::min(piece, band.width - x);
    std::byte* const out = band.out[r] + x * pixel;
    prefetch_run(out + piece * pixel, piece * pixel);

    const bool blends = stage_.method == Interpolation::linear;
    const auto split_axis =
        !blends ? split<Split::nearest> : (element.type == u8 ? split<Split::in_256ths> : split<Split::in_floats>);
    const auto [height, width] = band.input_size;
    const bool inner_x = split_axis(work.position[0].data(), work.index[0].data(), count, width - 1 - Sampler::margin);
    const bool inner_y = split_axis(work.position[1].data(), work.index[1].data(), count, height - 2);
    const Positions at{work.index[0].data(), work.index[1].data(), count, inner_x && inner_y};
    if (blends && element.type != u8) return blend_floats(sampler, at, work, out);

    // What spills past a piece is overwritten by the next, which comes later.
    std::byte* const to = x + count + block_bytes <= band.width ? out : work.fetched[2].data();
    if (blends) {
      sampler.pairs(at, work.fetched[0].data(), work.fetched[1].data());
      std::array{blend_bytes<1>, blend_bytes<2>, blend_bytes<3>, blend_bytes<4>}.data()[pixel - 1](count, work, to);
    } else {
      sampler.pixels(at, to);
    }
    if (to != out) copy_row(out, to, count * pixel, Store::exact);
  }

  void blend_floats(const Sampler& sampler, const Positions& at, Work& work, std::byte* to) const {
    const graph::Element& element = stage_.output;
    const std::int64_t count = at.count * element.channels;
    std::array<std::byte*, 4> corners{};
    for (std::size_t k = 0; k < 4; ++k)
      corners[k] = element.type == f32 ? raw(work.samples[k].data()) : work.fetched[k].data();
    sampler.corners(at, corners);
    for (std::size_t k = 0; k < 4 && element.type != f32; ++k) {
      reader_for<float>(element.type)(corners[k], count, work.samples[k].data());
    }
    std::array<const float*, 2> weights{work.position[0].data(), work.position[1].data()};
    for (std::size_t axis = 0; axis < 2 && element.channels > 1; ++axis) {
      const hn::Full128<float> d;
      float* const spread = work.samples[4 + axis].data();
      const float* const each = std::exchange(weights[axis], spread);
      for (std::int64_t i = 0, step = element.channels; i < at.count; ++i)
        hn::StoreU(hn::Set(d, each[i]), d, spread + i * step);
    }
    for (std::int64_t i = 0; i < count; i += n) {
      const auto corner = [&](std::size_t k) PIXLANE_INLINE { return load<float>(work.samples[k].data() + i); };
      const F32 down = load<float>(weights[1] + i);
      put(blend(blend(corner(0), corner(2), down), blend(corner(1), corner(3), down), load<float>(weights[0] + i)),
          work.samples[0].data() + i);
    }
    writer_for<float>(element.type)(work.samples[0].data(), {to, count, Store::exact});
  }

  const ops::Sampling& stage_;
  const ops::Warp* warp_;
};

template <class Stage>
KernelPtr make_sampling(const Stage& stage, Inputs /*inputs*/) {
  return std::make_unique<Sampling>(stage);
}

}  // namespace

void add_warp(KernelTable& table) { table.add(make_sampling<ops::Warp>, make_sampling<ops::Remap>); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
