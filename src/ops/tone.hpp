// The stages behind lut and gamma.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Replaces each `u8` or `u16` sample with that entry of a table, or with the last if there is no such entry.
struct ToneTable : graph::Stage {
  /// 1, or the count of channels.
  int tables = 1;
  int entries = 0;
  /// Samples of the output's type, one table after another.
  std::vector<std::byte> bytes;
};

/// For `f32` samples: `top * t^exponent`, where `t` is `sample / white` clamped to 1. NaN stays, and a `t` below the
/// least normal float gives 0. With `t = (1 + f) 2^e` and `1 + f` from `least_mantissa` up to twice that:
///
///     y = max(fma(f, log2_polynomial(f), e) * exponent, -126),  n = round(y),  r = y - n
///     result = (fma(r, exp2_polynomial(r), 1) * 2^n) * top
struct Power : graph::Stage {
  /// The bits of the float nearest the root of a half.
  static constexpr std::int32_t least_mantissa = 0x3F3504F3;
  /// The highest power first, for Horner's rule with fused multiply-adds.
  static constexpr std::array log2_polynomial{0.12310968F,  -0.20586188F, 0.21607822F,  -0.23916988F, 0.28790325F,
                                              -0.36069328F, 0.48091075F,  -0.72134745F, 1.442695F};
  static constexpr std::array exp2_polynomial{0.00015453163F, 0.0013390863F, 0.009618083F, 0.05550357F,
                                              0.2402265F,     0.6931472F};  // NOLINT(modernize-use-std-numbers)

  float white = 1;
  float exponent = 1;
  float top = 1;
};

}  // namespace pixlane::ops
