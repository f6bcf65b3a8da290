#include "ops/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/samples.hpp"
#include "ops/parameters.hpp"

namespace pixlane::ops {
namespace {

using Integers = std::vector<std::int64_t>;

/// Exact sums and divisors stay below this, which leaves a bit for rounding.
constexpr double exact_limit = 0x1p62;
constexpr int max_dense_side = 255;
/// How many 8-bit multiply-adds cost as much as one on wider samples.
constexpr double wide_work = 3;

/// Weights as integers over `scale`.
struct Scaled {
  Integers weights;
  double scale = 1;
};

std::optional<Scaled> as_integers(const std::vector<double>& weights) {
  Scaled scaled;
  if (!std::ranges::all_of(weights, is_whole)) {
    scaled.scale = 256;
    if (!std::ranges::all_of(weights, [](double w) { return is_whole(256 * w) && std::abs(w) < 32768; })) return {};
  }
  scaled.weights.reserve(weights.size());
  for (const double weight : weights) scaled.weights.push_back(static_cast<std::int64_t>(weight * scaled.scale));
  return scaled;
}

/// The sum of the positive weights and that of the negative ones' sizes.
template <class Number>
struct Mass {
  Number positive = 0;
  Number negative = 0;

  explicit Mass(const Integers& weights) {
    for (const std::int64_t w : weights) (w > 0 ? positive : negative) += static_cast<Number>(std::abs(w));
  }
  Number total() const { return positive + negative; }
};

std::int64_t common_factor(const Integers& weights, std::int64_t with = 0) {
  return std::accumulate(weights.begin(), weights.end(), with,
                         [](auto a, auto b) { return a == 1 ? a : std::gcd(a, b); });
}

void divide(Integers& weights, std::int64_t factor) {
  if (factor == 1) return;
  for (std::int64_t& weight : weights) weight /= factor;
}

template <class Weights>
double taps(const Weights& weights) {
  return static_cast<double>(std::ranges::count_if(weights, [](auto w) { return w != 0; }));
}

/// Sets `row` and `column` if the kernel is their product.
void find_factors(IntegerFilter& filter) {
  const auto width = static_cast<std::size_t>(filter.halo.width());
  const Integers& weights = filter.weights;
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if(weights, [](auto w) { return w != 0; }) - weights.begin());
  if (first == weights.size()) return;
  const std::size_t pivot = first % width;
  const auto* pivot_row = weights.data() + (first - pivot);
  Integers row(pivot_row, pivot_row + width);
  divide(row, common_factor(row) * (row[pivot] < 0 ? -1 : 1));
  Integers column;
  column.reserve(weights.size() / width);
  for (std::size_t start = 0; start < weights.size(); start += width) {
    column.push_back(weights[start + pivot] / row[pivot]);
    for (std::size_t x = 0; x < width; ++x) {
      std::int64_t product = 0;
      if (__builtin_mul_overflow(column.back(), row[x], &product) || product != weights[start + x]) return;
    }
  }
  filter.row = std::move(row);
  filter.column = std::move(column);
}

template <class Filter>
std::shared_ptr<Filter> make_filter(const FilterFrame& frame) {
  auto filter = std::make_shared<Filter>();
  filter->output = frame.input.with_type(frame.output);
  filter->halo = frame.halo;
  return filter;
}

/// The filter with its divisor and bias, or null if weights whose sizes add up to `mass` cannot be summed exactly.
std::shared_ptr<IntegerFilter> start_exact(const FilterFrame& frame, double scale, double mass) {
  if (!is_integer(frame.input.type) || !is_whole(frame.divisor) || !is_whole(frame.offset)) return nullptr;
  const double divisor = std::abs(frame.divisor) * scale;
  const auto sample = static_cast<double>(std::max(highest(frame.input.type), -lowest(frame.input.type)));
  if (divisor >= exact_limit || mass * sample + std::abs(frame.offset) * divisor >= exact_limit) return nullptr;
  auto filter = make_filter<IntegerFilter>(frame);
  filter->divisor = static_cast<std::int64_t>(divisor);
  filter->bias = static_cast<std::int64_t>(frame.offset) * filter->divisor;
  return filter;
}

/// Cancels what `weights` share with the divisor, so that the sums fit narrower lanes.
void reduce(IntegerFilter& filter, Integers& weights, bool negate) {
  const std::int64_t factor = common_factor(weights, filter.divisor);
  divide(weights, negate ? -factor : factor);
  filter.divisor /= factor;
  filter.bias /= factor;
}

void finish_exact(IntegerFilter& filter, const FilterFrame& frame, std::int64_t positive, std::int64_t negative) {
  if (frame.half_up) {
    filter.rounding = IntegerFilter::Rounding::down;
    filter.bias += filter.divisor / 2;
  }
  const Type type = frame.input.type;
  filter.least = filter.bias + positive * lowest(type) - negative * highest(type);
  filter.greatest = filter.bias + positive * highest(type) - negative * lowest(type);
  const double across = taps(filter.row);
  const double down = taps(filter.column);
  const double dense = filter.weights.empty() ? exact_limit : across * down;
  filter.work = filter.separable() ? std::min(dense, across + down) : taps(filter.weights);
  if (type != u8) filter.work *= wide_work;
}

FloatFinish float_finish(const FilterFrame& frame) {
  return {static_cast<float>(frame.divisor), static_cast<float>(frame.offset)};
}

}  // namespace

