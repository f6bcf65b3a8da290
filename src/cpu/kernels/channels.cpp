// The stages that combine, pick or pass on channels. A row is whole pixels. A gray sum is below 2^31, since the weights
// add up to 2^15.
#include "ops/channels.hpp"

#include "core/stream_copy.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/interleaver.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/pointwise_kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <class T, int Channels>
HWY_INLINE std::array<Vec<T>, 4> load_pixels(const std::byte* from) {
  std::array<Vec<T>, 4> v{};
  const auto* samples = reinterpret_cast<const T*>(from);
  if constexpr (Channels == 2) hn::LoadInterleaved2(tag<T>, samples, v[0], v[1]);
  if constexpr (Channels == 3) hn::LoadInterleaved3(tag<T>, samples, v[0], v[1], v[2]);
  if constexpr (Channels == 4) hn::LoadInterleaved4(tag<T>, samples, v[0], v[1], v[2], v[3]);
  return v;
}

template <class T, int Channels>
constexpr PointwiseKernel::Layout to_one_channel{lanes<T>, 1, {Channels * bytes_of<T>}, bytes_of<T>};

/// The weights of `u8` factor, so that the first products are of bytes: those of red, green, blue and green again.
constexpr std::array<int, 4> inner{3, 5, 9, 7};
constexpr std::array<int, 2> outer{3266, 415};
static_assert(ops::Gray::integer_weights ==
              std::array{inner[0] * outer[0], inner[1] * outer[0] + inner[3] * outer[1], inner[2] * outer[1]});

template <class T, int Channels>
class Gray final : public PointwiseKernel {
 public:
  explicit Gray(int red) : PointwiseKernel(to_one_channel<T, Channels>), red_(red) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t pixels, bool stream) const override {
    const std::byte* const from = in[0];
    const bool swaps = red_ != 0;
    for (std::int64_t x = 0; x < pixels * bytes_of<T>; x += vector_bytes) {
      for (std::int64_t i = 0; i < Channels * vector_bytes; i += line_bytes)
        prefetch(from + x * Channels + i + prefetch_distance);
      auto v = load_pixels<T, Channels>(from + x * Channels);
      if (swaps) std::swap(v[0], v[2]);
      put_output(mix(v[0], v[1], v[2]), out + x, stream);
    }
  }

  static HWY_INLINE F32 mix(F32 r, F32 g, F32 b) {
    constexpr auto w = ops::Gray::float_weights;
    return fused(splat<float>(w[2]), b, fused(splat<float>(w[1]), g, splat<float>(w[0]) * r));
  }

  /// The products are signed, so samples and result are taken less 2^15.
  static HWY_INLINE I16 mix(U16 r, U16 g, U16 b) {
    static constexpr auto w = ops::Gray::integer_weights;
    const I16 middle = splat<std::int16_t>(0x8000);
    const auto centred = [&](U16 v) PIXLANE_INLINE { return as<std::int16_t>(v) ^ middle; };
    const auto sum = [](I16 red_green, I16 blue) PIXLANE_INLINE {
      const I32 part = dot_words(blue, splat<std::int32_t>(w[2]), splat<std::int32_t>(1 << 14));
      return hn::ShiftRight<15>(dot_words(red_green, splat<std::int32_t>(word_pair(w[0], w[1])), part));
    };
    constexpr auto d = tag<std::int16_t>;
    const I32 low = sum(hn::InterleaveLower(centred(r), centred(g)), hn::InterleaveLower(centred(b), middle));
    const I32 high = sum(hn::InterleaveUpper(d, centred(r), centred(g)), hn::InterleaveUpper(d, centred(b), middle));
    return hn::ReorderDemote2To(d, low, high) ^ middle;
  }

#if PIXLANE_NEON
  static HWY_INLINE U8 mix(U8 r, U8 g, U8 b) {
    const auto half = [](uint8x8_t red, uint8x8_t green, uint8x8_t blue) PIXLANE_INLINE {
      const uint16x8_t first = vmlal_u8(vmull_u8(red, vdup_n_u8(inner[0])), green, vdup_n_u8(inner[1]));
      const uint16x8_t second = vmlal_u8(vmull_u8(blue, vdup_n_u8(inner[2])), green, vdup_n_u8(inner[3]));
      const uint32x4_t low = vmlal_n_u16(vmull_n_u16(vget_low_u16(first), outer[0]), vget_low_u16(second), outer[1]);
      const uint32x4_t high = vmlal_high_n_u16(vmull_high_n_u16(first, outer[0]), second, outer[1]);
      return vreinterpretq_u8_u16(vrshrn_high_n_u32(vrshrn_n_u32(low, 15), high, 15));
    };
    return U8(vuzp1q_u8(half(vget_low_u8(r.raw), vget_low_u8(g.raw), vget_low_u8(b.raw)),
                        half(vget_high_u8(r.raw), vget_high_u8(g.raw), vget_high_u8(b.raw))));
  }
