// The way from a source out to global memory. Packs start wherever the output is aligned, which may differ from row to
// row, and a block stores those that start in its tile. The samples at a row's ends go one to a thread.
#pragma once

#include "tiles.cuh"

namespace pixlane::kernels {

/// Where a kernel's result goes, and the source that makes it. If the output is not aligned, the source must reach a
/// pack beyond the tiling's step.
template <class Source>
struct Output {
  using Sample = typename Source::Sample;
  static constexpr int lanes = Source::lanes;
  Tiling tiling;
  Address address;
  Source source;

  __forceinline__ Context prepare() const {
    Context context;
    context.misalignment = misalignment_of(address);
    source.prepare(context);
    return context;
  }

  /// `Width` and `Height` are the tiling's, where the kernel knows them; a width is a power of two. Unless the source
  /// `ReachesBeyond` the step, an output that is not aligned goes sample by sample.
  template <int Threads, int Width = 0, int Height = 0, bool ReachesBeyond = true>
  __forceinline__ void store_tile(const Context& context, Area tile) const {
    tile.end = min(tile.end, tile.begin + tiling.step);
    if constexpr (lanes > 1) {
      if (misalignment_of(address) % (ReachesBeyond ? sizeof(Sample) : 16) == 0) {
        if (context.aligned()) return store_packs<Threads, Width, Height, Access::aligned>(context, tile);
        return store_packs<Threads, Width, Height, Access::shifted>(context, tile);
      }
    }
    const u32 count = tile.end - tile.begin;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < count * tile.rows; item += Threads) {
      store_single(context, tile.y + static_cast<int>(item / count), tile.begin + static_cast<int>(item % count));
    }
  }

 private:
  /// The samples of row `y` before the first aligned one.
  template <Access How>
  __forceinline__ int lead(int y) const {
    if constexpr (How == Access::aligned) return 0;
    return static_cast<int>((0U - static_cast<u32>(reinterpret_cast<u64>(row_of(address, y)))) / sizeof(Sample) %
                            lanes);
  }

  template <Access How>
  __forceinline__ void store_one_pack(const Context& context, int y, int i) const {
    store_pack(sample_at<Sample>(row_of(address, y), i), source.template load<lanes, How>(context, y, i));
  }

  template <int Threads, int Width, int Height, Access How>
  __forceinline__ void store_packs(const Context& context, const Area& tile) const {
    // Shifted loads reach past their pack, and must not leave the row.
    constexpr int margin = How == Access::aligned ? 0 : lanes;
    const int last = tiling.row_samples - margin - lanes;
    const bool has_no_end = tile.begin >= 2 * margin && round_up(tile.end, lanes) + 2 * margin <= tiling.row_samples;
    if constexpr (Width > 0 && Width / lanes <= Threads) {
      constexpr int columns = Width / lanes;
      if (has_no_end && tile.rows == Height && Height % (Threads / columns) == 0) {
        const int start = tile.begin + static_cast<int>(threadIdx.x % columns) * lanes;
        if (start >= tile.end) return;
#pragma unroll 4
        for (int row = 0; row < Height; row += Threads / columns) {
          const int y = tile.y + row + static_cast<int>(threadIdx.x / columns);
          store_one_pack<How>(context, y, start + lead<How>(y));
        }
        return;
      }
    }

    const int shift = 31 - __clz(least(tiling.tile_width / lanes, Threads));
#pragma unroll 1
    for (int start = tile.begin + (threadIdx.x & ((1 << shift) - 1)) * lanes; start < tile.end;
         start += Threads * lanes) {
#pragma unroll 1
      for (int y = tile.y + (threadIdx.x >> shift); y < tile.y + tile.rows; y += Threads >> shift) {
        const int i = start + lead<How>(y);
        if (i >= margin && i <= last) store_one_pack<How>(context, y, i);
      }
    }
    if (has_no_end) return;

    // Each row has at most `reach` such samples at either end.
    constexpr int reach = lanes + margin;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < static_cast<u32>(tile.rows * reach); item += Threads) {
      const int y = tile.y + static_cast<int>(item / reach);
      const int k = static_cast<int>(item % reach);
      const int head = margin + lead<How>(y);
      const int tail = head + max((last + lanes - head) & -lanes, 0);
#pragma unroll 1
      for (int end = k < head ? 0 : 1; end < 2; ++end) {
        const int i = end * tail + k;
        if (i >= tile.begin && i < tile.end) store_single(context, y, i);
      }
    }
  }

  __forceinline__ void store_single(const Context& context, int y, int i) const {
    store_sample(sample_at<Sample>(row_of(address, y), i), source.template load<1, Access::scalar>(context, y, i));
  }
};

/// The kernel that stores a source and does nothing else.
template <int Threads, class Out>
struct Store {
  Out output;

  __forceinline__ void operator()() const {
    output.template store_tile<Threads>(output.prepare(), tile_of(output.tiling));
  }
};

}  // namespace pixlane::kernels
