// Means, medians and extremes over a window.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <pixlane/operators.hpp>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

Index side_of(const Op& op, std::string_view name) {
  if (op.has(name)) return op.integer(name);
  return op.has("size") ? op.integer("size") : 3;
}

/// The order of samples: -0 is below +0, and NaN above all.
bool is_below(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

/// Gives `choose` the samples under the mask's non-zero places.
template <class Choose>
Image over_windows(const Padded& padded, const Matrix& mask, const Choose& choose) {
  const Index height = std::ssize(mask);
  const Index width = std::ssize(mask[0]);
  const Index channels = padded.image.channels();
  Image result = allocate_like(padded.image, padded.image.type());
  fill(result, [&](Index y) {
    Line<Row> rows;
    for (Index k = 0; k < height; ++k)
      rows.push_back(padded.row(y + k - height / 2, -(width / 2), result.width() + width));
    Line<const double*> taps;
    for (Index k = 0; const std::vector<double>& places : mask) {
      for (Index x = 0; x < width; ++x) {
        if (places[static_cast<std::size_t>(x)] != 0) taps.push_back(&rows[k][x * channels]);
      }
      ++k;
    }
    Row row(result.width() * channels);
    Row samples(taps.length());
    for (Index i = 0; i < row.length(); ++i) {
      for (Index k = 0; k < taps.length(); ++k) samples[k] = taps[k][i];
      row[i] = choose(samples);
    }
    return row;
  });
  return result;
}

Matrix ones(Index height, Index width) {
  return {static_cast<std::size_t>(height), std::vector<double>(static_cast<std::size_t>(width), 1)};
}

Matrix mask_of(const Op& op) {
  if (const auto* given = std::get_if<Matrix>(&op.argument("shape"))) return *given;
  Matrix mask = ones(side_of(op, "height"), side_of(op, "width"));
  const double ry = std::floor(static_cast<double>(mask.size()) / 2);
  const double rx = std::floor(static_cast<double>(mask[0].size()) / 2);
  for (double dy = -ry; std::vector<double> & row : mask) {
    const double chord = ry == 0 ? 0 : std::rint(rx * std::sqrt((ry * ry - dy * dy) * (1 / (ry * ry))));
    for (double dx = -rx; double& place : row) {
      if (op.word("shape") == "cross") place = dx == 0 || dy == 0 ? 1 : 0;
      if (op.word("shape") == "ellipse") place = std::abs(dx) <= chord ? 1 : 0;
      ++dx;
    }
    ++dy;
  }
  return mask;
}

Image extreme(const Op& op, const ConstView& image, bool greatest) {
  const double never = (greatest ? -1 : 1) * std::numeric_limits<double>::infinity();
  const Padded padded{image, op.word("border"), to_sample(op.has("value") ? op.number("value") : never, image.type())};
  return over_windows(padded, mask_of(op), [&](const Row& samples) {
    double best = samples[0];
    for (const double sample : samples) {
      if (std::isnan(sample)) return sample;
      if (greatest ? is_below(best, sample) : is_below(sample, best)) best = sample;
    }
    return best;
  });
}

std::vector<NamedArgument> with_border(const Op& op, std::vector<NamedArgument> arguments) {
  arguments.push_back({"border", op.argument("border")});
  arguments.push_back({"value", op.argument("value")});
  return arguments;
}

Image mean_of(const Op& op, const ConstView& image, Index height, Index width) {
  const Node sum = apply("separable", {input()},
                         with_border(op, {{"row", ones(1, width)[0]},
                                          {"column", ones(1, height)[0]},
                                          {"divisor", static_cast<double>(height * width)}}));
  return separable(sum.data(), {image});
}

/// What `box(size)` gives for an `f32` image that is all `level`.
float flat_mean(float level, Index size) {
  float column = 0;
  float sum = 0;
  for (Index k = 0; k < size; ++k) column += level;
  for (Index k = 0; k < size; ++k) sum += column;
  return sum / static_cast<float>(size * size);
}

}  // namespace

Image erode(const Op& op, const Images& images) { return extreme(op, images[0], false); }
Image dilate(const Op& op, const Images& images) { return extreme(op, images[0], true); }
Image open(const Op& op, const Images& images) { return extreme(op, erode(op, images), true); }
Image close(const Op& op, const Images& images) { return extreme(op, dilate(op, images), false); }

Image median(const Op& op, const Images& images) {
  const Padded padded{images[0], op.word("border"), to_sample(op.number("value"), images[0].type())};
  return over_windows(padded, ones(op.integer("size"), op.integer("size")), [](Row& samples) {
    std::ranges::nth_element(samples, samples.begin() + samples.length() / 2, is_below);
    return samples[samples.length() / 2];
  });
}

Image box(const Op& op, const Images& images) {
  return mean_of(op, images[0], side_of(op, "height"), side_of(op, "width"));
}

