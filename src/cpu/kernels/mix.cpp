// The kernel of color_matrix. Pixels become floats a chunk at a time, and a vector holds one channel of several.
#include "ops/mix.hpp"

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <std::size_t In, std::size_t Out>
void mix(const ops::ColorMatrix& stage, const float* from, std::int64_t pixels, float* to) {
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

}  // namespace

KernelPtr make_mix(const graph::Stage& stage, Inputs inputs) {
  const auto* matrix = stage.as<ops::ColorMatrix>();
  return matrix != nullptr ? std::make_unique<ColorMatrix>(*matrix, inputs[0]) : nullptr;
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
