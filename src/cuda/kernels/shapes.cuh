// fill_holes and component_properties, on the runs that components.cuh finds and joins.
#pragma once

#include "components.cuh"
#include "inspection_parameters.cuh"
#include "shape.hpp"

namespace pixlane::kernels {

/// Unites the runs that touch the image's edge with node 0.
struct JoinEdge {
  Tiling tiling;
  ComponentMap map;

  __forceinline__ void operator()() const {
    const WordPlace place(tiling);
    if (!place.is_in(tiling)) return;
    const auto [height, width] = map.runs.size;
    u32 edge = place.y == 0 || place.y == height - 1 ? ~0U : 0;
    if (place.word == 0) edge |= 1;
    if (place.word == (width - 1) / 32) edge |= 1U << (width - 1) % 32;
    if (edge == 0) return;
    const Components runs(map);
    const u32 index = runs.index(place.y, place.word);
    Components::for_each_run(index, runs[index].weak, [&](u32 run, u32 node) {
      if ((run & edge) != 0) runs.unite(node, 0);
    });
  }
};

/// The source that is 0 for those runs, and 255 elsewhere.
struct Filled {
  using Sample = u8;
  static constexpr int lanes = LinkedEdges::lanes;
  ComponentMap map;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<u8, N> load(const Context& context, int y, int i) const {
    Pack<u8, N> pack = LinkedEdges{map.runs}.load<N, How>(context, y, i);
#pragma unroll
    for (u32& word : pack.word) word = ~word;
    return pack;
  }
};

/// A component's totals take the place of its blob.
__forceinline__ shape::Totals* totals_of(const ComponentMap& map) {
  return reinterpret_cast<shape::Totals*>(map.blobs) + instance_index() * map.table_rows;
}

/// A thread adds up runs for as long as they have one root, and floats for as long as they have the same digits.
template <bool Diagonals, class T>
struct MeasureShapes {
  Tiling tiling;
  ComponentMap map;
  WorkImage intensities;

  __forceinline__ void operator()() const {
    const WordPlace place(tiling, measured_rows);
    const Components runs(map);
    if (!place.is_in(tiling) || runs.total() > map.table_rows) return;
    u32 root = 0;
    shape::Totals* all = nullptr;
    shape::Totals own{};
    shape::Digits pending(0);
    const auto add = [](u64& total, u64 term) {
      if (term != 0) atomicAdd(&total, term);
    };
    const auto hand_in_digits = [&] {
      add(all->digits[pending.index], pending.low);
      add(all->digits[pending.index + 1], pending.high);
      pending.low = pending.high = 0;
    };
    const auto hand_in = [&] {
      if (root == 0) return;
      // A stale reading is only ever too small.
      shape::combine(*all, own, false, add, [](u32& most, u32 value) {
        if (value > most) atomicMax(&most, value);
      });
      if (is_float<T>) hand_in_digits();
      own = {};
    };
    const auto add_sample = [&](T sample) {
      u32 key = 0;
      if constexpr (is_float<T>) {
        key = shape::float_key(__float_as_uint(sample));
        const shape::Digits digits(__float_as_uint(sample));
        if (digits.index != pending.index) hand_in_digits();
        pending.index = digits.index;
        pending.low += digits.low;
        pending.high += digits.high;
      } else {
        key = shape::integer_key(sample);
        own.digits[0] += static_cast<u64>(i64{sample});
      }
      shape::raise(own.not_least, ~key);
      shape::raise(own.greatest, key);
    };
    const auto pixels_of = [&](int y) {
      const auto word = [&](int at) { return runs.has(y, at) ? runs[runs.index(y, at)].weak : 0; };
      const u32 bits = word(place.word);
      return shape::Neighbours<u32>{bits << 1 | word(place.word - 1) >> 31, bits,
                                    bits >> 1 | word(place.word + 1) << 31};
    };
    shape::Neighbours<u32> above = pixels_of(place.y - 1);
    shape::Neighbours<u32> row = pixels_of(place.y);
#pragma unroll 1
    for (int y = place.y; y < min(place.y + measured_rows, tiling.end_row); ++y) {
      const shape::Neighbours<u32> below = pixels_of(y + 1);
      const T* const samples = reinterpret_cast<const T*>(row_of(intensities.address, y));
      Components::for_each_run(runs.index(y, place.word), row.own, [&](u32 run, u32 node) {
        if (const u32 next = runs.root(node); next != root) {
          hand_in();
          root = next;
          all = totals_of(map) + runs.number_of(root);
        }
        const u32 begin = 32 * place.word + __ffs(run) - 1;
        const u32 end = begin + __popc(run);
        shape::add_run(own, y, begin, end);
        shape::add_outline(own, run, above.own, above.right, row, below, Diagonals,
                           [](u32 bits) { return __popc(bits); });
#pragma unroll 4
        for (u32 x = begin; x < end; ++x) add_sample(samples[x]);
      });
      above = row;
      row = below;
    }
    hand_in();
  }
};

/// The source of the table, a cell at a time.
template <bool Floats>
struct ShapeTable {
  using Sample = f64;
  static constexpr int lanes = 1;
  ComponentMap map;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<f64, N> load(const Context& /*context*/, int y, int i) const {
    static_assert(N == 1);
    const u32 total = Components(map).total();
    f64 cell = total > map.table_rows && y == 0 && i == 0 ? -static_cast<f64>(total) : 0;
    if (total <= map.table_rows && static_cast<u32>(y) < total) {
      const shape::Row row = shape::row_of(
          totals_of(map)[y], Floats, [](f64 square) { return __dsqrt_rn(square); },
          [](u32 bits) { return __uint_as_float(bits); });
#pragma unroll
      for (int k = 0; k < shape::columns; ++k) cell = choose(i == k, row.cells[k], cell);
    }
    return make_pack<f64, N>([&](int) { return cell; });
  }
};

}  // namespace pixlane::kernels
