// The stage behind the sample-by-sample operators.
#pragma once

#include <cstdint>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Converts both operands to the `precision` type, applies `function`, and rounds and saturates to the output type.
struct Arithmetic : graph::Stage {
  enum class Function : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,
    absdiff,
    minimum,
    maximum,
    equal,    ///< 255 or 0.
    greater,  ///< 255 or 0.
    scale,    ///< `fma(a, number, offset)`.
  };
  /// `i32` is chosen only where nothing overflows it, and never to divide. `f64` is integer work too wide for that;
  /// it adds +0 to its result, since integers have no -0.
  enum class Precision : std::uint8_t { i32, f32, f64 };
  /// Which operand is `number`. With one, the stage has a single input.
  enum class Number : std::uint8_t { neither, first, second };

  Function function = Function::add;
  Precision precision = Precision::f32;
  Number number_is = Number::neither;
  double number = 0;
  double offset = 0;
};

}  // namespace pixlane::ops
