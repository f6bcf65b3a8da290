// The kernel of normalize_blocks, as ops/blocks.hpp defines it. A tile is whole blocks of cells, and each of those has
// four neighbouring threads: one for each of its sums, which also writes the values that went into that sum.
#pragma once

#include "geometry_parameters.cuh"
#include "tiles.cuh"

namespace pixlane::kernels {

template <class Source>
struct NormalizeBlocks {
  Tiling tiling;
  Address address;
  BlockShape shape;
  Source source;

  __forceinline__ void operator()() const {
    Context context;
    source.prepare(context);
    const Area tile = tile_of(tiling);
    const int run = shape.size * shape.bins;
    const int count = shape.size * run;
    const int across = tiling.tile_width / count;
    const int block = static_cast<int>(threadIdx.x) / 4;
    const int y = tile.y + block / across;
    const int x = tile.begin / count + block % across;
    const bool is_there = y < tile.y + tile.rows && x * count < tile.end;

    const auto for_each_value = [&](const auto& body) {
      for (int row = 0, i = static_cast<int>(threadIdx.x) % 4; row < shape.size && is_there; ++row) {
#pragma unroll 5
        for (; i < (row + 1) * run; i += 4) {
          const int from = x * shape.stride * shape.bins + i - row * run;
          body(i, source.template load<1, Access::scalar>(context, y * shape.stride + row, from)[0]);
        }
      }
    };
    const auto scale_of = [&](const auto& value_of) {
      f32 sum = 0;
      for_each_value([&](int /*i*/, f32 given) { sum = multiply_add(value_of(given), value_of(given), sum); });
      sum += __uint_as_float(__shfl_xor_sync(~0U, __float_as_uint(sum), 1));
      sum += __uint_as_float(__shfl_xor_sync(~0U, __float_as_uint(sum), 2));
      return 1 / __fsqrt_rn(sum + shape.epsilon_squared);
    };
    const f32 first = scale_of([](f32 given) { return given; });
    const auto clipped = [&](f32 given) { return given * first > shape.clip ? shape.clip : given * first; };
    const f32 second = scale_of(clipped);
    for_each_value([&](int i, f32 given) {
      store_sample(sample_at<f32>(row_of(address, y), x * count + i),
                   make_pack<f32, 1>([&](int) { return clipped(given) * second; }));
    });
  }
};

}  // namespace pixlane::kernels
