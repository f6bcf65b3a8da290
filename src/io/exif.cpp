#include "io/exif.hpp"

#include <algorithm>
#include <cstring>

#include "io/samples.hpp"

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

/// A TIFF header and its first directory. What lies past the end reads as 0.
struct Tags {
  std::string_view tiff;

  std::uint32_t number(std::size_t at, std::size_t bytes) const {
    if (at + bytes > tiff.size()) return 0;
    return tiff.starts_with("MM") ? big_endian(tiff.substr(at, bytes)) : little_endian(tiff.substr(at, bytes));
  }

  /// A tag's one number, or the offset of its longer value; 0 if it is missing.
  std::uint32_t value(std::uint32_t tag) const {
    constexpr std::uint32_t long_type = 4;
    constexpr std::uint32_t block_type = 7;
    constexpr std::size_t entry_bytes = 12;
    const std::size_t directory = number(4, 4);
    for (std::size_t i = 0, count = number(directory, 2); i < count; ++i) {
      const std::size_t entry = directory + 2 + i * entry_bytes;
      const std::uint32_t type = number(entry + 2, 2);
      if (number(entry, 2) == tag) return number(entry + 8, type == long_type || type == block_type ? 4 : 2);
    }
    return 0;
  }
};

}  // namespace

int exif_orientation(std::string_view tiff) {
  constexpr std::uint32_t orientation_tag = 0x112;
  const std::uint32_t value = Tags{tiff}.value(orientation_tag);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

std::vector<std::int64_t> extra_picture_offsets(std::string_view index) {
  constexpr std::uint32_t count_tag = 0xB001;
  constexpr std::uint32_t entries_tag = 0xB002;
  constexpr std::size_t entry_bytes = 16;
  const Tags tags{index};
  const std::size_t count = std::min<std::size_t>(tags.value(count_tag), index.size() / entry_bytes);
  const std::size_t entries = tags.value(entries_tag);
  std::vector<std::int64_t> offsets;
  for (std::size_t i = 1; i < count; ++i) offsets.push_back(tags.number(entries + i * entry_bytes + 8, 4));
  return offsets;
}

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
  gather_sized<1, 2, 3, 4, 6, 8, 12, 16>(pixel_bytes, corner + y * y_step, x_step, y_step, rows);
}

}  // namespace pixlane::io
