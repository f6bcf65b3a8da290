// The operators that move pixels, mix channels, or group cells into blocks.
#include <array>
#include <cmath>

#include "reference/catalogue.hpp"

namespace pixlane::reference {
namespace {

Image allocate_sized(const ConstView& like, Index height, Index width) {
  return allocate(Spec::image({height, width, like.channels()}, like.type(), like.format()));
}

/// `source(y, x)` gives the row and column of `image` for each pixel.
template <class Source>
Image moved(const ConstView& image, Index height, Index width, const Source& source) {
  Image result = allocate_sized(image, height, width);
  const Index bytes = image.channels() * size_of(image.type());
  const Image packed = allocate_like(image, image.type());
  fill(packed, [&](Index y) { return load(image, y); });
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const auto [row, column] = source(y, x);
      std::copy_n(packed.row(row) + column * bytes, bytes, result.row(y) + x * bytes);
    }
  }
  return result;
}

bool is_bgr(Format format) { return format == Format::bgr || format == Format::bgra; }

/// `make(pixel, c)` gives channel `c` from the samples of the input's pixel.
template <class Make>
Image from_channels(const ConstView& image, Index channels, const Make& make) {
  Format format = Format::unspecified;
  if (is_bgr(image.format()) && channels > 2) format = channels == 3 ? Format::bgr : Format::bgra;
  Image result = allocate(Spec::image({image.height(), image.width(), channels}, image.type(), format));
  fill(result, [&](Index y) {
    const Row source = load(image, y);
    Row row;
    for (Index i = 0; i < image.width() * channels; ++i) {
      row.push_back(make(&source[i / channels * image.channels()], static_cast<std::size_t>(i % channels)));
    }
    return row;
  });
  return result;
}

void scale_to_unit_length(std::vector<float>& values) {
  std::array<float, 4> sums{};
  for (std::size_t i = 0; i < values.size(); ++i) sums[i % 4] = std::fma(values[i], values[i], sums[i % 4]);
  const float scale = 1 / std::sqrt((sums[0] + sums[1]) + (sums[2] + sums[3]) + 1e-10F);
  for (float& value : values) value *= scale;
}

}  // namespace

Image crop(const Op& op, const Images& images) {
  return moved(
      images[0], op.integer("height"), op.integer("width"),
      [top = op.integer("y"), left = op.integer("x")](Index y, Index x) { return std::pair(top + y, left + x); });
}

Image pad(const Op& op, const Images& images) {
  const ConstView& image = images[0];
  const Padded padded{image, op.word("border"), to_sample(op.number("value"), image.type())};
  Image result = allocate_sized(image, op.integer("top") + image.height() + op.integer("bottom"),
                                op.integer("left") + image.width() + op.integer("right"));
  fill(result, [&](Index y) { return padded.row(y - op.integer("top"), -op.integer("left"), result.width()); });
  return result;
}

Image flip(const Op& op, const Images& images) {
  const auto [height, width, channels] = images[0].shape();
  return moved(images[0], height, width,
               [last = std::pair(height - 1, width - 1), across = op.word("axis") == "x"](Index y, Index x) {
                 return across ? std::pair(y, last.second - x) : std::pair(last.first - y, x);
               });
}

Image rotate90(const Op& op, const Images& images) {
  Image image =
      moved(images[0], images[0].height(), images[0].width(), [](Index y, Index x) { return std::pair(y, x); });
  for (int turn = 0; turn < (op.integer("turns") + 4) % 4; ++turn) {
    image = moved(image, image.width(), image.height(),
                  [&](Index y, Index x) { return std::pair(image.height() - 1 - x, y); });
  }
  return image;
}

Image select_channels(const Op& op, const Images& images) {
  const auto& channels = std::get<std::vector<double>>(op.argument("channels"));
  return from_channels(images[0], std::ssize(channels),
                       [&](const double* pixel, std::size_t c) { return pixel[static_cast<Index>(channels[c])]; });
}

Image color_matrix(const Op& op, const Images& images) {
  const auto& rows = std::get<Matrix>(op.argument("matrix"));
  const auto terms = static_cast<std::size_t>(images[0].channels());
  const auto place = [&](std::size_t c, std::size_t count) {
    return is_bgr(images[0].format()) && count > 2 && c < 3 ? 2 - c : c;
  };
  return from_channels(images[0], std::ssize(rows), [&](const double* pixel, std::size_t c) {
    const std::vector<double>& row = rows[place(c, rows.size())];
    auto sum = static_cast<float>(row.size() > terms ? row.back() : 0);
    for (std::size_t j = 0; j < terms; ++j) {
      sum = std::fma(static_cast<float>(row[j]), static_cast<float>(pixel[place(j, terms)]), sum);
    }
    return sum;
  });
}

