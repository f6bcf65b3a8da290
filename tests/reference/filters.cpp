// filter, convolve, separable, gaussian and sobel.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <string>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

using Weights = std::vector<double>;
using Integers = Line<std::int64_t>;
using Floats = Line<float>;

struct NamedKernel {
  Matrix weights;
  double divisor = 1;
};

NamedKernel kernel_of(const Op& op) {
  static const std::map<std::string, NamedKernel> named{
      {"identity", {{{0, 0, 0}, {0, 1, 0}, {0, 0, 0}}}},
      {"blur", {{{1, 2, 1}, {2, 4, 2}, {1, 2, 1}}, 16}},
      {"box_blur", {{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}, 9}},
      {"sharpen", {{{0, -1, 0}, {-1, 5, -1}, {0, -1, 0}}}},
      {"emboss", {{{-2, -1, 0}, {-1, 1, 1}, {0, 1, 2}}}},
      {"outline", {{{-1, -1, -1}, {-1, 8, -1}, {-1, -1, -1}}}},
      {"edge_detection", {{{-1, -1, -1}, {-1, 8, -1}, {-1, -1, -1}}}},
      {"ridge", {{{0, -1, 0}, {-1, 4, -1}, {0, -1, 0}}}},
      {"bottom_sobel", {{{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}}}},
      {"top_sobel", {{{1, 2, 1}, {0, 0, 0}, {-1, -2, -1}}}},
      {"right_sobel", {{{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}}},
      {"left_sobel", {{{1, 0, -1}, {2, 0, -2}, {1, 0, -1}}}},
      {"gauss159", {{{2, 4, 5, 4, 2}, {4, 9, 12, 9, 4}, {5, 12, 15, 12, 5}, {4, 9, 12, 9, 4}, {2, 4, 5, 4, 2}}, 159}},
  };
  const Argument& kernel = op.argument("kernel");
  if (const auto* name = std::get_if<std::string>(&kernel)) return named.at(*name);
  return {std::get<Matrix>(kernel)};
}

/// The padded source under a kernel of `height` x `width`, anchored at half its size.
struct Window {
  Window(const Op& op, const ConstView& image, std::size_t kernel_height, std::size_t kernel_width)
      : source{image, std::string(op.word("border")), to_sample(op.number("value"), image.type())},
        height(static_cast<Index>(kernel_height)),
        width(static_cast<Index>(kernel_width)),
        channels(image.channels()),
        samples(image.width() * channels),
        padded_samples(samples + (width - 1) * channels) {}

  /// The row under the kernel's row `k`, for output row `y`.
  Row row(Index y, Index k) const { return source.row(y + k - height / 2, -(width / 2), padded_samples / channels); }

  Padded source;
  Index height;
  Index width;
  Index channels;
  Index samples;
  Index padded_samples;
};

/// What follows the weighted sum.
struct Finish {
  double divisor = 1;
  double offset = 0;
  Type type = u8;

  double of_float(float sum) const {
    const float scaled = sum / static_cast<float>(divisor);
    const auto shift = static_cast<float>(offset);
    return shift == 0 ? scaled : scaled + shift;
  }

  /// `sum` was taken with weights `scale` times too large.
  double of_integer(std::int64_t sum, double scale) const {
    const auto whole_divisor = static_cast<std::int64_t>(divisor * scale);
    const std::int64_t numerator = sum + static_cast<std::int64_t>(offset) * whole_divisor;
    return whole_divisor > 0 ? quotient(numerator, whole_divisor, type) : quotient(-numerator, -whole_divisor, type);
  }
};

Finish finish_of(const Op& op, const ConstView& image, double default_divisor) {
  return {op.has("divisor") ? op.number("divisor") : default_divisor, op.number("offset"),
          result_type(op, image.type())};
}

/// The factor that makes the weights integers: 1, 256, or 0 if there is none.
double integer_scale(const Weights& weights) {
  if (std::ranges::all_of(weights, is_whole)) return 1;
  return std::ranges::all_of(weights, [](double w) { return is_whole(w * 256) && std::abs(w) < 32768; }) ? 256 : 0;
}

double absolute_sum(const Weights& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0, [](double sum, double w) { return sum + std::abs(w); });
}

bool is_exact(Type input, const Finish& finish, double scale, double gain) {
  if (input == f32 || scale == 0 || !is_whole(finish.divisor) || !is_whole(finish.offset)) return false;
  const double bound = gain * std::max(greatest(input), -least(input)) + std::abs(finish.offset * finish.divisor);
  return std::max(bound, std::abs(finish.divisor)) * scale <= 0x1p62;
}

