// The kernels of equalize and clahe, as ops/contrast.hpp defines them. In those that make tables, each thread has a run
// of levels. Counts fit 32 bits.
#pragma once

#include "pixels.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

template <class T>
constexpr int levels_of = 1 << 8 * size_of<T>;

template <class T>
__forceinline__ void store_entry(u8* row, int index, T entry) {
  store_sample(sample_at<T>(row, index), make_pack<T, 1>([&](int) { return entry; }));
}

/// One block makes the tables of all channels.
template <int Threads, int Channels, class T, class Counts>
struct EqualizingTable {
  Address address;
  Counts counts;

  __forceinline__ void operator()() const {
    constexpr int run = levels_of<T> / Threads;
    __shared__ u32 lowest;
    const int begin = static_cast<int>(threadIdx.x) * run;
#pragma unroll 1
    for (int c = 0; c < Channels; ++c) {
      const auto count_at = [&](int level) { return small_sample(counts, Context{}, level, c); };
      u32 own = 0;
      u32 first = 0;
      for (int level = begin; level < begin + run; ++level) {
        if (first == 0) first = count_at(level);
        own += count_at(level);
      }
      const Prefix<u32> prefix = block_prefix<Threads>(own);
      if (prefix.before == 0 && (own > 0 || (prefix.total == 0 && threadIdx.x == 0))) lowest = first;
      __syncthreads();
      const f32 scale = static_cast<f32>(levels_of<T> - 1) / static_cast<f32>(max(prefix.total - lowest, 1U));
      u32 sum = prefix.before;
      for (int level = begin; level < begin + run; ++level) {
        sum += count_at(level);
        store_entry(row_of(address, 0), level * Channels + c,
                    prefix.total == lowest ? static_cast<T>(level)
                                           : saturate<T>(static_cast<f32>(max(sum, lowest) - lowest) * scale));
      }
    }
  }
};

/// A block makes one tile's table. `u8` is counted in shared memory, with a copy for each of 16 warps, and `u16` in the
/// tile's row of the work memory.
template <int Threads, class Source>
struct TileTables {
  Tiling tiling;
  Address address;
  Address work;
  Extent size;
  Extent grid;
  Extent tile;
  f64 clip;
  /// If not null, the clip is there instead.
  Address given;
  Source source;

  __forceinline__ void operator()() const {
    using T = typename Source::Sample;
    constexpr int levels = levels_of<T>;
    constexpr int copies = levels == 256 ? 16 : 1;
    constexpr int run = (levels + Threads - 1) / Threads;
    __shared__ u32 near[levels == 256 ? copies * levels : 1];
    const int index = tiling.first_row + static_cast<int>(block_index(tiling));
    u32* const counts = levels == 256 ? near : reinterpret_cast<u32*>(row_of(work, index));
    const int thread = static_cast<int>(threadIdx.x);
    for (int i = thread; i < copies * levels; i += Threads) counts[i] = 0;
    Context context;
    source.prepare(context);
    __syncthreads();
    for (int y = thread / 32; y < tile.height; y += Threads / 32) {
      const int row = border_index(index / grid.width * tile.height + y, size.height, Border::mirror);
#pragma unroll 4
      for (int x = thread % 32; x < tile.width; x += 32) {
        const int column = border_index(index % grid.width * tile.width + x, size.width, Border::mirror);
        atomicAdd(counts + thread / 32 % copies * levels + load_pixel<1>(source, context, row, column)[0], 1U);
      }
    }
    __syncthreads();

    const u32 area = static_cast<u32>(tile.height) * tile.width;
    const f64 wanted = cell_or(given, 0, 0, clip);
    const f64 share = wanted * area / levels;
    const u32 limit = wanted > 0 && share < area ? max(static_cast<u32>(share), 1U) : area;
    const auto count_at = [&](int level) {
      u32 count = 0;
#pragma unroll
      for (int k = 0; k < copies; ++k) count += static_cast<volatile u32*>(counts)[k * levels + level];
      return min(count, limit);
    };
    const int begin = thread * run;
    const int end = min(begin + run, levels);
    u32 own = 0;
    for (int level = begin; level < end; ++level) own += count_at(level);
    const Prefix<u32> prefix = block_prefix<Threads>(own);
    const u32 each = (area - prefix.total) / levels;
    const u32 rest = (area - prefix.total) % levels;
    const u32 step = levels / max(rest, 1U);
    u32 sum = prefix.before;
    for (int level = begin; level < end; ++level) {
      sum += count_at(level);
      const u32 all = sum + each * (level + 1) + min(rest, level / step + 1);
      store_entry(row_of(address, index), level,
                  saturate<T>(static_cast<f32>(all) * (static_cast<f32>(levels - 1) / static_cast<f32>(area))));
    }
  }
};

template <class Tables, class Source>
struct TileBlend {
  using Sample = typename Source::Sample;
  static constexpr int lanes = Source::lanes;
  Place place;
  Extent grid;
  /// The reciprocals of a tile's sides.
  f32 down;
  f32 across;
  Tables tables;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const auto samples = source.template load<N, How>(context, y, i);
    const Between rows(place.y + y, down, grid.height);
    return saturated_pack<Sample, N>([&](int k) {
      const Between columns(place.x + i + k, across, grid.width);
      return rows.blend([&](int row) {
        return columns.blend([&](int column) {
          return static_cast<f32>(small_sample(tables, context, row * grid.width + column, samples[k]));
        });
      });
    });
  }

 private:
  struct Between {
    int first;
    int second;
    f32 rest;

    __forceinline__ Between(int position, f32 reciprocal, int tiles) {
      const f32 at = static_cast<f32>(position) * reciprocal - 0.5F;
      rest = at - floorf(at);
      first = min(max(static_cast<int>(floorf(at)), 0), tiles - 1);
      second = min(static_cast<int>(floorf(at)) + 1, tiles - 1);
    }

    template <class Entry>
    __forceinline__ f32 blend(const Entry& entry) const {
      return entry(first) * (1 - rest) + entry(second) * rest;
    }
  };
};

}  // namespace pixlane::kernels
