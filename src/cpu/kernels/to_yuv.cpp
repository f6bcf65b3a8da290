// RGB to the rows of NV12 and I420. A lane is a pixel, whose bytes are shuffled out of a block of four pixels. The sums
// are 32 bits, as ops::RgbToYuv bounds them.
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "ops/yuv.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <std::int64_t Channels>
class RgbToYuv final : public Kernel {
 public:
  explicit RgbToYuv(const ops::RgbToYuv& stage) : stage_(stage) {}

  void run(const Band& band) const override {
    const std::int64_t height = band.input_size.height;
    const std::int64_t half = band.width / 2;
    for (std::int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      std::byte* const out = band.out[y - band.rows.begin];
      const auto pair = [&](std::int64_t row) { return Pair{band.whole.row(2 * row), band.whole.row(2 * row + 1)}; };
      if (y < height) {
        luma(band.whole.row(y), {out, band.width, band.store});
      } else if (!stage_.is_planar) {
        (this->*(stage_.averages ? &RgbToYuv::both<true> : &RgbToYuv::both<false>))(pair(y - height),
                                                                                    {out, half, Store::exact});
      } else {
        for (const std::int64_t side : {0, 1}) {
          const std::int64_t index = 2 * (y - height) + side;
          (this->*(stage_.averages ? &RgbToYuv::one<true> : &RgbToYuv::one<false>))(
              pair(index % (height / 2)), stage_.weights[index < height / 2 ? 1 : 2],
              {out + side * half, half, Store::exact});
        }
      }
    }
  }

 private:
  static constexpr std::int64_t n = lanes<std::int32_t>;
  using Colours = std::array<I32, 3>;
  using Pair = std::array<const std::byte*, 2>;

  /// The pixels of a step from a row that is the caller's memory: in place, or as a copy near its end.
  template <std::int64_t Pixels>
  class Run {  // NOLINT(cppcoreguidelines-pro-type-member-init)
   public:
    HWY_INLINE const std::byte* at(const std::byte* row, std::int64_t x, std::int64_t width, std::int64_t skipped = 0) {
      // Past the row's end, it asks for the row that comes `skipped` bytes later.
      const std::int64_t ahead = x * Channels + std::min(prefetch_distance, width * Channels);
      unrolled<(Pixels * Channels + line_bytes - 1) / line_bytes>([&](auto line) PIXLANE_INLINE {
        prefetch(row + ahead + (ahead >= width * Channels ? skipped : 0) + line * line_bytes);
      });
      if (HWY_LIKELY(x + Pixels + 2 <= width)) return row + x * Channels;
      copy_ = {};
      std::memcpy(copy_.data(), row + x * Channels, static_cast<std::size_t>(std::min(width - x, Pixels) * Channels));
      return copy_.data();
    }

   private:
    std::array<std::byte, Pixels * Channels + block_bytes> copy_;
  };

  /// `place(k)` is where each block has its pixel `k`.
  template <class Place>
  static HWY_INLINE Colours colours_of(U8 bytes, const Place& place) {
    const auto channel = [&](int c) PIXLANE_INLINE {
      return as<std::int32_t>(hn::TableLookupBytesOr0(
          bytes, block_pattern([=](int i) { return i % 4 == 0 ? place(i / 4) * Channels + c : 0x80; })));
    };
    return {channel(0), channel(1), channel(2)};
  }

  /// Of `2 n` pixels in two rows.
  template <bool Averages>
  static HWY_INLINE Colours shared_colours(const Pair& from, std::int64_t x) {
    if constexpr (!Averages) {
      // The third and fourth pixels that count take the places of two that do not.
      const auto blocks = [&](std::int64_t first)
                              PIXLANE_INLINE { return load_blocks(from[0] + (x + first) * Channels, 8 * Channels); };
      const U8 is_later = block_pattern([](int i) { return i / Channels % 2 * 255; });
      return colours_of(hn::IfThenElse(hn::MaskFromVec(is_later), blocks(3), blocks(0)),
                        [](int pixel) { return pixel % 2 * 2 + pixel / 2; });
    }
    // Each two pixels become the four words of a red, green and blue.
    const auto words = [&](std::int64_t first) PIXLANE_INLINE {
      const U8 places = block_pattern([](int i) { return (i / 8 * 2 + i % 2) * Channels + i % 8 / 2; });
      I16 sums = splat<std::int16_t>(0);
      unrolled<2>([&](auto row) PIXLANE_INLINE {
        add_byte_neighbours(
            sums, hn::TableLookupBytes(load_blocks(from[row] + (x + first) * Channels, 4 * Channels), places));
      });
      return as<std::int32_t>(sums);
    };
    const I32 left = words(0);
    const I32 right = words(n);
    const I32 red_green = hn::ConcatEven(tag<std::int32_t>, right, left);
    const I32 low = splat<std::int32_t>(0xFFFF);
    return {red_green & low, hn::ShiftRight<16>(red_green), hn::ConcatOdd(tag<std::int32_t>, right, left) & low};
  }