template <class T>
Line<T> scaled(const Weights& weights, double scale = 1) {
  Line<T> result;
  for (const double weight : weights) result.push_back(static_cast<T>(weight * scale));
  return result;
}

/// Adds one tap to every sum.
template <class T, class Sample>
void add_tap(Line<T>& sums, T weight, const Sample* samples) {
  if (weight == 0) return;
  for (T& sum : sums) sum = multiply_add(weight, static_cast<T>(*samples++), sum);
}

/// One output row's sums, row by row and left to right.
template <class T>
Line<T> full_sums(const Window& window, const Line<T>& weights, Index y) {
  Line<T> sums(window.samples);
  for (Index ky = 0; ky < window.height; ++ky) {
    const Row row = window.row(y, ky);
    for (Index kx = 0; kx < window.width; ++kx) {
      add_tap(sums, weights[ky * window.width + kx], &row[kx * window.channels]);
    }
  }
  return sums;
}

/// One output row's sums, down the columns and then along the row.
template <class T>
Line<T> two_pass_sums(const Window& window, const Line<T>& row, const Line<T>& column, Index y) {
  Line<T> columns(window.padded_samples);
  for (Index ky = 0; ky < window.height; ++ky) add_tap(columns, column[ky], window.row(y, ky).data());
  Line<T> sums(window.samples);
  for (Index kx = 0; kx < window.width; ++kx) add_tap(sums, row[kx], &columns[kx * window.channels]);
  return sums;
}

/// An image whose row `y` is `finish` of each of `sums(y)`.
template <class Sums, class Finisher>
Image finished(const ConstView& image, Type type, const Sums& sums, const Finisher& finish) {
  Image result = allocate_like(image, type);
  fill(result, [&](Index y) {
    const auto line = sums(y);
    Row row(line.length());
    std::transform(line.begin(), line.end(), row.begin(), finish);
    return row;
  });
  return result;
}

Image correlate(const Op& op, const ConstView& image, bool flipped) {
  const NamedKernel kernel = kernel_of(op);
  Weights weights;
  for (const Weights& row : kernel.weights) weights.insert(weights.end(), row.begin(), row.end());
  if (flipped) std::ranges::reverse(weights);
  const Window window(op, image, kernel.weights.size(), kernel.weights.front().size());
  const Finish finish = finish_of(op, image, kernel.divisor);

  const double scale = integer_scale(weights);
  if (is_exact(image.type(), finish, scale, absolute_sum(weights))) {
    const Integers taps = scaled<std::int64_t>(weights, scale);
    return finished(
        image, finish.type, [&](Index y) { return full_sums(window, taps, y); },
        [&](std::int64_t sum) { return finish.of_integer(sum, scale); });
  }
  const Floats taps = scaled<float>(weights);
  return finished(
      image, finish.type, [&](Index y) { return full_sums(window, taps, y); },
      [&](float sum) { return finish.of_float(sum); });
}

Image two_passes(const Op& op, const ConstView& image, const Weights& row, const Weights& column,
                 const Finish& finish) {
  const Window window(op, image, column.size(), row.size());
  const double scale = integer_scale(row) * integer_scale(column);
  if (is_exact(image.type(), finish, scale, absolute_sum(row) * absolute_sum(column))) {
    const Integers row_taps = scaled<std::int64_t>(row, integer_scale(row));
    const Integers column_taps = scaled<std::int64_t>(column, integer_scale(column));
    return finished(
        image, finish.type, [&](Index y) { return two_pass_sums(window, row_taps, column_taps, y); },
        [&](std::int64_t sum) { return finish.of_integer(sum, scale); });
  }
  const Floats row_taps = scaled<float>(row);
  const Floats column_taps = scaled<float>(column);
  return finished(
      image, finish.type, [&](Index y) { return two_pass_sums(window, row_taps, column_taps, y); },
      [&](float sum) { return finish.of_float(sum); });
}

double gaussian_sigma(const Op& op) {
  return op.has("sigma") ? op.number("sigma") : 0.3 * ((op.number("size") - 1) / 2 - 1) + 0.8;
}

