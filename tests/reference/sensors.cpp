// Demosaicing, flat fields, tables and gamma.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

/// A colour at one pixel: 0 is red, 1 green and 2 blue. `at(dy, dx)` gives samples, and `colour_at` their colours.
template <class T, class At, class ColourAt>
T interpolated(Index colour, bool malvar, const At& at, const ColourAt& colour_at) {
  const T c = at(0, 0);
  if (colour_at(0, 0) == colour) return c;
  const T h = at(0, -1) + at(0, 1);
  const T v = at(-1, 0) + at(1, 0);
  const T far_h = at(0, -2) + at(0, 2);
  const T far_v = at(-2, 0) + at(2, 0);
  const T d = (at(-1, -1) + at(-1, 1)) + (at(1, -1) + at(1, 1));
  if (colour == 1) return malvar ? (8 * c + 4 * (h + v) - 2 * (far_h + far_v)) / 16 : (h + v) / 4;
  if (colour_at(1, 1) == colour) return malvar ? (12 * c + 4 * d - 3 * (far_h + far_v)) / 16 : d / 4;
  if (colour_at(0, 1) == colour) return malvar ? ((10 * c - 2 * d) + 8 * h - 2 * far_h + far_v) / 16 : h / 2;
  return malvar ? ((10 * c - 2 * d) + 8 * v - 2 * far_v + far_h) / 16 : v / 2;
}

float horner(std::initializer_list<float> coefficients, float x) {
  float sum = 0;
  for (const float coefficient : coefficients) sum = std::fma(sum, x, coefficient);
  return sum;
}

float power(float t, float exponent) {
  if (std::isnan(t)) return t;
  if (t < 0x1p-126F) return 0;
  int e = 0;
  float mantissa = std::frexp(std::min(t, 1.0F), &e);
  if (mantissa < std::sqrt(0.5F)) {
    mantissa *= 2;
    --e;
  }
  const float f = mantissa - 1;
  // NOLINTBEGIN(modernize-use-std-numbers)
  const float p = horner({0.12310968F, -0.20586188F, 0.21607822F, -0.23916988F, 0.28790325F, -0.36069328F, 0.48091075F,
                          -0.72134745F, 1.442695F},
                         f);
  const float y = std::max(std::fma(f, p, static_cast<float>(e)) * exponent, -126.0F);
  const float r = y - std::rint(y);
  const float q = horner({0.00015453163F, 0.0013390863F, 0.009618083F, 0.05550357F, 0.2402265F, 0.6931472F}, r);
  // NOLINTEND(modernize-use-std-numbers)
  return std::fma(r, q, 1.0F) * std::ldexp(1.0F, static_cast<int>(std::rint(y)));
}

/// `function(sample, index in the row)` of each sample.
template <class Function>
Image each_sample(const ConstView& image, Type type, const Function& function) {
  Image result = allocate_like(image, type);
  fill(result, [&](Index y) {
    Row row = load(image, y);
    for (Index i = 0; i < row.length(); ++i) row[i] = function(row[i], i);
    return row;
  });
  return result;
}

}  // namespace

Image demosaic(const Op& op, const Images& images) {
  static const std::map<std::string, std::string> patterns{
      {"bayerrg", "rggb"}, {"bayergr", "grbg"}, {"bayergb", "gbrg"}, {"bayerbg", "bggr"}};
  const std::string pattern = patterns.contains(op.word("order")) ? patterns.at(op.word("order")) : op.word("order");
  const ConstView& image = images[0];
  const bool malvar = op.word("method") == "malvar";
  const auto stand_in = [&](Index i, Index length) {
    return malvar || length < 3 ? i : std::clamp<Index>(i, 1, length - 2);
  };
  Image result = allocate(Spec::image({image.height(), image.width(), 3}, image.type(), Format::rgb));
  fill(result, [&](Index own_y) {
    const Index y = stand_in(own_y, image.height());
    Line<Row> rows;
    for (Index dy = -2; dy <= 2; ++dy) rows.push_back(Padded{image, "mirror"}.row(y + dy, -2, image.width() + 4));
    Row row(3 * image.width());
    for (Index i = 0; i < row.length(); ++i) {
      const Index x = stand_in(i / 3, image.width());
      const auto at = [&](Index dy, Index dx) { return rows[2 + dy][x + 2 + dx]; };
      const auto float_at = [&](Index dy, Index dx) { return static_cast<float>(at(dy, dx)); };
      const auto colour_at = [&](Index dy, Index dx) {
        return static_cast<Index>(
            std::string_view("rgb").find(pattern[static_cast<std::size_t>((y + dy) % 2 * 2 + (x + dx) % 2)]));
      };
      row[i] = image.type() == f32 ? interpolated<float>(i % 3, malvar, float_at, colour_at)
                                   : std::floor(interpolated<double>(i % 3, malvar, at, colour_at) + 0.5);
    }
    return row;
  });
  return result;
}

