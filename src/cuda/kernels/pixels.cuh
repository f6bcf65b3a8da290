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

/// A thread's `P` pixels in each of up to `Rows` rows of a tile, whose tiling counts pixels and is a power of two
/// across. The compiler works out once what depends on the column alone. `AtOnce` rows have their loads in flight
/// together.
template <int Threads, int P, int Rows, int AtOnce, int Channels>
struct PixelRun {
  Area tile;
  int shift;
  /// The thread's first row in the tile, and the rows from one of its own to the next.
  int row;
  int apart;
  int column;
  int x;

  __forceinline__ explicit PixelRun(const Tiling& tiling)
      : tile(tile_of(tiling)),
        shift(31 - __clz(tiling.tile_width / P)),
        row(static_cast<int>(threadIdx.x) >> shift),
        apart(Threads >> shift),
        column(static_cast<int>(threadIdx.x) & ((1 << shift) - 1)),
        x(tile.begin + column * P) {}

  /// Calls `put(row, k, samples)` with the pixels from `x + k` on: all `P` of its own, and then single ones from the
  /// ends of the rows, which the block's threads share out.
  template <class Source, class Put>
  __forceinline__ void take(const Source& source, const Context& context, int width, const Put& put) const {
    const int margin = max(context.margin, context.aligned() ? 0 : P);
    const int begin = min(max((margin + P - 1) & -P, tile.begin), tile.end);
    const int end = max(min((width - margin) & -P, tile.end), begin);
    if (x >= begin && x < end) {
      Context inner = context;
      inner.is_within_margin = true;
      context.aligned() ? take_rows<Access::aligned>(source, inner, put)
                        : take_rows<Access::shifted>(source, inner, put);
    }
    const u32 singles = (begin - tile.begin) + (tile.end - end);
#pragma unroll 1
    for (u32 item = threadIdx.x; item < singles * tile.rows; item += Threads) {
      const auto r = static_cast<int>(item / singles);
      const int k = tile.begin + static_cast<int>(item % singles);
      const int own = k < begin ? k : k + (end - begin);
      put(r, own - x, load_pixel<Channels>(source, context, tile.y + r, own));
    }
  }

 private:
  template <Access How, class Source, class Put>
  __forceinline__ void take_rows(const Source& source, const Context& context, const Put& put) const {
#pragma unroll 1
    for (int r = row; r < tile.rows; r += AtOnce * apart) {
      Pack<typename Source::Sample, P * Channels> rows[AtOnce];
#pragma unroll
      for (int k = 0; k < AtOnce; ++k)
        rows[k] = load_pixels<Channels, P, How>(source, context,
                                                tile.y + (k == 0 ? r : min(r + k * apart, tile.rows - 1)), x);
#pragma unroll
      for (int k = 0; k < AtOnce; ++k) {
        if (k == 0 || r + k * apart < tile.rows) put(r + k * apart, 0, rows[k]);
      }
      if (Rows == AtOnce) return;
    }
  }
};

/// Pixels go through shared memory, so that a warp's stores are aligned packs side by side.
template <int Threads, int P, int Rows, int AtOnce, int Channels, class Source>
struct StorePixels {
  Tiling tiling;
  Address address;
  Source source;

  __forceinline__ void operator()() const {
    using Sample = typename Source::Sample;
    constexpr int pixel_bytes = Channels * size_of<Sample>;
    alignas(16) __shared__ Sample staged[Threads * P * Rows * Channels + lanes_of<Sample>];
    Context context;
    source.prepare(context);
    const PixelRun<Threads, P, Rows, AtOnce, Channels> run(tiling);
    run.take(source, context, tiling.row_samples, [&](int row, int k, const auto& samples) {
      store_pack(staged + (row * tiling.tile_width + run.column * P + k) * Channels, samples);
    });
    __syncthreads();

    // So many threads to a row that each has about one pack.
    const int bytes = (run.tile.end - run.tile.begin) * pixel_bytes;
    const int shift = least(32 - __clz((tiling.tile_width * pixel_bytes - 1) / 16), run.shift);
    const int column = static_cast<int>(threadIdx.x) & ((1 << shift) - 1);
#pragma unroll 1
    for (int row = static_cast<int>(threadIdx.x) >> shift; row < run.tile.rows; row += Threads >> shift) {
      const u8* const from = reinterpret_cast<const u8*>(staged) + row * tiling.tile_width * pixel_bytes;
      u8* const to = row_of(address, run.tile.y + row) + static_cast<u32>(run.tile.begin) * u64{pixel_bytes};
      const auto head = static_cast<int>((0U - static_cast<u32>(reinterpret_cast<u64>(to))) % 16);
      const int tail = head + max((bytes - head) & -16, 0);
      if (head == 0) {
        for (int i = column * 16; i < tail; i += 16 << shift)
          store_pack(to + i, load_pack<u8, 16, Access::aligned>(from + i));
      } else {
        for (int i = head + column * 16; i < tail; i += 16 << shift)
          store_pack(to + i, load_pack<u8, 16, Access::shifted>(from + i));
#pragma unroll 1
        for (int i = column; i < min(head, bytes); i += 1 << shift) to[i] = from[i];
      }
#pragma unroll 1
      for (int i = tail + column; i < bytes; i += 1 << shift) to[i] = from[i];
      if (Rows == 1 && shift == run.shift) return;
    }
  }
};

/// Each channel goes to a plane of its own.
template <int Threads, int P, int Rows, int AtOnce, int Channels, class Source>
struct StorePlanes {
  Tiling tiling;
  Address planes[Channels];
  Source source;

  __forceinline__ void operator()() const {
    using Sample = typename Source::Sample;
    Context context;
    source.prepare(context);
    const PixelRun<Threads, P, Rows, AtOnce, Channels> run(tiling);
    u32 misalignment = 0;
#pragma unroll
    for (const Address& plane : planes) misalignment |= misalignment_of(plane);
    run.take(source, context, tiling.row_samples, [&](int row, int first, const auto& samples) {
      constexpr int count = count_of<decltype(samples)> / Channels;
      const auto each_plane = [&](const auto& store) {
#pragma unroll
        for (int c = 0; c < Channels; ++c) {
          store(sample_at<Sample>(row_of(planes[c], run.tile.y + row), run.x + first),
                make_pack<Sample, count>([&](int k) { return samples[k * Channels + c]; }));
        }
      };
      if (misalignment % (count * sizeof(Sample)) == 0)
        return each_plane([](u8* to, const auto& plane) { store_pack(to, plane); });
      each_plane([](u8* to, const auto& plane) {
        if (reinterpret_cast<u64>(to) % (count * sizeof(Sample)) == 0) return store_pack(to, plane);
#pragma unroll
        for (int k = 0; k < count; ++k)
          store_sample(to + k * sizeof(Sample), make_pack<Sample, 1>([&](int) { return plane[k]; }));
      });
    });
  }
};

}  // namespace pixlane::kernels
