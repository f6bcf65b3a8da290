#include "images.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <random>

#include "core/thread_pool.hpp"
#include "harness.hpp"

namespace pixlane::bench {
namespace {

template <class Body>
void for_each_row(const Image& image, const Body& body) {
  constexpr std::int64_t strip = 64;
  parallel_for((image.height() + strip - 1) / strip, threads(), [&](std::int64_t task, int /*slot*/) {
    for (std::int64_t y = task * strip; y < std::min((task + 1) * strip, image.height()); ++y) body(y);
  });
}

/// Stands in where there is no photo: rings of colour with some grain.
Image drawn_scene() {
  constexpr std::int64_t side = 512;
  Image scene = noise({side, side, 3}, 0);
  for_each_row(scene, [&](std::int64_t y) {
    auto* row = scene.row<std::uint8_t>(y);
    for (std::int64_t i = 0; i < 3 * side; ++i) {
      const auto ring =
          static_cast<int>(std::hypot(i / 3 - side / 3, y - side / 2) / 23);  // NOLINT(*-integer-division)
      row[i] = static_cast<std::uint8_t>((ring * ring * 37 + i % 3 * ring * 29) % 224 + row[i] % 32);
    }
  });
  return scene;
}

/// Through libpng alone, so that the program needs no other image library.
Image read_photo() {
  const std::filesystem::path path = settings().photo;
  if (!std::filesystem::exists(path)) {
    note("photo", fmt::format("a drawn scene, since there is no {}", path.string()));
    return drawn_scene();
  }
  note("photo", path.filename());
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_file(&png, path.c_str()) != 0) {
    png.format = PNG_FORMAT_RGB;
    const png_color black{};
    Image image({png.height, png.width, 3}, u8);
    if (png_image_finish_read(&png, &black, image.data(), 0, nullptr) != 0) return image;
  }
  throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), png.message));
}

std::int64_t mirrored(std::int64_t index, std::int64_t length) {
  const std::int64_t phase = index % (2 * length);
  return phase < length ? phase : 2 * length - 1 - phase;
}

}  // namespace

Image photo(Shape shape, Type type, std::int64_t shift) {
  static const Image original = read_photo();
  Image tile = original;
  if (shape.channels > 1 && shape.channels != 3) {
    tile = Image({original.height(), original.width(), shape.channels}, u8);
    for (std::int64_t i = 0; i < tile.height() * tile.width() * shape.channels; ++i) {
      tile.data()[i] = original.data()[i / shape.channels * 3 + i % shape.channels % 3];
    }
  }
  const std::string text = fmt::format("{}convert({})", shape.channels == 1 ? "gray | " : "", to_string(type));
  tile = Pipeline::parse(text, {.device = cpu()})(tile);

  Image image(shape, type);
  const std::int64_t pixel = shape.channels * size_of(type);
  const std::int64_t period = std::min(2 * tile.width(), shape.width);
  for_each_row(image, [&](std::int64_t y) {
    const std::byte* from = tile.row(mirrored(y + shift, tile.height()));
    std::byte* to = image.row(y);
    for (std::int64_t x = 0; x < period; ++x)
      std::copy_n(from + mirrored(x + shift, tile.width()) * pixel, pixel, to + x * pixel);
    for (std::int64_t x = period; x < shape.width; x += period) {
      std::copy_n(to, std::min(period, shape.width - x) * pixel, to + x * pixel);
    }
  });
  return image;
}

Image noise(Shape shape, std::uint64_t seed) {
  Image image(shape, u8);
  const std::int64_t bytes = shape.width * shape.channels;
  for_each_row(image, [&](std::int64_t y) {
    std::mt19937_64 random(seed << 32 | static_cast<std::uint64_t>(y));
    for (std::int64_t x = 0; x < bytes; x += 8) {
      const std::uint64_t bits = random();
      std::memcpy(image.row(y) + x, &bits, static_cast<std::size_t>(std::min<std::int64_t>(8, bytes - x)));
    }
  });
  return image;
}

Image spiral(Shape shape) {
  // A step of 20 has a gradient between the thresholds, also at a corner.
  constexpr std::int64_t band = 4;
  constexpr int faint = 20;
  Image image(shape, u8);
  for_each_row(image, [&](std::int64_t y) { std::memset(image.row(y), 0, static_cast<std::size_t>(shape.width)); });
  const auto fill = [&](std::int64_t left, std::int64_t top, std::int64_t right, std::int64_t bottom, int level) {
    for (std::int64_t y = top; y < bottom; ++y)
      std::memset(image.row(y) + left, level, static_cast<std::size_t>(right - left));
  };
  for (std::int64_t in = band; 2 * in + 5 * band < std::min(shape.width, shape.height); in += 2 * band) {
    const std::int64_t right = shape.width - in;
    const std::int64_t bottom = shape.height - in;
    fill(std::max(in - 2 * band, band), in, right, in + band, faint);
    fill(right - band, in, right, bottom, faint);
    fill(in, bottom - band, right, bottom, faint);
    fill(in, in + 2 * band, in + band, bottom, faint);
  }
  for (std::int64_t x = 0; x < faint; ++x)
    fill(band + x, band, band + x + 1, 2 * band, static_cast<int>(3 * faint - 2 * x));
  return image;
}

std::vector<Box> random_boxes(Shape frame, int count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto between = [&](std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(most - least + 1));
  };
  std::vector<Box> boxes;
  for (int i = 0; i < count; ++i) {
    const std::int64_t width = between(24, 128);
    const std::int64_t height = between(24, 128);
    const std::int64_t x = between(0, frame.width - width);
    const std::int64_t y = between(0, frame.height - height);
    boxes.push_back(
        {static_cast<float>(x), static_cast<float>(y), static_cast<float>(width), static_cast<float>(height)});
  }
  return boxes;
}

}  // namespace pixlane::bench
