// The projections of ops/project.hpp. A rule combines samples into a `Part`, which for sums of integers has 32 bits and
// holds a 32nd of a row or 32 rows, and those into a `Whole`.
#pragma once

#include "pixels.cuh"
#include "spans.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

template <class PartSum, class Out, bool Mean>
struct Adding {
  using Part = PartSum;
  using Whole = f64;
  using Result = Out;

  __forceinline__ static Part nothing() { return 0; }
  template <class T>
  __forceinline__ static T of(T a, T b) {
    return a + b;
  }
  __forceinline__ static Out result(f64 sum, int count) { return saturate<Out>(Mean ? sum / count : sum); }
};

template <class T, bool Greatest>
struct Choosing {
  using Part = decltype(T{} + 0);
  using Whole = Part;
  using Result = T;

  __forceinline__ static Part nothing() {
    if constexpr (is_float<T>) return __uint_as_float(Greatest ? 0xFF800000U : 0x7F800000U);
    return Greatest ? -65536 : 65536;
  }
  __forceinline__ static Part of(Part a, Part b) {
    if constexpr (is_float<T>) {
      return float_extreme<Greatest>(a, b);
    } else {
      return Greatest ? max(a, b) : min(a, b);
    }
  }
  __forceinline__ static T result(Whole best, int /*count*/) { return static_cast<T>(best); }
};

/// A warp takes a row, and a thread `P` pixels at a time: one, for floats, so that its sum is a partial sum of theirs.
template <int P, int Channels, class Rule, class Source>
struct ProjectRows {
  Tiling tiling;
  Address address;
  Source source;

  __forceinline__ void operator()() const {
    using Part = typename Rule::Part;
    using Whole = typename Rule::Whole;
    using Result = typename Rule::Result;
    Context context;
    source.prepare(context);
    const int y = tiling.first_row + static_cast<int>(block_index(tiling) * tiling.tile_height + threadIdx.x / 32);
    if (y >= tiling.end_row) return;
    const int width = tiling.row_samples;
    Part parts[Channels];
#pragma unroll
    for (Part& part : parts) part = Rule::nothing();
    const auto add = [&](const auto& samples) {
#pragma unroll
      for (int k = 0; k < count_of<decltype(samples)>; ++k)
        parts[k % Channels] = Rule::of(parts[k % Channels], static_cast<Part>(samples[k]));
    };
#pragma unroll 4
    for (int x = static_cast<int>(threadIdx.x % 32) * P; x < width; x += 32 * P)
      take_pixels<Channels, P>(source, context, y, x, width, add, [&](int /*k*/, const auto& one) { add(one); });
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      const Whole whole = fold_warp(static_cast<Whole>(parts[c]), [](Whole a, Whole b) { return Rule::of(a, b); });
      if (threadIdx.x % 32 != 0) continue;
      store_sample(sample_at<Result>(row_of(address, y), c),
                   make_pack<Result, 1>([&](int) { return Rule::result(whole, width); }));
    }
  }
};

/// A tile is 32 rows, and a thread takes `P` samples of each. Work memory gets a row of parts for each row of tiles.
template <int P, class Rule, class Source>
struct ProjectGroups {
  Tiling tiling;
  WorkImage work;
  Source source;

  __forceinline__ void operator()() const {
    using Part = typename Rule::Part;
    Context context;
    source.prepare(context);
    const Area tile = tile_of(tiling);
    take_span<P>(context, tile.begin + static_cast<int>(threadIdx.x) * P, tiling.row_samples, [&](auto span) {
      constexpr int count = decltype(span)::count;
      Part parts[count];
#pragma unroll
      for (Part& part : parts) part = Rule::nothing();
#pragma unroll 8
      for (int y = tile.y; y < tile.y + tile.rows; ++y) {
        const auto samples = span.of(source, context, y);
#pragma unroll
        for (int k = 0; k < count; ++k) parts[k] = Rule::of(parts[k], static_cast<Part>(samples[k]));
      }
#pragma unroll
      for (int k = 0; k < count; ++k)
        reinterpret_cast<Part*>(row_of(work.address, tile.y / 32))[span.first + k] = parts[k];
    });
  }
};

/// The source of the result. The size in `work` is the image's.
template <class Rule>
struct ProjectedColumns {
  using Sample = typename Rule::Result;
  static constexpr int lanes = 1;
  WorkImage work;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& /*context*/, int /*y*/, int i) const {
    return make_pack<Sample, N>([&](int k) {
      typename Rule::Whole whole = Rule::nothing();
#pragma unroll 8
      for (int group = 0; 32 * group < work.size.height; ++group) {
        const auto* parts = reinterpret_cast<const typename Rule::Part*>(row_of(work.address, group));
        whole = Rule::of(whole, static_cast<typename Rule::Whole>(parts[i + k]));
      }
      return Rule::result(whole, work.size.height);
    });
  }
};

}  // namespace pixlane::kernels
