// The pointwise stages that combine, pick or pass on channels.
#pragma once

#include <array>
#include <cstdint>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// From 3 or 4 channels. Integers: `(weights . rgb + 16384) >> 15`. Floats: `fma(wb, B, fma(wg, G, wr * R))`.
struct Gray : graph::Stage {
  static constexpr std::array<std::int32_t, 3> integer_weights{9798, 19235, 3735};
  static constexpr std::array<float, 3> float_weights{0.299F, 0.587F, 0.114F};

  int red = 0;  ///< The red channel: 0 or 2. Green is 1, and blue the other.
};

/// One channel of the input.
struct PickChannel : graph::Stage {
  int channel = 0;

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::with_code; }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// Makes a pixel from 2 to 4 one-channel inputs.
struct Interleave : graph::Stage {
  /// Its own kernels move samples of up to 4 bytes.
  graph::Inlining inlining(const graph::Element& plane) const override {
    return plane.type == f64 ? graph::Inlining::always : graph::Inlining::with_code;
  }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// The input, bit for bit.
struct Copy : graph::Stage {
  Copy() { is_channelwise = true; }

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::beside; }
};

}  // namespace pixlane::ops
