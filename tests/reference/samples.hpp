// Reads and writes rows of any value as `double`, which holds every sample type exactly.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <pixlane/view.hpp>
#include <string>
#include <vector>

namespace pixlane::reference {

using Index = std::int64_t;

/// A vector with a signed index.
template <class T>
class Line : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  explicit Line(Index length) : std::vector<T>(static_cast<std::size_t>(length)) {}

  Index length() const { return static_cast<Index>(this->size()); }
  T& operator[](Index i) { return this->data()[i]; }
  const T& operator[](Index i) const { return this->data()[i]; }
};

/// Interleaved samples.
using Row = Line<double>;

/// Packed, interleaved and zero. It comes from the heap, so the library's pools see none of the reference's work.
Image allocate(const Spec& spec);
/// An interleaved value of the same kind and size as `model`.
Image allocate_like(const ConstView& model, Type type);

Row load(const ConstView& view, Index y);
/// Rounds and saturates each sample to the view's type.
void store(const View& view, Index y, const Row& row);
/// What those do for a YUV or packed image. A YUV row has Y, U and V for each pixel, and the last pixel to be stored
/// decides the chroma that it shares. Packing keeps the low bits.
Row load_encoded(const ConstView& view, Index y);
void store_encoded(const View& view, Index y, const Row& row);
/// Sets row `y` to `make_row(y)`, on several threads if the value is large.
void fill(const View& view, const std::function<Row(Index y)>& make_row);

double least(Type type);
double greatest(Type type);
double to_sample(double value, Type type);
bool is_whole(double value);
/// `numerator / denominator` as a sample of `type` would hold it before saturation. `denominator` is positive.
double quotient(std::int64_t numerator, std::int64_t denominator, Type type);

inline std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) { return a * b + c; }
inline float multiply_add(float a, float b, float c) { return std::fma(a, b, c); }

/// NaN is passed on, and -0 is below +0.
template <class T>
T lesser(T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

/// The position inside [0, length) that stands for `i`, or -1 for the border's value.
Index fold(Index i, Index length, const std::string& border);

/// An image that goes on for ever past its edges.
struct Padded {
  ConstView image;
  std::string border;
  double value = 0;

  /// `count` pixels of row `y`, from column `first`.
  Row row(Index y, Index first, Index count) const;
};

}  // namespace pixlane::reference