#endif

  int red_;
};

/// Spreads each pixel to the bytes R G B G, so that two multiply-adds give the sum.
template <int Channels>
class ByteGray final : public PointwiseKernel {
 public:
  explicit ByteGray(int red) : PointwiseKernel(to_one_channel<std::uint8_t, Channels>) {
    const std::array<int, 4> order{red, 1, 2 - red, 1};
    for (std::size_t last = 0; last < 2; ++last) {
      for (std::size_t i = 0; i < vector_bytes; ++i) {
        const auto pixel = static_cast<std::int64_t>(i) % load_bytes / 4;
        const bool ends_step = last == 1 && static_cast<std::int64_t>(i) >= vector_bytes - load_bytes;
        spread_[last][i] = static_cast<std::uint8_t>((ends_step ? spare_bytes : 0) + pixel * Channels + order[i % 4]);
      }
    }
  }

 private:
  /// The bytes that one shuffle can choose from, and how many of them are left over. The last load of a step starts
  /// that much earlier, so as to end with the step.
  static constexpr std::int64_t load_bytes = HWY_TARGET == HWY_AVX3_DL ? 64 : 16;
  static constexpr std::int64_t spare_bytes = load_bytes / 4 * (4 - Channels);

  template <bool Last>
  static HWY_INLINE U8 spread(const std::byte* from, U8 table) {
    constexpr std::int64_t back = Last ? spare_bytes : 0;
#if HWY_TARGET == HWY_AVX3_DL
    return U8{_mm512_maskz_permutexvar_epi8(~0ULL, table.raw, load<std::uint8_t>(from - back).raw)};
#else
#if HWY_TARGET == HWY_AVX2
    if constexpr (Channels == 3) {
      const auto block = [&](std::int64_t x) PIXLANE_INLINE { return reinterpret_cast<const __m128i*>(from + x); };
      return hn::TableLookupBytes(U8{_mm256_loadu2_m128i(block(12 - back), block(0))}, table);
    }
#endif
    return hn::TableLookupBytes(load<std::uint8_t>(from - back), table);
#endif
  }

  void run_steps(const Sources& in, std::byte* out, std::int64_t pixels, bool stream) const override {
    constexpr std::int64_t quarter = vector_bytes / 4 * Channels;
    const U8 table = load<std::uint8_t>(spread_[0].data());
    const U8 last_table = load<std::uint8_t>(spread_[1].data());
    const auto sum = [](U8 v) PIXLANE_INLINE {
      const I16 pairs = dot_bytes(v, splat<std::int32_t>(inner[0] | inner[1] << 8 | inner[2] << 16 | inner[3] << 24));
      return hn::ShiftRight<14>(dot_words(pairs, splat<std::int32_t>(word_pair(outer[0], outer[1]))));
    };
    const std::byte* from = in[0];
    for (std::int64_t x = 0; x < pixels; x += vector_bytes, from += 4 * quarter) {
      PIXLANE_UNROLL
      for (std::int64_t i = 0; i < 4 * quarter; i += line_bytes) prefetch(from + i + prefetch_distance);
      const auto part = [&](int i) PIXLANE_INLINE { return sum(spread<false>(from + i * quarter, table)); };
      const I32 last = sum(spread<true>(from + 3 * quarter, last_table));
      put_output(narrow<true>(part(0), part(1), part(2), last), out + x, stream);
    }
  }

  std::array<std::array<std::uint8_t, vector_bytes>, 2> spread_{};
};

template <class T, int Channels>
class Pick final : public PointwiseKernel {
 public:
  explicit Pick(int channel) : PointwiseKernel(to_one_channel<T, Channels>) {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      places_[i] = static_cast<std::uint8_t>(
          (i / sizeof(T) * Channels + static_cast<std::size_t>(channel)) * sizeof(T) + i % sizeof(T));
    }
  }

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t pixels, bool stream) const override {
    const std::byte* const from = in[0];
    [[maybe_unused]] const U8 places = load<std::uint8_t>(places_.data());
    // Each block of the result takes its bytes from as many blocks as there are channels.
    [[maybe_unused]] std::array<U8, Channels> in_blocks;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<Channels>([&](auto k) PIXLANE_INLINE {
      const U8 place = hn::LoadDup128(tag<std::uint8_t>, places_.data()) - splat<std::uint8_t>(k * block_bytes);
      in_blocks[k] = hn::IfThenElse(place < splat<std::uint8_t>(block_bytes), place, splat<std::uint8_t>(0x80));
    });
    for (std::int64_t x = 0; x < pixels * bytes_of<T>; x += vector_bytes) {
#if HWY_TARGET == HWY_AVX3_DL
      const auto part = [&](int i)
                            PIXLANE_INLINE { return load<std::uint8_t>(from + x * Channels + i * vector_bytes).raw; };
      const __m512i low = _mm512_permutex2var_epi8(part(0), places.raw, part(1));
      const __m512i high = Channels == 2 ? low : _mm512_permutex2var_epi8(part(2), places.raw, part(Channels - 1));
      put_output(U8{_mm512_mask_blend_epi8(_mm512_movepi8_mask(places.raw), low, high)}, out + x, stream);
#else
      U8 samples = splat<std::uint8_t>(0);
      unrolled<Channels>([&](auto k) PIXLANE_INLINE {
        if (k * vector_bytes % line_bytes == 0) prefetch(from + x * Channels + k * vector_bytes + prefetch_distance);
        const U8 part = load_blocks(from + x * Channels + k * block_bytes, Channels * block_bytes);
        samples |= hn::TableLookupBytesOr0(part, in_blocks[k]);
      });
      put_output(samples, out + x, stream);
#endif
    }
  }

  /// For each byte of a vector of the channel, its place among the pixels' bytes.
  std::array<std::uint8_t, vector_bytes> places_{};
};

