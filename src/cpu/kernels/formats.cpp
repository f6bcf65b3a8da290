// YUV and packed samples. A unit of a row is a group of pixels that share bytes. YUV's 31-bit
// sums are kept as two words each, so that a vector holds twice as many and no lane needs widening.
#include "ops/formats.hpp"

#include "core/encoding.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/interleaver.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/pointwise_kernel.hpp"
#include "ops/yuv.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE I16 even_bytes(U8 v) { return as<std::int16_t>(v) & splat<std::int16_t>(0xFF); }
HWY_INLINE I16 odd_bytes(U8 v) { return as<std::int16_t>(hn::ShiftRight<8>(as<std::uint16_t>(v))); }

/// `high * 65536 + low`, where `low` is unsigned.
struct Wide {
  I16 high;
  I16 low;
};

/// A weight whose `low` is signed.
struct Weight {
  explicit Weight(std::int32_t weight)
      : high(splat<std::int16_t>((weight + 0x8000) >> 16)), low(splat<std::int16_t>(weight)) {}
  HWY_INLINE Wide times(I16 v) const { return {v * high + hn::MulHigh(v, low), v * low}; }

  I16 high;
  I16 low;
};

/// Two lows carry if one, `raised`, is greater than the other, `turned`, as signed words.
HWY_INLINE I16 raised(I16 low) { return low ^ splat<std::int16_t>(0x8000); }
HWY_INLINE I16 turned(I16 low) { return low ^ splat<std::int16_t>(0x7FFF); }
HWY_INLINE I16 plus_carry(I16 highs, I16 raised_low, I16 turned_low) {
#if HWY_TARGET <= HWY_AVX3
  return I16{_mm512_mask_add_epi16(highs.raw, (raised_low > turned_low).raw, highs.raw, _mm512_set1_epi16(1))};
#else
  return highs - hn::VecFromMask(tag<std::int16_t>, raised_low > turned_low);
#endif
}

