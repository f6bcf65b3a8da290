// The weights of the resampling filters along one axis. The CUDA kernels compile this file too, so it uses no library.
// All of it is unfused `f64`.
#pragma once

namespace pixlane::resampling {

/// Those from `box` on widen with the factor by which they shrink, and leave out the pixels beyond the image's edges,
/// as Pillow's do. The two before them keep their width and repeat the edge, as OpenCV's do.
enum class Filter : int { nearest, area, sharp_cubic, lanczos4, box, triangle, cubic, lanczos3 };

constexpr bool antialiases(Filter filter) { return filter >= Filter::box; }

/// The fraction bits of a weight where the sums are integers.
constexpr int weight_bits = 22;

/// The most taps for each input pixel where an image shrinks, and for each output pixel where it grows.
constexpr int most_taps = 8;

/// `sin(pi x)`, by its series around the nearest whole number.
inline double sine_of_half_turns(double x) {
  const double whole = (x + 0x1.8p52) - 0x1.8p52;
  const double r = (x - whole) * 3.141592653589793;
  const double q = r * r;
  const double q2 = q * q;
  const double q4 = q2 * q2;
  const double low = (-1 / 6.0 + q * (1 / 120.0)) + q2 * (-1 / 5040.0 + q * (1 / 362880.0));
  const double middle =
      (-1 / 39916800.0 + q * (1 / 6227020800.0)) + q2 * (-1 / 1307674368000.0 + q * (1 / 355687428096000.0));
  const double high = -1 / 121645100408832000.0 + q * (1 / 51090942171709440000.0);
  const double sine = r + r * q * (low + q4 * (middle + q4 * high));
  return (static_cast<int>(whole) & 1) != 0 ? -sine : sine;
}

inline double lanczos(double distance, double lobes) {
  if (distance >= lobes) return 0;
  if (distance < 0x1p-30) return 1;
  const double angle = distance * 3.141592653589793;
  return lobes * sine_of_half_turns(distance) * sine_of_half_turns(distance / lobes) / (angle * angle);
}

/// Keys's cubic, whose slope at a distance of 1 is `a`.
inline double keys_cubic(double distance, double a) {
  if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

/// The input pixels of one output pixel. Those of a filter that repeats the edge may lie beyond it.
struct Taps {
  int first;
  int count;
  /// In the input, where pixel `i` reaches from `i` to `i + 1`.
  double centre;
};

/// From `from` pixels to `to`. Where they are equal, each output pixel is its input pixel.
class Weights {
 public:
  Weights(Filter filter, int from, int to)
      : filter_(from == to ? Filter::nearest : filter),
        from_(from),
        step_(static_cast<double>(from) / to),
        widening_(antialiases(filter) && step_ > 1 ? step_ : 1),
        narrowing_(1 / widening_) {}

  Taps taps(int position) const {
    const double centre = (position + 0.5) * step_;
    // As ops::nearest_step, which takes the second pixel for a centre on the line between two.
    if (filter_ == Filter::nearest) return {static_cast<int>((position + 0.5) * (step_ * (1 + 0x1p-50))), 1, centre};
    if (filter_ == Filter::sharp_cubic || filter_ == Filter::lanczos4) {
      const int reach = filter_ == Filter::lanczos4 ? 4 : 2;
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and a GPU runs this too
      return {static_cast<int>(centre + 0.5) - reach, 2 * reach, centre};
    }
    const double support = filter_ == Filter::area ? 0.5 * step_ : radius() * widening_;
    const double rounding = filter_ == Filter::area ? 0 : 0.5;
    const int first = static_cast<int>(centre - support + rounding);
    const int end = static_cast<int>(centre + support + (filter_ == Filter::area ? 1 - 0x1p-20 : 0.5));
    const int begin = first > 0 ? first : 0;
    const int count = (end < from_ ? end : from_) - begin;
    return {begin, count > 0 ? count : 1, centre};
  }

  /// Of tap `k`, before it is divided by the `total` of all.
  double raw(const Taps& taps, int k) const {
    if (taps.count == 1) return 1;
    const double left = (taps.first + k) - taps.centre;
    if (filter_ == Filter::area) {
      const double half = 0.5 * step_;
      return (left + 1 < half ? left + 1 : half) - (left > -half ? left : -half);
    }
    const double x = (left + 0.5) * narrowing_;
    const double distance = x < 0 ? -x : x;
    if (filter_ == Filter::box) return x > -0.5 && x <= 0.5 ? 1 : 0;
    if (filter_ == Filter::triangle) return distance < 1 ? 1 - distance : 0;
    if (filter_ == Filter::cubic) return keys_cubic(distance, -0.5);
    if (filter_ == Filter::sharp_cubic) return keys_cubic(distance, -0.75);
    return lanczos(distance, filter_ == Filter::lanczos3 ? 3 : 4);
  }

  double total(const Taps& taps) const {
    double sum = 0;
    for (int k = 0; k < taps.count; ++k) sum += raw(taps, k);
    return sum;
  }

 private:
  double radius() const {
    return filter_ == Filter::box ? 0.5 : static_cast<int>(filter_) - static_cast<int>(Filter::box);
  }

  Filter filter_;
  int from_;
  double step_;
  double widening_;
  double narrowing_;
};

/// A weight as the sums take it: `float`, or an `int` with `weight_bits`.
template <class Sum>
Sum finished(double raw, double total) {
  const double weight = raw / total;
  if constexpr (static_cast<Sum>(0.5) == 0) {
    return static_cast<Sum>((weight < 0 ? -0.5 : 0.5) + weight * (1 << weight_bits));
  } else {
    return static_cast<Sum>(weight);
  }
}

}  // namespace pixlane::resampling
