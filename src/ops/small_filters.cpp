// Filters of a few taps as expressions, so that a formula beside one needs no rows between the two.
#include <algorithm>
#include <map>

#include "formula/builder.hpp"
#include "ops/filter.hpp"
#include "ops/parameters.hpp"

namespace pixlane::ops {
namespace {

using formula::Value;
using graph::Inlining;

/// Beyond this, a filter's own kernel wins by sharing loads between rows.
constexpr int most_inlined_taps = 9;

bool is_near(const graph::Halo& halo) {
  return halo.width() <= most_inlined_taps && halo.height() <= most_inlined_taps / halo.width();
}

/// The sample under the weight in row `y` and column `x`.
Value sample_under(formula::Inputs& inputs, const graph::Halo& halo, int y, int x) {
  return inputs.read({.dx = x - halo.left, .dy = y - halo.top});
}

Value finished(Value sum, const FloatFinish& finish, Type type) {
  if (finish.divisor != 1) sum = sum / finish.divisor;
  return to_sample(finish.offset != 0 ? sum + finish.offset : sum, type);
}

/// In order, skipping zero weights. Without a `start`, only the sign of a zero may differ from a sum that starts at +0.
template <class Sample>
Value weighted_sum(formula::Builder& builder, std::span<const float> weights, std::optional<double> start,
                   const Sample& sample) {
  std::optional<Value> sum;
  if (start) sum = builder.constant(formula::Domain::f32, *start);
  for (int i = 0; const float weight : weights) {
    if (weight != 0) sum = sum ? fused(sample(i), weight, *sum) : (weight == 1 ? sample(i) : sample(i) * weight);
    ++i;
  }
  return sum.value_or(builder.constant(formula::Domain::f32, 0));
}

}  // namespace

/// From `u8` to `u8`, its own kernel takes two taps in each multiplication.
Inlining IntegerFilter::inlining(const graph::Element& /*input*/) const {
  const bool is_narrow = formula::Bounds::of(i32).holds({least, greatest});
  return is_near(halo) && divisor == 1 && output.type != u8 && is_narrow ? Inlining::with_code : Inlining::never;
}

Value IntegerFilter::express(formula::Inputs& inputs) const {
  // Taps of one size share a multiplication.
  std::map<std::int64_t, std::vector<int>> taps;
  for (int i = 0; const std::int64_t weight : weights) taps[std::abs(weight)].push_back(i++);
  taps.erase(0);
  Value sum = inputs.builder().integer(bias);
  for (auto& [size, indices] : taps) {
    const auto is_added = [&](int i) { return weights[static_cast<std::size_t>(i)] > 0; };
    std::ranges::stable_partition(indices, is_added);
    Value part = sum.like(0);
    for (const int i : indices) {
      const Value sample = sample_under(inputs, halo, i / halo.width(), i % halo.width());
      part = is_added(i) == is_added(indices.front()) ? part + sample : part - sample;
    }
    sum = is_added(indices.front()) ? sum + part * size : sum - part * size;
  }
  return to_sample(sum, output.type);
}

Inlining FloatFilter::inlining(const graph::Element& input) const {
  return is_near(halo) && input.type == f32 ? Inlining::with_code : Inlining::never;
}

Value FloatFilter::express(formula::Inputs& inputs) const {
  const auto sample = [&](int i) { return sample_under(inputs, halo, i / halo.width(), i % halo.width()); };
  return finished(weighted_sum(inputs.builder(), weights, 0, sample), finish, output.type);
}

Inlining FloatSeparable::inlining(const graph::Element& input) const {
  return is_near(halo) && input.type == f32 && order == Order::in_order ? Inlining::with_code : Inlining::never;
}

Value FloatSeparable::express(formula::Inputs& inputs) const {
  // The sign of a column's zero shows only in a row's sum that has underflowed to -0, which takes a fractional weight.
  const std::optional<double> start =
      std::ranges::all_of(row, [](float weight) { return is_whole(weight); }) ? std::nullopt : std::optional(0.0);
  const auto column_sum = [&](int x) {
    return weighted_sum(inputs.builder(), column, start, [&](int y) { return sample_under(inputs, halo, y, x); });
  };
  return finished(weighted_sum(inputs.builder(), row, 0, column_sum), finish, output.type);
}

}  // namespace pixlane::ops
