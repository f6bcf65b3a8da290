// From an expression to vector code.
#pragma once

#include <vector>

#include "cpu/formula/vector_code.hpp"
#include "formula/expression.hpp"
#include "graph/element.hpp"

namespace pixlane::simd {

/// An expression with the rows that it reads and writes.
struct RowFormula {
  struct Rows {
    graph::Element element;
    /// See RowStream::is_far.
    bool is_far = false;
  };

  /// With `lane_channels` of 1, a lane is a pixel, and the expression has an output for each channel of each of
  /// `outputs`. Otherwise a lane is a sample, all outputs have that many channels, and the expression has one for each.
  formula::Expression expression;
  int lane_channels = 1;
  std::vector<Rows> inputs;
  std::vector<Rows> outputs;
  /// An output may be the very memory of an input.
  bool may_overwrite = false;
};

/// The nodes that load from small inputs, in their order.
std::vector<formula::Ref> small_loads(const formula::Expression& expression);
/// Where StepArguments::uniforms has number `index` of those, repeated in lanes of `bytes`.
constexpr std::int64_t small_sample_slot(std::int64_t index, int bytes) {
  return 3 + 3 * index + std::min(bytes / 2, 2);
}

/// With `guards`, the code leaves out what Op::rarely seldom needs, and stops at a step that does need it.
VectorCode vectorize(const RowFormula& formula, VectorShape shape, bool guards);

}  // namespace pixlane::simd
