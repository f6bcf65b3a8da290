// The two ways to fill a ChainTile from memory. Each has
//
//   skew()                      what the tile is to be made with
//   fill(tile, pixels, width)   for those pixels of an image of that width, as far as the launch has their `rows`
#pragma once

#include "chain.cuh"

namespace pixlane::kernels {

/// Copies the aligned packs of 16 bytes that hold an image's rows, so that no thread waits for one or shifts it.
/// Samples of four bytes can be copied to their places one by one, which spares their windows the registers for a skew.
template <int Threads, class Source>
struct TileCopy {
  RowRange rows;
  Source plane;

  __forceinline__ Skew skew() const {
    if (is_word || !has_aligned_samples()) return {};
    return {static_cast<u32>(reinterpret_cast<u64>(row_of(plane.address, 0))), static_cast<u32>(plane.address.stride)};
  }

  template <class Tile>
  __forceinline__ void fill(const Tile& tile, const Area& pixels, int width) const {
    const int top = max(pixels.y, rows.begin);
    const Area area{top, min(pixels.y + pixels.rows, rows.end) - top, pixels.begin * Tile::channels,
                    pixels.end * Tile::channels};
    const int length = width * Tile::channels;
    if (!has_aligned_samples()) return copy_samples(tile, area);
    if (is_word && misalignment_of(plane.address) % 16 != 0) return copy_words(tile, area);
    copy_packs(tile, area, length);
    if (tile.skew.any() ? area.begin < lanes || area.end > length - lanes : area.end > (length & -lanes))
      copy_ends(tile, area, length);
  }

 private:
  using T = typename Source::Sample;
  static constexpr int lanes = lanes_of<T>;
  static constexpr bool is_word = size_of<T> == 4;
  /// The threads that share a row. More would leave more of them idle at its end, and fewer read more sectors twice.
  static constexpr int across = 16;

  __forceinline__ bool has_aligned_samples() const { return misalignment_of(plane.address) % size_of<T> == 0; }

  /// Those that lie wholly within their row, which has `length` samples.
  template <class Tile>
  __forceinline__ void copy_packs(const Tile& tile, const Area& area, int length) const {
    const int i = (area.begin & -lanes) + static_cast<int>(threadIdx.x % across) * lanes;
    const int room = min(area.end, length - lanes + 1) - i;
    int y = area.y + static_cast<int>(threadIdx.x / across);
    u8* from = sample_at<T>(row_of(plane.address, y), i);
#pragma unroll 1
    for (; y < area.y + area.rows; y += Threads / across) {
      const auto early = static_cast<int>(reinterpret_cast<u64>(from) % 16 / size_of<T>);
      const auto* const packs = reinterpret_cast<const T*>(reinterpret_cast<u64>(from) & ~u64{15});
#pragma unroll
      for (int k = 0; k < Tile::widest_pitch; k += across * lanes) {
        if (k < room + early && (k > 0 || i >= early)) start_copy<16>(tile.unskewed(y, i) + k, packs + k);
      }
      from = kept(from + Threads / across * plane.address.stride);
    }
  }

  /// The samples of each row before its first whole pack, and after its last.
  template <class Tile>
  __forceinline__ void copy_ends(const Tile& tile, const Area& area, int length) const {
    // A block at the edge would otherwise wait for each row in turn, which takes microseconds from host memory.
    constexpr int at_once = lanes / 4;
    constexpr int step = Threads / lanes;
    const auto k = static_cast<int>(threadIdx.x % lanes);
    const int ends[2]{k, length - 1 - k};
#pragma unroll 1
    for (int top = area.y + static_cast<int>(threadIdx.x / lanes); top < area.y + area.rows; top += at_once * step) {
      T samples[2 * at_once]{};
      bool is_needed[2 * at_once];
#pragma unroll
      for (int j = 0; j < 2 * at_once; ++j) {
        const int y = top + j / 2 * step;
        const int i = ends[j % 2];
        const int head = -static_cast<int>(tile.skew.of(y) / size_of<T>) & (lanes - 1);
        is_needed[j] = y < area.y + area.rows && inside(i - area.begin, area.end - area.begin) &&
                       (j % 2 == 0 ? k < head : i >= head && k < ((length - head) & (lanes - 1)));
        if (is_needed[j]) samples[j] = reinterpret_cast<const T*>(row_of(plane.address, y))[i];
      }
#pragma unroll
      for (int j = 0; j < 2 * at_once; ++j) {
        if (is_needed[j]) *tile.at(top + j / 2 * step, ends[j % 2]) = samples[j];
      }
    }
  }

