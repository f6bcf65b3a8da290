// Tiles whose width is no power of two, and the rows that they may read.
#pragma once

#include <utility>

#include "cuda/kernels/window_parameters.cuh"
#include "cuda/schedule.hpp"

namespace pixlane::gpu {

/// The same tiles for a kernel that works out their ends by itself. Its stores need a `width` that is a power of two,
/// and end at the tiling's step.
inline Tiler with_width(Tiler tiles, int width) {
  return [tiles = std::move(tiles), width](const Unit& unit) {
    kernels::Tiling tiling = tiles(unit);
    tiling.tile_width = width;
    return tiling;
  };
}

/// The kernels::RowRange that a launch has of a value.
inline Recipe present_rows(plan::ValueId id) {
  return per_launch([=](const Unit& unit) {
    return kernels::RowRange{static_cast<int>(unit.rows_of(id).begin), static_cast<int>(unit.rows_of(id).end)};
  });
}

}  // namespace pixlane::gpu
