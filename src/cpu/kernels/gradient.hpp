// The 3x3 Sobel gradient, its length and its direction, as ops/canny.hpp and ops/gradient.hpp define them.
#pragma once

#include "cpu/kernels/simd.hpp"
#include "ops/gradient.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

template <class Lane>
struct Gradient {
  Vec<Lane> dx;
  Vec<Lane> dy;
};

/// Each row starts one pixel to the left. The lanes hold four times any sample.
template <class Lane, class T>
HWY_INLINE Gradient<Lane> sobel(const std::byte* above, const std::byte* middle, const std::byte* below) {
  const auto at = [](const std::byte* row, int x) PIXLANE_INLINE { return load_as<Lane, T>(row + x * bytes_of<T>); };
  if constexpr (std::is_integral_v<T>) {
    const auto falling = at(below, 2) - at(above, 0);
    const auto rising = at(above, 2) - at(below, 0);
    const auto across = at(middle, 2) - at(middle, 0);
    const auto down = at(below, 1) - at(above, 1);
    return {falling + rising + (across + across), falling - rising + (down + down)};
  } else {
    const F32 two = splat<float>(2);
    const auto v = [&](int x) PIXLANE_INLINE { return fused(two, at(middle, x), at(above, x)) + at(below, x); };
    const auto d = [&](int x) PIXLANE_INLINE { return at(below, x) - at(above, x); };
    return {v(2) - v(0), fused(two, d(1), d(0)) + d(2)};
  }
}

HWY_INLINE F32 length(F32 x, F32 y) { return hn::Sqrt(fused(x, x, y * y)); }

HWY_INLINE F32 degrees(F32 x, F32 y) {
  const F32 zero = splat<float>(0);
  const F32 ax = hn::Abs(x);
  const F32 ay = hn::Abs(y);
  const auto steep = ay > ax;
  const F32 t =
      hn::IfThenElse(ax == ay, splat<float>(1), hn::IfThenElse(steep, ax, ay) / hn::IfThenElse(steep, ay, ax));
  const F32 s = t * t;
  F32 a = splat<float>(ops::Angle::polynomial[0]);
  PIXLANE_UNROLL
  for (std::size_t i = 1; i < ops::Angle::polynomial.size(); ++i)
    a = fused(a, s, splat<float>(ops::Angle::polynomial[i]));
  a = a * t;
  a = hn::IfThenElse(steep, splat<float>(90) - a, a);
  a = hn::IfThenElse(x < zero, splat<float>(180) - a, a);
  a = hn::IfThenElse(y < zero, splat<float>(360) - a, a);
  return hn::IfThenZeroElse(hn::Or(a >= splat<float>(360), (ax | ay) == zero), a);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
