// ops::Peak. A warp finds the peak of a row, and leaves it in work memory with its neighbours. One warp then picks the
// row.
#pragma once

#include "spans.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

/// The first greatest of the keys that a thread is shown in rising order, and then of a warp's.
class FirstGreatest {
 public:
  __forceinline__ void take(f32 own, int place) {
    if (own > key) key = own, index = place;
  }

  __forceinline__ void meet_warp() {
#pragma unroll
    for (int flip = 16; flip > 0; flip /= 2) {
      const f32 other = of_partner(key, flip);
      const int place = of_partner(index, flip);
      if (other > key || (other == key && place < index)) key = other, index = place;
    }
  }

  f32 key = __uint_as_float(0xFF800000U);
  int index = 0;
};

template <class Source>
struct FindRowPeaks {
  Tiling tiling;
  WorkImage peaks;
  Source source;

  __forceinline__ void operator()() const {
    constexpr int P = Source::lanes;
    Context context;
    source.prepare(context);
    const int y = tiling.first_row + static_cast<int>(block_index(tiling) * tiling.tile_height + threadIdx.x / 32);
    if (y >= tiling.end_row) return;
    const auto [height, width] = peaks.size;
    FirstGreatest best;
#pragma unroll 4
    for (int i = static_cast<int>(threadIdx.x % 32) * P; i < width; i += 32 * P) {
      take_span<P>(context, i, width, [&](auto span) {
        const auto samples = span.of(source, context, y);
#pragma unroll
        for (int k = 0; k < span.count; ++k) best.take(static_cast<f32>(samples[k]), span.first + k);
      });
    }
    best.meet_warp();
    // Five lanes fetch the sample and its neighbours, in the order of RowPeak.
    const auto lane = static_cast<int>(threadIdx.x % 32);
    if (lane >= 5) return;
    auto* const peak = reinterpret_cast<RowPeak*>(row_of(peaks.address, y));
    const int step = lane == 0 ? 0 : 1 - lane % 2 * 2;
    const int row = border_index(y + (lane > 2 ? step : 0), height, Border::mirror);
    const int column = border_index(best.index + (lane > 2 ? 0 : step), width, Border::mirror);
    (&peak->value)[lane] = static_cast<f32>(small_sample(source, context, row, column));
    if (lane == 0) peak->key = best.key, peak->x = best.index;
  }
};

struct WritePeak {
  Address address;
  WorkImage peaks;

  __forceinline__ void operator()() const {
    const auto peak_of = [&](int y) { return reinterpret_cast<const RowPeak*>(row_of(peaks.address, y)); };
    FirstGreatest best;
#pragma unroll 8
    for (auto y = static_cast<int>(threadIdx.x); y < peaks.size.height; y += 32) best.take(peak_of(y)->key, y);
    best.meet_warp();
    if (threadIdx.x > 0) return;
    const RowPeak peak = *peak_of(best.index);
    const f64 b = peak.value;
    const auto top = [&](int place, f64 a, f64 c) {
      const f64 offset = (a - c) / (2 * ((a - b) + (c - b)));
      return place + (offset * 0 == 0 ? offset : 0);
    };
    const f64 cells[]{top(peak.x, peak.left, peak.right), top(best.index, peak.up, peak.down), b,
                      static_cast<f64>(peak.x), static_cast<f64>(best.index)};
#pragma unroll
    for (int k = 0; k < 5; ++k) store_cell(row_of(address, 0), k, cells[k]);
  }
};

}  // namespace pixlane::kernels
