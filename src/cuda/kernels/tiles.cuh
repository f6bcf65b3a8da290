// Moves a block's tile from a source into shared memory, and from a source out to global memory. All border and
// alignment handling is here: the inside of a row goes in aligned packs, and its ends one sample to a thread.
#pragma once

#include "sources.cuh"

namespace pixlane::kernels {

/// `rows` rows from `y`, and in each the samples from `begin` up to `end`.
struct Area {
  int y;
  int rows;
  int begin;
  int end;
};

/// The output that this block is for.
__forceinline__ Area tile_of(const Tiling& tiling) {
  const int down = static_cast<int>(blockIdx.x / tiling.tiles_across);
  const int y = tiling.first_row + down * tiling.tile_height;
  const int begin = (static_cast<int>(blockIdx.x) - down * tiling.tiles_across) * tiling.tile_width;
  return {y, min(tiling.tile_height, tiling.end_row - y), begin, min(begin + tiling.tile_width, tiling.row_samples)};
}

/// The input that a filter needs for `tile`.
__forceinline__ Area grown(const Area& tile, const Reach& reach, int channels) {
  return {tile.y - reach.top, tile.rows + reach.top + reach.bottom, tile.begin - reach.left * channels,
          tile.end + reach.right * channels};
}

__forceinline__ bool inside(int index, int length) { return static_cast<u32>(index) < static_cast<u32>(length); }

/// The index that stands for `index`. Border::constant gives the nearest, whose sample the caller replaces.
__forceinline__ int border_index(int index, int length, Border border) {
  if (inside(index, length)) return index;
  if (border >= Border::replicate || length == 1) return index < 0 ? 0 : length - 1;
  const int repeats_edge = border == Border::reflect ? 1 : 0;
#pragma unroll 1
  while (!inside(index, length)) index = index < 0 ? -index - repeats_edge : 2 * length - 2 + repeats_edge - index;
  return index;
}

/// A source with a border.
template <int Channels, class Source>
struct Input {
  using Sample = typename Source::Sample;
  static constexpr int channels = Channels;
  static constexpr int lanes = Source::lanes;
  Padding padding;
  Source source;

  __forceinline__ Context prepare() const {
    Context context;
    source.prepare(context);
    return context;
  }

  __forceinline__ Sample constant() const { return static_cast<Sample>(padding.value); }

  /// Any sample of the padded image.
  __forceinline__ Sample at(const Context& context, int y, int i, Sample fill) const {
    const int x = (i < 0 ? i - (Channels - 1) : i) / Channels;
    const auto [height, width] = padding.size;
    if (padding.border == Border::constant && !(inside(y, height) && inside(x, width))) return fill;
    const int moved = border_index(x, width, padding.border) - x;
    return source.template load<1, Access::scalar>(context, border_index(y, height, padding.border),
                                                   i + moved * Channels)[0];
  }

  /// Puts `area` of the padded image into `tile`, whose rows start at sample `origin`. That and `pitch` are multiples
  /// of 16 bytes. Each thread has up to `Batch` loads in flight. The rest of the tile is left as it was.
  template <int Threads, int Batch>
  __forceinline__ void load_tile(const Context& context, const Area& area, Sample* tile, int origin, int pitch,
                                 Sample fill) const {
    const int margin = context.aligned() ? 0 : lanes;
    int begin = max(area.begin, margin) / lanes * lanes;
    int end = min(area.end + lanes - 1, padding.size.width * Channels - margin) / lanes * lanes;
    if (lanes == 1 || end <= begin) {
      begin = end = area.begin;
    } else if constexpr (lanes > 1) {
      const Area packed{area.y, area.rows, begin, end};
      if (context.aligned()) {
        load_packs<Threads, Batch, Access::aligned>(context, packed, tile, origin, pitch, fill);
      } else {
        load_packs<Threads, Batch, Access::shifted>(context, packed, tile, origin, pitch, fill);
      }
    }

    const int before = max(begin - area.begin, 0);
    const int singles = before + max(area.end - end, 0);
#pragma unroll 1
    for (u32 item = threadIdx.x; item < static_cast<u32>(singles * area.rows); item += Threads) {
      const int row = static_cast<int>(item / singles);
      const int k = static_cast<int>(item) - row * singles;
      const int i = k < before ? area.begin + k : end + k - before;
      tile[row * pitch + i - origin] = at(context, area.y + row, i, fill);
    }
  }

