// Sources that compute whole pixels, such as colour conversions, and the kernels that store them. Such a source has
// one lane and, beside what sources.cuh lists,
//
//   pixels<P, How>(Context, y, x)   the samples of P pixels of row y, starting at x, which is a multiple of P
//
// from which `load_from_pixels` makes its `load`. Any source of one lane is only asked for single samples, or for whole
// pixels.
#pragma once

#include "tiles.cuh"

namespace pixlane::kernels {

template <class Reference>
constexpr int count_of = 0;
template <class T, int N>
constexpr int count_of<const Pack<T, N>&> = N;

template <int Channels, int P, Access How, class Source>
__forceinline__ auto load_pixels(const Source& source, const Context& context, int y, int x) {
  return source.template load<P * Channels, How>(context, y, x * Channels);
}

/// One pixel, from anywhere.
template <int Channels, class Source>
__forceinline__ auto load_pixel(const Source& source, const Context& context, int y, int x) {
  return load_pixels<Channels, 1, Access::scalar>(source, context, y, x);
}

template <int Channels, int N, Access How, class Source>
__forceinline__ auto load_from_pixels(const Source& source, const Context& context, int y, int i) {
  using Sample = typename Source::Sample;
  const auto x = static_cast<int>(static_cast<u32>(i) / Channels);
  if constexpr (N % Channels == 0) {
    return source.template pixels<N / Channels, How>(context, y, x);
  } else {
    static_assert(N == 1);
    const auto pixel = source.template pixels<1, Access::scalar>(context, y, x);
    Sample sample = pixel[0];
#pragma unroll
    for (int k = 1; k < Channels; ++k) sample = choose(i - x * Channels == k, pixel[k], sample);
    return make_pack<Sample, 1>([&](int) { return sample; });
  }
}

/// Gives the `P` pixels at `x` to `all(samples)`, or near the ends of a row those that exist each to `one(k, samples)`.
template <int Channels, int P, class Source, class All, class One>
__forceinline__ void take_pixels(const Source& source, const Context& context, int y, int x, int width, const All& all,
                                 const One& one) {
  if constexpr (P > 1) {
    if (context.aligned() && x + P <= width)
      return all(load_pixels<Channels, P, Access::aligned>(source, context, y, x));
    if (x >= P && x + 2 * P <= width) return all(load_pixels<Channels, P, Access::shifted>(source, context, y, x));
  }
#pragma unroll 1
  for (int k = 0; k < min(P, width - x); ++k) one(k, load_pixel<Channels>(source, context, y, x + k));
}

/// A thread's `P` pixels of a tile, whose tiling counts pixels and is a power of two across.
template <int P, int Channels>
struct PixelRun {
  Area tile;
  int threads_across;
  int row;
  int column;
  int y;
  int x;

  __forceinline__ explicit PixelRun(const Tiling& tiling)
      : tile(tile_of(tiling)),
        threads_across(tiling.tile_width / P),
        row(static_cast<int>(threadIdx.x) >> (31 - __clz(threads_across))),
        column(static_cast<int>(threadIdx.x) & (threads_across - 1)),
        y(tile.y + row),
        x(tile.begin + column * P) {}

  template <class Source, class All, class One>
  __forceinline__ void take(const Source& source, const Context& context, int width, const All& all,
                            const One& one) const {
    if (row < tile.rows) take_pixels<Channels, P>(source, context, y, x, width, all, one);
  }
};

/// Pixels go through shared memory, so that a warp's stores are aligned packs side by side.
template <int Threads, int P, int Channels, class Source>
struct StorePixels {
  Tiling tiling;
  Address address;
  Source source;

  __forceinline__ void operator()() const {
    using Sample = typename Source::Sample;
    constexpr int pixel_bytes = Channels * size_of<Sample>;
    alignas(16) __shared__ Sample staged[Threads * P * Channels + lanes_of<Sample>];
    Context context;
    source.prepare(context);
    const PixelRun<P, Channels> run(tiling);
    Sample* const own = staged + threadIdx.x * P * Channels;
    run.take(
        source, context, tiling.row_samples, [&](const auto& samples) { store_pack(own, samples); },
        [&](int k, const auto& samples) { store_pack(own + k * Channels, samples); });
    __syncthreads();
    if (run.row >= run.tile.rows) return;

    const u8* const from = reinterpret_cast<const u8*>(staged) + run.row * tiling.tile_width * pixel_bytes;
    u8* const to = row_of(address, run.y) + static_cast<u32>(run.tile.begin) * u64{pixel_bytes};
    const int bytes = (run.tile.end - run.tile.begin) * pixel_bytes;
    const auto head = static_cast<int>((0U - static_cast<u32>(reinterpret_cast<u64>(to))) % 16);
    const int tail = head + max((bytes - head) & -16, 0);
    if (head == 0) {
      for (int i = run.column * 16; i < tail; i += run.threads_across * 16) {
        store_pack(to + i, load_pack<u8, 16, Access::aligned>(from + i));
      }
    } else {
      for (int i = head + run.column * 16; i < tail; i += run.threads_across * 16) {
        store_pack(to + i, load_pack<u8, 16, Access::shifted>(from + i));
      }
#pragma unroll 1
      for (int i = run.column; i < min(head, bytes); i += run.threads_across) to[i] = from[i];
    }
#pragma unroll 1
    for (int i = tail + run.column; i < bytes; i += run.threads_across) to[i] = from[i];
  }
};

/// Each channel goes to a plane of its own.
template <int Threads, int P, int Channels, class Source>
struct StorePlanes {
  Tiling tiling;
  Address planes[Channels];
  Source source;

  __forceinline__ void operator()() const {
    using Sample = typename Source::Sample;
    Context context;
    source.prepare(context);
    const PixelRun<P, Channels> run(tiling);
    const auto store = [&](int first, const auto& samples) {
      constexpr int count = count_of<decltype(samples)> / Channels;
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        u8* const to = sample_at<Sample>(row_of(planes[c], run.y), run.x + first);
        const auto plane = make_pack<Sample, count>([&](int k) { return samples[k * Channels + c]; });
        if (reinterpret_cast<u64>(to) % (count * sizeof(Sample)) == 0) {
          store_pack(to, plane);
          continue;
        }
#pragma unroll
        for (int k = 0; k < count; ++k) {
          store_sample(to + k * sizeof(Sample), make_pack<Sample, 1>([&](int) { return plane[k]; }));
        }
      }
    };
    run.take(
        source, context, tiling.row_samples, [&](const auto& samples) { store(0, samples); }, store);
  }
};

}  // namespace pixlane::kernels
