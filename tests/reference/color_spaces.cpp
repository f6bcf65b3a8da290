// hsv, lab, their inverses, and YUV for an encoder.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

using Colour = std::array<float, 3>;
using Levels = std::array<Index, 3>;

constexpr std::array<std::array<double, 3>, 3> to_xyz{
    {{0.412453, 0.357580, 0.180423}, {0.212671, 0.715160, 0.072169}, {0.019334, 0.119193, 0.950227}}};
constexpr std::array<std::array<double, 3>, 3> from_xyz{
    {{3.240479, -1.53715, -0.498535}, {-0.969256, 1.875991, 0.041556}, {0.055648, -0.204043, 1.057311}}};
constexpr std::array white_point{0.950456, 1.0, 1.088754};

Index red_of(const ConstView& image) { return image.format() == Format::bgr || image.format() == Format::bgra ? 2 : 0; }

Image each_pixel(const ConstView& image, Index first, Levels (*of_bytes)(Levels), Colour (*of_floats)(Colour)) {
  Image result = allocate(Spec::image({image.height(), image.width(), 3}, image.type()));
  fill(result, [&](Index y) {
    const Row pixels = load(image, y);
    Row row;
    for (const double* p = pixels.data(); p != pixels.data() + pixels.length(); p += image.channels()) {
      if (image.type() == u8) {
        for (const Index each : of_bytes({std::lround(p[first]), std::lround(p[1]), std::lround(p[2 - first])}))
          row.push_back(static_cast<double>(each));
      } else {
        for (const float each :
             of_floats({static_cast<float>(p[first]), static_cast<float>(p[1]), static_cast<float>(p[2 - first])}))
          row.push_back(each);
      }
    }
    return row;
  });
  return result;
}

float single(double number) { return static_cast<float>(number); }
float greater_of(float a, float b) { return -lesser(-a, -b); }
float unit_clipped(float x) { return lesser(greater_of(x, 0), 1.0F); }
Index descaled(Index sum, int bits) { return (sum + (Index{1} << (bits - 1))) >> bits; }
Index table_entry(double number) { return std::lrint(single(number)); }

float rough_root(float x, double n) {
  return std::bit_cast<float>(static_cast<std::int32_t>(std::rint(std::fma(
      static_cast<float>(std::bit_cast<std::int32_t>(x)), single(-1 / n), single((1 + 1 / n) * 126.948 * 0x1p23)))));
}

/// The terms are in falling order.
float refined(float guess, float error, std::array<float, 5> terms) {
  float sum = 0;
  for (const float term : terms) sum = std::fma(sum, error, term);
  return std::fma(guess * error, sum, guess);
}

float third_root(float x) {
  const float y = rough_root(x, 3);
  return refined(x * (y * y), std::fma(-(x * (y * y)), y, 1.0F),
                 {0.42951663F, 0.45856188F, 0.49379042F, 0.55553631F, 0.66666671F});
}

float to_2_4(float x) {
  const float y = rough_root(x, 5);
  return refined((x * y) * (x * y) * (x * y), std::fma(-(x * y), (y * y) * (y * y), 1.0F),
                 {0.35773492F, 0.38562943F, 0.41583676F, 0.47991388F, 0.6000005F});
}

Levels byte_hsv(Levels rgb) {
  const auto [r, g, b] = rgb;
  const Index v = std::ranges::max(rgb);
  const Index spread = v - std::ranges::min(rgb);
  if (spread == 0) return {0, 0, v};
  const Index turn = v == r ? g - b : (v == g ? b - r + 2 * spread : r - g + 4 * spread);
  const Index hue = descaled(turn * std::lrint(30 * 4096 / static_cast<double>(spread)), 12);
  return {hue < 0 ? hue + 180 : hue, descaled(spread * std::lrint(255 * 4096 / static_cast<double>(v)), 12), v};
}

Colour float_hsv(Colour rgb) {
  const auto [r, g, b] = rgb;
  const float v = greater_of(greater_of(r, g), b);
  const float spread = v - lesser(lesser(r, g), b);
  const float scale = 60 / (spread + 0x1p-23F);
  const float hue = v == r ? (g - b) * scale + 0 : (v == g ? (b - r) * scale + 120 : (r - g) * scale + 240);
  return {hue < 0 ? hue + 360 : hue, spread / (std::abs(v) + 0x1p-23F), v};
}

