// The parts of the kernels that chain_kernel.cpp generates for graphs of small window stages and formulas.
//
// A block makes one tile of the results, in phases with a barrier between them. What a window reads is in a tile of
// shared memory, with its border filled in. In a phase, the threads form groups that each take some rows. A thread
// walks down `P` pixels of those, and all that the phase computes there stays in its registers. The lanes of a group
// span more pixels than the results need, by `Margin` on each side, and compute nonsense that nobody reads beyond that.
//
// Where all images have three channels and no stage mixes them, each sample counts as a pixel, and a window's taps are
// three of those apart. A thread's samples can then be 16 aligned bytes.
#pragma once

#include "pixels.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// Its tiling counts pixels, and a tile's width is the span of a group.
template <int Threads, int P, int Margin>
struct ChainBlock {
  static constexpr int threads = Threads;
  static constexpr int pixels = P;
  static constexpr int margin = Margin;
  Area tile;
  Extent size;
  int span;
  int lanes_shift;
  /// The thread's first pixel.
  int x;

  __forceinline__ ChainBlock(const Tiling& tiling, Extent image)
      : tile(tile_of(tiling)),
        size(image),
        span(tiling.tile_width),
        lanes_shift(31 - __clz(span / P)),
        x(tile.begin - Margin + (static_cast<int>(threadIdx.x) * P & (span - 1))) {
    tile.end = min(tile.end, tile.begin + tiling.step);
  }

  /// The pixels within `reach` of the tile, as far as they are within `beyond` of the image.
  __forceinline__ Area around(Extent reach, Extent beyond = {}) const {
    const int top = max(tile.y - reach.height, -beyond.height);
    return {top, min(tile.y + tile.rows + reach.height, size.height + beyond.height) - top,
            max(tile.begin - reach.width, -beyond.width), min(tile.end + reach.width, size.width + beyond.width)};
  }

  __forceinline__ bool meets_edge(Extent reach) const {
    return tile.y < reach.height || tile.begin < reach.width || tile.y + tile.rows + reach.height > size.height ||
           tile.end + reach.width > size.width;
  }

  /// The thread's share of the rows `around` the tile.
  __forceinline__ RowRange walk(Extent reach) const {
    const Area area = around(reach);
    const int each = static_cast<int>(static_cast<u32>((area.rows << lanes_shift) + Threads - 1) / Threads);
    const int first = area.y + static_cast<int>(threadIdx.x >> lanes_shift) * each;
    return {first, min(first + each, area.y + area.rows)};
  }
};

/// Rows in shared memory that hold `Side` samples more than the span on each side. They start at a multiple of `Step`
/// samples of the image, which is a multiple of 16 bytes. `reach` rows lie above the block's tile. A pixel of the chain
/// has `Channels` samples, and one of the image `Apart`.
template <class T, int Channels, int Apart, int Side, int Step, class Block>
struct ChainTile {
  using Sample = T;
  static constexpr int channels = Channels;
  static constexpr int apart = Apart;
  static constexpr int count = Block::pixels * Channels;
  T* data;
  int top;
  int first;
  int pitch;
  int own;

  __forceinline__ ChainTile(u8* memory, const Block& block, int reach)
      : data(reinterpret_cast<T*>(memory)), top(block.tile.y - reach), own(block.x * Channels) {
    constexpr int lead = Block::margin * Channels + Side;
    constexpr int lift = round_up(lead, Step);
    first = static_cast<int>(static_cast<u32>(block.tile.begin * Channels + (lift - lead)) / Step * Step) - lift;
    pitch = chain_pitch(block.span * Channels, Side, Step, lanes_of<T>);
  }

  __forceinline__ T* at(int y, int i) const { return data + ((y - top) * pitch + (i - first)); }

