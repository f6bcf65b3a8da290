// resize, regions, warp and remap.
#include <algorithm>
#include <array>
#include <cmath>
#include <pixlane/operators/geometry.hpp>

#include "ops/projection.hpp"
#include "ops/scaling.hpp"
#include "reference/catalogue.hpp"
#include "reference/scaling.hpp"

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

Image allocate_scaled(const ConstView& image, Index height, Index width) {
  return allocate(Spec::image({height, width, image.channels()}, image.type(), image.format()));
}

Image allocate_patch(const Op& op, const ConstView& image) {
  return allocate_scaled(image, op.integer("height"), op.integer("width"));
}

/// Resizes `crop`, whose pixels outside `image` are those of its nearest edge.
Image resized(const ConstView& image, const Rect& crop, Index height, Index width) {
  Image result = allocate_scaled(image, height, width);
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

Image nearest_resized(const ConstView& image, Index height, Index width) {
  Image result = allocate_scaled(image, height, width);
  const auto under = [](Index position, Index from, Index to) { return (2 * position + 1) * from / (2 * to); };
  fill(result, [&](Index y) {
    const Row source = load(image, under(y, image.height(), result.height()));
    Row row;
    for (Index x = 0; x < result.width(); ++x) {
      const auto pixel = source.begin() + under(x, image.width(), result.width()) * image.channels();
      row.insert(row.end(), pixel, pixel + image.channels());
    }
    return row;
  });
  return result;
}

/// The sum of `value(i)` times the part of pixel `i` that `position` covers. `step` is in units of 2^-32.
template <class Real, class Value>
Real covered_sum(Index position, Index step, const Value& value) {
  constexpr Index one = Index{1} << 32;
  const Index begin = position * step;
  Real sum = -0.0F;
  for (Index i = begin / one; i * one < begin + step; ++i) {
    const Real weight = static_cast<Real>(std::min(begin + step, (i + 1) * one) - std::max(begin, i * one)) / one;
    const auto sample = static_cast<Real>(value(i));
    sum = std::is_same_v<Real, float> ? std::fma(weight, sample, sum) : weight * sample + sum;
  }
  return sum;
}

template <class Real>
void fill_with_means(Image& result, const ConstView& image, Index down, Index across) {
  const Index channels = image.channels();
  const auto area = static_cast<Real>(std::ldexp(static_cast<double>(down) * static_cast<double>(across), -64));
  const bool halves =
      image.type() != f32 && image.height() == 2 * result.height() && image.width() == 2 * result.width();
  Line<Row> rows;
  for (Index y = 0; y < image.height(); ++y) rows.push_back(load(image, y));
  fill(result, [&](Index y) {
    Row row;
    for (Index i = 0; i < result.width() * channels; ++i) {
      const Real sum = covered_sum<Real>(i / channels, across, [&](Index x) {
        return covered_sum<Real>(y, down, [&](Index from) { return rows[from][x * channels + i % channels]; });
      });
      row.push_back(halves ? std::floor((sum + 2) / 4) : sum / area);
    }
    return row;
  });
}

Image area_resized(const ConstView& image, Index height, Index width) {
  Image result = allocate_scaled(image, height, width);
  const Index down = (image.height() << 32) / result.height();
  const Index across = (image.width() << 32) / result.width();
  const double rows = std::ldexp(static_cast<double>(down), -32);
  const double columns = std::ldexp(static_cast<double>(across), -32);
  const double largest_sum = std::max(rows, 1.0) * std::max(columns, 1.0) * greatest(image.type());
  const bool in_f64 = image.type() == f32 ? rows + columns > 64 : largest_sum >= 0x1p23;
  (in_f64 ? fill_with_means<double> : fill_with_means<float>)(result, image, down, across);
  return result;
}

/// Of four samples, `rest` of the way from the second to the third.
template <class Sample>
float cubic_blend(double rest, const Sample& sample) {
  const auto t = static_cast<float>(rest);
  const float u = 1 - t;
  const auto inner = [](float x) { return std::fma(std::fma(1.25F, x, -2.25F), x * x, 1.0F); };
  float sum = -0.0F;
  for (Index k = 0; const float weight : {(-0.75F * t) * (u * u), inner(t), inner(u), (-0.75F * u) * (t * t)})
    sum = std::fma(weight, static_cast<float>(sample(k++)), sum);
  return sum;
}

/// Appends the samples at a position.
void sample(const Op& op, const ConstView& image, std::array<float, 2> position, Row& row) {
  const Type type = image.type();
  const Padded padded{image, op.word("border"), to_sample(op.number("value"), type)};
  std::array<Between, 2> at;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    float own = std::isnan(position[axis]) ? -0x1p22F : std::clamp(position[axis], -0x1p22F, 0x1p22F);
    if (op.word("method") == "nearest") own = std::rint(own);
    if (type == u8 && op.word("method") != "cubic") own = std::rint(256 * own) / 256;
    at[axis] = {static_cast<Index>(std::floor(own)), 0, own - std::floor(own)};
  }
  if (op.word("method") == "cubic") {
    Line<Row> rows;
    for (Index y = -1; y < 3; ++y) rows.push_back(padded.row(at[1].first + y, at[0].first - 1, 4));
    for (Index c = 0; c < image.channels(); ++c) {
      row.push_back(cubic_blend(at[0].fraction, [&](Index x) {
        return cubic_blend(at[1].fraction, [&](Index y) { return rows[y][x * image.channels() + c]; });
      }));
    }
    return;
  }
  const Row upper = padded.row(at[1].first, at[0].first, 2);
  const Row lower = padded.row(at[1].first + 1, at[0].first, 2);
  for (Index c = 0; c < image.channels(); ++c) {
    const auto column = [&](Index i) { return blend(upper[i], lower[i], at[1].fraction, type); };
    const double sum = blend(column(c), column(image.channels() + c), at[0].fraction, type);
    row.push_back(type == u8 ? std::floor((sum + 32768) / 65536) : sum);
  }
}

}  // namespace

