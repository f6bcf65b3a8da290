// From a matrix or a box to the matrix that takes a result's pixels to the input's. The CUDA kernels compile this file
// too, so it uses no library. All of it is unfused `f64`, rounded to `f32` at the end.
#pragma once

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace pixlane::projection {

/// Row by row. If it is not valid, all its numbers are NaN.
struct Backward {
  float m[9];
  bool is_valid;
};

/// The formats of boxes that are not upright rectangles.
enum class Form : int { rotated, quad, affine, perspective };

constexpr int columns_of(Form form) {
  return form == Form::rotated ? 5 : (form == Form::quad ? 8 : (form == Form::affine ? 6 : 9));
}
constexpr bool is_affine(Form form) { return form == Form::rotated || form == Form::affine; }

inline Backward rounded(const double (&m)[9], bool is_valid) {
  constexpr double largest = 0x1.fffffep127;
  for (const double each : m) is_valid = is_valid && each >= -largest && each <= largest;
  Backward result{{}, is_valid};
  const double infinity = largest * 0x1p1000;
  for (int i = 0; i < 9; ++i) result.m[i] = static_cast<float>(is_valid ? m[i] : infinity * 0);
  return result;
}

/// Its cofactors over its determinant.
inline Backward inverse_of(const double (&m)[9]) {
  const double first = m[4] * m[8] - m[5] * m[7];
  const double second = m[5] * m[6] - m[3] * m[8];
  const double third = m[3] * m[7] - m[4] * m[6];
  const double d = m[0] * first + m[1] * second + m[2] * third;
  const double inverse[9]{first / d,  (m[7] * m[2] - m[8] * m[1]) / d, (m[1] * m[5] - m[2] * m[4]) / d,
                          second / d, (m[8] * m[0] - m[6] * m[2]) / d, (m[2] * m[3] - m[0] * m[5]) / d,
                          third / d,  (m[6] * m[1] - m[7] * m[0]) / d, (m[0] * m[4] - m[1] * m[3]) / d};
  return rounded(inverse, true);
}

/// `number(i)` gives the 6 or 9 numbers of a matrix. Unless it `is_backward` already, it is inverted.
template <class Numbers>
Backward of_matrix(const Numbers& number, int count, bool is_backward) {
  double m[9]{0, 0, 0, 0, 0, 0, 0, 0, 1};
  for (int i = 0; i < 9; ++i) m[i] = i < count ? number(i) + 0 : m[i];
  return is_backward ? rounded(m, true) : inverse_of(m);
}

/// `square` takes the unit square to the frame, in which pixel `x` reaches from `x` to `x + 1`.
inline Backward of_square(const double (&square)[9], double width, double height, bool is_valid) {
  double m[9];
  for (int row = 0; row < 9; row += 3) {
    const double shift = row < 6 ? 0.5 : 0;
    m[row] = (square[row] - shift * square[6]) / width;
    m[row + 1] = (square[row + 1] - shift * square[7]) / height;
    m[row + 2] = (square[row + 2] - shift) + 0.5 * (m[row] + m[row + 1]);
  }
  return rounded(m, is_valid);
}

/// The centre, the size, and the degrees by which it is turned clockwise. Whole quarter turns are exact.
template <class Numbers>
Backward of_rotated(const Numbers& number, double width, double height) {
  const bool is_valid = number(2) > 0 && number(3) > 0 && number(4) > -0x1p29 && number(4) < 0x1p29;
  const double degrees = is_valid ? number(4) : 0;
  const double quarters = (degrees / 90 + 0x1.8p52) - 0x1.8p52;
  const double r = (degrees - 90 * quarters) * 0.017453292519943295;
  double sine = 1;
  double cosine = 1;
  for (int k = 16; k > 0; k -= 2) {
    sine = 1 - sine * (r * r) * (1.0 / (k * (k + 1)));
    cosine = 1 - cosine * (r * r) * (1.0 / (k * (k - 1)));
  }
  sine *= r;
  const int turns = static_cast<int>(quarters) & 3;
  const double c = turns == 0 ? cosine : (turns == 1 ? -sine : (turns == 2 ? -cosine : sine));
  const double s = turns == 0 ? sine : (turns == 1 ? cosine : (turns == 2 ? -sine : -cosine));
  const double w = number(2);
  const double h = number(3);
  const double square[9]{
      w * c, -h * s, number(0) - 0.5 * (w * c - h * s), w * s, h * c, number(1) - 0.5 * (w * s + h * c), 0, 0, 1};
  return of_square(square, width, height, is_valid);
}

/// Four corners, by Heckbert's mapping of a square to a quadrilateral. It is valid if that is convex.
template <class Numbers>
Backward of_quad(const Numbers& number, double width, double height) {
  const double x[4]{number(0), number(2), number(4), number(6)};
  const double y[4]{number(1), number(3), number(5), number(7)};
  const double sum_x = (x[0] - x[1]) + (x[2] - x[3]);
  const double sum_y = (y[0] - y[1]) + (y[2] - y[3]);
  const double d = (x[1] - x[2]) * (y[3] - y[2]) - (x[3] - x[2]) * (y[1] - y[2]);
  const double g = (sum_x * (y[3] - y[2]) - (x[3] - x[2]) * sum_y) / d;
  const double h = ((x[1] - x[2]) * sum_y - sum_x * (y[1] - y[2])) / d;
  const double square[9]{(x[1] - x[0]) + g * x[1],
                         (x[3] - x[0]) + h * x[3],
                         x[0],
                         (y[1] - y[0]) + g * y[1],
                         (y[3] - y[0]) + h * y[3],
                         y[0],
                         g,
                         h,
                         1};
  return of_square(square, width, height, g > -1 && h > -1 && g + h > -1);
}

/// A box's sides in whole pixels, at least 1.
struct Sides {
  double height;
  double width;
};

/// For `rotated` and `quad`. Those of a quad are the longer of each two that face each other.
template <class Numbers>
Sides sides_of(Form form, const Numbers& number) {
  const auto root = [](double square) {
    double whole = 0;
    for (int bit = 1 << 28; bit > 0; bit /= 2) whole += (whole + bit) * (whole + bit) <= square ? bit : 0;
    return whole > 0 ? whole : 1;
  };
  if (form == Form::rotated) return {root(number(3) * number(3)), root(number(2) * number(2))};
  const auto side = [&](int from, int to) {
    const double dx = number(2 * to) - number(2 * from);
    const double dy = number(2 * to + 1) - number(2 * from + 1);
    return dx * dx + dy * dy;
  };
  const auto longer = [&](double a, double b) { return root(a > b ? a : b); };
  return {longer(side(0, 3), side(1, 2)), longer(side(0, 1), side(3, 2))};
}

/// For a patch of `width` x `height`.
template <class Numbers>
Backward of_box(Form form, const Numbers& number, double width, double height) {
  if (form == Form::rotated) return of_rotated(number, width, height);
  return form == Form::quad ? of_quad(number, width, height) : of_matrix(number, columns_of(form), false);
}

}  // namespace pixlane::projection
// NOLINTEND(modernize-avoid-c-arrays)
