// rgb, unpack, normalize and channels_first.
#include <array>
#include <cmath>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

/// For Y, red's V, green's U and V, and blue's U, times 2^20.
std::array<double, 5> yuv_weights(const Op& op) {
  const bool full = op.word("range") == "full";
  if (op.word("matrix") == "bt601") {
    if (full) return {1048576, 1470104, -360853, -748826, 1858077};
    return {1220542, 1673527, -409993, -852492, 2116026};
  }
  if (op.word("matrix") == "bt2020") {
    if (full) return {1048576, 1546230, -172546, -599107, 1972791};
    return {1220945, 1760217, -196426, -682019, 2245811};
  }
  if (full) return {1048576, 1651297, -196424, -490864, 1945738};
  return {1220945, 1879825, -223607, -558796, 2215014};
}

std::array<double, 3> rgb_of_p010(const Op& op, const double* yuv) {
  const bool full = op.word("range") == "full";
  const double r = op.word("matrix") == "bt601" ? 0.299 : (op.word("matrix") == "bt709" ? 0.2126 : 0.2627);
  const double b = op.word("matrix") == "bt601" ? 0.114 : (op.word("matrix") == "bt709" ? 0.0722 : 0.0593);
  const auto add = [&](double weight, double sample, float sum) {
    return std::fma(static_cast<float>(weight * 2 * 65535 / (full ? 65472 : 224 * 256)),
                    static_cast<float>(sample - 32768), sum);
  };
  const float y = static_cast<float>(std::max(yuv[0] - (full ? 0 : 4096), 0.0)) *
                  static_cast<float>(65535.0 / (full ? 65472 : 219 * 256));
  return {add(1 - r, yuv[2], y), add(r * (r - 1) / (1 - r - b), yuv[2], add(b * (b - 1) / (1 - r - b), yuv[1], y)),
          add(1 - b, yuv[1], y)};
}

Image plain_copy(const ConstView& image) {
  Image result =
      allocate(Spec::image(image.shape(), image.type(), is_encoded(image.format()) ? Format::gray : image.format()));
  fill(result, [&](Index y) { return load(image, y); });
  return result;
}

}  // namespace

Image rgb(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const Index channels = image.channels();
  const Index red = image.format() == Format::bgr || image.format() == Format::bgra ? 2 : 0;
  const std::array<double, 5> w = yuv_weights(op);
  const double black = op.word("range") == "full" ? 0 : 16;
  Image result = allocate(Spec::image({image.height(), image.width(), 3}, image.type()));
  fill(result, [&](Index y) {
    const Row pixels = load(image, y);
    Row row;
    for (const double* p = pixels.data(); p != pixels.data() + pixels.length(); p += channels) {
      if (image.format() == Format::p010) {
        for (const double level : rgb_of_p010(op, p)) row.push_back(level);
      } else if (is_yuv(image.format())) {
        const double u = p[1] - 128;
        const double v = p[2] - 128;
        for (const double chroma : {w[1] * v, w[2] * u + w[3] * v, w[4] * u}) {
          row.push_back(std::floor((w[0] * std::max(p[0] - black, 0.0) + chroma) / 0x1p20 + 0.5));
        }
      } else {
        for (const Index c : {red, Index{1}, 2 - red}) row.push_back(p[channels < 3 ? 0 : c]);
      }
    }
    return row;
  });
  return result;
}

Image unpack(const Op& op, const Images& images) {
  return plain_copy(images[0].type() == u8 ? images[0].with_format(parse_format(op.word("format"))) : images[0]);
}

Image normalize(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const double white = op.has("white") ? op.number("white") : (image.type() == f32 ? 1 : greatest(image.type()));
  const auto of = [&](std::string_view name, Index i) {
    const auto& list = std::get<std::vector<double>>(op.argument(name));
    return list[static_cast<std::size_t>(i) % list.size()];
  };
  Image result = allocate_like(image, parse_type(op.word("type")));
  fill(result, [&](Index y) {
    Row row = load(image, y);
    for (Index i = 0; i < row.length(); ++i) {
      row[i] = std::fma(static_cast<float>(row[i]), static_cast<float>(1 / (white * of("std", i))),
                        static_cast<float>(-of("mean", i) / of("std", i)));
    }
    return row;
  });
  return result;
}

Image channels_first(const Op& /*op*/, const Images& images) {
  const ConstView& image = images[0];
  Image result = allocate(Spec::image(image.shape(), image.type(), image.format(), Layout::planar));
  fill(result, [&](Index y) { return load(image, y); });
  return result;
}

void add_formats(Catalogue& all) {
  all.definitions.insert(
      {{"channels_first", channels_first}, {"normalize", normalize}, {"rgb", rgb}, {"unpack", unpack}});
  for (const Format yuv : {Format::nv12, Format::i420, Format::yuyv, Format::uyvy, Format::nv21, Format::p010}) {
    const Type type = yuv == Format::p010 ? u16 : u8;
    all.add(
        {{.text = "rgb()", .types = {type}, .formats = {yuv}}, {.text = "gray()", .types = {type}, .formats = {yuv}}});
  }
  for (const Format packing : {Format::mono10p, Format::mono12p, Format::mono10packed, Format::mono12packed}) {
    all.add({{.text = "unpack()", .types = {u16}, .formats = {packing}},
             {.text = fmt::format("unpack({})", to_string(packing)),
              .types = {u8},
              .formats = {Format::gray},
              .width_step = 15}});
  }
  all.add({
      {.text = "rgb()", .formats = {Format::bgr, Format::gray, Format::rgba, Format::bgra, Format::rgb}},
      {.text = "rgb(range=full)", .types = {u8}, .formats = {Format::nv12}},
      {.text = "rgb(matrix=bt709)", .types = {u8}, .formats = {Format::nv12}},
      {.text = "rgb(matrix=bt709, range=full)", .types = {u8}, .formats = {Format::nv12}},
      {.text = "rgb(matrix=bt2020)", .types = {u8}, .formats = {Format::nv21}},
      {.text = "rgb(matrix=bt2020, range=full)", .types = {u16}, .formats = {Format::p010}},
      {"normalize(0.5, 0.25)"},
      {.text = "normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], type=f16)", .formats = {Format::rgb}},
      {.text = "normalize([1, 20, 300, -4], 57.375, white=1)", .types = {u8}, .formats = {Format::bgra}},
      {.text = "normalize(0, [0.5, 2], white=4095)", .types = {u16}, .formats = {Format::gray_alpha}},
      {.text = "channels_first()", .main = true},
      {"convert(f16)"},
      {"convert(f16, scale=1e-7, offset=-0.001)", {u16}},
  });
  all.add_variants({
      {.text = "rgb", .format = Format::nv12},
      {.text = "rgb", .type = u16, .format = Format::p010},
      {.text = "rgb | regions(32, 20) | normalize(0.5, 0.2, type=f16) | channels_first", .format = Format::i420},
      {.text = "stats", .type = u16, .channels = 1, .format = Format::mono12p},
  });
}

}  // namespace pixlane::reference