template <Format F>
class YuvToRgb final : public PointwiseKernel {
 public:
  explicit YuvToRgb(const ops::YuvToRgb& stage)
      : PointwiseKernel({lanes<std::int16_t>, 1, {is_420(F) ? 2 : 4, F == Format::i420 ? 1 : 2, 1}, 6, 1, is_420(F)}),
        weights_(stage.weights) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t pairs, bool stream) const override {
    run_rows<1>(in, out, {}, pairs, stream);
  }

  void run_twin_steps(const Sources& in, std::byte* out, Twin twin, std::int64_t pairs, bool stream) const override {
    if constexpr (is_420(F)) run_rows<2>(in, out, twin, pairs, stream);
  }

  template <std::size_t Rows>
  HWY_INLINE void run_rows(const Sources in, std::byte* out, Twin twin, std::int64_t pairs, bool stream) const {
    const U8 black = splat<std::uint8_t>(weights_.black);
    const Weight luma(weights_.luma);
    const Weight red_v(weights_.red_v);
    const Weight green_u(weights_.green_u);
    const Weight green_v(weights_.green_v);
    const Weight blue_u(weights_.blue_u);
    const auto store = interleaver_.loaded();
    for (std::int64_t x = 0; x < 2 * pairs; x += vector_bytes) {
      U8 y;
      U8 uv;
      if constexpr (!is_420(F)) {
        const U8 parted = block_pattern([](int i) { return i % 8 * 2 + (i / 8 + (F == Format::yuyv ? 0 : 1)) % 2; });
        const auto half = [&](std::int64_t first) PIXLANE_INLINE {
          return as<std::uint64_t>(hn::TableLookupBytes(load_blocks(in[0] + 2 * x + first, 2 * block_bytes), parted));
        };
        y = as<std::uint8_t>(hn::InterleaveLower(half(0), half(block_bytes)));
        uv = as<std::uint8_t>(hn::InterleaveUpper(tag<std::uint64_t>, half(0), half(block_bytes)));
      } else {
        y = load<std::uint8_t>(in[0] + x);
        uv = F != Format::i420 ? load<std::uint8_t>(in[1] + x) : y;
      }
      const I16 middle = splat<std::int16_t>(128);
      const I16 u = (F == Format::i420 ? load_as<std::int16_t, std::uint8_t>(in[1] + x / 2)
                                       : (F == Format::nv21 ? odd_bytes(uv) : even_bytes(uv))) -
                    middle;
      const I16 v = (F == Format::i420 ? load_as<std::int16_t, std::uint8_t>(in[2] + x / 2)
                                       : (F == Format::nv21 ? even_bytes(uv) : odd_bytes(uv))) -
                    middle;
      const Wide a = green_u.times(u);
      const Wide b = green_v.times(v);
      std::array chromas{red_v.times(v), Wide{plus_carry(a.high + b.high, raised(a.low), turned(b.low)), a.low + b.low},
                         blue_u.times(u)};
      // With the half that rounds the sum.
      unrolled<3>([&](auto c) PIXLANE_INLINE {
        chromas[c] = {held(chromas[c].high + splat<std::int16_t>(8)), turned(chromas[c].low)};
      });
      unrolled<Rows>([&](auto r) PIXLANE_INLINE {
        const U8 samples = hn::SaturatedSub(r == 0 ? y : load<std::uint8_t>(in[0] + twin.first_input + x), black);
        const Wide even = luma.times(even_bytes(samples));
        const Wide odd = luma.times(odd_bytes(samples));
        const auto channel = [&](Wide chroma) PIXLANE_INLINE {
          const auto of = [&](Wide own) PIXLANE_INLINE {
            return hn::ShiftRight<ops::YuvToRgb::bits - 16>(
                plus_carry(own.high + chroma.high, raised(own.low), chroma.low));
          };
          return narrow_blocks({of(even), of(odd)});
        };
        store(channel(chromas[0]), channel(chromas[1]), channel(chromas[2]), out + (r == 0 ? 0 : twin.output) + 3 * x,
              stream);
      });
    }
  }

  ops::YuvToRgb::Weights weights_;
  Interleaver<std::uint8_t, true> interleaver_;
};

class YuyvLuma final : public PointwiseKernel {
 public:
  explicit YuyvLuma(bool is_second) : PointwiseKernel({vector_bytes, 1, {2}, 1}), is_second_(is_second) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t pixels, bool stream) const override {
    const std::byte* const from = in[0];
    const U8 picks = block_pattern([&](int i) { return i % 2 == 0 ? i + (is_second_ ? 1 : 0) : 0x80; });
    for (std::int64_t x = 0; x < pixels; x += vector_bytes) {
      const auto half = [&](std::int64_t at) PIXLANE_INLINE {
        return as<std::int16_t>(hn::TableLookupBytesOr0(load<std::uint8_t>(from + 2 * x + at), picks));
      };
      put_output(narrow(Words{half(0), half(vector_bytes)}), out + x, stream);
    }
  }

  bool is_second_;
};

/// A vector whose 16-byte block `k` is at `address(first + k)`.
template <class D, class Address>
HWY_INLINE hn::Vec<D> blocks_at(D d, std::int64_t first, const Address& address) {
  constexpr std::int64_t blocks = hn::MaxLanes(D{}) / 16;
  if constexpr (blocks == 1) {
    return hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(address(first)));
  } else {
    return hn::Combine(d, blocks_at(hn::Half<D>{}, first + blocks / 2, address),
                       blocks_at(hn::Half<D>{}, first, address));
  }
}