 private:
  /// A thread keeps to one column of packs, which leaves it almost no index arithmetic.
  template <int Threads, int Batch, Access How>
  __forceinline__ void load_packs(const Context& context, const Area& area, Sample* tile, int origin, int pitch,
                                  Sample fill) const {
    const u32 columns = least(pitch / lanes, Threads);
    const int step = static_cast<int>(Threads / columns);
    const int own_row = static_cast<int>(threadIdx.x / columns);
    if (own_row >= step) return;
    const int top = min(max(-area.y, 0), area.rows);
    const int bottom = max(min(padding.size.height - area.y, area.rows), top);
#pragma unroll 1
    for (int i = area.begin + static_cast<int>(threadIdx.x % columns) * lanes; i < area.end; i += Threads * lanes) {
      Sample* const column = tile + (i - origin);
#pragma unroll 1
      for (int row = top + own_row; row < bottom; row += step * Batch) {
        // Past the last row it repeats a load, since a branch would keep its loads from overlapping.
        Pack<Sample, lanes> packs[Batch];
#pragma unroll
        for (int k = 0; k < Batch; ++k) {
          packs[k] = source.template load<lanes, How>(context, area.y + min(row + k * step, bottom - 1), i);
        }
#pragma unroll
        for (int k = 0; k < Batch; ++k) {
          if (row + k * step < bottom) store_pack(column + (row + k * step) * pitch, packs[k]);
        }
      }
#pragma unroll 1
      for (int outside = own_row; outside < area.rows - (bottom - top); outside += step) {
        const int row = outside < top ? outside : outside - top + bottom;
        const int y = border_index(area.y + row, padding.size.height, padding.border);
        store_pack(column + row * pitch, padding.border == Border::constant
                                             ? make_pack<Sample, lanes>([&](int) { return fill; })
                                             : source.template load<lanes, How>(context, y, i));
      }
    }
  }
};

/// The `Batch` that loads `rows` rows of `packs` in the fewest even rounds. A longer one needs more registers.
constexpr int batch_for(int rows, int packs, int threads) {
  constexpr int longest = 6;
  const int step = threads / least(packs, threads);
  const int each = (rows + step - 1) / step;
  const int rounds = (each + longest - 1) / longest;
  return (each + rounds - 1) / rounds;
}

/// Where a kernel's result goes, and the source that makes it.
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

  /// `width` is the tiling's, for kernels that know it as a constant.
  template <int Threads>
  __forceinline__ void store_tile(const Context& context, const Area& tile, int width) const {
    if constexpr (lanes == 1) {
      const u32 count = tile.end - tile.begin;
#pragma unroll 1
      for (u32 item = threadIdx.x; item < count * tile.rows; item += Threads) {
        store_single(context, tile.y + static_cast<int>(item / count), tile.begin + static_cast<int>(item % count));
      }
    } else if (context.aligned()) {
      store_rows<Threads, Access::aligned>(context, tile, width);
    } else {
      store_rows<Threads, Access::shifted>(context, tile, width);
    }
  }

 private:
  struct Run {
    int begin;
    int end;
  };

  /// The samples of row `y` that go in packs: those start where the output is aligned, whatever the source is.
  template <Access How>
  __forceinline__ Run packed_run(const Area& tile, int y) const {
    if constexpr (How == Access::aligned) return {tile.begin, tile.begin + ((tile.end - tile.begin) & -lanes)};
    const int first = max(tile.begin, lanes);
    const u32 start = static_cast<u32>(reinterpret_cast<u64>(row_of(address, y))) + first * sizeof(Sample);
    const int begin = first + static_cast<int>((0U - start) / sizeof(Sample) % lanes);
    const int length = (min(tile.end, tiling.row_samples - lanes) - begin) & -lanes;
    if (length <= 0 || start % sizeof(Sample) != 0) return {tile.begin, tile.begin};
    return {begin, begin + length};
  }

  template <int Threads, Access How>
  __forceinline__ void store_rows(const Context& context, const Area& tile, int width) const {
    // Tile widths are powers of two.
    const int shift = 31 - __clz(least(width / lanes, Threads));
#pragma unroll 1
    for (int offset = (threadIdx.x & ((1 << shift) - 1)) * lanes; offset < width; offset += Threads * lanes) {
#pragma unroll 1
      for (int y = tile.y + (threadIdx.x >> shift); y < tile.y + tile.rows; y += Threads >> shift) {
        const Run run = packed_run<How>(tile, y);
        const int i = run.begin + offset;
        if (i >= run.end) continue;
        store_pack(row_of(address, y) + i * i64{sizeof(Sample)}, source.template load<lanes, How>(context, y, i));
      }
    }

    if (How == Access::aligned && (tile.end - tile.begin) % lanes == 0) return;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < static_cast<u32>(tile.rows * lanes); item += Threads) {
      const int y = tile.y + static_cast<int>(item / lanes);
      const Run run = packed_run<How>(tile, y);
      const int skipped = run.end - run.begin;
#pragma unroll 1
      for (int i = tile.begin + static_cast<int>(item % lanes); i + skipped < tile.end; i += lanes) {
        store_single(context, y, i < run.begin ? i : i + skipped);
      }
    }
  }

  __forceinline__ void store_single(const Context& context, int y, int i) const {
    store_sample(row_of(address, y) + i * i64{sizeof(Sample)}, source.template load<1, Access::scalar>(context, y, i));
  }
};

/// The kernel that stores a source and does nothing else.
template <int Threads, class Out>
struct Store {
  Out output;

  __forceinline__ void operator()() const {
    output.template store_tile<Threads>(output.prepare(), tile_of(output.tiling), output.tiling.tile_width);
  }
};

}  // namespace pixlane::kernels