  template <bool Averages>
  static HWY_INLINE I32 weighted(const Colours& colours, const ops::RgbToYuv::Weights& weights) {
    I32 sum = splat<std::int32_t>(weights[3] * (Averages ? 4 : 1));
    unrolled<3>([&](auto c) PIXLANE_INLINE { sum += colours[c] * splat<std::int32_t>(weights[c]); });
    return hn::ShiftRight<ops::YuvToRgb::bits + (Averages ? 2 : 0)>(sum);
  }

  void luma(const std::byte* row, Target target) const {
    const ops::RgbToYuv::Weights weights = stage_.weights[0];
    Run<4 * n> run;
    sweep<std::uint8_t, 4 * n>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      const std::byte* const from = run.at(row, x, target.count);
      const auto part = [&](int i) PIXLANE_INLINE {
        return weighted<false>(colours_of(load_blocks(from + i * n * Channels, 4 * Channels), std::identity()),
                               weights);
      };
      put(narrow(part(0), part(1), part(2), part(3)), to, stream);
    });
  }

  /// One row of U or of V.
  template <bool Averages>
  void one(const Pair& rows, ops::RgbToYuv::Weights weights, Target target) const {
    std::array<Run<8 * n>, 2> runs;
    sweep<std::uint8_t, 4 * n>(target, [&](std::int64_t x, std::byte* to, bool /*stream*/) PIXLANE_INLINE {
      const Pair from{runs[0].at(rows[0], 2 * x, 2 * target.count, rows[1] - rows[0]),
                      Averages ? runs[1].at(rows[1], 2 * x, 2 * target.count, rows[1] - rows[0]) : nullptr};
      const auto part = [&](int i) PIXLANE_INLINE {
        return weighted<Averages>(shared_colours<Averages>(from, 2 * n * i), weights);
      };
      put(narrow(part(0), part(1), part(2), part(3)), to);
    });
  }

  /// One row of both, whose target counts pairs.
  template <bool Averages>
  void both(const Pair& rows, Target target) const {
    const std::array weights = stage_.weights;
    std::array<Run<4 * n>, 2> runs;
    sweep<std::uint16_t, 2 * n>(target, [&](std::int64_t x, std::byte* to, bool /*stream*/) PIXLANE_INLINE {
      const Pair from{runs[0].at(rows[0], 2 * x, 2 * target.count, rows[1] - rows[0]),
                      Averages ? runs[1].at(rows[1], 2 * x, 2 * target.count, rows[1] - rows[0]) : nullptr};
      const Colours left = shared_colours<Averages>(from, 0);
      const Colours right = shared_colours<Averages>(from, 2 * n);
      const auto plane = [&](std::size_t k) PIXLANE_INLINE {
        return hn::Min(narrow(weighted<Averages>(left, weights[k]), weighted<Averages>(right, weights[k])),
                       splat<std::int16_t>(255));
      };
      put(plane(1) | hn::ShiftLeft<8>(plane(2)), to);
    });
  }

  const ops::RgbToYuv& stage_;
};

KernelPtr make_rgb_to_yuv(const ops::RgbToYuv& stage, Inputs inputs) {
  if (inputs[0].channels == 3) return std::make_unique<RgbToYuv<3>>(stage);
  return std::make_unique<RgbToYuv<4>>(stage);
}

}  // namespace

void add_to_yuv(KernelTable& table) { table.add(make_rgb_to_yuv); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
