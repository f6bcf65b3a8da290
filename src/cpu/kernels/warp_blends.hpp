// The linear blends of a warp, which load each pixel's four neighbours by themselves. Their positions' indices and
// weights are in `Work`. The sums of `u8` are as in bilinear.cpp.
#pragma once

#include "cpu/kernels/bilinear.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/warp_positions.hpp"
#include "cpu/sampler.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE::warping {

/// The slots of `Sampler::pairs` for a vector of pixels: those above, and those below. Slots of 8 bytes are as
/// `pairs_at` gives them, and those of 4 are in the first vector.
using Slots = std::array<std::array<U8, 2>, 2>;

/// Calls `use(slots_at)`, where `slots_at(i)` gives those of the pixels from `i` on.
template <class Slot, class Use>
HWY_INLINE void with_slots(const Sampler& sampler, const Positions& at, [[maybe_unused]] std::int64_t pixel, Work& work,
                           const Use& use) {
#if HWY_TARGET <= HWY_AVX2
  // Each slot is broadcast as it is loaded, and blended into place.
  const plan::Surface image = sampler.image();
  if (at.are_inner && at.count % float_lanes == 0 && std::abs(image.stride) * sampler.size().height < 0x7FFFFFFF) {
    alignas(line_bytes) std::array<std::int32_t, piece> offsets;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t i = 0, count = at.count; i < count; i += float_lanes) {
      put(load<std::int32_t>(at.y + i) * splat<std::int32_t>(image.stride) +
              load<std::int32_t>(at.x + i) * splat<std::int32_t>(pixel),
          offsets.data() + i);
    }
    const std::array<const std::byte*, 2> rows{image.data, image.data + image.stride};
    const auto eight_at = [&](std::int64_t i) PIXLANE_INLINE {
      std::array<std::array<hn::Vec256<std::uint8_t>, 2>, 2> slots{};
      unrolled<8>([&](auto k) PIXLANE_INLINE {
        const std::int64_t offset = offsets.data()[i + k];
        constexpr int place = sizeof(Slot) == 4 ? 1 << k : 3 << (k / 4 * 4 + k % 2 * 2);
        unrolled<2>([&](auto r) PIXLANE_INLINE {
          const auto one = held(hn::Set(hn::Full256<Slot>(), sample_at<Slot>(rows[r] + offset, 0)));
          auto& to = slots[r][sizeof(Slot) == 4 ? 0 : k / 2 % 2];
          to.raw = place % 2 == 1 ? one.raw : _mm256_blend_epi32(to.raw, one.raw, place);
        });
      });
      return slots;
    };
#if HWY_TARGET == HWY_AVX2
    return use(eight_at);
#else
    return use([&](std::int64_t i) PIXLANE_INLINE {
      const std::array halves{eight_at(i), eight_at(i + 8)};
      const auto both = [&](std::size_t r, std::size_t k)
                            PIXLANE_INLINE { return hn::Combine(tag<std::uint8_t>, halves[1][r][k], halves[0][r][k]); };
      return Slots{std::array{both(0, 0), both(0, 1)}, std::array{both(1, 0), both(1, 1)}};
    });
#endif
  }
#endif
  sampler.pairs(at, work.fetched[0].data(), work.fetched[1].data());
  use([&](std::int64_t i) PIXLANE_INLINE {
    const auto row = [&](std::size_t r) PIXLANE_INLINE {
      const std::byte* const from = work.fetched[r].data() + i * bytes_of<Slot>;
      if constexpr (sizeof(Slot) == 8) return pairs_at(from);
      return std::array{load<std::uint8_t>(from), load<std::uint8_t>(from)};
    };
    return Slots{row(0), row(1)};
  });
}

template <std::int64_t PixelBytes>
using SlotFor = std::conditional_t<PixelBytes <= 2, std::uint32_t, std::uint64_t>;