template <class T, int Channels>
class Interleave final : public PointwiseKernel {
 public:
  Interleave() : PointwiseKernel({lanes<T>, 1, {size, size, size, size}, Channels * size}) {}

 private:
  static constexpr std::int64_t size = bytes_of<T>;

  void run_steps(const Sources& sources, std::byte* out, std::int64_t pixels, bool stream) const override {
    const Sources in = sources;
    const auto store_three = interleaver_.loaded();
    for (std::int64_t x = 0; x < pixels * size; x += vector_bytes) {
      const auto v = [&](std::size_t i) PIXLANE_INLINE { return load<T>(in[i] + x); };
      auto* to = reinterpret_cast<T*>(out + x * Channels);
      if constexpr (Channels == 2) hn::StoreInterleaved2(v(0), v(1), tag<T>, to);
      if constexpr (Channels == 3) store_three(v(0), v(1), v(2), raw(to), stream);
      if constexpr (Channels == 4) hn::StoreInterleaved4(v(0), v(1), v(2), v(3), tag<T>, to);
    }
  }

  Interleaver<T> interleaver_;
};

class Copy final : public Kernel {
 public:
  explicit Copy(int pixel_bytes) : pixel_bytes_(pixel_bytes) {}

  void run(const Band& band) const override {
    const std::int64_t bytes = band.width * pixel_bytes_;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      if (band.out[r] == band.inputs[0][r]) continue;
      if (band.store == Store::stream) {
        stream_copy(band.out[r], band.inputs[0][r], bytes);
      } else {
        std::memcpy(band.out[r], band.inputs[0][r], static_cast<std::size_t>(bytes));
      }
    }
  }

 private:
  int pixel_bytes_;
};

/// For kernels that only move samples.
template <template <class, int> class Mover, class... Arguments>
KernelPtr make_mover(const graph::Element& pixel, Arguments... arguments) {
  const auto of = [&]<class T>(T) -> KernelPtr {
    if (pixel.channels == 2) return std::make_unique<Mover<T, 2>>(arguments...);
    if (pixel.channels == 3) return std::make_unique<Mover<T, 3>>(arguments...);
    return std::make_unique<Mover<T, 4>>(arguments...);
  };
  if (size_of(pixel.type) == 1) return of(std::uint8_t{});
  return size_of(pixel.type) == 2 ? of(std::uint16_t{}) : of(std::uint32_t{});
}

template <int Channels>
KernelPtr make_gray(Type type, int red) {
  // Arm parts the channels as it loads them.
  using OnBytes = std::conditional_t<PIXLANE_NEON, Gray<std::uint8_t, Channels>, ByteGray<Channels>>;
  if (type == u8) return std::make_unique<OnBytes>(red);
  if (type == u16) return std::make_unique<Gray<std::uint16_t, Channels>>(red);
  return std::make_unique<Gray<float, Channels>>(red);
}

KernelPtr make_brightness(const ops::Gray& stage, Inputs inputs) {
  return (inputs[0].channels == 3 ? make_gray<3> : make_gray<4>)(inputs[0].type, stage.red);
}

KernelPtr make_copy(const ops::Copy& /*stage*/, Inputs inputs) {
  return std::make_unique<Copy>(inputs[0].pixel_bytes());
}

KernelPtr make_pick(const ops::PickChannel& stage, Inputs inputs) {
  return inputs[0].channels > 1 ? make_mover<Pick>(inputs[0], stage.channel) : make_copy({}, inputs);
}

KernelPtr make_interleave(const ops::Interleave& stage, Inputs /*inputs*/) {
  return make_mover<Interleave>(stage.output);
}

}  // namespace

void add_channels(KernelTable& table) { table.add(make_brightness, make_copy, make_pick, make_interleave); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