Image flat_field(const Op& op, const Images& images) {
  const std::optional<double> black = op.inputs[1].data().constant;
  const auto level = static_cast<float>(op.number("level"));
  Image result = allocate_like(images[0], result_type(op, images[0].type()));
  fill(result, [&](Index y) {
    Row row = load(images[0], y);
    const std::vector<double>& levels = op.inputs[1].data().list;
    Row own = black ? Row{*black} : load(images[1], y % images[1].height());
    if (!levels.empty()) own = Row(levels.begin(), levels.end());
    Row dark(row.size());
    for (Index i = 0; i < row.length(); ++i) dark[i] = own[i % own.length()];
    const Row flat = load(images.back(), y);
    for (Index i = 0; i < row.length(); ++i) {
      const float signal = static_cast<float>(row[i]) - static_cast<float>(dark[i]);
      const float gain = static_cast<float>(flat[i]) - static_cast<float>(dark[i]);
      row[i] = gain > 0 ? signal * level / gain : signal;
    }
    return row;
  });
  return result;
}

Image lut(const Op& op, const Images& images) {
  Matrix tables = std::get<Matrix>(op.argument("table"));
  if (tables.size() > 1 && tables[0].size() <= 4) {
    const Matrix entries = std::exchange(tables, Matrix(tables[0].size()));
    for (const std::vector<double>& entry : entries) {
      for (std::size_t c = 0; c < entry.size(); ++c) tables[c].push_back(entry[c]);
    }
  }
  return each_sample(images[0], result_type(op, images[0].type()), [&](double sample, Index i) {
    const std::vector<double>& table = tables[static_cast<std::size_t>(i) % tables.size()];
    return table[std::min(static_cast<std::size_t>(std::max(sample, 0.0)), table.size() - 1)];
  });
}

Image gamma(const Op& op, const Images& images) {
  const Type from = images[0].type();
  const Type to = result_type(op, from);
  const auto full_scale = [](Type type) { return type == f32 ? 1 : greatest(type); };
  const double white = op.has("white") ? op.number("white") : full_scale(from);
  const double top = op.has("type") ? full_scale(to) : white;
  const double exponent = 1 / op.number("gamma");
  return each_sample(images[0], to, [&](double sample, Index /*i*/) -> double {
    if (from != f32) return top * std::pow(std::min(sample, white) / white, exponent);
    return power(static_cast<float>(sample) / static_cast<float>(white), static_cast<float>(exponent)) *
           static_cast<float>(top);
  });
}

void add_sensors(Catalogue& all) {
  all.definitions.insert({{"demosaic", demosaic}, {"flat_field", flat_field}, {"lut", lut}, {"gamma", gamma}});
  const std::vector gray{Format::gray};
  all.add({
      {.text = "demosaic(bayerrg)", .formats = gray},
      {.text = "demosaic(bayergr)", .types = {u8}, .formats = gray},
      {.text = "demosaic(bayergb)", .types = {u8}, .formats = gray},
      {.text = "demosaic(bayerbg)", .types = {u8}, .formats = gray},
      {.text = "demosaic(rggb, malvar)", .types = {u8}, .formats = gray},
      {.text = "demosaic(grbg, malvar)", .formats = gray},
      {.text = "demosaic(gbrg, malvar)", .types = {u8}, .formats = gray},
      {.text = "demosaic(bggr, malvar)", .types = {u16}, .formats = gray},
      {"flat_field(in1, in2, 200)"},
      {.text = "flat_field(in1, in2, level=1000.5)", .types = {u16}, .second_type = f32, .frames = 3},
      {"flat_field(16.5, in1, 100)"},
      {"flat_field(16, in1, 1e30)", {u8, u16}},
      {"flat_field(0, in1, 1, type=f32)", {u8}},
      {fmt::format("lut({})", numbers(1, 256, 0, 255)), {u8, u16}},
      {"lut([7, 300, 2, 70000, 5])", {i16, u32}},
      {fmt::format("lut({})", numbers(100, 1, -100, 600, 0.5)), {u8}},
      {fmt::format("lut({}, u8)", numbers(1, 4096, 0, 255)), {u16}},
      {fmt::format("lut({})", numbers(1, 65536, 0, 65535)), {u16}},
      {fmt::format("lut({}, f32)", numbers(1, 256, -999, 999, 0.1)), {u8, u16, u32}},
      {.text = fmt::format("lut({})", numbers(256, 3, 0, 255)), .types = {u8, u16}, .formats = {Format::rgb}},
      {.text = fmt::format("lut({}, i16)", numbers(2, 300, -40000, 40000)),
       .types = {u8},
       .formats = {Format::gray_alpha}},
      {.text = fmt::format("lut({}, u32)", numbers(4, 4, 0, 4000000000)), .types = {u16}, .formats = {Format::bgra}},
      {"gamma(2.2)"},
      {"gamma(0.4545, white=200.5)"},
      {"gamma(2.2, white=4095, type=u8)", {u16, f32}},
      {"gamma(1.8, white=1023, type=u8)", {u16}},
      {"gamma(0.01, type=f32)", {u8, f32}},
  });
  all.add_variants({
      {"flat_field(64, in, 1000) | demosaic(bayerrg) | gamma(2.2, white=4095, type=u8)", u16, 1},
      {"demosaic(bayergb, malvar) | gamma(2.2)", f32, 1},
  });
}

}  // namespace pixlane::reference
