// A filter as a formula, which decides in each call what ops/weights.cpp decides beforehand: whether its sums are exact
// or `f32`. For most whole weights the two agree, so the exact way is seldom taken.
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "ops/weights.hpp"

namespace pixlane::ops {
namespace {

using formula::Builder;
using formula::Domain;
using formula::Value;

/// Each is written out in the formula.
constexpr int max_varying_taps = 81;

/// What `as_integers` finds of one list of weights.
struct Exactness {
  Value holds;
  Value scale;
  /// The sum of their sizes, times the scale.
  Value mass;
};

Exactness exactness_of(Builder& builder, const Numbers& weights) {
  Value are_whole = builder.constant(Domain::truth, 1);
  Value are_256ths = are_whole;
  Value mass = builder.constant(Domain::f64, 0);
  for (int i = 0; i < weights.count(); ++i) {
    const Value weight = weights.at(builder, i);
    are_whole = are_whole & holds_whole(weight);
    are_256ths = are_256ths & holds_whole(weight * 256) & (absolute(weight) < 32768);
    mass = mass + absolute(weight);
  }
  const Value scale = select(are_whole, mass.like(1), mass.like(256));
  return {are_whole | are_256ths, scale, formula::maximum(mass * scale, 1)};
}

/// A zero weight must skip a float sample, which may not be finite.
template <class Sample>
Value weighted_sum(Builder& builder, const Numbers& weights, Domain domain, bool skips, const Sample& sample) {
  Value sum = builder.constant(domain, 0);
  for (int i = 0; i < weights.count(); ++i) {
    const Value weight = as_float(weights.at(builder, i), domain);
    const Value more = fused(weight, sample(i), sum);
    sum = skips ? select(formula::equal(weight, 0), sum, more) : more;
  }
  return sum;
}

}  // namespace

std::shared_ptr<graph::Stage> varying_filter(const graph::NodeData& node, const FilterFrame& frame,
                                             const Numbers& weights, const std::optional<Numbers>& column,
                                             const Numbers& divisor, const Numbers& offset) {
  const graph::Halo& halo = frame.halo;
  if (halo.width() * halo.height() > max_varying_taps) {
    fail("{}: with a param or a measurement, a kernel may have at most {} taps, not {}x{}", node.op->info.name,
         max_varying_taps, halo.width(), halo.height());
  }
  const Type type = frame.input.type;
  Builder builder(1);
  const auto sum_in = [&](Domain domain) {
    const auto sample = [&](int y, int x) {
      const formula::Tap tap{0, frame.input.channels == 1 ? 0 : formula::Tap::own, x - halo.left, y - halo.top};
      return as_float(builder.load(tap, type), domain);
    };
    return weighted_sum(builder, weights, domain, type == f32, [&](int i) {
      if (!column) return sample(i / halo.width(), i % halo.width());
      return weighted_sum(builder, *column, domain, type == f32, [&](int y) { return sample(y, i); });
    });
  };
  const Value over = divisor.at(builder, 0);
  const Value added = offset.at(builder, 0);
  const Value term = as_float(added);
  Value result = sum_in(Domain::f32) / as_float(over) + select(formula::equal(term, 0), term.like(-0.0), term);
  if (is_integer(type)) {
    Exactness exact = exactness_of(builder, weights);
    if (column) {
      const Exactness down = exactness_of(builder, *column);
      exact = {exact.holds & down.holds, exact.scale * down.scale, exact.mass * down.mass};
    }
    const Value scaled = absolute(over) * exact.scale;
    const auto largest = static_cast<double>(std::max(highest(type), -lowest(type)));
    const Value bound = formula::maximum(exact.mass * largest + absolute(added) * scaled, scaled);
    // Below this bound, the two roundings of `f32` together cannot carry a quotient across a tie.
    Value agrees = bound < 0x1p21;
    if (frame.output == f32) agrees = agrees & formula::equal(added, 0) & (over > 0);
    result = exact_where(exact.holds & holds_whole(over) & holds_whole(added) & (bound < 0x1p62) & !agrees,
                         fused(added, over, sum_in(Domain::f64)) / over + 0, result, frame.output);
  }
  auto stage = std::make_shared<Formula>(frame.input.with_type(frame.output), to_sample(result, frame.output));
  stage->footprint = graph::Footprint::halo;
  stage->halo = halo;
  stage->work = 3.0 * halo.width() * halo.height();
  return stage;
}

}  // namespace pixlane::ops
