// magnitude, angle, canny and orientation_histogram.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <type_traits>

#include "ops/gradient.hpp"
#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

float length_of(float x, float y) { return std::sqrt(std::fma(x, x, y * y)); }

float degrees_of(float x, float y) {
  if (x == 0 && y == 0) return 0;
  const float ax = std::abs(x);
  const float ay = std::abs(y);
  const bool steep = ay > ax;
  float t = steep ? ax / ay : ay / ax;
  if (ax == ay) t = 1;
  const auto& polynomial = ops::Angle::polynomial;
  float a = polynomial[0];
  for (std::size_t i = 1; i < polynomial.size(); ++i) a = std::fma(a, t * t, polynomial[i]);
  a *= t;
  if (steep) a = 90 - a;
  if (x < 0) a = 180 - a;
  if (y < 0) a = 360 - a;
  return a >= 360 ? 0 : a;
}

Image of_components(const Images& images, float (*function)(float, float)) {
  Image result = allocate_like(images[0], f32);
  fill(result, [&](Index y) {
    Row row = load(images[0], y);
    const Row other = load(images[1], y);
    for (Index i = 0; i < row.length(); ++i)
      row[i] = function(static_cast<float>(row[i]), static_cast<float>(other[i]));
    return row;
  });
  return result;
}

/// `T` is `std::int64_t` for integer images, and `float` otherwise.
template <class T>
struct Gradient {
  T dx = 0;
  T dy = 0;
};

/// The 3x3 Sobel gradient of one row.
template <class T>
Line<Gradient<T>> gradient_row(const Padded& source, Index y) {
  const Index width = source.image.width();
  const Row above = source.row(y - 1, -1, width + 2);
  const Row middle = source.row(y, -1, width + 2);
  const Row below = source.row(y + 1, -1, width + 2);
  const auto smooth = [&](Index x) {
    return multiply_add(T{2}, static_cast<T>(middle[x]), static_cast<T>(above[x])) + static_cast<T>(below[x]);
  };
  const auto slope = [&](Index x) { return static_cast<T>(below[x]) - static_cast<T>(above[x]); };
  Line<Gradient<T>> row(width);
  for (Index x = 0; x < width; ++x) {
    row[x] = {smooth(x + 2) - smooth(x), multiply_add(T{2}, slope(x + 1), slope(x)) + slope(x + 2)};
  }
  return row;
}

enum Mark : std::uint8_t { no_edge = 0, weak_edge = 1, strong_edge = 2, kept_edge = 255 };

/// Whether the magnitude `at(0, 0)` is a peak along the gradient. `at` takes a step down and a step right.
template <class T, class At>
bool survives(Gradient<T> g, const At& at) {
  const T m = at(0, 0);
  const T t = 13573 * std::abs(g.dx);
  const T y = 32768 * std::abs(g.dy);
  if (y < t) return m > at(0, -1) && m >= at(0, 1);
  if (y > multiply_add(T{65536}, std::abs(g.dx), t)) return m > at(-1, 0) && m >= at(1, 0);
  const int step = (g.dx < 0) == (g.dy < 0) ? 1 : -1;
  return m > at(-1, -step) && m > at(1, step);
}

