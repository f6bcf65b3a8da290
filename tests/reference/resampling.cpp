// resize and regions.
#include <algorithm>
#include <cmath>

#include "reference/operators.hpp"

namespace pixlane::reference {
namespace {

/// A position between two neighbouring source pixels.
struct Between {
  Index first = 0;
  Index second = 0;
  double fraction = 0;
};

Between source_of(Index position, Index from, Index to) {
  const double step = 1 / (static_cast<double>(to) / static_cast<double>(from));
  const double source =
      std::clamp(step * (static_cast<double>(position) + 0.5) - 0.5, 0.0, static_cast<double>(from - 1));
  const auto first = static_cast<Index>(source);
  return {first, std::min(first + 1, from - 1), source - std::floor(source)};
}

/// For `u8` the result is 256 times too large.
double blend(double a, double b, double fraction, Type type) {
  if (type == u8) {
    const double weight = std::rint(256 * fraction);
    return (256 - weight) * a + weight * b;
  }
  const auto weight = static_cast<float>(fraction);
  return weight == 0 ? a : std::fma(weight, static_cast<float>(b), (1 - weight) * static_cast<float>(a));
}

Image allocate_patch(const Op& op, const ConstView& image) {
  const Shape shape{static_cast<Index>(op.number("height")), static_cast<Index>(op.number("width")), image.channels()};
  return allocate(Spec::image(shape, image.type(), image.format()));
}

/// Resizes `crop`, whose pixels outside `image` are those of its nearest edge.
Image resized(const Op& op, const ConstView& image, const Rect& crop) {
  Image result = allocate_patch(op, image);
  const Index channels = image.channels();
  const Type type = image.type();
  const auto inside = [](Index position, Index length) { return std::clamp<Index>(position, 0, length - 1); };
  fill(result, [&](Index y) {
    const Between rows = source_of(y, crop.height, result.height());
    const Row upper = load(image, inside(crop.y + rows.first, image.height()));
    const Row lower = load(image, inside(crop.y + rows.second, image.height()));
    const auto column = [&](Index x, Index channel) {
      const Index i = inside(crop.x + x, image.width()) * channels + channel;
      return blend(upper[i], lower[i], rows.fraction, type);
    };
    Row row;
    for (Index x = 0; x < result.width(); ++x) {
      const Between columns = source_of(x, crop.width, result.width());
      for (Index c = 0; c < channels; ++c) {
        const double sum = blend(column(columns.first, c), column(columns.second, c), columns.fraction, type);
        row.push_back(type == u8 ? std::floor((sum + 32768) / 65536) : sum);
      }
    }
    return row;
  });
  return result;
}

}  // namespace

Image resize(const Op& op, const Images& images) {
  return resized(op, images[0], {0, 0, images[0].width(), images[0].height()});
}

Image region(const Op& op, const ConstView& frame, const Box& box) {
  const bool has_sizes = op.word("format") == "xywh";
  const double left = std::rint(box[0]);
  const double top = std::rint(box[1]);
  const double right = std::rint(has_sizes ? double{box[0]} + box[2] : box[2]);
  const double bottom = std::rint(has_sizes ? double{box[1]} + box[3] : box[3]);
  const auto near = [](double corner) { return std::abs(corner) <= 0x1p29; };
  if (!near(left) || !near(top) || !near(right) || !near(bottom) || right <= left || bottom <= top) {
    return allocate_patch(op, frame);
  }
  return resized(op, frame,
                 {static_cast<Index>(left), static_cast<Index>(top), static_cast<Index>(right - left),
                  static_cast<Index>(bottom - top)});
}

}  // namespace pixlane::reference