/// `h` is from 0 to 6.
Colour hexcone(float h, float s, float v) {
  const auto level = [&](float t) { return v * std::fma(-s, unit_clipped(t), 1.0F); };
  return {level(lesser(h - 1, 5 - h)), level(greater_of(1 - h, h - 3)), level(greater_of(3 - h, h - 5))};
}

Levels byte_from_hsv(Levels hsv) {
  const auto part = [&](std::size_t i, double unit) { return static_cast<float>(hsv[i]) * single(1 / unit); };
  const Colour rgb = hexcone(std::fmod(part(0, 30), 6.0F), part(1, 255), part(2, 255));
  return {static_cast<Index>(rgb[0] * 255), static_cast<Index>(rgb[1] * 255), static_cast<Index>(rgb[2] * 255)};
}

Colour float_from_hsv(Colour hsv) {
  const float turn = hsv[0] * single(1 / 60.0);
  return hexcone(std::fma(std::floor(turn / 6), -6.0F, turn), hsv[1], hsv[2]);
}

template <bool Forward, class Triple>
Triple transformed(const Triple& in) {
  Triple out{};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      const double weight = Forward ? to_xyz[i][j] / white_point[i] : from_xyz[i][j] * white_point[j];
      if constexpr (std::is_same_v<Triple, Colour>) {
        out[i] = std::fma(in[j], single(weight), j == 0 ? -0.0F : out[i]);
      } else {
        out[i] += in[j] * std::lrint(4096 * weight);
      }
    }
  }
  return out;
}

Levels byte_lab(Levels rgb) {
  for (Index& each : rgb) {
    const double x = static_cast<double>(each) / 255;
    each = table_entry(2040 * (x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4)));
  }
  Levels f = transformed<true>(rgb);
  for (Index& each : f) {
    const double t = static_cast<double>(descaled(each, 12)) / 2040;
    each = table_entry(32768 * (t < 216.0 / 24389 ? t * 841 / 108 + 16.0 / 116 : std::cbrt(t)));
  }
  return {descaled(296 * f[1] - (16 * 255 * 32768 + 50) / 100, 15), descaled(500 * (f[0] - f[1]), 15) + 128,
          descaled(200 * (f[1] - f[2]), 15) + 128};
}

Colour float_lab(Colour rgb) {
  for (float& x : rgb) {
    x = unit_clipped(x);
    const float base = std::fma(x, single(1 / 1.055), single(0.055 / 1.055));
    x = x <= 0.04045F ? x * single(1 / 12.92) : to_2_4(base);
  }
  Colour f = transformed<true>(rgb);
  for (float& t : f)
    t = t < single(216.0 / 24389) ? std::fma(t, single(841.0 / 108), single(16.0 / 116)) : third_root(t);
  return {(f[1] - single(16.0 / 116)) * 116, (f[0] - f[1]) * 500, (f[1] - f[2]) * 200};
}

Levels byte_from_lab(Levels lab) {
  constexpr Index one = 1 << 14;
  const double light = static_cast<double>(lab[0]) * 100 / 255;
  const double root = (light + 16) / 116;
  const auto cubed = [](Index f) {
    return f <= 3390 ? f * 108 / 841 - one * 16 / 116 * 108 / 841 : f * f / one * f / one;
  };
  const Index f = std::lrint(one * root);
  Levels rgb = transformed<false>(Levels{cubed(f + descaled(5 * lab[1] * 53687 + 128 - 4096, 13) - 128 * one / 500),
                                         std::lrint(one * (light <= 8 ? light * 27 / 24389 : root * root * root)),
                                         cubed(f - ((lab[2] * 41943 + 16) / 512 - 128 * one / 200 + 1))});
  for (Index& each : rgb) {
    const double x = static_cast<double>(std::clamp<Index>(descaled(each, 14), 0, 4095)) / 4096;
    each = table_entry(255 * (x <= 0.0031308 ? x * 12.92 : 1.055 * std::pow(x, 1 / 2.4) - 0.055));
  }
  return rgb;
}

Colour float_from_lab(Colour lab) {
  const float y = std::fma(lab[0], single(1 / 116.0), single(16.0 / 116));
  Colour xyz{std::fma(lab[1], single(1 / 500.0), y), y, std::fma(lab[2], single(-1 / 200.0), y)};
  for (float& f : xyz) f = f < single(6 / 29.0) ? (f - single(16.0 / 116)) * single(108.0 / 841) : f * f * f;
  Colour rgb = transformed<false>(xyz);
  for (float& x : rgb) {
    x = unit_clipped(x);
    x = x <= 0.0031308F ? x * 12.92F : std::fma(third_root(x) * std::sqrt(std::sqrt(third_root(x))), 1.055F, -0.055F);
  }
  return rgb;
}

