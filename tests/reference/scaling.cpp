// The filters' weights and the fits' sizes are defined by their order of operations, so they come from the library.
// tests/python/test_sizes.py compares them with Pillow, OpenCV and the rules of torchvision and Ultralytics.
#include "reference/scaling.hpp"

#include <algorithm>

#include "ops/scaling.hpp"

namespace pixlane::reference {
namespace {

bool in_integers(const Op& op, const ConstView& image) {
  return op.flag("antialias") && op.word("method") != "nearest" && image.type() == u8;
}

/// `colour(sample, alpha)` in all channels but the last.
Image with_alpha(const ConstView& image, Type type, const std::function<double(double, double)>& colour) {
  Image result = allocate_like(image, type);
  const Index channels = image.channels();
  fill(result, [&](Index y) {
    Row row = load(image, y);
    for (Index i = 0; i < row.length(); ++i) {
      if (i % channels < channels - 1) row[i] = colour(row[i], row[i / channels * channels + channels - 1]);
    }
    return row;
  });
  return result;
}

framing::Framing framing_of(const Op& op, Shape from) {
  const auto height = static_cast<double>(from.height);
  const auto width = static_cast<double>(from.width);
  if (op.has("width") && op.has("height")) {
    return framing::of_box(static_cast<framing::Rule>(ops::fit_of(op)), height, width, op.integer("height"),
                           op.integer("width"));
  }
  const double factor = op.has("scale") ? op.number("scale")
                                        : (op.has("width") ? op.number("width") / width : op.number("height") / height);
  return {{static_cast<int>(std::rint(height * factor)), 0}, {static_cast<int>(std::rint(width * factor)), 0}};
}

/// One output sample from `sample(tap)`.
template <class Sample>
double resampled(const resampling::Weights& weights, Index position, bool integers, const Sample& sample) {
  const resampling::Taps taps = weights.taps(static_cast<int>(position));
  const double total = weights.total(taps);
  double whole = 0x1p21;
  float sum = -0.0F;
  for (int k = 0; k < taps.count; ++k) {
    const double weight = weights.raw(taps, k) / total;
    if (integers) whole += std::round(weight * 0x1p22) * sample(taps.first + k);
    if (!integers) sum = std::fma(static_cast<float>(weight), static_cast<float>(sample(taps.first + k)), sum);
  }
  return integers ? std::clamp(std::floor(whole / 0x1p22), 0.0, 255.0) : sum;
}

}  // namespace

Image fitted(const Op& op, const ConstView& image, Shape from,
             const std::function<Image(const ConstView&, Index, Index)>& scale) {
  const Index channels = image.channels();
  const bool weights = op.flag("alpha") && op.word("method") != "nearest";
  const bool integers = in_integers(op, image);
  const auto weighted = [&](const ConstView& straight) {
    return with_alpha(straight, integers ? u8 : f32,
                      [&](double c, double a) { return integers ? std::round(c * a / 255) : c * a; });
  };
  Image padding = allocate(Spec::image({1, 1, channels}, image.type()));
  const auto& values = std::get<std::vector<double>>(op.argument("value"));
  Row pixel;
  while (pixel.length() < channels) pixel.push_back(values[pixel.size() % values.size()]);
  store(padding, 0, pixel);
  pixel = load(weights ? weighted(padding) : padding, 0);

  const framing::Framing framing = framing_of(op, from);
  const Image scaled = weights ? scale(weighted(image), framing.down.length, framing.across.length)
                               : scale(image, framing.down.length, framing.across.length);
  const bool has_size = op.has("width") && op.has("height") && op.word("fit") != "inside";
  const Shape shape = has_size ? Shape{op.integer("height"), op.integer("width"), channels} : scaled.shape();
  Image result = allocate(Spec::image(shape, scaled.type(), image.format()));
  fill(result, [&](Index y) {
    y -= framing.down.offset;
    const Row own = y >= 0 && y < scaled.height() ? load(scaled, y) : Row();
    Row row;
    for (Index i = -framing.across.offset * channels; row.length() < shape.width * channels; ++i)
      row.push_back(i >= 0 && i < own.length() ? own[i] : pixel[row.length() % channels]);
    return row;
  });
  if (!weights) return result;
  return with_alpha(result, image.type(), [&](double c, double a) -> double {
    if (integers) return a == 0 ? c : std::floor(255 * c / a);
    return a > 0 ? static_cast<float>(c) / static_cast<float>(a) : 0;
  });
}

Image filtered(const Op& op, const ConstView& image, const Rect& crop, Index height, Index width) {
  const resampling::Filter filter =
      ops::filter_for(ops::method_of(op), op.flag("antialias")).value_or(resampling::Filter::nearest);
  const resampling::Weights down(filter, static_cast<int>(crop.height), static_cast<int>(height));
  const resampling::Weights across(filter, static_cast<int>(crop.width), static_cast<int>(width));
  const bool integers = in_integers(op, image);
  const Index channels = image.channels();
  const auto in_frame = [](Index tap, Index corner, Index side, Index length) {
    return std::clamp<Index>(corner + std::clamp<Index>(tap, 0, side - 1), 0, length - 1);
  };
  Line<Row> rows(image.height());
  for (Index y = in_frame(0, crop.y, 1, image.height());
       y <= in_frame(crop.height, crop.y, crop.height, image.height()); ++y) {
    const Row own = load(image, y);
    for (Index i = 0; i < width * channels; ++i) {
      rows[y].push_back(resampled(across, i / channels, integers, [&](Index x) {
        return own[in_frame(x, crop.x, crop.width, image.width()) * channels + i % channels];
      }));
    }
  }
  Image result = allocate(Spec::image({height, width, channels}, image.type(), image.format()));
  fill(result, [&](Index y) {
    Row row;
    for (Index i = 0; i < width * channels; ++i)
      row.push_back(resampled(down, y, integers,
                              [&](Index tap) { return rows[in_frame(tap, crop.y, crop.height, image.height())][i]; }));
    return row;
  });
  return result;
}

}  // namespace pixlane::reference