std::shared_ptr<graph::Stage> dense_filter(const FilterFrame& frame, const Matrix& weights) {
  std::vector<double> flat;
  flat.reserve(weights.size() * weights.front().size());
  for (const auto& row : weights) flat.insert(flat.end(), row.begin(), row.end());

  auto scaled = as_integers(flat);
  if (auto exact = scaled ? start_exact(frame, scaled->scale, Mass<double>(scaled->weights).total()) : nullptr) {
    exact->weights = std::move(scaled->weights);
    reduce(*exact, exact->weights, frame.divisor < 0);
    find_factors(*exact);
    const Mass<std::int64_t> mass(exact->weights);
    finish_exact(*exact, frame, mass.positive, mass.negative);
    return exact;
  }
  auto filter = make_filter<FloatFilter>(frame);
  filter->weights.assign(flat.begin(), flat.end());
  filter->finish = float_finish(frame);
  filter->work = wide_work * taps(filter->weights);
  return filter;
}

std::shared_ptr<graph::Stage> separable_filter(const FilterFrame& frame, const std::vector<double>& row,
                                               const std::vector<double>& column) {
  auto across = as_integers(row);
  auto down = as_integers(column);
  std::shared_ptr<IntegerFilter> exact;
  if (across && down) {
    // A pass of zeros counts as 1, since the other pass is summed all the same.
    const auto mass = [](const Scaled& pass) { return std::max(Mass<double>(pass.weights).total(), 1.0); };
    exact = start_exact(frame, across->scale * down->scale, mass(*across) * mass(*down));
  }
  if (!across || !down || !exact) return float_separable_filter(frame, row, column, FloatSeparable::Order::in_order);

  exact->row = std::move(across->weights);
  exact->column = std::move(down->weights);
  reduce(*exact, exact->row, false);
  reduce(*exact, exact->column, frame.divisor < 0);
  if (std::max(row.size(), column.size()) <= max_dense_side) {
    exact->weights.resize(row.size() * column.size());
    for (auto next = exact->weights.begin(); const std::int64_t y : exact->column)
      next = std::ranges::transform(exact->row, next, [y](std::int64_t x) { return y * x; }).out;
  }
  const Mass<std::int64_t> x(exact->row);
  const Mass<std::int64_t> y(exact->column);
  finish_exact(*exact, frame, x.positive * y.positive + x.negative * y.negative,
               x.positive * y.negative + x.negative * y.positive);
  return exact;
}

std::shared_ptr<graph::Stage> float_separable_filter(const FilterFrame& frame, const std::vector<double>& row,
                                                     const std::vector<double>& column, FloatSeparable::Order order) {
  auto filter = make_filter<FloatSeparable>(frame);
  filter->row.assign(row.begin(), row.end());
  filter->column.assign(column.begin(), column.end());
  filter->order = order;
  filter->finish = float_finish(frame);
  filter->work = wide_work * (taps(filter->row) + taps(filter->column));
  return filter;
}

}  // namespace pixlane::ops