/// For 1 or 2 channels. It writes whole vectors of pixels, and up to a block more.
template <int Channels>
void blend_bytes(const Sampler& sampler, const Positions& at, Work& work, std::byte* to) {
  // Each moves a channel's results, which are the third bytes of their lanes, to their places among the pixels.
  std::array<U8, Channels> side_by_side;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  unrolled<Channels>([&](auto c) PIXLANE_INLINE {
    side_by_side[c] = block_pattern(
        [](int i) { return i % Channels == decltype(c)::value && i < 4 * Channels ? i / Channels * 4 + 2 : 0x80; });
  });
  // Picks a channel's left and right sample, as words, from each lane.
  const I32 place = nearest(columns_from(0)) & splat<std::int32_t>(3);
  const I32 pick = place * splat<std::int32_t>(4 * 0x10001) + splat<std::int32_t>(0x80008000 | Channels << 16);
  with_slots<std::uint32_t>(sampler, at, Channels, work, [&](const auto& slots_at) PIXLANE_INLINE {
    for (std::int64_t i = 0, count = at.count; i < count; i += float_lanes) {
      const Slots slots = slots_at(i);
      const I32 wx = load<std::int32_t>(work.position[0].data() + i);
      const I32 wy = load<std::int32_t>(work.position[1].data() + i);
      const I32 across = hn::ShiftLeft<16>(wx) | (splat<std::int32_t>(256) - wx);
      const I16 lower = as<std::int16_t>(hn::ShiftLeft<16>(wy) | wy);
      const I16 upper = splat<std::int16_t>(256) - lower;
      U8 pixels = splat<std::uint8_t>(0);
      unrolled<Channels>([&](auto c) PIXLANE_INLINE {
        const U8 table = as<std::uint8_t>(pick + splat<std::int32_t>(c * 0x10001));
        const auto words = [&](const std::array<U8, 2>& row)
                               PIXLANE_INLINE { return as<std::int16_t>(hn::TableLookupBytesOr0(row[0], table)); };
        const I16 blended = (words(slots[0]) * upper + words(slots[1]) * lower) ^ splat<std::int16_t>(0x8000);
        const I32 sum = dot_words(blended, across, splat<std::int32_t>((0x8000 << 8) + 0x8000));
        pixels |= hn::TableLookupBytesOr0(as<std::uint8_t>(sum), side_by_side[c]);
      });
      put_blocks(pixels, to + i * Channels, 4 * Channels);
    }
  });
}

/// The same for 3 or 4 channels, which keep their pixel's slot. Bytes are blended across as in `Windows::blend`.
template <int Channels>
void blend_colours(const Sampler& sampler, const Positions& at, Work& work, std::byte* to) {
  // A word has a channel's left sample and its right one.
  const U8 sides = block_pattern([](int i) { return i / 8 * 8 + i % 8 / 2 + i % 2 * Channels; });
  const I16 low_byte = splat<std::int16_t>(255);
  with_slots<std::uint64_t>(sampler, at, Channels, work, [&](const auto& slots_at) PIXLANE_INLINE {
    for (std::int64_t i = 0, count = at.count; i < count; i += float_lanes) {
      const Slots slots = slots_at(i);
      const U8 wx = load<std::uint8_t>(work.position[0].data() + i);
      const I32 wy = load<std::int32_t>(work.position[1].data() + i);
      const I32 down = hn::ShiftLeft<16>(wy) | (splat<std::int32_t>(256) - wy);
      std::array<I16, 2> words;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<2>([&](auto half) PIXLANE_INLINE {
        constexpr int first = 2 * decltype(half)::value;
        const U8 across = hn::TableLookupBytes(wx, block_pattern([](int b) { return 4 * (first + b / 8); })) ^
                          as<std::uint8_t>(low_byte);
        const auto along = [&](std::size_t row) PIXLANE_INLINE {
          const I16 pairs = as<std::int16_t>(hn::TableLookupBytes(slots[row][half], sides));
          return dot_bytes(across, as<std::int32_t>(pairs ^ splat<std::int16_t>(0x8080))) + (pairs & low_byte);
        };
        const I16 above = along(0);
        const I16 below = along(1);
        words[half] = hn::ReorderDemote2To(
            tag<std::int16_t>,
            hn::ShiftRight<16>(dot_words(hn::InterleaveLower(above, below), hn::Broadcast<first>(down))),
            hn::ShiftRight<16>(
                dot_words(hn::InterleaveUpper(tag<std::int16_t>, above, below), hn::Broadcast<first + 1>(down))));
      });
      const U8 pixels = narrow_blocks_signed({words[0], words[1]}) ^ splat<std::uint8_t>(0x80);
      if constexpr (Channels == 4) put(pixels, to + 4 * i);
      if constexpr (Channels == 3)
        put_blocks(hn::TableLookupBytes(pixels, block_pattern([](int b) { return (b + b / 3) % 16; })), to + 3 * i, 12);
    }
  });
}

