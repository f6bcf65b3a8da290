#include "cpu/sampler.hpp"

#include <bit>
#include <cstring>

#include "cpu/pixels.hpp"

namespace pixlane::simd {
namespace {

using Corners = std::array<const std::byte*, 4>;

/// Sampler::pairs for an even count of inner positions. Stores are the bound, so two slots go in one.
template <std::int64_t Bytes>
void inner_pairs(const plan::Surface image, const Positions at, std::byte* above, std::byte* below) {
  using Slot = std::conditional_t<Bytes <= 2, std::uint32_t, std::uint64_t>;
  using Two [[gnu::vector_size(2 * sizeof(Slot))]] = Slot;
  const auto slot_at = [](const std::byte* from) {
    Slot slot = 0;
    std::memcpy(&slot, from, sizeof slot);
    return slot;
  };
#pragma GCC unroll 2
  for (std::int64_t i = 0; i < at.count; i += 2) {
    const std::byte* const first = image.row(at.y[i]) + at.x[i] * Bytes;
    const std::byte* const second = image.row(at.y[i + 1]) + at.x[i + 1] * Bytes;
    const Two upper{slot_at(first), slot_at(second)};
    const Two lower{slot_at(first + image.stride), slot_at(second + image.stride)};
    std::memcpy(above + i * std::int64_t{sizeof(Slot)}, &upper, sizeof upper);
    std::memcpy(below + i * std::int64_t{sizeof(Slot)}, &lower, sizeof lower);
  }
}

}  // namespace

Sampler::Sampler(const ops::Sampling& stage, const plan::Surface& image, Size size)
    : image_(image), size_(size), pixel_(stage.output.pixel_bytes()), border_(stage.border) {
  fill_samples(constant_.data(), stage.output.channels, stage.output.type, stage.value);
}

Corners Sampler::corners_of(std::int64_t x, std::int64_t y) const {
  const auto index = [&](std::int64_t i, std::int64_t length) {
    if (i >= 0 && i < length) return i;
    return border_ == Border::replicate ? std::clamp<std::int64_t>(i, 0, length - 1)
                                        : graph::border_index(i, length, border_);
  };
  const auto at = [&](std::int64_t row, std::int64_t column) {
    return row < 0 || column < 0 ? constant_.data() : image_.row(row) + column * pixel_;
  };
  const std::int64_t left = index(x, size_.width);
  const std::int64_t right = index(x + 1, size_.width);
  const std::int64_t top = index(y, size_.height);
  const std::int64_t bottom = index(y + 1, size_.height);
  return {at(top, left), at(top, right), at(bottom, left), at(bottom, right)};
}

template <class Bytes, class Inner, class Outer>
void Sampler::for_each(const Positions& at, Bytes bytes, const Inner& inner, const Outer& outer) const {
  const auto [xs, ys, count, are_inner] = at;
  const std::byte* const data = image_.data;
  const std::int64_t stride = image_.stride;
  const auto pixel = static_cast<std::int64_t>(bytes);
  if (are_inner) {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) inner(i, data + ys[i] * stride + xs[i] * pixel);
    return;
  }
  const auto [height, width] = size_;
  const bool is_constant = border_ == Border::constant;
  const std::byte* const blank = constant_.data();
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t x = xs[i];
    const std::int64_t y = ys[i];
    if (x >= 0 && x < width - margin && y >= 0 && y < height - 1) {
      inner(i, data + y * stride + x * pixel);
    } else if (is_constant && (x < -1 || x >= width || y < -1 || y >= height)) {
      outer(i, Corners{blank, blank, blank, blank});
    } else {
      outer(i, corners_of(x, y));
    }
  }
}

void Sampler::pixels(const Positions& at, std::byte* to) const {
  with_size(pixel_, [&](auto bytes) {
    const auto slot = [=](std::int64_t i) { return to + static_cast<std::size_t>(i) * bytes; };
    for_each(
        at, bytes, [=](std::int64_t i, const std::byte* from) { std::memcpy(slot(i), from, std::bit_ceil(+bytes)); },
        [=](std::int64_t i, const Corners& from) { std::memcpy(slot(i), from[0], bytes); });
  });
}

void Sampler::corners(const Positions& at, const std::array<std::byte*, 4>& to) const {
  with_size(pixel_, [&, stride = image_.stride](auto bytes) {
    const auto copy = [=](std::int64_t i, const Corners& from, std::size_t moved) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) std::memcpy(to[k] + static_cast<std::size_t>(i) * bytes, from[k], moved);
    };
    for_each(
        at, bytes,
        [=](std::int64_t i, const std::byte* from) {
          copy(i, {from, from + bytes, from + stride, from + stride + bytes}, std::bit_ceil(+bytes));
        },
        [=](std::int64_t i, const Corners& from) { copy(i, from, bytes); });
  });
}

void Sampler::pairs(const Positions& at, std::byte* above, std::byte* below) const {
  const auto run = [&, stride = image_.stride]<std::size_t Bytes>(std::integral_constant<std::size_t, Bytes> bytes) {
    constexpr std::int64_t slot = Bytes <= 2 ? 4 : 8;
    if (at.are_inner && at.count % 2 == 0) return inner_pairs<Bytes>(image_, at, above, below);
    for_each(
        at, bytes,
        [=](std::int64_t i, const std::byte* from) {
          std::memcpy(above + i * slot, from, slot);
          std::memcpy(below + i * slot, from + stride, slot);
        },
        [=](std::int64_t i, const Corners& from) {
#pragma GCC unroll 4
          for (std::size_t k = 0; k < 4; ++k)
            std::memcpy((k < 2 ? above : below) + i * slot + k % 2 * Bytes, from[k], Bytes);
        });
  };
  if (pixel_ == 1) run(std::integral_constant<std::size_t, 1>{});
  if (pixel_ == 2) run(std::integral_constant<std::size_t, 2>{});
  if (pixel_ == 3) run(std::integral_constant<std::size_t, 3>{});
  if (pixel_ == 4) run(std::integral_constant<std::size_t, 4>{});
}

void Sampler::block(std::int64_t x, std::int64_t y, std::byte* to, std::int64_t pitch) const {
  with_size(pixel_, [&](auto bytes) {
    for (std::int64_t quarter = 0; quarter < 4; ++quarter) {
      const Point corner{quarter % 2 * 2, quarter / 2 * 2};
      for (std::int64_t k = 0; const std::byte* from : corners_of(x + corner.x, y + corner.y)) {
        std::memcpy(to + (corner.y + k / 2) * pitch + (corner.x + k % 2) * pixel_, from, bytes);
        ++k;
      }
    }
  });
}

}  // namespace pixlane::simd
