// The source that looks each sample up in a table, as ops/tone.hpp defines it.
#pragma once

#include "sources.cuh"

namespace pixlane::kernels {

/// The tables lie one after another, and are read through the cache.
template <class Out, int Tables, class Source>
struct Mapped {
  using Sample = Out;
  static constexpr int lanes = least(Source::lanes, lanes_of<Out>);
  const Out* tables;
  u64 entries;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(const Context& context, int y, int i) const {
    const auto samples = source.template load<N, How>(context, y, i);
    const auto count = static_cast<u32>(entries);
    const Out* starts[Tables];
#pragma unroll
    for (u32 k = 0; k < Tables; ++k) starts[k] = tables + (i + k) % Tables * count;
    return make_pack<Out, N>([&](int k) { return __ldg(starts[k % Tables] + min(u32{samples[k]}, count - 1)); });
  }
};

/// The same for tables that come with the call, in the one row of a small input.
template <int Tables, class Table, class Source>
struct MappedByGiven {
  using Sample = typename Table::Sample;
  static constexpr int lanes = least(Source::lanes, lanes_of<Sample>);
  TableShape shape;
  Table table;
  Source source;

  __forceinline__ void prepare(Context& context) const { source.prepare(context); }

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const auto samples = source.template load<N, How>(context, y, i);
    return make_pack<Sample, N>([&](int k) {
      const u32 start = static_cast<u32>(i + k % Tables) % Tables * shape.table_step;
      return small_sample(table, context, 0, start + min(u32{samples[k]}, shape.last) * shape.entry_step);
    });
  }
};

}  // namespace pixlane::kernels
