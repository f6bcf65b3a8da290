// Stores three vectors of one colour each as pixels.
#pragma once

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// A shuffle puts each colour's samples in the lanes that they have in one of the results, and no two of a colour want
/// the same lane, since 3 divides no count of lanes. With `EvensFirst`, each 16 bytes that it is given have their even
/// pixels before their odd ones.
template <class T, bool EvensFirst = false>
class Interleaver {
 public:
  Interleaver() {
    for (std::size_t i = 0; i < 3 * vector_bytes; ++i) {
      const std::size_t block = i / vector_bytes;
      const std::size_t sample = (block * span + i % span) / sizeof(T);
      const std::size_t colour = PIXLANE_X86 ? sample % 3 : 0;
      // Other processors interleave as they store, and only need the pixels in order.
      const std::size_t pixel = PIXLANE_X86 ? sample / 3 : i % span / sizeof(T);
      orders_[colour][i % vector_bytes] = static_cast<std::uint8_t>(byte_of(pixel) + i % sizeof(T));
      if (block == 0) colours_[i] = static_cast<std::uint8_t>(colour);
    }
  }

  /// Its tables in registers, as a function of red, green, blue, the address, and whether to stream.
  HWY_INLINE auto loaded() const {
    const U8 colours = load<std::uint8_t>(colours_.data());
    const std::array orders{load<std::uint8_t>(&orders_[0]), load<std::uint8_t>(&orders_[1]),
                            load<std::uint8_t>(&orders_[2])};
    const auto is_second = colours == splat<std::uint8_t>(1);
    const auto is_third = colours == splat<std::uint8_t>(2);
    return [=](Vec<T> red, Vec<T> green, Vec<T> blue, std::byte* to, bool stream) PIXLANE_INLINE {
      if constexpr (!PIXLANE_X86) {
        const auto sorted = [&](Vec<T> v) PIXLANE_INLINE { return EvensFirst ? as<T>(shuffled(v, orders[0])) : v; };
        return hn::StoreInterleaved3(sorted(red), sorted(green), sorted(blue), tag<T>, reinterpret_cast<T*>(to));
      }
      const std::array placed{shuffled(red, orders[0]), shuffled(green, orders[1]), shuffled(blue, orders[2])};
      std::array<U8, 3> v;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<3>([&](auto k) PIXLANE_INLINE {
        constexpr std::size_t first = k * span / sizeof(T);
        v[k] = hn::IfThenElse(is_third, placed[(first + 2) % 3],
                              hn::IfThenElse(is_second, placed[(first + 1) % 3], placed[first % 3]));
      });
#if HWY_TARGET == HWY_AVX2
      constexpr auto d = tag<std::uint8_t>;
      put_output(hn::ConcatLowerLower(d, v[1], v[0]), to, stream);
      put_output(hn::ConcatUpperLower(d, v[0], v[2]), to + vector_bytes, stream);
      put_output(hn::ConcatUpperUpper(d, v[2], v[1]), to + 2 * vector_bytes, stream);
#else
      unrolled<3>([&](auto k) PIXLANE_INLINE { put_output(v[k], to + k * vector_bytes, stream); });
#endif
    };
  }

 private:
  /// The bytes that a shuffle can choose from.
  static constexpr std::size_t span = HWY_TARGET == HWY_AVX3_DL ? 64 : 16;

  static constexpr std::size_t byte_of(std::size_t pixel) {
    constexpr std::size_t each = 16 / sizeof(T);
    return (EvensFirst ? pixel / each * each + pixel % 2 * (each / 2) + pixel % each / 2 : pixel) * sizeof(T);
  }

  static HWY_INLINE U8 shuffled(Vec<T> v, U8 order) {
#if HWY_TARGET == HWY_AVX3_DL
    return U8{_mm512_maskz_permutexvar_epi8(~0ULL, order.raw, as<std::uint8_t>(v).raw)};
#else
    return hn::TableLookupBytes(as<std::uint8_t>(v), order);
#endif
  }

  std::array<std::array<std::uint8_t, vector_bytes>, 3> orders_{};
  /// Of the first result's bytes.
  std::array<std::uint8_t, vector_bytes> colours_{};
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
