// For kernels that read a source into work memory, and store no image: a thread takes a short span of a row's samples.
#pragma once

#include "inspection_parameters.cuh"
#include "tiles.cuh"

namespace pixlane::kernels {

template <int Count, Access How>
struct Span {
  static constexpr int count = Count;
  static constexpr Access how = How;
  int first;

  template <class Source>
  __forceinline__ auto of(const Source& source, const Context& context, int y) const {
    return source.template load<Count, How>(context, y, first);
  }
};

/// Calls `take(span)` for the `P` samples from `i` on, or near the ends of a row for each that exists.
template <int P, class Take>
__forceinline__ void take_span(const Context& context, int i, int row_samples, const Take& take) {
  if constexpr (P > 1) {
    if (context.aligned() && i + P <= row_samples) return take(Span<P, Access::aligned>{i});
    if (i >= P && i + 2 * P <= row_samples) return take(Span<P, Access::shifted>{i});
  }
#pragma unroll 1
  for (int k = i; k < min(i + P, row_samples); ++k) take(Span<1, Access::scalar>{k});
}

/// Calls `take(y, span)` all along one row of the tile for each warp.
template <int P, class Take>
__forceinline__ void take_row_of_warp(const Tiling& tiling, const Context& context, const Take& take) {
  const Area tile = tile_of(tiling);
  const auto row = static_cast<int>(threadIdx.x / 32);
  if (row >= tile.rows) return;
#pragma unroll 1
  for (int i = tile.begin + static_cast<int>(threadIdx.x % 32) * P; i < tile.end; i += 32 * P)
    take_span<P>(context, i, tiling.row_samples, [&](auto span) { take(tile.y + row, span); });
}

/// Copies a source to work memory, for a kernel that runs when the bands are gone.
template <class Source>
struct CopyToWork {
  Tiling tiling;
  WorkImage work;
  Source source;

  __forceinline__ void operator()() const {
    Context context;
    source.prepare(context);
    take_row_of_warp<Source::lanes>(tiling, context, [&](int y, auto span) {
      store_pack(sample_at<typename Source::Sample>(row_of(work.address, y), span.first), span.of(source, context, y));
    });
  }
};

}  // namespace pixlane::kernels