/// Each block of eight pixels shuffles two bytes into each word, and a multiplication brings the pixel's bits to the
/// top. A step is two vectors, and its last block is loaded so as to end with it.
template <std::int64_t BlockBytes, bool Split>
class Unpack final : public PointwiseKernel {
 public:
  explicit Unpack(const ops::Unpack& stage)
      : PointwiseKernel(layout_for(group_of(stage.format, 0))), bits_(stage.bits()) {
    for (std::size_t i = 0; i < 2 * words; ++i) {
      const auto block = static_cast<std::int64_t>(i / 8);
      const auto pixel = static_cast<int>(i % 8);
      const std::int64_t first = block * BlockBytes - start_of(block) + (Split ? pixel / 2 * 3 : pixel * bits_ / 8);
      const std::int64_t low = Split ? first + 1 : first;
      const std::int64_t high = Split ? first + pixel % 2 * 2 : first + 1;
      shuffles_[i] = static_cast<std::uint16_t>(low | high << 8);
      lifts_[i] =
          static_cast<std::uint16_t>(1 << (Split ? 24 - bits_ - pixel % 2 * 4 : 16 - bits_ - pixel * bits_ % 8));
    }
  }

 private:
  static constexpr std::size_t words = lanes<std::uint16_t>;
  static constexpr std::int64_t step_bytes = 2 * vector_bytes / 16 * BlockBytes;

  static constexpr std::int64_t start_of(std::int64_t block) { return std::min(block * BlockBytes, step_bytes - 16); }
  static Layout layout_for(PlaneGroup group) {
    return {vector_bytes / group.across, 1, {group.bytes}, 2 * std::int64_t{group.across}, group.across / 2};
  }

  void run_steps(const Sources& in, std::byte* out, std::int64_t groups, bool stream) const override {
    const std::array shuffles{load<std::uint8_t>(shuffles_.data()), load<std::uint8_t>(shuffles_.data() + words)};
    const U16 lifts = load<std::uint16_t>(lifts_.data());
    const int bits = bits_;
    const std::byte* from = in[0];
    for (std::byte* const end = out + groups * layout().output_bytes; out != end;
         out += 2 * vector_bytes, from += step_bytes) {
      prefetch(from + prefetch_distance);
      unrolled<2>([&](auto half) PIXLANE_INLINE {
        const U8 bytes = blocks_at(tag<std::uint8_t>, half * vector_bytes / 16,
                                   [&](std::int64_t block) PIXLANE_INLINE { return from + start_of(block); });
        const U16 v = as<std::uint16_t>(hn::TableLookupBytes(bytes, shuffles[half]));
        U16 samples = hn::ShiftRightSame(v * lifts, Split ? 24 - bits : 16 - bits);
        if constexpr (Split) samples |= hn::ShiftLeftSame(hn::ShiftRight<8>(v), bits - 8);
        put_output(samples, out + half * vector_bytes, stream);
      });
    }
  }

  int bits_;
  std::array<std::uint16_t, 2 * words> shuffles_{};
  std::array<std::uint16_t, 2 * words> lifts_{};
};

KernelPtr make_yuv_to_rgb(const ops::YuvToRgb& stage, Inputs /*inputs*/) {
  if (stage.format == Format::nv12) return std::make_unique<YuvToRgb<Format::nv12>>(stage);
  if (stage.format == Format::i420) return std::make_unique<YuvToRgb<Format::i420>>(stage);
  if (stage.format == Format::nv21) return std::make_unique<YuvToRgb<Format::nv21>>(stage);
  if (stage.format == Format::uyvy) return std::make_unique<YuvToRgb<Format::uyvy>>(stage);
  return std::make_unique<YuvToRgb<Format::yuyv>>(stage);
}

KernelPtr make_yuyv_luma(const ops::YuyvLuma& stage, Inputs /*inputs*/) {
  return std::make_unique<YuyvLuma>(stage.is_second);
}

KernelPtr make_unpack(const ops::Unpack& stage, Inputs /*inputs*/) {
  if (stage.is_split()) return std::make_unique<Unpack<12, true>>(stage);
  if (stage.bits() == 12) return std::make_unique<Unpack<12, false>>(stage);
  return std::make_unique<Unpack<10, false>>(stage);
}

}  // namespace

void add_formats(KernelTable& table) { table.add(make_yuv_to_rgb, make_yuyv_luma, make_unpack); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
