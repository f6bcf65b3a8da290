// Connected components, on the words and the forest of edge_map.cuh. `weak` is the foreground, and once the runs are
// united `strong` has a bit for each node that is a root. A parent is less than its child, so a root is its
// component's first run, and its number is the count of roots before it.
#pragma once

#include "edge_map.cuh"
#include "measure_parameters.cuh"
#include "pixels.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

class Components : public Edges {
 public:
  __forceinline__ explicit Components(const ComponentMap& map)
      : Edges(map.runs),
        before_word(map.before_word + i64{instance_index()} * map.runs.size.height * map.runs.words_per_row),
        before_row(map.before_row + i64{instance_index()} * (map.runs.size.height + 1)),
        blobs(map.blobs + instance_index() * map.table_rows),
        total_(before_row + map.runs.size.height),
        words_per_row_(map.runs.words_per_row) {}

  /// Calls `function(run, node)` for the runs of a word.
  template <class Function>
  __forceinline__ static void for_each_run(u32 index, u32 bits, const Function& function) {
    while (bits != 0) {
      const u32 run = first_run(bits);
      bits ^= run;
      function(run, 1 + index * nodes_per_word + (__ffs(run) - 1) / 2);
    }
  }

  __forceinline__ u32 total() const { return *total_; }

  __forceinline__ u32 number_of(u32 root) const {
    const u32 index = (root - 1) / nodes_per_word;
    const u32 earlier = (*this)[index].strong & ((1U << (root - 1) % nodes_per_word) - 1);
    return before_row[index / words_per_row_] + before_word[index] + __popc(earlier);
  }

  u32* const before_word;
  u32* const before_row;
  Blob* const blobs;

 private:
  const u32* total_;
  u32 words_per_row_;
};

/// A tile is a word across for each thread of a warp.
struct WordPlace {
  int y;
  int word;

  __forceinline__ explicit WordPlace(const Tiling& tiling, int rows_each = 1) {
    const Area tile = tile_of(tiling);
    y = tile.y + static_cast<int>(threadIdx.x / 32) * rows_each;
    word = tile.begin / 32 + static_cast<int>(threadIdx.x % 32);
  }

  __forceinline__ bool is_in(const Tiling& tiling) const {
    return y < tiling.end_row && 32 * word < tiling.row_samples;
  }
};

/// Makes each run a tree of its own.
template <int P, class Source>
struct FindRuns {
  Tiling tiling;
  ComponentMap map;
  Source source;

  __forceinline__ void operator()() const {
    Context context;
    source.prepare(context);
    const WordPlace place(tiling);
    if (!place.is_in(tiling)) return;
    u32 bits = 0;
    const auto add = [&](int first, const auto& samples) {
#pragma unroll
      for (int k = 0; k < samples.words; ++k) {
        // The top bit of each byte that is not 0, gathered into four bits.
        const u32 tops = ((samples.word[k] & 0x7F7F7F7FU) + 0x7F7F7F7FU | samples.word[k]) & 0x80808080U;
        bits |= tops * 0x00204081U >> 28 << (first + 4 * k);
      }
    };
#pragma unroll 2
    for (int first = 0; first < 32; first += P) {
      take_pixels<1, P>(
          source, context, place.y, 32 * place.word + first, tiling.row_samples,
          [&](const auto& samples) { add(first, samples); }, [&](int k, const auto& one) { add(first + k, one); });
    }
    const Components runs(map);
    const u32 index = runs.index(place.y, place.word);
    runs[index] = {bits, 0};
    Components::for_each_run(index, bits, [&](u32 /*run*/, u32 node) { runs.set_parent(node, node); });
  }
};

template <bool Diagonals>
struct JoinRuns {
  Tiling tiling;
  ComponentMap map;

  __forceinline__ void operator()() const {
    const WordPlace place(tiling);
    if (!place.is_in(tiling)) return;
    const Components runs(map);
    const u32 index = runs.index(place.y, place.word);
    const auto near = [&](int down, int right) {
      return runs.has(place.y + down, place.word + right) ? runs[runs.index(place.y + down, place.word + right)].weak
                                                          : 0;
    };
    const u32 own = near(0, 0);
    const u32 left = near(0, -1);
    const u32 above = near(-1, 0);
    const u32 above_left = near(-1, -1);
    const u32 above_right = Diagonals ? near(-1, 1) : 0;
    const u32 up = index - map.runs.words_per_row;
    Components::for_each_run(index, own, [&](u32 run, u32 node) {
      for (u32 touching = (Diagonals ? run | run << 1 | run >> 1 : run) & above; touching != 0;
           touching ^= Edges::first_run(touching)) {
        node = runs.unite(node, Edges::node(up, above, __ffs(touching) - 1));
      }
      // Inside a filled area, these are joined through the other sides of the corner.
      const bool has_left = (run & left >> 31) != 0;
      if (has_left && (above & above_left >> 31) == 0) node = runs.unite(node, Edges::node(index - 1, left, 31));
      if (Diagonals && !has_left && (run & ~above & above_left >> 31) != 0)
        node = runs.unite(node, Edges::node(up - 1, above_left, 31));
      if (((run & ~above) >> 31 & above_right) != 0) runs.unite(node, Edges::node(up + 1, above_right, 0));
    });
  }
};

/// A warp takes a row, and leaves its count in `before_row`.
template <int Warps>
struct CountRoots {
  Tiling tiling;
  ComponentMap map;