template <class T>
void thin(const Op& op, const ConstView& image, const View& marks) {
  const bool l2 = op.word("norm") == "l2";
  const auto in_units = [&](double threshold) {
    const double level = l2 ? threshold * threshold : threshold;
    return static_cast<T>(std::is_integral_v<T> ? std::min(std::floor(level), 0x1p62) : level);
  };
  const T low = in_units(std::min(op.number("low"), op.number("high")));
  const T high = in_units(std::max(op.number("low"), op.number("high")));
  const Padded source{image, "replicate"};
  const Index width = image.width();

  // With a zero on each side.
  const auto magnitudes = [&](Index y) {
    Line<T> row(width + 2);
    if (y < 0 || y >= image.height()) return row;
    Index x = 1;
    for (const auto [dx, dy] : gradient_row<T>(source, y)) {
      row[x++] = l2 ? multiply_add(dx, dx, dy * dy) : std::abs(dx) + std::abs(dy);
    }
    return row;
  };
  fill(marks, [&](Index y) {
    const Line<Line<T>> m{magnitudes(y - 1), magnitudes(y), magnitudes(y + 1)};
    const Line<Gradient<T>> gradients = gradient_row<T>(source, y);
    Row row(width);
    for (Index x = 0; x < width; ++x) {
      const auto at = [&](int down, int right) { return m[1 + down][x + 1 + right]; };
      if (at(0, 0) > low && survives(gradients[x], at)) row[x] = at(0, 0) > high ? strong_edge : weak_edge;
    }
    return row;
  });
}

/// Keeps the marks that are 8-connected to a strong one.
void link(const View& marks) {
  std::vector<std::pair<Index, Index>> front;
  const auto reach = [&](Index y, Index x) {
    if (y < 0 || y >= marks.height() || x < 0 || x >= marks.width()) return;
    Mark& mark = marks.row<Mark>(y)[x];
    if (mark == no_edge || mark == kept_edge) return;
    mark = kept_edge;
    front.emplace_back(y, x);
  };
  Mark* const all = marks.row<Mark>(0);
  const Index count = marks.spec().bytes();
  for (Index i = 0; i < count; ++i) {
    if (all[i] == strong_edge) reach(i / marks.width(), i % marks.width());
  }
  while (!front.empty()) {
    const auto [y, x] = front.back();
    front.pop_back();
    for (Index neighbour = 0; neighbour < 9; ++neighbour) reach(y + neighbour / 3 - 1, x + neighbour % 3 - 1);
  }
  std::replace(all, all + count, weak_edge, no_edge);
}

/// The bins of orientation_histogram.
class Bins {
 public:
  explicit Bins(const Op& op)
      : count_(static_cast<int>(op.number("bins"))),
        range_(op.word("signed") == "true" ? 360 : 180),
        counts_(op.word("weight") == "count"),
        interpolates_(op.word("interpolate") == "true") {}

  Index count() const { return count_; }

  /// `T` is `std::int64_t` for votes in 256ths.
  template <class T>
  void vote(Gradient<T> gradient, T* totals) const {
    const auto dx = static_cast<float>(gradient.dx);
    const auto dy = static_cast<float>(gradient.dy);
    if (dx == 0 && dy == 0) return;
    const auto rounded = [](float share) { return std::is_integral_v<T> ? std::rint(share) : share; };
    const float weight = rounded((counts_ ? 1 : length_of(dx, dy)) * (std::is_integral_v<T> ? 256 : 1));
    if (!interpolates_) {
      totals[bin_of(dx, dy)] += static_cast<T>(weight);
      return;
    }
    float degrees = degrees_of(dx, dy);
    if (range_ == 180 && degrees >= 180) degrees -= 180;
    float position = std::fma(degrees, static_cast<float>(static_cast<double>(count_) / range_), -0.5F);
    if (std::isnan(position)) position = 0;
    const int lower = static_cast<int>(std::floor(position));
    const auto upper_share = static_cast<T>(rounded(weight * (position - std::floor(position))));
    totals[(lower + count_) % count_] += static_cast<T>(weight) - upper_share;
    totals[(lower + 1) % count_] += upper_share;
  }

 private:
  /// Counts the boundaries that the gradient has reached. Angles here are in degrees times `count_`, to stay whole.
  int bin_of(float dx, float dy) const {
    const bool lower_half = dy < 0 || (dy == 0 && dx < 0);
    const int half_turn = 180 * count_;
    const int start = lower_half && range_ == 360 ? half_turn : 0;
    int bin = 0;
    for (int k = 1; k < count_; ++k) {
      const int past_start = k * range_ - start;
      if (past_start >= half_turn) break;
      const float cotangent =
          2 * past_start == half_turn ? 0 : static_cast<float>(1 / std::tan(std::numbers::pi * past_start / half_turn));
      if (past_start <= 0 || (lower_half ? -dx <= -dy * cotangent : dx <= dy * cotangent)) ++bin;
    }
    return bin;
  }

