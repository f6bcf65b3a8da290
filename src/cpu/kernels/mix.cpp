// The kernels of color_matrix, in which a vector holds one channel of several pixels as floats. For `u8` with sums that
// fit 32 bits, each block of a vector shuffles four pixels apart and together. Others become floats a chunk at a time.
#include "ops/mix.hpp"

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <std::size_t In, std::size_t Out>
void mix(const ops::ColorMatrix& stage, const float* from, std::int64_t pixels, float* to) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the stores might alias the original
  const ops::ColorMatrix own = stage;
  constexpr auto d = tag<float>;
  for (std::int64_t x = 0; x < pixels; x += lanes<float>, from += In * lanes<float>, to += Out * lanes<float>) {
    std::array<F32, 4> v{};
    if constexpr (In == 1) v[0] = hn::LoadU(d, from);
    if constexpr (In == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
    if constexpr (In == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    if constexpr (In == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
    if (In >= 3 && own.is_bgr) std::swap(v[0], v[2]);
    const auto channel = [&](std::size_t i) PIXLANE_INLINE {
      F32 sum = splat<float>(own.offsets[i]);
      unrolled<In>([&](auto j) PIXLANE_INLINE { sum = fused(splat<float>(own.weights[i][j]), v[j], sum); });
      return sum;
    };
    if constexpr (Out == 1) hn::StoreU(channel(0), d, to);
    if constexpr (Out == 2) hn::StoreInterleaved2(channel(0), channel(1), d, to);
    if constexpr (Out == 3) hn::StoreInterleaved3(channel(0), channel(1), channel(2), d, to);
    if constexpr (Out == 4) hn::StoreInterleaved4(channel(0), channel(1), channel(2), channel(3), d, to);
  }
}

using Mix = void (*)(const ops::ColorMatrix&, const float*, std::int64_t, float*);

template <std::size_t In>
constexpr std::array<Mix, 4> mixes_from{mix<In, 1>, mix<In, 2>, mix<In, 3>, mix<In, 4>};
constexpr std::array mixes{mixes_from<1>, mixes_from<2>, mixes_from<3>, mixes_from<4>};

class ColorMatrix final : public Kernel {
 public:
  ColorMatrix(const ops::ColorMatrix& stage, const graph::Element& input)
      : stage_(stage),
        input_(input),
        mix_(mixes.data()[input.channels - 1].data()[stage.output.channels - 1]),
        reader_(reader_for<float>(input.type)),
        writer_(writer_for<float>(input.type)) {}

  void run(const Band& band) const override {
    constexpr std::int64_t chunk = chunk_samples / 2;
    using Floats = std::array<float, 4 * (chunk + line_bytes) + line_bytes>;
    alignas(line_bytes) std::array<Floats, 2> floats;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const std::int64_t pixel = stage_.output.pixel_bytes();
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      // Streamed chunks meet at cache lines, if any pixel starts at one.
      std::int64_t head = 0;
      while (band.store == Store::stream && head < line_bytes && bytes_to_line(band.out[r] + head * pixel) != 0) ++head;
      for (std::int64_t x = 0, count = 0; x < band.width; x += count) {
        count = std::min(x == 0 ? head + chunk : chunk, band.width - x);
        const std::int64_t samples = count * input_.channels;
        reader_(band.inputs[0][r] + x * input_.pixel_bytes(), samples, floats[0].data());
        // Stray denormals in the spare lanes would be slow.
        if (count % lanes<float> != 0) std::fill_n(floats[0].data() + samples, 4 * lanes<float>, 0);
        mix_(stage_, floats[0].data(), count, floats[1].data());
        writer_(floats[1].data(), {band.out[r] + x * pixel, count * stage_.output.channels, band.store});
      }
    }
  }

 private:
  const ops::ColorMatrix& stage_;
  graph::Element input_;
  Mix mix_;
  Reader reader_;
  Writer writer_;
};

/// The vectors that go side by side, to hide the latency of their multiply-adds. They have a block of pixels at least,
/// so that in place no store reaches input that is still to be read.
constexpr std::int64_t parts = std::max<std::int64_t>(2, block_bytes / lanes<float>);

/// For each channel of the input, the shuffle that widens it in four pixels.
using Partings = std::array<Pattern, 4>;

/// For whole `parts` of pixels. It reads and writes up to a block more.
template <int In, int Out>
void mix_bytes(const ops::ColorMatrix& stage, const Partings& partings, const std::byte* from, std::int64_t pixels,
               std::byte* to) {
  // The stores might alias the originals.
  const auto weights = stage.weights;
  const auto offsets = stage.offsets;
  std::array<U8, In> apart;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  unrolled<In>([&](auto j) PIXLANE_INLINE { apart[j] = hn::LoadDup128(tag<std::uint8_t>, partings[j].data()); });
  const U8 together = block_pattern([](int i) { return (i % Out * 4 + i / Out) % block_bytes; });
  using Sums = std::array<std::array<F32, Out>, parts>;
  const auto sums_at = [&](std::int64_t x) PIXLANE_INLINE {
    prefetch(from + x * In + short_prefetch_distance);
    std::array<U8, parts> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    Sums sums;                    // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<parts>([&](auto p) PIXLANE_INLINE { bytes[p] = load_blocks(from + (x + p * lanes<float>)*In, 4 * In); });
    unrolled<In * parts>([&](auto k) PIXLANE_INLINE {
      constexpr std::size_t j = k / parts;
      constexpr std::size_t p = k % parts;
      const F32 term = hn::ConvertTo(tag<float>, as<std::int32_t>(hn::TableLookupBytesOr0(bytes[p], apart[j])));
      unrolled<Out>([&](auto i) PIXLANE_INLINE {
        sums[p][i] = in_turn(fused(splat<float>(weights[i][j]), term, j == 0 ? splat<float>(offsets[i]) : sums[p][i]));
      });
    });
    return sums;
  };
  const auto put_sums = [&](const Sums& sums, std::int64_t x) PIXLANE_INLINE {
    __builtin_prefetch(to + x * Out + short_prefetch_distance, 1);
    unrolled<parts>([&](auto p) PIXLANE_INLINE {
      const auto channel = [&](std::size_t i)
                               PIXLANE_INLINE { return nearest(sums[p][std::min<std::size_t>(i, Out - 1)]); };
      const auto words = [&](std::size_t i) PIXLANE_INLINE {
        return hn::ReorderDemote2To(tag<std::int16_t>, channel(i), channel(i + 1));
      };
      put_blocks(hn::TableLookupBytes(narrow_blocks({words(0), words(2)}), together), to + (x + p * lanes<float>)*Out,
                 4 * Out);
    });
  };
  if (pixels == 0) return;
  // Sums are stored a step late, when they are ready. Else their last steps would fill the core's scheduler.
  constexpr std::int64_t step = parts * lanes<float>;
  Sums waiting = sums_at(0);
  for (std::int64_t x = step; x < pixels; x += step) {
    const Sums next = sums_at(x);
    put_sums(waiting, x - step);
    waiting = next;
  }
  put_sums(waiting, round_up(pixels, step) - step);
}

using ByteMix = void (*)(const ops::ColorMatrix&, const Partings&, const std::byte*, std::int64_t, std::byte*);

template <int In>
constexpr std::array<ByteMix, 4> byte_mixes_from{mix_bytes<In, 1>, mix_bytes<In, 2>, mix_bytes<In, 3>,
                                                 mix_bytes<In, 4>};
constexpr std::array byte_mixes{byte_mixes_from<1>, byte_mixes_from<2>, byte_mixes_from<3>, byte_mixes_from<4>};

class ByteColorMatrix final : public Kernel {
 public:
  ByteColorMatrix(const ops::ColorMatrix& stage, int channels)
      : stage_(stage), in_(channels), mix_(byte_mixes.data()[channels - 1].data()[stage.output.channels - 1]) {
    for (int j = 0; j < channels; ++j) {
      const int channel = stage.is_bgr && j < 3 ? 2 - j : j;
      for (int i = 0; std::uint8_t & place : partings_.data()[j]) {
        place = static_cast<std::uint8_t>(i % 4 == 0 ? i / 4 * channels + channel : 0x80);
        ++i;
      }
    }
  }

  static bool suits(const ops::ColorMatrix& stage) {
    const auto is_small = [](float value) { return std::abs(value) < 0x1p20F; };
    return stage.output.type == u8 && std::ranges::all_of(stage.offsets, is_small) &&
           std::ranges::all_of(stage.weights, [&](const auto& row) { return std::ranges::all_of(row, is_small); });
  }

  void run(const Band& band) const override {
    const std::int64_t out = stage_.output.channels;
    // The rows may end the caller's memory, so their last pixels are copied. Arithmetic is the bound, so streaming
    // would only add a copy.
    const std::int64_t inner = std::max<std::int64_t>(band.width - block_bytes, 0) & -(parts * lanes<float>);
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      std::array<std::byte, 4 * line_bytes> last{};
      std::array<std::byte, 4 * line_bytes> made;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      copy_row(last.data(), band.inputs[0][r] + inner * in_, (band.width - inner) * in_, Store::exact);
      mix_(stage_, partings_, band.inputs[0][r], inner, band.out[r]);
      mix_(stage_, partings_, last.data(), band.width - inner, made.data());
      copy_row(band.out[r] + inner * out, made.data(), (band.width - inner) * out, Store::exact);
    }
  }

 private:
  const ops::ColorMatrix& stage_;
  std::int64_t in_;
  ByteMix mix_;
  Partings partings_{};
};

KernelPtr make_mix(const ops::ColorMatrix& stage, Inputs inputs) {
  if (ByteColorMatrix::suits(stage)) return std::make_unique<ByteColorMatrix>(stage, inputs[0].channels);
  return std::make_unique<ColorMatrix>(stage, inputs[0]);
}

}  // namespace

void add_mix(KernelTable& table) { table.add(make_mix); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
