// Copies some rows of a source with their border into global memory, for a kernel that has no edge code. A row
// there starts `lead` samples before the image's first, which like its stride is a multiple of 16 bytes.
#pragma once

#include "tiles.cuh"

namespace pixlane::kernels {

/// The tiling covers the padded rows, and `to` is the first of those. A tile has fewer than 2^31 samples in its rows.
template <int Threads, class In>
struct PaddedCopy {
  using Sample = typename In::Sample;
  Tiling tiling;
  Address to;
  i64 lead;
  In input;

  __forceinline__ void operator()() const {
    constexpr int loads_in_flight = 4;
    const Area tile = tile_of(tiling);
    const int origin = -static_cast<int>(lead);
    auto* const rows = reinterpret_cast<Sample*>(row_of(to, tile.y - tiling.first_row));
    input.template load_tile<Threads, loads_in_flight>(
        input.prepare(), {tile.y, tile.rows, tile.begin + origin, tile.end + origin}, rows, origin,
        static_cast<int>(to.stride / static_cast<i64>(sizeof(Sample))), input.constant());
  }
};

}  // namespace pixlane::kernels