  template <class Tile>
  __forceinline__ void copy_words(const Tile& tile, const Area& area) const {
    const int i = area.begin + static_cast<int>(threadIdx.x % 32);
#pragma unroll 1
    for (int y = area.y + static_cast<int>(threadIdx.x / 32); y < area.y + area.rows; y += Threads / 32) {
      const T* const from = reinterpret_cast<const T*>(row_of(plane.address, y)) + i;
#pragma unroll
      for (int k = 0; k < Tile::widest_pitch; k += 32) {
        if (k < area.end - i) start_copy<4>(tile.unskewed(y, i) + k, from + k);
      }
    }
  }

  template <class Tile>
  __forceinline__ void copy_samples(const Tile& tile, const Area& area) const {
#pragma unroll 1
    for (int y = area.y; y < area.y + area.rows; ++y) {
#pragma unroll 1
      for (int i = area.begin + static_cast<int>(threadIdx.x); i < area.end; i += Threads)
        *tile.at(y, i) = load_sample<T>(sample_at<T>(row_of(plane.address, y), i));
    }
  }
};

/// Computes a source, `Pixels` at a time, or in the source's own lanes if that is 0. Each thread has `Batch` loads in
/// flight. The ends of a row that is not aligned go one sample or pixel to a thread.
template <int Threads, int Pixels, int Batch, class Source>
struct TileLoad {
  RowRange rows;
  Source source;

  __forceinline__ static Skew skew() { return {}; }

  template <class Tile>
  __forceinline__ void fill(const Tile& tile, const Area& pixels, int width) const {
    constexpr int single = Pixels > 0 ? Tile::apart : 1;
    constexpr int count = Pixels > 0 ? Pixels * single : Source::lanes;
    Context context;
    source.prepare(context);
    const int top = max(pixels.y, rows.begin);
    const Area area{top, min(pixels.y + pixels.rows, rows.end) - top, pixels.begin * Tile::channels / single * single,
                    round_up(pixels.end * Tile::channels, single)};
    const int margin = context.aligned() ? 0 : count;
    int begin = max(area.begin, margin) / count * count;
    int end = min(area.end + count - 1, width * Tile::channels - margin) / count * count;
    if (count == single || end <= begin) {
      begin = end = area.begin;
    } else if constexpr (count > single) {
      const Area packed{area.y, area.rows, begin, end};
      context.aligned() ? fill_packs<count, Access::aligned>(tile, context, packed)
                        : fill_packs<count, Access::shifted>(tile, context, packed);
    }
    const int before = max(begin - area.begin, 0) / single;
    const u32 singles = before + max(area.end - end, 0) / single;
#pragma unroll 1
    for (u32 item = threadIdx.x; item < singles * area.rows; item += Threads) {
      const int y = area.y + static_cast<int>(item / singles);
      const auto k = static_cast<int>(item % singles);
      const int i = k < before ? area.begin + k * single : end + (k - before) * single;
      const auto samples = source.template load<single, Access::scalar>(context, y, i);
#pragma unroll
      for (int c = 0; c < single; ++c) tile.at(y, i)[c] = samples[c];
    }
  }

 private:
  /// A thread keeps to one column of packs, which leaves it almost no index arithmetic.
  template <int N, Access How, class Tile>
  __forceinline__ void fill_packs(const Tile& tile, const Context& context, const Area& area) const {
    const u32 columns = least((area.end - area.begin) / N, Threads);
    const auto step = static_cast<int>(Threads / columns);
    const auto own_row = static_cast<int>(threadIdx.x / columns);
    const int bottom = own_row < step ? area.y + area.rows : area.y;
#pragma unroll 1
    for (int i = area.begin + static_cast<int>(threadIdx.x - own_row * columns) * N; i < area.end; i += Threads * N) {
#pragma unroll 1
      for (int y = area.y + own_row; y < bottom; y += step * Batch) {
        // Past the last row it repeats a load, since a branch would keep its loads from overlapping.
        Pack<typename Source::Sample, N> packs[Batch];
#pragma unroll
        for (int k = 0; k < Batch; ++k)
          packs[k] = source.template load<N, How>(context, min(y + k * step, bottom - 1), i);
#pragma unroll
        for (int k = 0; k < Batch; ++k) {
          if (y + k * step < bottom) store_pack(tile.at(y + k * step, i), packs[k]);
        }
      }
    }
  }
};

}  // namespace pixlane::kernels
