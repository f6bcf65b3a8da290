#include "cpu/pixels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace pixlane::simd {
namespace {

template <class T>
void fill(std::byte* to, std::int64_t count, double value) {
  const auto sample = static_cast<T>(value);
  if (sizeof(T) == 1 || std::bit_cast<std::uint64_t>(value) == 0) {
    std::memset(to, static_cast<int>(sample), static_cast<std::size_t>(count) * sizeof(T));
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * std::int64_t{sizeof sample}, &sample, sizeof sample);
}

/// Eight bytes of a border: those from `nearest` on in the direction `inward`, reversed, or that one eight times.
void copy_eight(std::byte* to, const std::byte* nearest, int inward, bool replicates) {
  std::uint64_t bytes = std::to_integer<std::uint64_t>(*nearest) * 0x0101010101010101;
  if (!replicates) std::memcpy(&bytes, inward > 0 ? nearest : nearest - 7, sizeof bytes);
  bytes = __builtin_bswap64(bytes);
  std::memcpy(to, &bytes, sizeof bytes);
}

}  // namespace

void fill_samples(std::byte* to, std::int64_t count, Type type, double value) {
  switch (type) {
    case u8:
    case Type::boolean:
      return fill<std::uint8_t>(to, count, value);
    case u16:
      return fill<std::uint16_t>(to, count, value);
    case i16:
      return fill<std::int16_t>(to, count, value);
    case u32:
      return fill<std::uint32_t>(to, count, value);
    case i32:
      return fill<std::int32_t>(to, count, value);
    default:
      return fill<float>(to, count, value);
  }
}

void pad_rows(std::span<std::byte* const> rows, std::int64_t width, const graph::Element& element,
              const graph::Halo& halo) {
  const std::int64_t pixel = element.pixel_bytes();
  if (halo.border == Border::constant) {
    for (std::byte* row : rows) {
      fill_samples(row - halo.left * pixel, std::int64_t{halo.left} * element.channels, element.type, halo.value);
      fill_samples(row + width * pixel, std::int64_t{halo.right} * element.channels, element.type, halo.value);
    }
    return;
  }
  // Each border pixel is one that is nearer to the middle, in the row or in the border so far, so neither side needs
  // a division to repeat a narrow row.
  const bool replicates = halo.border == Border::replicate || width == 1;
  const std::int64_t repeats_edge = halo.border == Border::reflect ? 1 : 0;
  const std::int64_t period = 2 * (width - 1 + repeats_edge);
  const auto inward = [&](std::int64_t distance) {
    if (replicates) return std::int64_t{0};
    return distance - repeats_edge < width ? distance - repeats_edge : period - distance;
  };
  const std::int64_t both = std::min(halo.left, halo.right);
  const std::int64_t done = pixel == 1 ? std::min(both, width - 1) & -8 : 0;
  for (std::int64_t distance = 0; distance < done; distance += 8) {
    for (std::byte* row : rows) {
      copy_eight(row - distance - 8, row + inward(distance + 1), 1, replicates);
      copy_eight(row + width + distance, row + width - 1 - inward(distance + 1), -1, replicates);
    }
  }
  with_size(element.pixel_bytes(), [&](auto bytes) {
    const auto copy_column = [&](std::int64_t to, std::int64_t from) {
      for (std::byte* row : rows) std::memcpy(row + to * pixel, row + from * pixel, bytes);
    };
    for (std::int64_t distance = done + 1; distance <= both; ++distance) {
      const std::int64_t last = (width - 1) * pixel;
      const std::int64_t from = inward(distance) * pixel;
      for (std::byte* row : rows) {
        std::memcpy(row - distance * pixel, row + from, bytes);
        std::memcpy(row + last + distance * pixel, row + last - from, bytes);
      }
    }
    for (std::int64_t distance = both + 1; distance <= halo.left; ++distance) copy_column(-distance, inward(distance));
    for (std::int64_t distance = both + 1; distance <= halo.right; ++distance) {
      copy_column(width - 1 + distance, width - 1 - inward(distance));
    }
  });
}

void pick_pixels(const std::byte* row, std::span<const std::int64_t> columns, int pixel_bytes, std::byte* to) {
  with_size(pixel_bytes, [&](auto bytes) {
    const auto pixel = static_cast<std::int64_t>(bytes);
    for (const std::int64_t x : columns) {
      std::memcpy(to, row + x * pixel, bytes);
      to += pixel;
    }
  });
}

void copy_spaced(const std::byte* from, std::int64_t step, std::int64_t count, int pixel_bytes, bool spills,
                 std::byte* to) {
  const auto moved = static_cast<int>(spills ? std::bit_ceil(static_cast<unsigned>(pixel_bytes)) : pixel_bytes);
  with_size(moved, [=](auto bytes) {
#pragma GCC unroll 4
    for (std::int64_t x = 0; x < count; ++x) std::memcpy(to + x * pixel_bytes, from + x * step, bytes);
  });
}

}  // namespace pixlane::simd