Image adaptive_threshold(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  if (image.type() == i16) {
    Op moved = op;
    moved.arguments.back() = to_sample(op.number("value"), i16) + 32768;
    return adaptive_threshold(moved, {plus(image, 32768, u16)});
  }
  const Image means = [&] {
    if (op.word("method") == "mean") return mean_of(op, image, op.integer("size"), op.integer("size"));
    return float_gaussian(apply("gaussian", {input()}, with_border(op, {{"size", op.argument("size")}})).data(),
                          {image}, true);
  }();
  const bool inverts = op.flag("invert");
  const double offset = op.number("offset");
  const Index size = op.integer("size");
  const bool is_box = op.word("method") == "mean";
  const auto difference = [&](float sample, float mean) {
    return is_box && sample != mean && mean == flat_mean(sample, size) ? 0 : sample - mean;
  };
  Image result = allocate_like(image, u8);
  fill(result, [&](Index y) {
    Row row = load(image, y);
    const Row mean = load(means, y);
    for (Index i = 0; i < row.length(); ++i) {
      const bool is_greater =
          image.type() == f32
              ? difference(static_cast<float>(row[i]), static_cast<float>(mean[i])) > static_cast<float>(-offset)
              : row[i] - mean[i] > -(inverts ? std::floor(offset) : std::ceil(offset));
      row[i] = is_greater != inverts ? 255 : 0;
    }
    return row;
  });
  return result;
}

/// A mask of six rows, whose columns grow towards `peak`.
std::string wedge(int width, int peak) {
  std::vector<std::string> rows;
  for (int y = 0; y < 6; ++y) {
    std::vector<int> row(static_cast<std::size_t>(width));
    for (int x = 0; int& tap : row) tap = std::abs(x++ - peak) <= 6 * y ? 1 : 0;
    rows.push_back(fmt::format("[{}]", fmt::join(row, ", ")));
  }
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

void add_neighborhoods(Catalogue& all) {
  all.definitions.insert({{"box", box},
                          {"adaptive_threshold", adaptive_threshold},
                          {"median", median},
                          {"erode", erode},
                          {"dilate", dilate},
                          {"open", open},
                          {"close", close}});
  all.add({
      {"box(3)"},
      {"box(width=4, height=2)", {u8, u16}},
      {"box(15)"},
      {"box(f32(in), 25)", {u8, u16}},
      {"box(in * in, width=11, height=30)", {u8}},
      {"box(in - 200, width=131, height=2)", {u8}},
      {"box(16)", {u8, u16}},
      {.text = "box(35)", .types = {u8}, .main = true},
      {"box(width=1, height=70)", {u8, u16}},
      {"box(width=130, height=1)", {u8, u16}},
      // Beyond what a reciprocal divides, and beyond sums of 31 and 32 bits.
      {"box(129)", {u8}},
      {"box(width=71, height=20)", {u8, u16, i16}},
      {"box(width=120, height=300)", {u16}},
      {"box(width=300, height=220)", {u16}},
      {"adaptive_threshold(3)"},
      {"adaptive_threshold(11, 2.5, invert=true)"},
      {"adaptive_threshold(35, -2.5)", {u8, u16}},
      {"adaptive_threshold(7, 3, gaussian)"},
      {"adaptive_threshold(13, -300, gaussian, true)", {u8}},
      {"adaptive_threshold(5, 300)", {u8}},
      {.text = "median(3)", .main = true},
      {"median(5)"},
      {"median(1)", {u8}},
      {"median(7)"},
      {"median(9)"},
      {.text = "median(11)", .formats = {Format::gray}},
      {.text = "median(15)", .types = {u8, u16}},
      {.text = "median(31)", .types = {u16, f32}, .formats = {Format::gray}},
      {.text = "median(33)", .types = {u16, f32}, .formats = {Format::gray}},
      {.text = "median(17)", .types = {u8}, .formats = {Format::gray, Format::rgb}},
      {.text = "erode(3)", .main = true},
      {"erode(1)", {u8}},
      {"erode(5, ellipse)"},
      {"erode(9, cross)", {u8}},
      {.text = "erode(15)", .main = true},
      {"erode(width=171, height=2)", {u8, f32}},
      {"erode(width=1, height=90)", {u8, u16}},
      {fmt::format("erode(shape={})", numbers(4, 6, 0, 1)), {u8, u16}},
      {"dilate(4)"},
      {"dilate(3, cross)", {u8}},
      {"dilate(width=21, height=12, shape=ellipse)"},
      {"dilate(width=35, height=12, shape=ellipse)"},
      {"erode(width=255, height=9, shape=ellipse)"},
      {"erode(width=70, height=36, shape=cross)", {u8, i16}},
      // The highest column is to the left of the anchor, and to its right.
      {fmt::format("erode(shape={})", wedge(34, 5)), {u8, f32}},
      {fmt::format("dilate(shape={})", wedge(37, 36)), {u8, u16}},
      {fmt::format("dilate(shape={})", numbers(3, 40, 0, 1)), {u8, f32}},
      {"erode(19, ellipse)", {u8}},
      {"dilate(width=47, height=10)"},
      {"dilate(width=8, height=1)", {u8}},
      {"dilate(shape=[[0, 0, 0], [0, 0, 0], [0, 0, 1]])", {u8}},
      {fmt::format("dilate(shape={})", numbers(11, 9, 0, 1)), {u8, f32}},
  });
  for (const char* name : {"open", "close"}) {
    all.add({{fmt::format("{}(3)", name)},
             {fmt::format("{}(2, cross)", name), {u8}},
             {fmt::format("{}(width=9, height=5, shape=ellipse)", name), {u8}}});
  }
  all.add_variants({
      {"gray | median(5) | adaptive_threshold(51, 5) | open(3)"},
      {"median | close(17, ellipse)", f32},
      {"median(9)", u16},
      {"median(15)"},
      {"median(15)", f32},
      {"median(33)", u16},
      {"median(7)", f32},
      {"erode(17, ellipse)"},
      {"erode(33, ellipse)"},
      {"box(20)", u16},
      {"box(width=50, height=3)"},
      {"box(301) | erode(21)", u16},
  });
}

}  // namespace pixlane::reference
