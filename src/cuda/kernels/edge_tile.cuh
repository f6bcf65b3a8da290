// Links Canny's survivors within one tile, in shared memory, with a thread for each word. The forest is that of
// edge_map.cuh in small. A weak run that reaches a strong pixel becomes strong, and one that reaches neither that nor
// the tile's rim is dropped. Only the rest go into the image's forest, each straight under its root.
#pragma once

#include "edge_map.cuh"

namespace pixlane::kernels {

class EdgeTile {
 public:
  static constexpr int across = edge_tile_width / 32;
  static constexpr int words = edge_tile_height * across;
  static constexpr int nodes = 1 + words * nodes_per_word;

  struct Masks {
    u32 weak[words];
    u32 strong[words];
  };

  struct Forest {
    u32 parents[nodes];
    u16 roots[nodes];
    /// A bit for each root whose tree reaches the rim.
    u32 open[words];
  };

  __forceinline__ EdgeTile(const Masks& masks, Forest& forest)
      : masks_(masks),
        forest_(forest),
        row_(threadIdx.x / across),
        column_(threadIdx.x % across),
        weak_(masks.weak[threadIdx.x]) {}

  /// The whole block calls this, with the tile's first pixel and one `any_weak`.
  __forceinline__ void link_and_write(const Edges& edges, int y, int x, bool any_weak) const {
    const u32 index = edges.index(y + row_, x / 32 + column_);
    EdgeWord word{weak_, masks_.strong[threadIdx.x]};
    if (any_weak) {
      plant();
      __syncthreads();
      join_neighbours();
      __syncthreads();
      const u32 promoted = find_roots();
      word = {weak_ ^ promoted, word.strong | promoted};
      __syncthreads();
      for_each_run(word.weak, [&](u32 run, u32 node) {
        const u32 root = forest_.roots[node] - 1U;
        if ((forest_.open[root / nodes_per_word] >> root % nodes_per_word & 1) == 0) {
          word.weak ^= run;
          return;
        }
        const int roots_word = static_cast<int>(root / nodes_per_word);
        edges.set_parent(1 + index * nodes_per_word + (node - 1) % nodes_per_word,
                         1 + edges.index(y + roots_word / across, x / 32 + roots_word % across) * nodes_per_word +
                             root % nodes_per_word);
      });
    }
    if (edges.has(y + row_, x / 32 + column_)) edges[index] = word;
  }

 private:
  __forceinline__ static u32 widened(u32 bits) { return bits | bits << 1 | bits >> 1; }

  /// A word near the thread's own; empty outside the tile.
  __forceinline__ u32 near(const u32* mask, int down, int right) const {
    return inside(row_ + down, edge_tile_height) && inside(column_ + right, across)
               ? mask[threadIdx.x + down * across + right]
               : 0;
  }

  template <class Function>
  __forceinline__ static void for_each_run(u32 bits, const Function& function) {
    while (bits != 0) {
      const u32 run = Edges::first_run(bits);
      bits ^= run;
      function(run, 1 + threadIdx.x * nodes_per_word + (__ffs(run) - 1) / 2);
    }
  }

  __forceinline__ void plant() const {
    forest_.open[threadIdx.x] = 0;
    if (weak_ == 0) return;
    const auto strong = [&](int right) {
      return near(masks_.strong, -1, right) | near(masks_.strong, 0, right) | near(masks_.strong, 1, right);
    };
    const u32 beside_strong = widened(strong(0)) | strong(-1) >> 31 | strong(1) << 31;
    for_each_run(weak_, [&](u32 run, u32 node) { forest_.parents[node] = (run & beside_strong) != 0 ? 0 : node; });
  }

  /// Hangs the greater under the lesser, and goes on with the parent that this may have displaced.
  __forceinline__ void unite(u32 a, u32 b) const {
    while (a != b) {
      const u32 greater = max(a, b);
      b = min(a, b);
      a = atomicMin(forest_.parents + greater, b);
      if (a == greater) return;
    }
  }

  __forceinline__ void join_neighbours() const {
    if (weak_ == 0) return;
    const u32 above = near(masks_.weak, -1, 0);
    for_each_run(weak_, [&](u32 run, u32 node) {
      for (u32 touching = widened(run) & above; touching != 0; touching ^= Edges::first_run(touching)) {
        unite(node, Edges::node(threadIdx.x - across, above, __ffs(touching) - 1));
      }
    });
    const auto join_end = [&](int bit, int down, int right) {
      const u32 other = near(masks_.weak, down, right);
      if ((weak_ >> bit & other >> (31 - bit) & 1) == 0) return;
      unite(Edges::node(threadIdx.x, weak_, bit), Edges::node(threadIdx.x + down * across + right, other, 31 - bit));
    };
    join_end(0, 0, -1);
    join_end(0, -1, -1);
    join_end(31, -1, 1);
  }

  /// Gives the weak pixels that reach a strong one.
  __forceinline__ u32 find_roots() const {
    const u32 rim = row_ == 0 || row_ == edge_tile_height - 1
                        ? ~0U
                        : (column_ == 0 ? 1U : 0U) | (column_ == across - 1 ? 1U << 31 : 0U);
    u32 promoted = 0;
    for_each_run(weak_, [&](u32 run, u32 node) {
      u32 root = forest_.parents[node];
      for (u32 below = node; root != 0 && root != below; root = forest_.parents[root]) below = root;
      forest_.roots[node] = static_cast<u16>(root);
      if (root == 0) {
        promoted |= run;
      } else if ((run & rim) != 0) {
        atomicOr(forest_.open + (root - 1) / nodes_per_word, 1U << (root - 1) % nodes_per_word);
      }
    });
    return promoted;
  }

  const Masks& masks_;
  Forest& forest_;
  int row_;
  int column_;
  u32 weak_;
};

}  // namespace pixlane::kernels