/// `blend_floats` for one channel, whose neighbours are fetched together.
template <class T>
void blend_gray(const Sampler& sampler, const Positions& at, Work& work, std::byte* to) {
  const auto sides = [](const std::array<U8, 2>& row) PIXLANE_INLINE {
    if constexpr (sizeof(T) == 4) {
      return unzipped({as<float>(row[0]), as<float>(row[1])});
    } else {
      const auto upper = [](auto v) PIXLANE_INLINE {
        return hn::ConvertTo(tag<float>, as<std::int32_t>(hn::ShiftRight<16>(v)));
      };
      const auto both = as<hwy::MakeWide<T>>(row[0]);
      return std::array{upper(hn::ShiftLeft<16>(both)), upper(both)};
    }
  };
  with_slots<SlotFor<sizeof(T)>>(sampler, at, sizeof(T), work, [&](const auto& slots_at) PIXLANE_INLINE {
    for (std::int64_t i = 0, count = at.count; i < count; i += float_lanes) {
      const Slots slots = slots_at(i);
      const std::array above = sides(slots[0]);
      const std::array below = sides(slots[1]);
      const F32 down = load<float>(work.position[1].data() + i);
      put(blend(blend(above[0], below[0], down), blend(above[1], below[1], down),
                load<float>(work.position[0].data() + i)),
          to + i * bytes_of<float>);
    }
  });
}

/// Leaves the samples in the first of `work.samples`.
inline void blend_floats(const graph::Element& element, const Sampler& sampler, const Positions& at, Work& work) {
  if (element.channels == 1) {
    const auto of_words = element.type == u16 ? blend_gray<std::uint16_t> : blend_gray<std::int16_t>;
    return (element.type == f32 ? blend_gray<float> : of_words)(sampler, at, work, raw(work.samples[0].data()));
  }
  const std::int64_t count = at.count * element.channels;
  std::array<std::byte*, 4> corners{};
  for (std::size_t k = 0; k < 4; ++k)
    corners[k] = element.type == f32 ? raw(work.samples[k].data()) : work.fetched[k].data();
  sampler.corners(at, corners);
  for (std::size_t k = 0; k < 4 && element.type != f32; ++k) {
    reader_for<float>(element.type)(corners[k], count, work.samples[k].data());
  }
  std::array<const float*, 2> weights{work.position[0].data(), work.position[1].data()};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const hn::Full128<float> d;
    float* const spread = work.samples[4 + axis].data();
    const float* const each = std::exchange(weights[axis], spread);
    for (std::int64_t i = 0, step = element.channels; i < at.count; ++i)
      hn::StoreU(hn::Set(d, each[i]), d, spread + i * step);
  }
  for (std::int64_t i = 0; i < count; i += float_lanes) {
    const auto corner = [&](std::size_t k) PIXLANE_INLINE { return load<float>(work.samples[k].data() + i); };
    const F32 down = load<float>(weights[1] + i);
    put(blend(blend(corner(0), corner(2), down), blend(corner(1), corner(3), down), load<float>(weights[0] + i)),
        work.samples[0].data() + i);
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE::warping
HWY_AFTER_NAMESPACE();