  __forceinline__ void operator()() const {
    const auto y = static_cast<int>(block_index(tiling) * Warps + threadIdx.x / 32);
    if (y >= map.runs.size.height) return;
    const Components runs(map);
    u32 count = 0;
    for (int first = 0; first < map.runs.words_per_row; first += 32) {
      const int word = first + static_cast<int>(threadIdx.x % 32);
      const u32 index = runs.index(y, word);
      u32 roots = 0;
      Components::for_each_run(index, runs.has(y, word) ? runs[index].weak : 0, [&](u32 /*run*/, u32 node) {
        if (runs.above(node) == node) roots |= 1U << (node - 1) % nodes_per_word;
      });
      const Prefix<u32> prefix = warp_prefix<u32>(__popc(roots));
      if (roots != 0) {
        runs[index].strong = roots;
        runs.before_word[index] = count + prefix.before;
      }
      count += prefix.total;
    }
    if (threadIdx.x % 32 == 0) runs.before_row[y] = count;
  }
};

/// One block turns the rows' counts into running ones.
template <int Threads>
struct AddUpRows {
  ComponentMap map;

  __forceinline__ void operator()() const {
    const Components runs(map);
    u32 count = 0;
    for (int first = 0; first <= map.runs.size.height; first += Threads) {
      const int y = first + static_cast<int>(threadIdx.x);
      const Prefix<u32> prefix = block_prefix<Threads>(y < map.runs.size.height ? runs.before_row[y] : 0U);
      if (y <= map.runs.size.height) runs.before_row[y] = count + prefix.before;
      count += prefix.total;
    }
  }
};

/// A thread adds up runs for as long as they have one root.
struct MeasureRuns {
  Tiling tiling;
  ComponentMap map;

  __forceinline__ void operator()() const {
    const WordPlace place(tiling, measured_rows);
    const Components runs(map);
    if (!place.is_in(tiling) || runs.total() > map.table_rows) return;
    u32 root = 0;
    Blob own{};
    const auto hand_in = [&] {
      if (root == 0) return;
      Blob& blob = runs.blobs[runs.number_of(root)];
      // A stale reading is only ever too small.
      const auto raise = [](u32& most, u32 value) {
        if (value > most) atomicMax(&most, value);
      };
      atomicAdd(&blob.twice_sum_x, own.twice_sum_x);
      atomicAdd(&blob.sum_y, own.sum_y);
      atomicAdd(&blob.area, own.area);
      raise(blob.not_left, own.not_left);
      raise(blob.right, own.right);
      raise(blob.not_top, own.not_top);
      raise(blob.bottom, own.bottom);
    };
    for (u32 y = place.y; y < min(place.y + measured_rows, tiling.end_row); ++y) {
      const u32 index = runs.index(y, place.word);
      Components::for_each_run(index, runs[index].weak, [&](u32 run, u32 node) {
        if (const u32 next = runs.root(node); next != root) {
          hand_in();
          root = next;
          own = {0, 0, 0, 0, 0, ~y, 0};
        }
        const u32 begin = 32 * place.word + __ffs(run) - 1;
        const u32 length = __popc(run);
        own = {own.twice_sum_x + u64{length} * (2 * begin + length - 1),
               own.sum_y + u64{length} * y,
               own.area + length,
               max(own.not_left, ~begin),
               max(own.right, begin + length),
               own.not_top,
               y + 1};
      });
    }
    hand_in();
  }
};

/// The source of the table, a row at a time.
struct ComponentTable {
  using Sample = f64;
  static constexpr int lanes = 1;
  ComponentMap map;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<f64, N> load(const Context& context, int y, int i) const {
    return load_from_pixels<7, N, How>(*this, context, y, i);
  }

  template <int P, Access How>
  __forceinline__ Pack<f64, 7> pixels(const Context& /*context*/, int y, int /*x*/) const {
    const Components runs(map);
    const u32 total = runs.total();
    if (total > map.table_rows)
      return make_pack<f64, 7>([&](int k) { return y == 0 && k == 0 ? -static_cast<f64>(total) : 0; });
    if (static_cast<u32>(y) >= total) return {};
    const Blob blob = runs.blobs[y];
    const f64 area = blob.area;
    const f64 left = ~blob.not_left;
    const f64 top = ~blob.not_top;
    const f64 cells[7]{area,
                       left,
                       top,
                       blob.right - left,
                       blob.bottom - top,
                       static_cast<f64>(blob.twice_sum_x / 2) / area,
                       static_cast<f64>(blob.sum_y) / area};
    return make_pack<f64, 7>([&](int k) { return cells[k]; });
  }
};

/// The source of each pixel's label.
struct Labels {
  using Sample = u32;
  static constexpr int lanes = 4;
  ComponentMap map;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<u32, N> load(const Context& /*context*/, int y, int i) const {
    const Components runs(map);
    u32 label = 0;
    return make_pack<u32, N>([&](int k) {
      const u32 index = runs.index(y, (i + k) >> 5);
      const u32 bits = runs[index].weak;
      if ((bits >> ((i + k) & 31) & 1) == 0) return label = 0;
      if (label == 0) label = runs.number_of(runs.root(Edges::node(index, bits, (i + k) & 31))) + 1;
      return label;
    });
  }
};

}  // namespace pixlane::kernels
