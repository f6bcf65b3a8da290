#include "io/upright.hpp"

#include <algorithm>
#include <cstring>

namespace pixlane::io {
namespace {

/// Copies in columns this many pixels wide, so that a quarter turn reads from cache.
constexpr std::int64_t tile_width = 64;

template <std::size_t PixelBytes>
void gather(const std::byte* first, std::int64_t x_step, std::int64_t y_step, const View& rows) {
  const std::int64_t width = rows.width();
  const std::int64_t height = rows.height();
  for (std::int64_t left = 0; left < width; left += tile_width) {
    const std::int64_t right = std::min(left + tile_width, width);
    for (std::int64_t y = 0; y < height; ++y) {
      std::byte* const to = rows.row(y);
      for (std::int64_t x = left; x < right; ++x) {
        std::memcpy(to + x * std::int64_t{PixelBytes}, first + y * y_step + x * x_step, PixelBytes);
      }
    }
  }
}

template <std::size_t... PixelBytes>
void gather_sized(std::int64_t pixel_bytes, const std::byte* first, std::int64_t x_step, std::int64_t y_step,
                  const View& rows) {
  ((pixel_bytes == PixelBytes ? gather<PixelBytes>(first, x_step, y_step, rows) : void()), ...);
}

}  // namespace

Spec upright_spec(const Spec& stored, int orientation) {
  if (orientation < 5) return stored;
  const Shape shape = stored.shape();
  return Spec::image({shape.width, shape.height, shape.channels}, stored.type(), stored.format());
}

void copy_upright(const ConstView& stored, int orientation, std::int64_t y, const View& rows) {
  const std::int64_t pixel_bytes = stored.channels() * size_of(stored.type());
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::byte* const corner =
      stored.row(from_bottom ? stored.height() - 1 : 0) + (from_right ? (stored.width() - 1) * pixel_bytes : 0);
  std::int64_t x_step = from_right ? -pixel_bytes : pixel_bytes;
  std::int64_t y_step = from_bottom ? -stored.stride() : stored.stride();
  if (orientation >= 5) std::swap(x_step, y_step);
  gather_sized<1, 2, 3, 4, 6, 8, 12, 16, 24, 32>(pixel_bytes, corner + y * y_step, x_step, y_step, rows);
}

}  // namespace pixlane::io
