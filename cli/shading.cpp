#include "cli/shading.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/samples.hpp"

namespace pixlane::cli {
namespace {

/// A `u8` image with nothing above this would look black.
constexpr double darkest_visible = 15;

Colour label_colour(double label) {
  if (label == 0) return {};
  // Steps of the golden angle keep neighbouring numbers far apart in hue.
  const double hue = label * 2.399963;
  return {160 + 95 * std::cos(hue), 160 + 95 * std::cos(hue - 2.094), 160 + 95 * std::cos(hue + 2.094)};
}

}  // namespace

SampleRange::SampleRange(const ConstView& value) : low(std::numeric_limits<double>::infinity()), high(-low) {
  const std::int64_t samples = value.spec().row_bytes() / size_of(value.type());
  for (std::int64_t y = 0; y < value.height(); ++y) {
    for (std::int64_t i = 0; i < samples; ++i) {
      const double sample = io::load_number(value.row(y), i, value.type());
      if (!std::isfinite(sample)) {
        ++not_finite;
        continue;
      }
      low = std::min(low, sample);
      high = std::max(high, sample);
    }
  }
  if (low > high) low = high = 0;
}

Shading::Shading(const Spec& spec, const SampleRange& range, bool are_labels) : low_(range.low), high_(range.high) {
  if (are_labels) {
    scale_ = Scale::labels;
  } else if (spec.type() == u8 && (high_ > darkest_visible || high_ == 0)) {
    scale_ = Scale::as_it_is;
    low_ = 0;
    high_ = 255;
  } else if (low_ < 0 && high_ > 0 && spec.shape().channels == 1) {
    scale_ = Scale::diverging;
    high_ = std::max(-low_, high_);
  } else if (low_ == high_) {
    low_ = std::min(low_, 0.0);
    high_ = low_ < high_ ? high_ : low_ + 1;
  }
}

Colour Shading::at(const ConstView& image, std::int64_t x, std::int64_t y, std::int64_t square) const {
  const std::int64_t channels = image.channels();
  std::array<double, 4> samples{};
  for (std::int64_t c = 0; c < channels; ++c)
    samples.data()[c] = io::load_number(image.row(y), x * channels + c, image.type());
  if (!std::ranges::all_of(samples, [](double sample) { return std::isfinite(sample); })) return {255, 0, 255};
  if (scale_ == Scale::labels) return label_colour(samples[0]);
  if (scale_ == Scale::diverging) {
    // The root keeps small values visible beside the largest.
    const double size = std::sqrt(std::abs(samples[0]) / high_);
    return samples[0] < 0 ? Colour{60 * size, 160 * size, 255 * size} : Colour{255 * size, 150 * size, 40 * size};
  }
  for (double& sample : samples) sample = (sample - low_) * 255 / (high_ - low_);
  // Two channels of numbers, such as a map of places, are shown as red and green.
  if (channels == 2 && scale_ != Scale::as_it_is) return {samples[0], samples[1], 0};
  Colour colour =
      channels < 3 ? Colour{samples[0], samples[0], samples[0]} : Colour{samples[0], samples[1], samples[2]};
  if (io::is_bgr(image.format())) std::swap(colour[0], colour[2]);
  if (channels % 2 == 1 || scale_ != Scale::as_it_is) return colour;
  const double behind = (x / square + y / square) % 2 == 0 ? 100 : 150;
  for (double& level : colour) level = behind + (level - behind) * samples.data()[channels - 1] / 255;
  return colour;
}

}  // namespace pixlane::cli