Image warp(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  Matrix rows = std::get<Matrix>(op.argument("matrix"));
  rows.resize(3, {0, 0, 1});
  if (!op.flag("inverse")) {
    const auto cross = [](const std::vector<double>& u, const std::vector<double>& v) {
      return std::vector{u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
    };
    const Matrix columns{cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1])};
    const double determinant = rows[0][0] * columns[0][0] + rows[0][1] * columns[0][1] + rows[0][2] * columns[0][2];
    for (std::size_t i = 0; i < 9; ++i) rows[i / 3][i % 3] = columns[i % 3][i / 3] / determinant;
  }
  const Shape shape{op.has("height") ? op.integer("height") : image.height(),
                    op.has("width") ? op.integer("width") : image.width(), image.channels()};
  Image result = allocate(Spec::image(shape, image.type(), image.format()));
  fill(result, [&](Index y) {
    Row row;
    for (Index x = 0; x < shape.width; ++x) {
      const auto along = [&](std::size_t i) {
        const auto m = [&](std::size_t j) { return static_cast<float>(rows[i][j]); };
        return std::fma(m(0), static_cast<float>(x), std::fma(m(1), static_cast<float>(y), m(2)));
      };
      sample(op, image, {along(0) * (1 / along(2)), along(1) * (1 / along(2))}, row);
    }
    return row;
  });
  return result;
}

Image remap(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  Image result =
      allocate(Spec::image({images[1].height(), images[1].width(), image.channels()}, image.type(), image.format()));
  fill(result, [&](Index y) {
    const Row map = load(images[1], y);
    Row row;
    for (Index x = 0; x < result.width(); ++x) {
      sample(op, image, {static_cast<float>(map[2 * x]), static_cast<float>(map[2 * x + 1])}, row);
    }
    return row;
  });
  return result;
}

Image resize(const Op& op, const Images& images) {
  return fitted(op, images[0], images[0].shape(), [&](const ConstView& image, Index height, Index width) {
    const Rect all{0, 0, image.width(), image.height()};
    if (op.word("method") == "nearest") return nearest_resized(image, height, width);
    if (op.flag("antialias") || ops::method_of(op) >= Interpolation::cubic)
      return filtered(op, image, all, height, width);
    return op.word("method") == "area" ? area_resized(image, height, width) : resized(image, all, height, width);
  });
}

