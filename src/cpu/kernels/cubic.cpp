// The four pixels of a block's row lie side by side in one or two vectors, so a block first adds up down its columns.
// The four sums of a pixel then add up with a lane for each channel, or for each pixel if there is one channel.
#include "cpu/kernels/cubic.hpp"

#include "cpu/kernels/convert.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Weights = std::array<std::array<float, most_cubic_pixels>, 4>;

void find_weights(const float* rests, std::int64_t count, Weights& weights) {
  const F32 one = splat<float>(1);
  const auto outer = [](F32 t, F32 u) PIXLANE_INLINE { return (splat<float>(-0.75) * t) * (u * u); };
  const auto inner = [&](F32 t) PIXLANE_INLINE {
    return fused(fused(splat<float>(1.25), t, splat<float>(-2.25)), t * t, one);
  };
  for (std::int64_t i = 0; i < count; i += lanes<float>) {
    const F32 t = load<float>(rests + i);
    const F32 u = one - t;
    put(outer(t, u), weights[0].data() + i);
    put(inner(t), weights[1].data() + i);
    put(inner(u), weights[2].data() + i);
    put(outer(u, t), weights[3].data() + i);
  }
}

template <class T, class D>
HWY_INLINE hn::Vec<D> load_floats(D d, const std::byte* from) {
  const hn::Rebind<T, D> narrow;
  const auto v = hn::BitCast(narrow, hn::LoadU(hn::Repartition<std::uint8_t, decltype(narrow)>(),
                                               reinterpret_cast<const std::uint8_t*>(from)));
  if constexpr (std::is_same_v<T, float>) {
    return v;
  } else {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), v));
  }
}

/// The sum of `weight(k) * term(k)` over the four taps.
template <class Weight, class Term>
HWY_INLINE auto four_taps(const Weight& weight, const Term& term) {
  return fused(weight(3), term(3), fused(weight(2), term(2), fused(weight(1), term(1), weight(0) * term(0))));
}

/// Each pixel gets `Pitch` sums, of which those past its four pixels are not used.
template <class T, std::int64_t Pitch>
void add_columns(const Sampler& sampler, const Positions& at, std::int64_t pixel, const Weights& down, float* sums) {
  const hn::CappedTag<float, Pitch> d;
  constexpr auto step = static_cast<std::int64_t>(hn::MaxLanes(d));
  const plan::Surface image = sampler.image();
  const auto columns = static_cast<std::uint64_t>(
      std::max<std::int64_t>(sampler.size().width + 1 - ceil_div(Pitch * bytes_of<T>, pixel), 0));
  const auto rows = static_cast<std::uint64_t>(std::max<std::int64_t>(sampler.size().height - 3, 0));
  std::array<std::byte, 4 * line_bytes> copied{};
  bool was_blank = false;
  for (std::int64_t i = 0; i < at.count; ++i) {
    const std::int64_t x = at.x[i] - 1;
    const std::int64_t y = at.y[i] - 1;
    const std::byte* from = copied.data();
    std::int64_t stride = line_bytes;
    if (HWY_LIKELY(static_cast<std::uint64_t>(x) < columns && static_cast<std::uint64_t>(y) < rows)) {
      from = image.row(y) + x * pixel;
      stride = image.stride;
    } else if (const bool is_blank = sampler.is_blank(x, y); !std::exchange(was_blank, is_blank) || !is_blank) {
      sampler.block(x, y, copied.data(), line_bytes);
    }
    unrolled<Pitch / step>([&](auto part) PIXLANE_INLINE {
      const auto weight = [&](std::size_t k) PIXLANE_INLINE { return hn::Set(d, down[k].data()[i]); };
      const auto row = [&](int k)
                           PIXLANE_INLINE { return load_floats<T>(d, from + k * stride + part * step * sizeof(T)); };
      hn::StoreU(four_taps(weight, row), d, sums + i * Pitch + part * step);
    });
  }
}

}  // namespace

void blend_cubic(const graph::Element& element, const Sampler& sampler, const Positions& at,
                 const std::array<const float*, 2>& rests, std::byte* to) {
  alignas(line_bytes) Weights across;                                               // NOLINT(*-member-init)
  alignas(line_bytes) Weights down;                                                 // NOLINT(*-member-init)
  alignas(line_bytes) std::array<float, 16 * most_cubic_pixels + line_bytes> sums;  // NOLINT(*-member-init)
  find_weights(rests[0], at.count, across);
  find_weights(rests[1], at.count, down);
  const std::int64_t channels = element.channels;
  const std::int64_t pitch = channels <= 2 ? 4 * channels : 16;
  with_blended_type(element.type, [&]<class T>(T) {
    (pitch == 4 ? add_columns<T, 4> : (pitch == 8 ? add_columns<T, 8> : add_columns<T, 16>))(
        sampler, at, element.pixel_bytes(), down, sums.data());
  });
  // Lanes past the end are computed too, and stray denormals there would be slow.
  std::fill_n(sums.data() + at.count * pitch, line_bytes, 0);
  // A result takes the place of sums that have been used.
  for (std::int64_t i = 0; channels == 1 && i < at.count; i += lanes<float>) {
    std::array<F32, 4> taps;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    hn::LoadInterleaved4(tag<float>, sums.data() + 4 * i, taps[0], taps[1], taps[2], taps[3]);
    put(four_taps([&](std::size_t k) PIXLANE_INLINE { return load<float>(across[k].data() + i); },
                  [&](std::size_t k) PIXLANE_INLINE { return taps[k]; }),
        sums.data() + i);
  }
  const hn::Full128<float> d;
  for (std::int64_t i = 0; channels > 1 && i < at.count; ++i) {
    hn::StoreU(four_taps([&](std::size_t k) PIXLANE_INLINE { return hn::Set(d, across[k].data()[i]); },
                         [&](int k) PIXLANE_INLINE { return hn::LoadU(d, sums.data() + i * pitch + k * channels); }),
               d, sums.data() + i * channels);
  }
  writer_for<float>(element.type)(sums.data(), {to, at.count * channels, Store::exact});
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
