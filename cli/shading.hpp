// Turns samples of any type into colours that show them.
#pragma once

#include <array>
#include <cstdint>
#include <pixlane/view.hpp>

namespace pixlane::cli {

/// Of a value's finite samples.
struct SampleRange {
  explicit SampleRange(const ConstView& value);

  double low = 0;
  double high = 0;
  std::int64_t not_finite = 0;
};

/// Red, green and blue, from 0 to 255.
using Colour = std::array<double, 3>;

class Shading {
 public:
  enum class Scale : std::uint8_t {
    as_it_is,   ///< `u8`, unless it has only a few low levels.
    stretched,  ///< From the lowest sample to the highest.
    diverging,  ///< One channel with both signs: blue below 0, black at 0 and orange above.
    labels,     ///< A colour for each number.
  };

  /// `spec` is that of an image.
  Shading(const Spec& spec, const SampleRange& range, bool are_labels);

  Scale scale() const { return scale_; }
  /// What is not finite is magenta, and what is transparent shows a chequerboard of squares of `square` pixels.
  Colour at(const ConstView& image, std::int64_t x, std::int64_t y, std::int64_t square) const;

 private:
  Scale scale_ = Scale::stretched;
  double low_;
  double high_;
};

}  // namespace pixlane::cli
