// Moving whole pixels of any size: into a row's border, and out of scattered columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "graph/stage.hpp"

namespace pixlane::simd {

/// Sets `count` samples of `type` to `value`.
void fill_samples(std::byte* to, std::int64_t count, Type type, double value);

/// Writes the left and right of `halo` beside each of `rows`, which have `width` pixels.
void pad_rows(std::span<std::byte* const> rows, std::int64_t width, const graph::Element& element,
              const graph::Halo& halo);

/// Copies the pixels of `row` at `columns` to `to`, side by side.
void pick_pixels(const std::byte* row, std::span<const std::int64_t> columns, int pixel_bytes, std::byte* to);

}  // namespace pixlane::simd