Image normalize_blocks(const Op& op, const Images& images) {
  const ConstView& cells = images[0];
  const Index size = op.integer("size");
  const Index stride = op.integer("stride");
  const auto blocks_in = [&](Index length) { return std::max<Index>(length - size + stride, 0) / stride; };
  Image result =
      allocate(Spec::array({blocks_in(cells.height()), blocks_in(cells.width()), size * size * cells.channels()}, f32));
  fill(result, [&](Index y) {
    Line<Row> rows;
    for (Index k = 0; k < size; ++k) rows.push_back(load(cells, y * stride + k));
    Row row;
    for (Index x = 0; x < result.width(); ++x) {
      std::vector<float> block;
      for (const Row& source : rows) {
        const auto first = source.begin() + x * stride * cells.channels();
        block.insert(block.end(), first, first + size * cells.channels());
      }
      scale_to_unit_length(block);
      for (float& value : block) value = std::min(value, static_cast<float>(op.number("clip")));
      scale_to_unit_length(block);
      row.insert(row.end(), block.begin(), block.end());
    }
    return row;
  });
  return result;
}

void add_rearranging(Catalogue& all) {
  all.definitions.insert({{"color_matrix", color_matrix},
                          {"crop", crop},
                          {"flip", flip},
                          {"normalize_blocks", normalize_blocks},
                          {"pad", pad},
                          {"rotate90", rotate90},
                          {"select_channels", select_channels}});
  all.add({
      {.text = "crop(3, 1, 20, 17)", .margin = 22},
      {.text = "crop(16, 0, 150, 3)", .types = {u8}, .margin = 165},
      {"pad(1, 2, 3, 4)"},
      {"pad(9, 0, 16, 50)", {u8}},
      {"pad(0, 70, 0, 0)", {u8}},
      {"flip(x)"},
      {"flip(y)", {u8, f32}},
      {"rotate90()"},
      {"rotate90(-1)", {u8, u16, f32}},
      {"rotate90(2)", {u8}},
      {"rotate90(4)", {u8}},
      {"warp([[0.9, 0.3, -2], [-0.3, 0.9, 4.5]])"},
      {"warp([[0.9999, 0.007, -3], [-0.007, 0.9999, 2]])", {u8}},
      {"warp([[0.07, 0, 0.3], [0.001, 1.1, 1.998]], 1100, 20, inverse=true)", {u8}},
      {"warp([[2, 0, 0.998], [0.285714, 1, 0.998]], inverse=true)", {u8}},
      {"warp([[1, 0, 0.5], [0, 1, 0]], 70, 9, inverse=true)", {u8}},
      {"warp([[0.02, 0, 7], [0, 0.1, 0.7]], 300, 20, nearest, inverse=true)"},
      {"warp([[1.1, 0.1, 0], [0.05, 0.9, 1], [0.01, -0.02, 1]])", {u8, f32}},
      {"warp([[1, 0, 0], [0, 1, 0], [0.125, 0, -1]], inverse=true)", {u8}},
      {"remap(in0, in1)"},
      {"remap(in0, in1, nearest)", {u8, u16}},
      {"remap(in0, in1, cubic)", {u8}},
      {"warp([[0.9, 0.3, -2], [-0.3, 0.9, 4.5]], method=cubic)"},
  });
  const std::vector<Format> colour{Format::rgb, Format::bgr};
  const std::vector<Format> with_alpha{Format::rgba, Format::bgra};
  all.add({
      {.text = "select_channels([2, 1, 0])", .formats = {Format::rgb, Format::bgra}},
      {.text = "select_channels([3, 1])", .types = {u8, u16}, .formats = with_alpha},
      {"select_channels([0])", {u8, f32}},
      {"select_channels([0, 0, 0, 0])", {u8, f32}},
      {.text = fmt::format("color_matrix({})", kernel(3, 3, 20, 0.07)), .formats = colour},
      {.text = fmt::format("color_matrix({})", kernel(1, 4, 9, 0.1)), .formats = {Format::bgr, Format::rgba}},
      {.text = fmt::format("color_matrix({})", kernel(4, 5, 9, 0.1)), .types = {u8}, .formats = with_alpha},
      {.text = "color_matrix([[3e38, -3e38, 1]])", .types = {u8}, .formats = colour},
      {.text = "color_matrix([[1, 0.5], [-1, 255]])", .formats = {Format::gray, Format::gray_alpha}},
      {"normalize_blocks(gray | orientation_histogram(cell=2))"},
      {"normalize_blocks(gray | orientation_histogram(cell=1, bins=5), 3, stride=2, clip=1)"},
      {"normalize_blocks(gray | orientation_histogram(cell=3, bins=2), 1, stride=5)"},
  });
  all.add_variants({
      {"rotate90 | flip(x) | pad(1, 2, 3, 4, mirror) | color_matrix([[1, 0.5, -1, 9], [0.1, 0.2, 0.3, 0]])"},
      {"orientation_histogram | normalize_blocks", u8, 1},
  });
}

}  // namespace pixlane::reference
