// The pointwise stages that make a pixel's channels from its others.
#pragma once

#include <array>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Output channel `i` is input channel `from[i]`, bit for bit.
struct SelectChannels : graph::Stage {
  std::array<int, 4> from{};

  graph::Inlining inlining(const graph::Element& /*first_input*/) const override { return graph::Inlining::with_code; }
  formula::Value express(formula::Inputs& inputs) const override;
};

/// Output channel `i` starts as `offsets[i]`, and takes `fma(weights[i][j], term j, sum)` for each `j` in turn, in
/// `f32`. Term `j` is channel `j`, except that the first and the third change places if `is_bgr`.
struct ColorMatrix : graph::Stage {
  std::array<std::array<float, 4>, 4> weights{};
  std::array<float, 4> offsets{};
  bool is_bgr = false;
};

}  // namespace pixlane::ops
