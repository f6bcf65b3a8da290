// Fast Fourier transforms in `f64` of lengths that are powers of two, one in each lane. A spectrum is in an order of
// its own, which is all that a correlation needs, and the inverse is not divided by the length.
#pragma once

#include <bit>
#include <numbers>

#include "cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

struct Complex {
  F64 re;
  F64 im;
};

/// These two go a vector at a time. GCC copies a whole struct in pieces of 16 bytes, and a load of those then stalls.
HWY_INLINE Complex entry(const Complex* from) { return {load<double>(&from->re), load<double>(&from->im)}; }
HWY_INLINE void set_entry(Complex* to, Complex value) {
  put(value.re, &to->re);
  put(value.im, &to->im);
}

HWY_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
HWY_INLINE Complex times(Complex a, Complex b) {
  return {hn::NegMulAdd(a.im, b.im, a.re * b.re), hn::MulAdd(a.im, b.re, a.re * b.im)};
}
HWY_INLINE Complex times_conjugate(Complex a, Complex b) {
  return {hn::MulAdd(a.im, b.im, a.re * b.re), hn::NegMulAdd(a.re, b.im, a.im * b.re)};
}

/// Swaps the lanes and the entries of a square of `lanes<double>`.
HWY_INLINE void transpose(const Complex* from, Complex* to) {
  constexpr std::size_t n = lanes<double>;
  const auto part = [&](F64 Complex::*member) PIXLANE_INLINE {
    std::array<F64, n> rows;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    if constexpr (HWY_TARGET == HWY_AVX2) {
      unrolled<n / 2>([&](auto i) PIXLANE_INLINE {
        const auto pairs = [&](F64 a, F64 b) PIXLANE_INLINE {
          return i == 0 ? hn::InterleaveLower(a, b) : hn::InterleaveUpper(tag<double>, a, b);
        };
        const F64 upper = pairs(from[0].*member, from[1].*member);
        const F64 lower = pairs(from[n - 2].*member, from[n - 1].*member);
        rows[i] = hn::ConcatLowerLower(tag<double>, lower, upper);
        rows[i + n / 2] = hn::ConcatUpperUpper(tag<double>, lower, upper);
      });
    } else {
      unrolled<n>([&](auto i) PIXLANE_INLINE { rows[i] = from[i].*member; });
      unrolled<std::countr_zero(n)>([&](auto /*round*/) PIXLANE_INLINE {
        std::array<F64, n> before;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        unrolled<n>([&](auto i) PIXLANE_INLINE { before[i] = rows[i]; });
        unrolled<n / 2>([&](auto i) PIXLANE_INLINE {
          rows[i] = hn::ConcatEven(tag<double>, before[2 * i + 1], before[2 * i]);
          rows[i + n / 2] = hn::ConcatOdd(tag<double>, before[2 * i + 1], before[2 * i]);
        });
      });
    }
    unrolled<n>([&](auto i) PIXLANE_INLINE { to[i].*member = rows[i]; });
  };
  part(&Complex::re);
  part(&Complex::im);
}

/// Radix 4, with one step of radix 2 if the length needs it.
class Fourier {
 public:
  struct Root {
    double re;
    double im;
  };

  Fourier(std::int64_t length, Root* roots) : length_(length), roots_(roots) {}

  /// Fills the `length` roots of unity.
  void prepare() const {
    for (std::int64_t i = 0; i < length_; ++i) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length_);
      roots_[i] = {std::cos(angle), std::sin(angle)};
    }
  }

  void forward(Complex* x) const {
    std::int64_t size = length_;
    for (; size > 4; size /= 4) step<true, true>(x, size);
    size == 4 ? step<true, false>(x, 4) : pairs(x);
  }

  void inverse(Complex* x) const {
    std::int64_t size = std::countr_zero(static_cast<std::uint64_t>(length_)) % 2 == 0 ? 4 : 2;
    size == 4 ? step<false, false>(x, 4) : pairs(x);
    while (size < length_) step<false, true>(x, size *= 4);
  }

 private:
  void pairs(Complex* x) const {
    for (const Complex* const end = x + length_; x != end; x += 2) {
      const Complex a = entry(x);
      const Complex b = entry(x + 1);
      set_entry(x, a + b);
      set_entry(x + 1, a - b);
    }
  }

  /// The butterflies of each block of `size`. Those of the smallest blocks have no roots to turn by.
  template <bool Forward, bool Turns>
  void step(Complex* all, std::int64_t size) const {
    const std::int64_t q = size / 4;
    const std::int64_t blocks = length_ / size;
    for (std::int64_t j = 0; j < q; ++j) {
      const auto root = [&](std::int64_t k) PIXLANE_INLINE {
        return Complex{splat<double>(roots_[k * j * blocks].re), splat<double>(roots_[k * j * blocks].im)};
      };
      const Complex w1 = root(1);
      const Complex w2 = root(2);
      const Complex w3 = root(3);
      for (std::int64_t block = 0; block < blocks; ++block) {
        Complex* const x = all + block * size + j;
        const auto in = [&](std::int64_t k, const Complex& turn) PIXLANE_INLINE {
          return Turns && !Forward ? times_conjugate(entry(x + k * q), turn) : entry(x + k * q);
        };
        const auto out = [&](std::int64_t k, const Complex& turn, Complex v)
                             PIXLANE_INLINE { set_entry(x + k * q, Turns && Forward ? times(v, turn) : v); };
        const Complex a = entry(x);
        const Complex c = in(2, w2);
        const Complex b = in(1, w1);
        const Complex d = in(3, w3);
        const Complex even = a - c;
        const Complex odd = b - d;
        set_entry(x, (a + c) + (b + d));
        out(2, w2, (a + c) - (b + d));
        out(Forward ? 1 : 3, Forward ? w1 : w3, {even.re + odd.im, even.im - odd.re});
        out(Forward ? 3 : 1, Forward ? w3 : w1, {even.re - odd.im, even.im + odd.re});
      }
    }
  }

  std::int64_t length_;
  Root* roots_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
