// The stage behind normalize_blocks.
#pragma once

#include "graph/stage.hpp"

namespace pixlane::ops {

/// A block's values are those of its cells, row by row. Its *scale* is `1 / sqrt(total + epsilon_squared)`,
/// where value `i` goes into sum `i % 4` by `fma(v, v, sum)`, and the total is `(sum0 + sum1) + (sum2 + sum3)`. Each
/// value is multiplied by the scale, becomes `clip` if it is then greater, and is multiplied by the scale of those
/// results.
struct NormalizeBlocks : graph::Stage {
  NormalizeBlocks() : Stage(graph::Footprint::rows) {}

  static constexpr float epsilon_squared = 1e-10F;

  int size = 2;
  int stride = 1;
  float clip = 0;

  std::int64_t blocks_in(std::int64_t cells) const { return cells < size ? 0 : (cells - size) / stride + 1; }
  Size output_size(Size input) const override { return {blocks_in(input.height), blocks_in(input.width)}; }
  Rows input_rows(Rows rows, Size /*input*/) const override {
    return {rows.begin * stride, (rows.end - 1) * stride + size};
  }
};

}  // namespace pixlane::ops
