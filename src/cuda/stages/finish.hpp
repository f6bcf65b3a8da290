// Chooses among the kinds of kernels/finish.cuh.
#pragma once

#include <cstdint>
#include <string_view>

#include "cuda/recipe.hpp"
#include "ops/filter.hpp"

namespace pixlane::gpu {

struct Finish {
  Recipe recipe;
  std::string_view accumulator;
  int accumulator_bytes = 4;
  /// Whether every sum is from 0 to 65535.
  bool fits_16_bits = false;
  /// Whether it takes a real division, which is far slower than multiplying.
  bool divides = false;
};

/// `(sum + bias) / divisor`, where `sum + bias` is from `least` to `greatest`.
struct Quotient {
  std::int64_t least = 0;
  std::int64_t greatest = 0;
  std::int64_t bias = 0;
  std::int64_t divisor = 1;
  bool round_down = false;
};

Quotient quotient_of(const ops::IntegerFilter& filter);
Finish integer_finish(const Quotient& quotient, Type output);
Finish float_finish(const ops::FloatFinish& finish, Type output);

}  // namespace pixlane::gpu
