// Canny's linking, on bit masks. Each run of weak pixels within a word is a node of a union-find forest, and node 0
// stands for all strong pixels. A parent is always less than its child, so a run is an edge if its root is 0.
// Thinning leaves only the weak pixels whose fate depends on other tiles. The host refuses an image with 2^32 nodes.
#pragma once

#include "tiles.cuh"

namespace pixlane::kernels {

/// One instance's words and forest.
class Edges {
 public:
  __forceinline__ explicit Edges(const EdgeMap& map) : height_(map.size.height), words_per_row_(map.words_per_row) {
    const i64 first = i64{instance_index()} * height_ * words_per_row_;
    words_ = map.words + first;
    parents_ = map.parents + first * nodes_per_word;
  }

  __forceinline__ u32 index(int y, int word) const { return static_cast<u32>(y) * words_per_row_ + word; }
  __forceinline__ EdgeWord& operator[](u32 index) const { return words_[index]; }

  __forceinline__ bool has(int y, int word) const {
    return y >= 0 && y < height_ && word >= 0 && word < words_per_row_;
  }

  /// The node of a pixel, or `none` if it is no survivor or outside the image.
  static constexpr u32 none = ~0U;
  __forceinline__ u32 node_at(int y, int x) const {
    const EdgeWord word = has(y, x >> 5) ? words_[index(y, x >> 5)] : EdgeWord{};
    if ((word.weak >> (x & 31) & 1) != 0) return node(index(y, x >> 5), word.weak, x & 31);
    return (word.strong >> (x & 31) & 1) != 0 ? 0 : none;
  }

  /// The node of the run of `weak` that holds `bit`.
  __forceinline__ static u32 node(u32 index, u32 weak, int bit) {
    const int start = 32 - __clz(~weak & ((1U << bit) - 1));
    return 1 + index * nodes_per_word + start / 2;
  }

  /// The lowest run of set bits.
  __forceinline__ static u32 first_run(u32 bits) { return bits & ~(bits + (bits & (0U - bits))); }

  /// One step up.
  __forceinline__ u32 above(u32 node) const { return node == 0 || node == none ? node : parent(node); }

  __forceinline__ void set_parent(u32 node, u32 parent) const { parents_[node - 1] = parent; }

  /// Halves the path on the way. Racing threads only ever write an ancestor over a parent, so a stale read
  /// from the cache is an ancestor too, and `unite` finds out when a root no longer is one.
  __forceinline__ u32 root(u32 node) const {
    while (node != 0) {
      const u32 next = parent(node);
      if (next == node || next == 0) return next;
      const u32 further = parent(next);
      if (further == next) return next;
      parent(node) = further;
      node = further;
    }
    return 0;
  }

  /// Returns a node of the united set that is near its root.
  __forceinline__ u32 unite(u32 a, u32 b) const {
    for (;;) {
      a = root(a);
      b = root(b);
      if (a == b) return a;
      const u32 greater = max(a, b);
      b = min(a, b);
      a = atomicCAS(parents_ + (greater - 1), greater, b);
      if (a == greater) return b;
    }
  }

  /// The edges among the `wanted` bits of a word, once all runs are united.
  __forceinline__ u32 linked(u32 index, u32 wanted) const {
    const EdgeWord word = words_[index];
    u32 edges = word.strong;
    for (u32 left = word.weak & wanted; left != 0;) {
      const u32 run = first_run(left);
      if (root(node(index, word.weak, __ffs(run) - 1)) == 0) edges |= run;
      left ^= run;
    }
    return edges & wanted;
  }

 private:
  __forceinline__ u32& parent(u32 node) const { return parents_[node - 1]; }

  EdgeWord* words_;
  u32* parents_;
  int height_;
  int words_per_row_;
};

/// A block joins a tile to those before it. Each thread takes a pixel of its top row or its left column, and the three
/// that touch that pixel from outside.
struct LinkTiles {
  Tiling tiling;
  EdgeMap map;

  __forceinline__ void operator()() const {
    const Edges edges(map);
    const Area tile = tile_of(tiling);
    const int own = static_cast<int>(threadIdx.x);
    const bool on_top = own < edge_tile_width;
    const int y = tile.y + (on_top ? 0 : own - edge_tile_width);
    const int x = tile.begin + (on_top ? own : 0);
    u32 node = edges.node_at(y, x);
    u32 others[3];
#pragma unroll
    for (int k = 0; k < 3; ++k) others[k] = edges.node_at(on_top ? y - 1 : y + k - 1, on_top ? x + k - 1 : x - 1);
    if (node == Edges::none) return;
    // These loads overlap, and show which neighbours are one tree already.
    node = edges.above(node);
#pragma unroll
    for (u32& other : others) other = edges.above(other);
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      if (others[k] != Edges::none && (k == 0 || others[k] != others[k - 1])) node = edges.unite(node, others[k]);
    }
  }
};

/// The source of Canny's result: 255 or 0 for each pixel.
struct LinkedEdges {
  using Sample = u8;
  static constexpr int lanes = 16;
  EdgeMap map;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<u8, N> load(const Context& /*context*/, int y, int i) const {
    constexpr u32 all = (1U << N) - 1;
    const Edges edges(map);
    const u32 index = edges.index(y, i / 32);
    const int shift = i % 32;
    u32 bits = edges.linked(index, all << shift) >> shift;
    if (How == Access::shifted && shift + N > 32) bits |= edges.linked(index + 1, all >> (32 - shift)) << (32 - shift);
    Pack<u8, N> pack;
#pragma unroll
    for (int k = 0; k < pack.words; ++k) pack.word[k] = ((bits >> 4 * k & 15) * 0x00204081U & 0x01010101U) * 255;
    return pack;
  }
};

}  // namespace pixlane::kernels