Image repeated_boxes(const Op& op, const ConstView& image) {
  const auto miss = [&](const std::array<int, 3>& widths) {
    double variance = 0;
    for (const int width : widths) variance += (width * width - 1) / 12.0;
    return std::abs(variance - gaussian_sigma(op) * gaussian_sigma(op));
  };
  std::array widths{1, 1, 1};
  for (std::array wider{1, 1, 3}; miss(wider) < miss(widths); std::ranges::sort(wider)) {
    widths = wider;
    wider[0] += 2;
  }
  Image result;
  for (const std::string along : {"column", "row"}) {
    for (const int width : widths) {
      const Node mean = apply("separable", {input()},
                              {{along, Weights(static_cast<std::size_t>(width), 1)},
                               {along == "row" ? "column" : "row", Weights{1}},
                               {"divisor", static_cast<double>(width)},
                               {"border", op.argument("border")},
                               {"value", op.argument("value")}});
      result = separable(mean.data(), {result.data() == nullptr ? image : ConstView(result)});
    }
  }
  return result;
}

Weights gaussian_weights(const Op& op, Type type) {
  static const std::map<int, Weights> tabled{{3, {64, 128, 64}},
                                             {5, {16, 64, 96, 64, 16}},
                                             {7, {8, 28, 56, 72, 56, 28, 8}},
                                             {9, {4, 13, 30, 51, 60, 51, 30, 13, 4}}};
  const int size = op.has("size") ? static_cast<int>(op.number("size"))
                                  : static_cast<int>(std::rint((type == u8 ? 6 : 8) * op.number("sigma") + 1)) | 1;
  Weights weights;
  if (!op.has("sigma") && tabled.contains(size)) {
    weights = tabled.at(size);
  } else {
    const double sigma = gaussian_sigma(op);
    for (int x = -(size / 2); x <= size / 2; ++x) weights.push_back(std::exp(-x * x / (2 * sigma * sigma)));
  }
  const double total = absolute_sum(weights);
  for (double& weight : weights) weight /= total;
  return weights;
}

/// The weights in 256ths, each rounding error carried inwards.
Integers in_256ths(const Weights& weights) {
  Integers taps(weights.size(), 0);
  const Index radius = taps.length() / 2;
  taps[radius] = 256;
  double error = 0;
  for (Index i = 0; i < radius; ++i) {
    const double wanted = weights[static_cast<std::size_t>(i)] * 256 + error;
    taps[i] = taps[2 * radius - i] = std::llrint(wanted);
    taps[radius] -= 2 * taps[i];
    error = wanted - std::rint(wanted);
  }
  return taps;
}

/// One pass of a float Gaussian, from the outermost pair inwards. `tap(k)` gives the samples under tap `k`.
template <class Tap>
Floats symmetric_sums(const Floats& weights, bool centred, const Tap& tap) {
  const Index radius = weights.length() / 2;
  const Floats centre = tap(radius);
  Floats sums(centre.length());
  for (Index k = 0; k < radius; ++k) {
    const Floats a = tap(k);
    const Floats b = tap(2 * radius - k);
    for (Index i = 0; i < sums.length(); ++i) {
      sums[i] = std::fma(weights[k], centred ? (a[i] + b[i]) - (centre[i] + centre[i]) : a[i] + b[i], sums[i]);
    }
  }
  for (Index i = 0; i < sums.length(); ++i) {
    sums[i] = centred ? centre[i] + sums[i] : std::fma(weights[radius], centre[i], sums[i]);
  }
  return sums;
}

Image symmetric_passes(const Op& op, const ConstView& image, Floats taps, bool centred) {
  std::erase(taps, 0.0F);
  const Window window(op, image, taps.size(), taps.size());
  const auto sums = [&](Index y) {
    const Floats columns = symmetric_sums(taps, centred, [&](Index k) {
      const Row row = window.row(y, k);
      return Floats(row.begin(), row.end());
    });
    return symmetric_sums(taps, centred, [&](Index k) {
      const auto first = columns.begin() + k * window.channels;
      return Floats(first, first + window.samples);
    });
  };
  return finished(image, image.type(), sums, [](float sum) { return sum; });
}

}  // namespace

Image filter(const Op& op, const Images& images) { return correlate(op, images[0], false); }
Image convolve(const Op& op, const Images& images) { return correlate(op, images[0], true); }

Image separable(const Op& op, const Images& images) {
  return two_passes(op, images[0], std::get<Weights>(op.argument("row")), std::get<Weights>(op.argument("column")),
                    finish_of(op, images[0], 1));
}

