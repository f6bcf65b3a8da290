// The 3x3 Sobel gradient and its length and direction, in the order of operations that every back end uses.
#pragma once

#include "samples.cuh"

namespace pixlane::kernels {

/// What the gradient needs of three samples, one above the other.
template <class Real>
struct SobelColumn {
  Real smooth;
  Real slope;
};

template <class Real>
struct Gradient {
  Real dx;
  Real dy;
};

template <class Real>
__forceinline__ SobelColumn<Real> sobel_column(Real above, Real middle, Real below) {
  return {multiply_add(Real{2}, middle, above) + below, below - above};
}

template <class Real>
__forceinline__ Gradient<Real> sobel(SobelColumn<Real> left, SobelColumn<Real> middle, SobelColumn<Real> right) {
  return {right.smooth - left.smooth, multiply_add(Real{2}, middle.slope, left.slope) + right.slope};
}

__forceinline__ f32 length(f32 x, f32 y) { return __fsqrt_rn(multiply_add(x, x, y * y)); }

/// As ops::Angle defines it.
__forceinline__ f32 degrees(f32 x, f32 y) {
  const f32 across = absolute(x);
  const f32 down = absolute(y);
  const bool steep = down > across;
  const f32 t = across == down ? 1.0F : (steep ? across : down) / (steep ? down : across);
  const f32 s = t * t;
  f32 angle = multiply_add(-0.6547728F, s, 2.9750576F);
  angle = multiply_add(angle, s, -6.633874F);
  angle = multiply_add(angle, s, 11.074935F);
  angle = multiply_add(angle, s, -19.05573F);
  angle = t * multiply_add(angle, s, 57.294384F);
  if (steep) angle = 90 - angle;
  if (x < 0) angle = 180 - angle;
  if (y < 0) angle = 360 - angle;
  return angle >= 360 || (x == 0 && y == 0) ? 0.0F : angle;
}

}  // namespace pixlane::kernels
