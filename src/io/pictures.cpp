#include "io/pictures.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <pixlane/memory.hpp>

#include "core/geometry.hpp"
#include "io/samples.hpp"

namespace pixlane::io {
namespace {

constexpr std::int64_t cell_side = 15;
constexpr std::int64_t tile_gap = 4;

/// How much of one pixel of a cell a stroke covers.
struct Dot {
  std::int64_t x;
  std::int64_t y;
  double cover;
};

std::vector<Dot> stroke(std::int64_t bin, std::int64_t bins, bool is_signed) {
  constexpr double radius = (cell_side - 1) / 2.0;
  const double share = (static_cast<double>(bin) + 0.5) / static_cast<double>(bins);
  const double angle = std::numbers::pi * (is_signed ? 2 * share : share + 0.5);
  std::vector<Dot> dots;
  for (std::int64_t y = 0; y < cell_side; ++y) {
    for (std::int64_t x = 0; x < cell_side; ++x) {
      const double dx = static_cast<double>(x) - radius;
      const double dy = static_cast<double>(y) - radius;
      const double along = dx * std::cos(angle) + dy * std::sin(angle);
      const double across = std::abs(dy * std::cos(angle) - dx * std::sin(angle));
      if (across < 1 && along <= radius && along >= (is_signed ? 0 : -radius)) dots.push_back({x, y, 1 - across});
    }
  }
  return dots;
}

Image black(const Spec& spec) {
  Image image(spec);
  std::fill_n(image.data(), spec.bytes(), std::byte{0});
  return image;
}

}  // namespace

Image draw_histograms(const ConstView& cells, bool is_signed) {
  const Shape shape = cells.shape();
  const std::int64_t bins = shape.channels;
  const auto votes = [&](std::int64_t y, std::int64_t index) {
    const double value = load_number(cells.row(y), index, cells.type());
    return std::isfinite(value) ? std::max(value, 0.0) : 0.0;
  };
  double most = 0;
  for (std::int64_t y = 0; y < shape.height; ++y) {
    for (std::int64_t i = 0; i < shape.width * bins; ++i) most = std::max(most, votes(y, i));
  }

  Image picture = black(Spec::image({shape.height * cell_side, shape.width * cell_side}, u8));
  for (std::int64_t bin = 0; bin < bins && most > 0; ++bin) {
    const std::vector<Dot> dots = stroke(bin, bins, is_signed);
    for (std::int64_t y = 0; y < shape.height; ++y) {
      for (std::int64_t x = 0; x < shape.width; ++x) {
        // The root keeps faint cells visible beside strong edges.
        const double level = 255 * std::sqrt(votes(y, x * bins + bin) / most);
        for (const Dot& dot : dots) {
          std::uint8_t& pixel = picture.row<std::uint8_t>(y * cell_side + dot.y)[x * cell_side + dot.x];
          pixel = std::max(pixel, static_cast<std::uint8_t>(std::lround(level * dot.cover)));
        }
      }
    }
  }
  return picture;
}

Image contact_sheet(const std::vector<Image>& tiles) {
  const Shape tile = tiles.front().shape();
  const auto columns = static_cast<std::int64_t>(std::ceil(std::sqrt(static_cast<double>(tiles.size()))));
  const Shape shape{ceil_div(std::ssize(tiles), columns) * (tile.height + tile_gap) - tile_gap,
                    columns * (tile.width + tile_gap) - tile_gap, tile.channels};
  Image sheet = black(Spec::image(shape, tiles.front().type(), tiles.front().format()));
  for (std::int64_t i = 0; const Image& image : tiles) {
    copy(image, sheet.crop({i % columns * (tile.width + tile_gap), i / columns * (tile.height + tile_gap), tile.width,
                            tile.height}));
    ++i;
  }
  return sheet;
}

}  // namespace pixlane::io