  /// The thread's samples of row `y`, and `More` on each side, which is whole words.
  template <int More = 0>
  __forceinline__ Pack<T, count + 2 * More> row(int y) const {
    constexpr int words = Pack<T, count>::words;
    constexpr int more = More * size_of<T> / 4;
    Pack<T, count + 2 * More> all;
    const auto take = [&](const auto& part, int start) {
#pragma unroll
      for (int k = 0; k < part.words; ++k) all.word[start + k] = part.word[k];
    };
    take(load_pack<T, count, Access::aligned>(at(y, own)), more);
    if constexpr (More > 0) {
      Pack<T, More> side;
      load_words<least(words_at_once(words), words_at_once(more))>(at(y, own - More), side.word);
      take(side, 0);
      load_words<least(words_at_once(words), words_at_once(more))>(at(y, own + count), side.word);
      take(side, more + words);
    }
    return all;
  }

  __forceinline__ void put(int y, const Pack<T, count>& samples) const { store_pack(at(y, own), samples); }

  /// Fills in the pixels of `area` that are beyond the image, from those within it. The whole block must call it.
  __forceinline__ void add_border(const Area& area, const Padding& padding) const {
    const auto [height, width] = padding.size;
    const auto constant = static_cast<T>(padding.value);
    const int left = max(-area.begin, 0);
    const int beside = left + max(area.end - width, 0);
    const int shift = 32 - __clz(max(beside - 1, 0));
    if (const auto k = static_cast<int>(threadIdx.x & ((1 << shift) - 1)); k < beside) {
      constexpr int split = Apart / Channels;
      const int x = k < left ? area.begin + k : width + k - left;
      const int pixel = (x < 0 ? x - (split - 1) : x) / split;
      // Only a channel that no result needs can come from before the area.
      const int from = max(x + (border_index(pixel, width / split, padding.border) - pixel) * split, area.begin);
#pragma unroll 1
      for (int y = max(area.y, 0) + static_cast<int>(threadIdx.x >> shift); y < min(area.y + area.rows, height);
           y += Block::threads >> shift) {
#pragma unroll
        for (int c = 0; c < Channels; ++c)
          at(y, x * Channels)[c] = padding.border == Border::constant ? constant : at(y, from * Channels)[c];
      }
    }

    const int above = max(-area.y, 0);
    const int outside = above + max(area.y + area.rows - height, 0);
    if (outside == 0) return;
    __syncthreads();
    constexpr int lanes = lanes_of<T>;
#pragma unroll 1
    for (auto k = static_cast<int>(threadIdx.x / 32); k < outside; k += Block::threads / 32) {
      const int y = k < above ? area.y + k : height + k - above;
      const T* const from = at(border_index(y, height, padding.border), first);
#pragma unroll 1
      for (auto i = static_cast<int>(threadIdx.x % 32) * lanes; i < pitch; i += 32 * lanes) {
        store_pack(at(y, first) + i, padding.border == Border::constant
                                         ? make_pack<T, lanes>([&](int) { return constant; })
                                         : load_pack<T, lanes, Access::aligned>(from + i));
      }
    }
  }
};

/// Stores the rows of a result as a group makes them, from `y` on. Unless a thread's `Bytes` are one aligned store,
/// they go through `staging`, which has `Room` bytes for each thread and 16 more for each group.
template <int Bytes, int Room, class Block>
class RowStore {
 public:
  __forceinline__ RowStore(const Block& block, u8* staging, const Address& address, int y)
      : block_(block),
        staging_(staging),
        to_(kept(row_of(address, y) + i64{block.x} * pixel_bytes)),
        stride_(address.stride),
        bytes_((block.tile.end - block.tile.begin) * pixel_bytes),
        is_direct_(16 % Bytes == 0 && (misalignment_of(address) | bytes_) % Bytes == 0),
        stores_own_(is_direct_ && inside(block.x - block.tile.begin, block.tile.end - block.tile.begin)) {}

  template <class T, int N>
  __forceinline__ void next(const Pack<T, N>& samples, bool is_in_tile) {
    if (is_in_tile && stores_own_) store_pack(to_, samples);
    if (is_in_tile && !is_direct_) store_staged(samples);
    to_ = kept(to_ + stride_);
  }

 private:
  static constexpr int pixel_bytes = Bytes / Block::pixels;