namespace {

/// The matrices of `rotated` and `quad` are defined by their series and their order of operations, so they come from
/// the library. tests/python/test_changing.py compares their patches with OpenCV's.
Image turned_region(const Op& op, const ConstView& frame, const Row& box) {
  const auto form = static_cast<projection::Form>(op.choice<int>("format") - static_cast<int>(BoxFormat::rotated));
  const auto number = [&](int i) { return box[i]; };
  const projection::Sides sides =
      op.word("fit") == "stretch" ? projection::Sides{1, 1} : projection::sides_of(form, number);
  const Shape from{static_cast<Index>(sides.height), static_cast<Index>(sides.width)};
  if (!projection::of_box(form, number, op.number("width"), op.number("height")).is_valid)
    return allocate_patch(op, frame);
  return fitted(op, frame, from, [&](const ConstView& image, Index height, Index width) {
    const projection::Backward backward =
        projection::of_box(form, number, static_cast<double>(width), static_cast<double>(height));
    const bool is_matrix = form >= projection::Form::affine;
    Matrix rows(is_matrix ? box.size() / 3 : 3);
    for (int i = 0; i < 3 * std::ssize(rows); ++i)
      rows[static_cast<std::size_t>(i / 3)].push_back(is_matrix ? box[i] : backward.m[i]);
    const WarpOptions options{.width = width,
                              .height = height,
                              .method = ops::method_of(op),
                              .inverse = !is_matrix,
                              .border = is_matrix ? Border::constant : Border::replicate};
    return warp(pixlane::warp(input(), rows, options).data(), {image});
  });
}

Image part_of(const ConstView& frame, double left, double top, double right, double bottom) {
  const auto within = [](double at, Index length) { return std::clamp<Index>(static_cast<Index>(at), 0, length); };
  const Index x = within(left, frame.width());
  const Index y = within(top, frame.height());
  Image part = allocate(Spec::image(
      {within(bottom, frame.height()) - y, within(right, frame.width()) - x, frame.channels()}, frame.type()));
  for (Index i = 0; i < part.height(); ++i) {
    const Row row = load(frame, y + i);
    store(part, i, Row(row.begin() + x * frame.channels(), row.begin() + (x + part.width()) * frame.channels()));
  }
  return part;
}

}  // namespace

Image region(const Op& op, const ConstView& frame, const Row& box) {
  if (op.choice<BoxFormat>("format") >= BoxFormat::rotated) return turned_region(op, frame, box);
  const bool has_sizes = op.word("format") == "xywh";
  const double left = std::rint(box[0]);
  const double top = std::rint(box[1]);
  const double right = std::rint(has_sizes ? box[0] + box[2] : box[2]);
  const double bottom = std::rint(has_sizes ? box[1] + box[3] : box[3]);
  const auto near = [](double corner) { return std::abs(corner) <= 0x1p29; };
  if (!near(left) || !near(top) || !near(right) || !near(bottom) || right <= left || bottom <= top) {
    return op.has("width") ? allocate_patch(op, frame) : part_of(frame, 0, 0, 0, 0);
  }
  if (!op.has("width")) return part_of(frame, left, top, right, bottom);
  const Rect crop{static_cast<Index>(left), static_cast<Index>(top), static_cast<Index>(right - left),
                  static_cast<Index>(bottom - top)};
  const bool is_plain = op.word("method") == "linear" && !op.flag("antialias");
  if (!is_plain && std::max(crop.width, crop.height) > 16384) return allocate_patch(op, frame);
  return fitted(op, frame, {crop.height, crop.width}, [&](const ConstView& image, Index height, Index width) {
    return is_plain ? resized(image, crop, height, width) : filtered(op, image, crop, height, width);
  });
}