Image float_gaussian(const Op& op, const Images& images, bool centred) {
  return symmetric_passes(op, images[0], scaled<float>(gaussian_weights(op, images[0].type())), centred);
}

Image gaussian(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  if (op.word("method") == "boxes" && gaussian_sigma(op) >= 5) return repeated_boxes(op, image);
  const Weights weights = gaussian_weights(op, image.type());
  if (image.type() != u8 || weights.size() > 31) return float_gaussian(op, images, image.type() != f32);
  const Integers taps = in_256ths(weights);
  const Window window(op, image, taps.size(), taps.size());
  return finished(
      image, u8, [&](Index y) { return two_pass_sums(window, taps, taps, y); },
      [](std::int64_t sum) { return static_cast<double>((sum + 32768) >> 16); });
}

Image sobel(const Op& op, const Images& images) {
  static const std::map<int, Weights> smooth{{3, {1, 2, 1}}, {5, {1, 4, 6, 4, 1}}, {7, {1, 6, 15, 20, 15, 6, 1}}};
  static const std::map<int, Weights> slope{{3, {-1, 0, 1}}, {5, {-1, -2, 0, 2, 1}}, {7, {-1, -4, -5, 0, 5, 4, 1}}};
  const int size = static_cast<int>(op.number("size"));
  const bool along_x = op.word("axis") == "x";
  return two_passes(op, images[0], (along_x ? slope : smooth).at(size), (along_x ? smooth : slope).at(size),
                    {.type = images[0].type() == u8 && size < 7 ? i16 : f32});
}