  /// In the packs of 16 bytes that are aligned there, and the rest byte by byte.
  template <class T, int N>
  __forceinline__ void store_staged(const Pack<T, N>& samples) const {
    const int lanes = 1 << block_.lanes_shift;
    const auto lane = static_cast<int>(threadIdx.x) & (lanes - 1);
    const u32 group = ~0U >> (32 - lanes) << (threadIdx.x % 32 - lane);
    u8* const row = staging_ + (threadIdx.x >> block_.lanes_shift) * (lanes * Room + 16);
    __syncwarp(group);
    store_pack(row + lane * Bytes, samples);
    __syncwarp(group);
    const u8* const from = row + Block::margin * pixel_bytes;
    u8* const to = to_ + (Block::margin * pixel_bytes - lane * Bytes);
    const int head = min(static_cast<int>((0U - static_cast<u32>(reinterpret_cast<u64>(to))) % 16), bytes_);
    const int packed = (bytes_ - head) & -16;
#pragma unroll
    for (int k = 0; k < Bytes; k += 16) {
      if (const int i = 16 * lane + k * lanes; i < packed)
        store_pack(to + head + i, load_pack<u8, 16, Access::shifted>(from + head + i));
    }
#pragma unroll 1
    for (int k = lane; k < bytes_ - packed; k += lanes) {
      const int i = k < head ? k : k + packed;
      to[i] = from[i];
    }
  }

  const Block& block_;
  u8* staging_;
  u8* to_;
  i64 stride_;
  int bytes_;
  bool is_direct_;
  bool stores_own_;
};

/// Fills a tile from a source, `Pixels` at a time, or in the source's own lanes if that is 0. Each thread has `Batch`
/// loads in flight. The ends of a row that is not aligned go one sample or pixel to a thread.
template <int Threads, int Pixels, int Batch, class Source>
struct TileLoad {
  /// Those that the launch has. The tile's others are not needed.
  RowRange rows;
  Source source;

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
    // A block at the edge would otherwise wait for each of these in turn, which takes microseconds from host memory.
    constexpr int at_once = is_plane<Source> ? 4 : 1;
    const u32 items = singles * area.rows;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < items; first += at_once * Threads) {
      Pack<typename Source::Sample, single> samples[at_once];
      typename Tile::Sample* to[at_once];
#pragma unroll
      for (int j = 0; j < at_once; ++j) {
        const u32 item = first + j * Threads < items ? first + j * Threads : first;
        const int y = area.y + static_cast<int>(item / singles);
        const auto k = static_cast<int>(item % singles);
        const int i = k < before ? area.begin + k * single : end + (k - before) * single;
        samples[j] = source.template load<single, Access::scalar>(context, y, i);
        to[j] = tile.at(y, i);
      }
#pragma unroll
      for (int k = 0; k < at_once * single; ++k) to[k / single][k % single] = samples[k / single][k % single];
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
      if constexpr (is_plane<Source> && How == Access::aligned && copies_in_background) {
        u8* from = sample_at<typename Source::Sample>(row_of(source.address, area.y + own_row), i);
        auto* to = tile.at(area.y + own_row, i);
#pragma unroll 2
        for (int y = area.y + own_row; y < bottom; y += step, to += step * tile.pitch) {
          start_copy(to, from);
          from = kept(from + step * source.address.stride);
        }
      } else {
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
  }
};

/// Leaves a pack among the registers that the context's `held` points to.
template <int First, class T, int N>
__forceinline__ void hold(u32* held, const Pack<T, N>& samples) {
#pragma unroll
  for (int k = 0; k < samples.words; ++k) held[First + k] = samples.word[k];
}

/// The source of such a pack, for the stages that follow in the phase. With `More` samples on each side, and `Top` rows
/// before it, it also gives their neighbours.
template <class T, int First, int Channels = 1, int More = 0, int Top = 0>
struct Held {
  using Sample = T;
  static constexpr int lanes = 16;
  u64 unused;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How, int Dx = 0, int Dy = 0>
  __forceinline__ Pack<T, N> load(const Context& context, int /*y*/, int /*i*/) const {
    Pack<T, N + 2 * More> row;
#pragma unroll
    for (int k = 0; k < row.words; ++k) row.word[k] = context.held[First + (Top + Dy) * row.words + k];
    if constexpr (More == 0) {
      return row;
    } else {
      return make_pack<T, N>([&](int k) { return row[More + Dx * Channels + k]; });
    }
  }
};

}  // namespace pixlane::kernels
