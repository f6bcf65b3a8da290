// Moving whole pixels of any size: into a row's border, and out of scattered columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "graph/stage.hpp"

namespace pixlane::simd {

/// Calls `body(bytes)`, with a compile-time constant for the sizes that images have, so that its copies are plain
/// moves.
template <class Body>
void with_size(int bytes, const Body& body) {
  const auto among = [&]<std::size_t... Sizes>(std::index_sequence<Sizes...> /*sizes*/) {
    return ((bytes == Sizes && (body(std::integral_constant<std::size_t, Sizes>{}), true)) || ...);
  };
  if (!among(std::index_sequence<1, 3, 4, 2, 6, 8, 12, 16>{})) body(static_cast<std::size_t>(bytes));
}

/// `memcpy`, but with no call for a short row, where that would cost more than the copy.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) {
  constexpr std::int64_t block = 16;
  if (bytes < block || bytes > 4 * block) return void(std::memcpy(to, from, static_cast<std::size_t>(bytes)));
  const auto copy = [&](std::int64_t first) { std::memcpy(to + first, from + first, block); };
  copy(0);
  if (bytes > 2 * block) {
    copy(block);
    copy(bytes - 2 * block);
  }
  copy(bytes - block);
}

/// Sets `count` samples of `type` to `value`.
void fill_samples(std::byte* to, std::int64_t count, Type type, double value);

/// Writes the left and right of `halo` beside each of `rows`, which have `width` pixels.
void pad_rows(std::span<std::byte* const> rows, std::int64_t width, const graph::Element& element,
              const graph::Halo& halo);

/// Copies the pixels of `row` at `columns` to `to`, side by side.
void pick_pixels(const std::byte* row, std::span<const std::int64_t> columns, int pixel_bytes, std::byte* to);

/// The same for `count` pixels that are `step` bytes apart. If it `spills`, it may read and write up to a pixel more.
void copy_spaced(const std::byte* from, std::int64_t step, std::int64_t count, int pixel_bytes, bool spills,
                 std::byte* to);

}  // namespace pixlane::simd