void add_filters(Catalogue& all) {
  all.definitions.insert(
      {{"convolve", convolve}, {"filter", filter}, {"gaussian", gaussian}, {"separable", separable}, {"sobel", sobel}});
  for (const char* name : {"identity", "box_blur", "emboss", "outline", "edge_detection", "ridge", "bottom_sobel",
                           "top_sobel", "right_sobel", "left_sobel"}) {
    all.cases.push_back({fmt::format("filter({})", name), {u8}});
  }
  all.add({
      {.text = "filter(sharpen)", .main = true},
      {"filter(blur)"},
      {.text = "filter(gauss159)", .main = true},
      {.text = "filter([[1,-2,3],[-4,9,6],[7,-8,5]], divisor=16)", .types = {u8}, .main = true},
      {"filter(emboss, offset=128)", {u8, f32}},
      {"filter(blur, divisor=-3, offset=200)", {u8, i16}},
      {"filter(outline, type=i16)", {u8, f32}},
      {"filter(gauss159, type=f32)", {u8, u16}},
      {"filter(box_blur, divisor=1, type=u16)", {u8, i16}},
      {"filter(sharpen, divisor=200, type=u8)", {u16, f32}},
      {"filter(box_blur, divisor=1, type=u32)", {u16}},
      {"filter([[3]], divisor=2)", {u8, f32}},
      {"filter([[0,0],[0,0]], offset=7)", {u8, f32}},
      {"filter([[-1,0,1]])", {u8, f32}},
      {"filter([[1],[2],[0],[1]], divisor=4)", {u8, u16}},
      // The largest sums that fit 16-bit lanes, signed bytes and 32 bits, and the first that don't.
      {"filter([[28,29,28],[29,29,29],[28,29,28]], divisor=257)", {u8}},
      {"filter([[28,29,28],[29,30,29],[28,29,28]], divisor=256)", {u8}},
      {"filter([[127,127,-128],[-128,127,127],[1,-128,-128]], divisor=7)", {u8}},
      {"filter([[128,3,-129],[200,1,0],[255,-256,1]], divisor=64)", {u8}},
      {"filter([[32767,1],[-32768,40000]], divisor=40000)", {u8, u16, i16}},
      {"filter([[8421504,1],[1,0]], divisor=8421506)", {u8}},
      {"filter([[3000000001,7],[-5,1000000000]], divisor=4000000003)", {u8, u16}},
      {"filter([[1e18,1],[1,3e18]], divisor=4e18)", {u8}},
      {fmt::format("filter({}, divisor=10)", kernel(2, 2, 9)), {u8, u16}},
      {fmt::format("filter({}, divisor=32, offset=100)", kernel(5, 5, 9)), {u8, u16}},
      {fmt::format("filter({}, divisor=50, offset=100)", kernel(4, 7, 20)), {u8, f32}},
      {fmt::format("filter({}, divisor=999, offset=128)", kernel(9, 9, 120))},
      {fmt::format("filter({}, divisor=128, offset=128)", kernel(15, 18, 5)), {u8}},
      {fmt::format("filter({}, divisor=100, offset=128)", kernel(2, 255, 3)), {u8, f32}},
      {fmt::format("filter({})", kernel(3, 3, 200, 1.0 / 256)), {u8, u16}},
      {fmt::format("filter({})", kernel(3, 3, 9, 0.1))},
      {fmt::format("filter({}, divisor=1.7, offset=20.5)", kernel(5, 6, 4, 0.03)), {u8, f32}},
      {"filter(sharpen, offset=0.5)", {u8}},
      {"convolve([[1,2,3],[4,5,6],[7,8,9]], divisor=45)"},
      {"convolve(emboss, offset=-3, type=i16)", {u8}},
      {fmt::format("convolve({})", kernel(2, 4, 9, 0.1)), {u8, f32}},
      {"separable([1,2,1], [-1,0,1], offset=128)"},
      {"separable([1,4,6,4,1], [1,1], divisor=32, type=f32)", {u8}},
      {"separable([1], [1,2,3,4,3,2,1], divisor=16)", {u8}},
      {"separable([0.25,0.5,0.25], [0.125,0.75,0.125])", {u8, u16}},
      {"separable([0.1,0,0.7,0.2], [1,2,1], divisor=4, offset=0.25)"},
      {fmt::format("separable({}, {}, divisor=5000, offset=128)", list(31, 40), list(12, 40)), {u8, u16}},
      {fmt::format("separable({}, {}, divisor=1e10)", list(5, 100000), list(3, 100001)), {u8}},
      {"gaussian(size=3)"},
      {.text = "gaussian(size=5)", .main = true},
      {.text = "gaussian(size=31)", .main = true},
      {"gaussian(size=1)", {u8, f32}},
      {"gaussian(size=7)", {u8}},
      {"gaussian(size=9)", {u8, u16}},
      {"gaussian(size=11)", {u8}},
      {"gaussian(size=33)", {u8}},
      {"gaussian(sigma=0.8)"},
      {"gaussian(sigma=2.7)", {u8, f32}},
      {"gaussian(sigma=0.1, size=5)", {u8, f32}},
      {"gaussian(sigma=0.4, size=5)", {u8}},
      {"gaussian(sigma=0.5, size=41)", {u8, f32}},
      {"gaussian(sigma=100, size=15)", {u8}},
      {"gaussian(sigma=12)", {u8, u16, f32}},
      {"gaussian(sigma=6.3, method=boxes)", {u8, u16, i16}},
      {"gaussian(size=235, method=boxes)", {u8}},
      {"gaussian(sigma=20, method=boxes)", {u8}},
      {"gaussian(sigma=30, method=boxes)", {u8}},
      {"gaussian(sigma=1.2, method=boxes)", {u8}},
      {fmt::format("separable({}, {}, divisor=7, offset=3)", list(19, 9, 0.13), list(22, 9, 0.13)), {u8, f32}},
      {fmt::format("separable({}, {}, divisor=64)", list(17, 2), list(17, 2)), {i16}},
      {"sobel(x)"},
      {"sobel(y)", {u8, f32}},
      {"sobel(y, size=5)"},
      {"sobel(x, size=5)", {u8}},
      {"sobel(x, size=7)"},
      {"sobel(y, size=7)", {u8}},
  });
  all.add_variants({
      {"filter(sharpen)"},
      {"gray | filter(gauss159, divisor=10, type=i16) | multiply(0.5)", u16},
      {"filter([[1,2,3,4,5,6,7],[7,6,5,4,3,2,1]], divisor=5000000000)"},
      {"gaussian(size=5)"},
      {"filter([[1,-2,3,4,5,6,7],[7,6,5,4,-3,2,1]], divisor=45)"},
      {"gaussian(size=31)"},
      {"gaussian(sigma=20, method=boxes)"},
      {"gaussian(sigma=40) | at(9, -1)"},
      {"gaussian(sigma=0.5) | gaussian(sigma=2) | gaussian(sigma=40)", f32},
      {"g = gray; x = g | sobel(x); y = g | sobel(y); box(x * y, 3) - at(g, 1, -2)"},
      {"dilate(15)", f32, 1},
      {"box(9)", u16, 4},
  });
}

}  // namespace pixlane::reference