  int count_;
  int range_;
  bool counts_;
  bool interpolates_;
};

template <class T>
Image histograms(const Op& op, const ConstView& image) {
  const auto cell = static_cast<Index>(op.number("cell"));
  const Bins bins(op);
  Image result = allocate(Spec::array({image.height() / cell, image.width() / cell, bins.count()}, f32));
  fill(result, [&](Index cell_y) {
    Line<T> totals(result.width() * bins.count());
    for (Index y = cell_y * cell; y < (cell_y + 1) * cell; ++y) {
      const Line<Gradient<T>> gradients = gradient_row<T>({image, "mirror"}, y);
      for (Index x = 0; x < result.width() * cell; ++x) bins.vote(gradients[x], &totals[x / cell * bins.count()]);
    }
    Row row;
    for (const T total : totals) row.push_back(static_cast<float>(total) / (std::is_integral_v<T> ? 256 : 1));
    return row;
  });
  return result;
}

}  // namespace

Image magnitude(const Op& op, const Images& images) {
  if (op.word("norm") == "l2") return of_components(images, length_of);
  return of_components(images, [](float x, float y) { return std::abs(x) + std::abs(y); });
}

Image angle(const Op& /*op*/, const Images& images) { return of_components(images, degrees_of); }

Image canny(const Op& op, const Images& images) {
  Image marks = allocate_like(images[0], u8);
  (images[0].type() == f32 ? thin<float> : thin<std::int64_t>)(op, images[0], marks);
  link(marks);
  return marks;
}

Image orientation_histogram(const Op& op, const Images& images) {
  return (images[0].type() == f32 ? histograms<float> : histograms<std::int64_t>)(op, images[0]);
}

void add_gradients(Catalogue& all) {
  all.definitions.insert(
      {{"angle", angle}, {"canny", canny}, {"magnitude", magnitude}, {"orientation_histogram", orientation_histogram}});
  all.add({
      {"magnitude(in0, in1)"},
      {"magnitude(in0, in1, norm=l1)"},
      {"magnitude(in0, in1)", {i16}, f32},
      {"angle(in0, in1)"},
      {"angle(in0, in1)", {f32}, u8},
      {.text = "canny(50, 150)", .main = true},
      {"canny(120.7, 20.2, norm=l2)"},
      {"canny(0, 0)", {u8}},
      {"canny(300, 900)", {u8}},
      {"canny(10, 1e12, norm=l2)", {u8, u16}},
      {"canny(9000, 40000)", {u16}},
      {"canny(9000, 90000, norm=l2)", {u16}},
      {.text = "orientation_histogram()", .main = true},
      {"orientation_histogram(cell=4, bins=8, signed=true)"},
      {"orientation_histogram(cell=5, bins=7, signed=true, weight=count)", {u8, f32}},
      {"orientation_histogram(cell=1, bins=4, weight=count)", {u8}},
      {"orientation_histogram(cell=3, bins=1)", {u8}},
      {"orientation_histogram(cell=16, bins=36)", {u8}},
      {"orientation_histogram(cell=130, bins=2)", {u8, u16}},
      {"orientation_histogram(interpolate=true)"},
      {"orientation_histogram(cell=6, bins=12, signed=true, weight=count, interpolate=true)", {u8, f32}},
  });
  all.add_variants({
      {"filter(gauss159) | canny(50, 150)", u8, 1},
      {"filter(gauss159) | canny(50, 150)", f32, 1},
      {"gray | regions(24, 24) | orientation_histogram"},
      {"gray | resize(40, 30) | orientation_histogram(interpolate=true, signed=true)", f32, 3, Layout::planar},
  });
}

}  // namespace pixlane::reference
