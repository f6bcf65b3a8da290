// The kernels of equalize and clahe, as ops/contrast.hpp defines them. Counts fit 32 bits.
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

/// A block's running sum of `count_at(level)`. Each warp has a run of levels, and its lanes neighbouring ones.
template <int Threads, int Levels>
class RunningCounts {
 public:
  template <class Count>
  __forceinline__ explicit RunningCounts(const Count& count_at) {
    u32 own = 0;
#pragma unroll 8
    for (int level = first(); level < end(); level += 32) own += count_at(level);
    const Prefix<u32> prefix = block_prefix<Threads>(own);
    before_ = __shfl_sync(~0U, prefix.before, 0);
    total_ = prefix.total;
  }

  __forceinline__ u32 total() const { return total_; }

  /// Calls `take(level, sum)` with the counts up to and including each level.
  template <class Count, class Take>
  __forceinline__ void for_each(const Count& count_at, const Take& take) const {
    constexpr int batch = least(run / 32, 8);
    u32 sum = before_;
#pragma unroll 1
    for (int level = first(); level < end(); level += 32 * batch) {
      u32 counts[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) counts[k] = count_at(level + 32 * k);
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const Prefix<u32> prefix = warp_prefix(counts[k]);
        take(level + 32 * k, sum + prefix.before + counts[k]);
        sum += prefix.total;
      }
    }
  }

 private:
  static constexpr int run = (Levels + Threads - 1) / Threads * 32;

  __forceinline__ static int first() { return static_cast<int>(threadIdx.x / 32 * run + threadIdx.x % 32); }
  __forceinline__ static int end() { return min(static_cast<int>(threadIdx.x / 32 + 1) * run, Levels); }

  u32 before_;
  u32 total_;
};

/// One block makes the tables of all channels.
template <int Threads, int Channels, class T, class Counts>
struct EqualizingTable {
  Address address;
  Counts counts;

  __forceinline__ void operator()() const {
    __shared__ u32 first_levels[Channels];
    if (threadIdx.x < Channels) first_levels[threadIdx.x] = levels_of<T> - 1;
    __syncthreads();
#pragma unroll 1
    for (int c = 0; c < Channels; ++c) {
      u32 first = levels_of<T>;
      const auto count_at = [&](int level) {
        const u32 count = small_sample(counts, Context{}, level, c);
        if (count > 0) first = min(first, static_cast<u32>(level));
        return count;
      };
      const RunningCounts<Threads, levels_of<T>> sums(count_at);
      first = fold_warp(first, [](u32 a, u32 b) { return min(a, b); });
      if (threadIdx.x % 32 == 0) atomicMin(first_levels + c, first);
      __syncthreads();
      const u32 lowest = count_at(static_cast<int>(first_levels[c]));
      const f32 scale = static_cast<f32>(levels_of<T> - 1) / static_cast<f32>(max(sums.total() - lowest, 1U));
      sums.for_each(count_at, [&](int level, u32 sum) {
        store_entry(row_of(address, 0), level * Channels + c,
                    sums.total() == lowest ? static_cast<T>(level)
                                           : saturate<T>(static_cast<f32>(max(sum, lowest) - lowest) * scale));
      });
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
    const RunningCounts<Threads, levels> sums(count_at);
    const u32 each = (area - sums.total()) / levels;
    const u32 rest = (area - sums.total()) % levels;
    const u32 step = levels / max(rest, 1U);
    sums.for_each(count_at, [&](int level, u32 sum) {
      const u32 all = sum + each * (level + 1) + min(rest, level / step + 1);
      store_entry(row_of(address, index), level,
                  saturate<T>(static_cast<f32>(all) * (static_cast<f32>(levels - 1) / static_cast<f32>(area))));
    });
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