/// For Y, U and V: the weights of red, green and blue, times 2^20.
std::array<std::array<double, 3>, 3> encoder_weights(const Op& op) {
  const bool full = op.word("range") == "full";
  const std::string& matrix = op.word("matrix");
  if (matrix == "bt601" && !full)
    return {{{269484, 528482, 102760}, {-155188, -305135, 460324}, {460324, -385875, -74448}}};
  const double r = matrix == "bt601" ? 0.299 : (matrix == "bt709" ? 0.2126 : 0.2627);
  const double b = matrix == "bt601" ? 0.114 : (matrix == "bt709" ? 0.0722 : 0.0593);
  const double g = 1 - r - b;
  const auto row = [&](double span, double red, double green, double blue) {
    const double scale = 0x1p20 * (full ? 1 : span / 255);
    return std::array{std::rint(red * scale), std::rint(green * scale), std::rint(blue * scale)};
  };
  return {row(219, r, g, b), row(224, -r / (2 - 2 * b), -g / (2 - 2 * b), 0.5),
          row(224, 0.5, -g / (2 - 2 * r), -b / (2 - 2 * r))};
}

Image to_yuv(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const auto weights = encoder_weights(op);
  Line<Row> rows;
  for (Index y = 0; y < image.height(); ++y) rows.push_back(load(image, y));
  const auto level = [&](std::size_t plane, Index y, Index x) {
    const Index count = plane > 0 && op.word("chroma") == "mean" ? 4 : 1;
    double sum = 0;
    for (Index k = 0; k < count; ++k) {
      const double* p = rows[y + k / 2].data() + (x + k % 2) * image.channels();
      sum += weights[plane][0] * p[red_of(image)] + weights[plane][1] * p[1] + weights[plane][2] * p[2 - red_of(image)];
    }
    return std::floor(sum / static_cast<double>(count) / 0x1p20 + 0.5) +
           (plane > 0 ? 128 : (op.word("range") == "full" ? 0 : 16));
  };
  Row all;
  for (Index i = 0; i < image.height() * image.width(); ++i)
    all.push_back(level(0, i / image.width(), i % image.width()));
  const Index half = image.width() / 2;
  const Index cells = image.height() / 2 * half;
  for (Index i = 0; i < 2 * cells; ++i) {
    const bool is_planar = op.op->info.name == "to_i420";
    const Index cell = is_planar ? i % cells : i / 2;
    all.push_back(level(1 + static_cast<std::size_t>(is_planar ? i / cells : i % 2), cell / half * 2, cell % half * 2));
  }
  Image result = allocate(Spec::image({image.height() / 2 * 3, image.width()}, u8));
  fill(result, [&](Index y) { return Row(all.begin() + y * image.width(), all.begin() + (y + 1) * image.width()); });
  return result;
}

}  // namespace

void add_color_spaces(Catalogue& all) {
  all.definitions.insert({
      {"hsv", [](const Op&, const Images& in) { return each_pixel(in[0], red_of(in[0]), byte_hsv, float_hsv); }},
      {"lab", [](const Op&, const Images& in) { return each_pixel(in[0], red_of(in[0]), byte_lab, float_lab); }},
      {"from_hsv", [](const Op&, const Images& in) { return each_pixel(in[0], 0, byte_from_hsv, float_from_hsv); }},
      {"from_lab", [](const Op&, const Images& in) { return each_pixel(in[0], 0, byte_from_lab, float_from_lab); }},
      {"to_nv12", to_yuv},
      {"to_i420", to_yuv},
  });
  const std::vector colour{Format::rgb, Format::bgra};
  all.add({{.text = "hsv()", .formats = colour},
           {.text = "lab()", .formats = colour},
           {.text = "from_hsv()", .formats = {Format::rgb}},
           {.text = "from_lab()", .formats = {Format::rgb}}});
  for (const std::string name : {"to_nv12", "to_i420"}) {
    for (const char* arguments : {"()", "(bt709, chroma=mean)", "(bt2020, full)"})
      all.add({{.text = name + arguments, .formats = colour, .width_step = 2, .height_step = 2}});
  }
  all.add_variants({{"to_nv12(chroma=mean)"}, {"to_i420", u8, 4}});
}

}  // namespace pixlane::reference
