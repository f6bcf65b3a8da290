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

/// How many bytes each row of an image lies after a multiple of 16.
struct Skew {
  u32 first = 0;
  u32 step = 0;

  __forceinline__ bool any() const { return (first | step) % 16 != 0; }
  __forceinline__ u32 of(int y) const { return (first + static_cast<u32>(y) * step) % 16; }
};

/// Rows in shared memory that hold `Side` samples more than the span on each side. They start at a multiple of `Step`
/// samples of the image, which is a multiple of 16 bytes. `reach` rows lie above the block's tile. A pixel of the chain
/// has `Channels` samples, and one of the image `Apart`. Rows that are copied from an image keep their `skew`.
template <class T, int Channels, int Apart, int Side, int Step, class Block>
struct ChainTile {
  using Sample = T;
  static constexpr int channels = Channels;
  static constexpr int apart = Apart;
  static constexpr int count = Block::pixels * Channels;
  static constexpr int widest_pitch = chain_pitch(32 * count, Side, Step, lanes_of<T>);
  T* data;
  int top;
  int first;
  int pitch;
  Skew skew;
  /// The thread's first sample in the top row.
  T* own;

  __forceinline__ ChainTile(u8* memory, const Block& block, int reach, Skew of_rows)
      : data(reinterpret_cast<T*>(memory)), top(block.tile.y - reach), skew(of_rows) {
    constexpr int lead = Block::margin * Channels + Side;
    constexpr int lift = round_up(lead, Step);
    first = static_cast<int>(static_cast<u32>(block.tile.begin * Channels + (lift - lead)) / Step * Step) - lift;
    pitch = chain_pitch(block.span * Channels, Side, Step, lanes_of<T>);
    own = kept_shared(unskewed(top, block.x * Channels));
  }

  __forceinline__ T* unskewed(int y, int i) const { return data + ((y - top) * pitch + (i - first)); }
  __forceinline__ T* at(int y, int i) const { return unskewed(y, i) + skew.of(y) / size_of<T>; }

  /// The thread's samples of row `y`, and `More` on each side, which is whole words.
  template <int More = 0>
  __forceinline__ Pack<T, count + 2 * More> row(int y) const {
    constexpr int words = Pack<T, count>::words;
    constexpr int more = More * size_of<T> / 4;
    const T* const from = own + (y - top) * pitch;
    if (skew.any()) {
      // Threads that are 16 bytes apart have four-way bank conflicts on single words. Loads of four words would take
      // more instructions to choose among.
      constexpr int at_once = words % 4 == 0 ? 2 : 1;
      constexpr int early = more % at_once * 4;
      return load_shifted<T, count + 2 * More, at_once>(from - More - early / size_of<T>, early + skew.of(y));
    }
    Pack<T, count + 2 * More> all;
    const auto take = [&](const auto& part, int start) {
#pragma unroll
      for (int k = 0; k < part.words; ++k) all.word[start + k] = part.word[k];
    };
    take(load_pack<T, count, Access::aligned>(from), more);
    if constexpr (More > 0) {
      Pack<T, More> side;
      load_words<least(words_at_once(words), words_at_once(more))>(from - More, side.word);
      take(side, 0);
      load_words<least(words_at_once(words), words_at_once(more))>(from + count, side.word);
      take(side, more + words);
    }
    return all;
  }

  __forceinline__ void put(int y, const Pack<T, count>& samples) const { store_pack(own + (y - top) * pitch, samples); }

  /// Fills in the pixels of `area` that are beyond the image, from those within it. The whole block must call it.
  __forceinline__ void add_border(const Area& area, const Padding& padding) const {
    const auto [height, width] = padding.size;
    const auto constant = static_cast<T>(padding.value);
    const bool is_constant = padding.border == Border::constant;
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
        for (int c = 0; c < Channels; ++c) at(y, x * Channels)[c] = is_constant ? constant : at(y, from * Channels)[c];
      }
    }

    const int above = max(-area.y, 0);
    const int outside = above + max(area.y + area.rows - height, 0);
    if (outside == 0) return;
    __syncthreads();
    constexpr int lanes = lanes_of<T>;
    const int each = skew.any() ? 1 : lanes;
#pragma unroll 1
    for (auto k = static_cast<int>(threadIdx.x / 32); k < outside; k += Block::threads / 32) {
      const int y = k < above ? area.y + k : height + k - above;
      const T* const from = at(border_index(y, height, padding.border), first);
      T* const to = at(y, first);
#pragma unroll 1
      for (auto i = static_cast<int>(threadIdx.x % 32) * each; i + lanes < pitch + each; i += 32 * each) {
        if (skew.any()) {
          to[i] = is_constant ? constant : from[i];
        } else {
          store_pack(to + i, is_constant ? make_pack<T, lanes>([&](int) { return constant; })
                                         : load_pack<T, lanes, Access::aligned>(from + i));
        }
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
      : lanes_(1 << block.lanes_shift),
        staged_(kept_shared(staging + threadIdx.x * Bytes +
                            (threadIdx.x >> block.lanes_shift) * (lanes_ * (Room - Bytes) + 16))),
        stride_(address.stride),
        bytes_((block.tile.end - block.tile.begin) * pixel_bytes),
        is_direct_(16 % Bytes == 0 && (misalignment_of(address) | bytes_) % Bytes == 0),
        stores_own_(is_direct_ && inside(block.x - block.tile.begin, block.tile.end - block.tile.begin)),
        to_(row_of(address, y) + i64{is_direct_ ? block.x : block.tile.begin} * pixel_bytes) {}

  template <class T, int N>
  __forceinline__ void next(const Pack<T, N>& samples, bool is_in_tile) {
    to_ = kept(to_);
    if (is_in_tile && stores_own_) store_pack(to_, samples);
    // A constant for whole warps saves a third of the instructions.
    if (is_in_tile && !is_direct_) lanes_ == 32 ? store_staged(samples, 32) : store_staged(samples, lanes_);
    to_ += stride_;
  }

 private:
  static constexpr int pixel_bytes = Bytes / Block::pixels;

  /// In the packs of 16 bytes that are aligned there, and the bytes before and after those one to a lane.
  template <class T, int N>
  __forceinline__ void store_staged(const Pack<T, N>& samples, u32 lanes) const {
    const u32 lane = threadIdx.x & (lanes - 1);
    const u32 group = ~0U >> (32 - lanes) << (threadIdx.x % 32 - lane);
    __syncwarp(group);
    store_pack(staged_, samples);
    __syncwarp(group);
    const u8* const from = staged_ + static_cast<int>(Block::margin * pixel_bytes - lane * Bytes);
    const u32 head = (0U - static_cast<u32>(reinterpret_cast<u64>(to_))) % 16;
#pragma unroll
    for (int k = 0; k < Bytes; k += 16) {
      if (const u32 i = 16 * lane + k * lanes; static_cast<int>(i + head) <= bytes_ - 16)
        store_pack(to_ + (i + head), load_shifted<u8, 16, 1>(from + i, head));
    }
    // Some of the first and last 16 bytes are in a pack too, but leaving those out would take longer.
#pragma unroll 1
    for (u32 first = 0; first < 32; first += lanes) {
      const u32 k = first + lane;
      if (const int i = static_cast<int>(k) + (k < 16 ? 0 : bytes_ - 32); inside(i, bytes_)) to_[i] = from[i];
    }
  }

  int lanes_;
  /// The thread's own place in `staging`.
  u8* staged_;
  i64 stride_;
  int bytes_;
  bool is_direct_;
  bool stores_own_;
  /// The thread's place in the row if it stores directly, and else the tile's.
  u8* to_;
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