void add_resampling(Catalogue& all) {
  all.definitions.insert({{"resize", resize}, {"remap", remap}, {"warp", warp}});
  const std::vector blended{u8, u16, i16, f32};
  const std::vector with_alpha{Format::rgba, Format::gray_alpha};
  all.add({
      {"resize(37, 21, cubic)", blended},
      {"resize(90, 131, lanczos)", {u8}},
      {.text = "resize(37, 21, cubic, antialias=true)", .types = {u8, f32}},
      {"resize(2, 1, lanczos, antialias=true)", {u8, u16}},
      {"resize(150, 70, antialias=true)", {u8}},
      {"resize(19, 8, area, antialias=true)", {u8}},
      {"resize(scale=1.5)", {u8}},
      {.text = "resize(width=150, method=area)", .types = {u8}, .margin = 20},
      {.text = "resize(height=4, method=cubic)", .types = {u8}, .margin = 20},
      {.text = "resize(160, 90, fit=inside)", .types = {u8}, .margin = 20},
      {.text = "resize(160, 90, fit=pad, value=114)", .types = {u8, f32}, .margin = 20},
      {.text = "resize(160, 90, cubic, fit=pad, value=[1, 20, 300])",
       .types = {u8},
       .formats = {Format::rgb},
       .margin = 20},
      {"resize(37, 21, fit=cover)", {u8, u16}},
      {"resize(8, 4, area, fit=cover)", {u8, f32}},
      {"resize(20, 33, nearest, fit=cover)", {u8}},
      {"resize(20, 9, cubic, fit=cover, antialias=true)", {u8}},
      {"resize(70, 9, area, fit=height, value=7)", {u8}},
      {.text = "resize(37, 21, alpha=true)", .types = {u8, f32}, .formats = with_alpha},
      {.text = "resize(37, 21, lanczos, fit=height, antialias=true, alpha=true, value=200)",
       .types = {u8},
       .formats = with_alpha},
      {"regions(24, 24, method=cubic)", {u8, i16}},
      {"regions(20, 33, invalid=zero, method=lanczos, fit=pad, antialias=true, value=114)", {u8, f32}},
      {"regions(9, 7, format=xyxy, method=area, fit=cover)", {u8}},
      {"regions(40, 9, method=nearest)", {u8}},
      {"regions(33, 20, invalid=zero, fit=pad, value=114)", {u8, u16}},
      {"regions(9, 20, fit=cover)", {u8}},
      {.text = "regions(9, 20, alpha=true)", .types = {u8}, .formats = with_alpha},
      {"regions(70, 9, format=quad, method=cubic, fit=height, value=9)", {u8, f32}},
      {"regions(20, 9, format=rotated, method=nearest, fit=cover)", {u8}},
      {.text = "gray()", .main = true},
      {"resize(37, 21)", blended},
      {"resize(1, 1)", {u8, f32}},
      {"resize(300, 5)", {u8, u16}},
      {"resize(2, 131)", {u8, f32}},
      {"resize(64, 48, method=linear)", {u8}},
      {"resize(37, 21, nearest)"},
      {"resize(300, 150, nearest)", {u8}},
      {"resize(37, 21, area)", blended},
      {"resize(1, 1, area)", blended},
      {"resize(8, 2, area)", {u8, u16}},
      {"resize(300, 5, area)", {u8}},
      {.text = "regions(24, 24)", .main = true},
      {"regions(7, 33, format=xyxy)", {u8, f32}},
      {"regions(1, 1, invalid=zero)", {u8}},
      {"regions(70, 9, format=xyxy, invalid=zero)", {u8, u16}},
      {"regions(33, 20, format=rotated)", {u8, f32}},
      {"regions(9, 70, format=quad)", {u8, u16}},
      {"regions(24, 24, format=affine)", {u8, u16}},
      {"regions(130, 5, format=perspective)", {u8, f32}},
      {"regions(9, 7, boxes=channel(0) | threshold(128) | components | keep(area > 1, limit=20))", {u8}},
  });
  all.add_variants({
      {"resize(100, 50, area) | resize(250, 100) | resize(333, 97, nearest) | select_channels([2, 0])"},
      {"resize(800, 520) | resize(800, 510, area)"},
      {"resize(300, 200, fit=pad, value=114) | resize(97, 61, cubic, fit=cover, antialias=true) | normalize(0.5, 0.2)"},
      {"regions(40, 30, method=lanczos, fit=pad)", f32, 4},
      {"warp([[0.9, 0.2, -5], [-0.2, 0.9, 30]], method=cubic)"},
      {"remap(in, convert(f32, scale=0.01) | select_channels([0, 1]), nearest) | crop(3, 5, 300, 100)", u16},
      {"warp([[0.9, 0.2, -5], [-0.2, 0.9, 30], [0.0001, 0, 1]]) | regions(40, 30)"},
  });
}

}  // namespace pixlane::reference
