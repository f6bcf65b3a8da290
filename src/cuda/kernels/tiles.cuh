// A block's tile, and its way from a source into shared memory. All border handling is here. The inside of a row goes
// in aligned packs, and its ends one sample to a thread.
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
  const int down = static_cast<int>(u64{block_index(tiling)} * tiling.reciprocal >> tiling.shift);
  const int y = tiling.first_row + down * tiling.tile_height;
  const int begin = (static_cast<int>(block_index(tiling)) - down * tiling.tiles_across) * tiling.step;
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

/// The `Batch` that loads `rows` rows of `packs` in the fewest even rounds. A longer one needs more registers.
constexpr int batch_for(int rows, int packs, int threads) {
  constexpr int longest = 6;
  const int step = threads / least(packs, threads);
  const int each = (rows + step - 1) / step;
  const int rounds = (each + longest - 1) / longest;
  return (each + rounds - 1) / rounds;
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

  /// Where a sample of the padded image comes from.
  struct Origin {
    int y;
    int i;
    bool is_constant;
  };

  __forceinline__ Origin origin_of(int y, int i) const {
    const int x = (i < 0 ? i - (Channels - 1) : i) / Channels;
    const auto [height, width] = padding.size;
    return {border_index(y, height, padding.border), i + (border_index(x, width, padding.border) - x) * Channels,
            padding.border == Border::constant && !(inside(y, height) && inside(x, width))};
  }

  __forceinline__ Sample at(const Context& context, const Origin& from, Sample fill) const {
    return choose(from.is_constant, fill, source.template load<1, Access::scalar>(context, from.y, from.i)[0]);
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
    // A block on the edge would otherwise wait for each of these in turn, and end long after the others.
    constexpr int at_once = lanes > 1 && Batch > 1 ? 4 : 1;
    const u32 items = singles * area.rows;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < items; first += at_once * Threads) {
      Origin from[at_once];
      int to[at_once];
#pragma unroll
      for (int j = 0; j < at_once; ++j) {
        const u32 item = min(first + j * Threads, items - 1);
        const int row = static_cast<int>(item / singles);
        const int k = static_cast<int>(item) - row * singles;
        const int i = k < before ? area.begin + k : end + k - before;
        from[j] = origin_of(area.y + row, i);
        to[j] = row * pitch + i - origin;
      }
      Sample samples[at_once];
#pragma unroll
      for (int j = 0; j < at_once; ++j) samples[j] = at(context, from[j], fill);
#pragma unroll
      for (int j = 0; j < at_once; ++j) {
        if (first + j * Threads < items) tile[to[j]] = samples[j];
      }
    }
  }

  /// The same for a tile whose size is a constant. Most tiles are far from the edges, and need no care for them if
  /// there is a thread for each pack of a row.
  template <int Threads, int Rows, int Pitch>
  __forceinline__ void load_tile(const Area& area, Sample* tile, int origin) const {
    const Context context = prepare();
    if constexpr (lanes > 1 && Pitch / lanes <= Threads) {
      const int margin = context.aligned() ? 0 : lanes;
      if (area.y >= 0 && area.y + Rows <= padding.size.height && area.rows == Rows && origin >= margin &&
          origin + Pitch + margin <= padding.size.width * Channels) {
        if (context.aligned())
          return load_inner_tile<Threads, Rows, Pitch, Access::aligned>(context, area.y, tile, origin);
        return load_inner_tile<Threads, Rows, Pitch, Access::shifted>(context, area.y, tile, origin);
      }
    }
    load_tile<Threads, least(batch_for(Rows, Pitch / lanes, Threads), 3)>(context, area, tile, origin, Pitch,
                                                                          constant());
  }

 private:
  template <int Threads, int Rows, int Pitch, Access How>
  __forceinline__ void load_inner_tile(const Context& context, int y, Sample* tile, int origin) const {
    constexpr int columns = Pitch / lanes;
    constexpr int step = Threads / columns;
    constexpr int batch = batch_for(Rows, columns, Threads);
    if (threadIdx.x >= step * columns) return;
    const int own_row = static_cast<int>(threadIdx.x / columns);
    const int i = origin + static_cast<int>(threadIdx.x % columns) * lanes;
#pragma unroll
    for (int first = 0; first < Rows; first += step * batch) {
      Pack<Sample, lanes> packs[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const int row = first + k * step;
        if (row >= Rows) continue;
        packs[k] = source.template load<lanes, How>(
            context, y + (row + step <= Rows ? row + own_row : min(row + own_row, Rows - 1)), i);
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const int row = first + k * step;
        if (row >= Rows) continue;
        if (row + step <= Rows || row + own_row < Rows) store_pack(tile + row * Pitch + threadIdx.x * lanes, packs[k]);
      }
    }
  }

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

}  // namespace pixlane::kernels
