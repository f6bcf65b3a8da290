// Tiles whose width is no power of two.
#pragma once

#include <utility>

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

}  // namespace pixlane::gpu
