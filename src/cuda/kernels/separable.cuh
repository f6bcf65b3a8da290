// Separable filters, boxes and rectangular extremes of any size and type, in two launches. The first goes down the
// columns and leaves its results in work memory, with 32 rows of a column side by side. So in both, the lanes of a warp
// load side by side through the cache, and each thread makes a run of results along the filter's axis. Integer sums
// wrap on the way and end within `Sum`.
#pragma once

#include "finish.cuh"
#include "orders.cuh"
#include "output.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// In this form the compiler sees that all lanes have the same, and that they never part ways over it.
__forceinline__ int warp_index() { return static_cast<int>(__shfl_sync(~0U, threadIdx.x / 32, 0)); }

/// One line of samples for each lane of a warp: where its first is, and how far each is from the next. All lanes must
/// ask for the same indices. `Step` is that distance where it is a constant, and else 0.
template <class T, class Sum, int Step>
struct Line {
  const u8* data;
  i64 step;
  int length;
  /// Only these are in memory. The results that others would go into are not needed.
  RowRange present;
  Border border;
  T constant;
  bool is_aligned;

  /// The `Count` samples from `first` on; with `AsOperands`, as Scaled gives them.
  template <int Count, bool AsOperands = false>
  __forceinline__ void read(int first, Sum* to) const {
    decltype(T{} + 0) samples[Count];
    if (is_aligned && (Step > 0 || step == static_cast<int>(step)) && first >= present.begin &&
        first + Count <= present.end) {
      const u8* const from = data + first * step;
#pragma unroll
      for (int k = 0; k < Count; ++k)
        samples[k] = *reinterpret_cast<const T*>(from + i64{k} * (Step > 0 ? Step : static_cast<int>(step)));
    } else {
      const int own = index_for(first + static_cast<int>(threadIdx.x % Count));
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        const auto index = static_cast<int>(__shfl_sync(~0U, static_cast<u32>(own), k));
        samples[k] = index >= 0 ? at(data + index * step) : constant;
      }
    }
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if constexpr (AsOperands && Scaled<T>::is_denormal) {
        to[k] = __uint_as_float(samples[k]);
      } else {
        to[k] = static_cast<Sum>(samples[k]);
      }
    }
  }

 private:
  /// -1 stands for the constant.
  __forceinline__ int index_for(int index) const {
    if (border == Border::constant && !inside(index, length)) return -1;
    return min(max(border_index(index, length, border), present.begin), present.end - 1);
  }

  __forceinline__ T at(const u8* from) const {
    return size_of<T> == 1 || is_aligned ? *reinterpret_cast<const T*>(from) : unaligned(from);
  }
  __noinline__ static T unaligned(const u8* from) { return load_sample<T>(from); }
};

// A fold works in the type `Sum`, and its first pass leaves `Stored`. `run(line, first, sums)` makes the results from
// `first` on.

/// Its weights are padded to whole chunks. With `OfIntegers` the order is `centred` and the samples are finite, so
/// zeros stand for the weights from the centre on. A first pass's weights are then multiplied by Scaled::first.
template <Order O, class Accumulator, bool OfIntegers>
struct WeightedLine {
  using Sum = Accumulator;
  using Stored = Sum;
  Taps taps;

  template <int Run, class T, int Step>
  __forceinline__ void run(const Line<T, Sum, Step>& line, int first, Sum (&sums)[Run]) const {
    constexpr int chunk = separable_chunk;
    constexpr bool has_pairs = O != Order::in_order;
    const auto* const weights = static_cast<const Sum*>(taps.weights);
    const int steps = has_pairs ? taps.before : taps.count;
    // In a chunk, step s has `near[s + j]` for result j, and its partner `far[chunk - 1 - s + j]`.
    Sum near[Run + chunk];
    Sum far[Run + chunk];
    Sum twice[Run];
    line.template read<Run, OfIntegers>(first - taps.before, near);
    if constexpr (has_pairs) {
      line.template read<Run, OfIntegers>(first + taps.before + 1, far + chunk);
      line.template read<Run, OfIntegers>(first, twice);
    }
#pragma unroll
    for (int j = 0; j < Run; ++j) {
      sums[j] = 0;
      if constexpr (O == Order::centred) twice[j] += twice[j];
    }
#pragma unroll 1
    for (int k = 0; k < steps; k += chunk) {
      line.template read<chunk, OfIntegers>(first - taps.before + k + Run, near + Run);
      if constexpr (has_pairs) line.template read<chunk, OfIntegers>(first + taps.before - k - (chunk - 1), far);
      const auto own = load_pack<Sum, chunk, Access::aligned>(weights + k);
#pragma unroll
      for (int s = 0; s < chunk; ++s) {
        if (has_pairs ? k + (OfIntegers ? s & -4 : s) >= steps : own[s] == 0) continue;
#pragma unroll
        for (int j = 0; j < Run; ++j) {
          Sum term = near[s + j];
          if constexpr (has_pairs) term += far[chunk - 1 - s + j];
          if constexpr (O == Order::centred) term -= twice[j];
          sums[j] = multiply_add(own[s], term, sums[j]);
        }
      }
#pragma unroll
      for (int j = 0; j < Run; ++j) {
        near[j] = near[chunk + j];
        if constexpr (has_pairs) far[Run + chunk - 1 - j] = far[Run - 1 - j];
      }
    }
    if constexpr (O == Order::centred) line.template read<Run, OfIntegers>(first, twice);
#pragma unroll
    for (int j = 0; j < Run && has_pairs; ++j) {
      if constexpr (OfIntegers) {
        sums[j] = Scaled<T>::second * multiply_add(Scaled<T>::first, twice[j], sums[j]);
      } else {
        sums[j] = O == Order::centred ? twice[j] + sums[j] : multiply_add(weights[taps.before], twice[j], sums[j]);
      }
    }
  }
};

/// `fold(a, b)` over the samples from `begin` up to `end`, starting from `all`.
template <class T, class Sum, int Step, class Fold>
__forceinline__ Sum fold_all(const Line<T, Sum, Step>& line, int begin, int end, Sum all, const Fold& fold) {
  constexpr int chunk = 16;
#pragma unroll 1
  for (int k = begin; k < end; k += chunk) {
    Sum samples[chunk];
    line.template read<chunk>(k, samples);
    if (k + chunk <= end) {
#pragma unroll
      for (const Sum sample : samples) all = fold(all, sample);
      continue;
    }
#pragma unroll
    for (int s = 0; s < chunk - 1; ++s) all = k + s < end ? fold(all, samples[s]) : all;
  }
  return all;
}

/// Each window's sum is the last one's, with one sample more and one less.
template <class Accumulator>
struct SummedLine {
  using Sum = Accumulator;
  using Stored = Sum;
  Taps taps;

  template <int Run, class T, int Step>
  __forceinline__ void run(const Line<T, Sum, Step>& line, int first, Sum (&sums)[Run]) const {
    const int begin = first - taps.before;
    Sum lost[Run];
    line.template read<Run>(begin, lost);
    line.template read<Run>(begin + taps.count - 1, sums);
    Sum sum = fold_all(line, begin, begin + taps.count - 1, Sum{0}, [](Sum a, Sum b) { return a + b; });
#pragma unroll
    for (int j = 0; j < Run; ++j) {
      sums[j] += sum;
      sum = sums[j] - lost[j];
    }
  }
};

/// Where the windows are as long as the run, all hold the samples in the middle, as in van Herk's method.
template <class Sample, bool Greatest>
struct ExtremeLine {
  using Sum = decltype(Sample{} + 0);
  using Stored = Sample;
  Taps taps;

  template <int Run, class T, int Step>
  __forceinline__ void run(const Line<T, Sum, Step>& line, int first, Sum (&sums)[Run]) const {
    const int begin = first - taps.before;
    Sum last[Run];
    line.template read<Run>(begin, sums);
    if (taps.count < Run) {
#pragma unroll 1
      for (int k = 1; k < taps.count; ++k) {
        line.template read<Run>(begin + k, last);
#pragma unroll
        for (int j = 0; j < Run; ++j) sums[j] = either(sums[j], last[j]);
      }
      return;
    }
    line.template read<Run>(begin + taps.count - 1, last);
    sums[Run - 1] = fold_all(line, begin + Run, begin + taps.count - 1, sums[Run - 1], either);
#pragma unroll
    for (int j = Run - 2; j >= 0; --j) sums[j] = either(sums[j], sums[j + 1]);
#pragma unroll
    for (int j = 0; j < Run; ++j) sums[j] = either(sums[j], last[j] = either(last[j], last[j > 0 ? j - 1 : 0]));
  }

 private:
  __forceinline__ static Sum either(Sum a, Sum b) {
    if constexpr (is_float<Sum>) return float_extreme<Greatest>(a, b);
    return Greatest ? max(a, b) : min(a, b);
  }
};

/// A tile is 32 samples wide, and each warp makes `Run` of its rows.
template <int Warps, int Run, class T, class Fold>
struct ColumnPass {
  using Sum = typename Fold::Sum;
  using Stored = typename Fold::Stored;
  Tiling tiling;
  Fold fold;
  Padding padding;
  RowRange present;
  Plane<T> input;
  Address work;

  __forceinline__ void operator()() const {
    constexpr int lanes = lanes_of<Stored>;
    constexpr int packs = Warps * Run / lanes;
    alignas(16) __shared__ Stored columns[32][(packs + 1) * lanes];
    const Area tile = tile_of(tiling);
    const auto column = static_cast<int>(threadIdx.x % 32);
    const int row = warp_index() * Run;
    if (row < tile.rows) {
      const Line<T, Sum, 0> line{sample_at<T>(row_of(input.address, 0), min(tile.begin + column, tile.end - 1)),
                                 input.address.stride,
                                 padding.size.height,
                                 present,
                                 padding.border,
                                 static_cast<T>(padding.value),
                                 misalignment_of(input.address) % sizeof(T) == 0};
      Sum sums[Run];
      fold.run(line, tile.y + row, sums);
      store_pack(columns[column] + row, make_pack<Stored, Run>([&](int j) { return sums[j]; }));
    }
    __syncthreads();
    const int first = static_cast<int>(threadIdx.x % packs) * lanes;
    const int y = tile.y - tiling.first_row + first;
    auto* const to = reinterpret_cast<Stored*>(row_of(work, y / 32)) + (32 * i64{tile.begin} + y % 32);
#pragma unroll
    for (int i = static_cast<int>(threadIdx.x / packs); i < 32; i += 32 * Warps / packs) {
      if (tile.begin + i >= tile.end || first >= tile.rows) return;
      store_pack(to + 32 * i, load_pack<Stored, lanes, Access::aligned>(columns[i] + first));
    }
  }
};

/// A tile is 32 rows high, and each warp makes one channel of `Run` of its pixels, in each of `Rounds`.
template <int Warps, int Run, int Rounds, int Channels, class Fold, class Finish, class Out>
struct RowPass {
  using Sum = typename Fold::Sum;
  using Stored = typename Fold::Stored;
  Fold fold;
  SumPadding padding;
  Address work;
  Finish finish;
  Out output;

  __forceinline__ void operator()() const {
    using Sample = typename Finish::Sample;
    constexpr int width = Warps * Run * Rounds;
    constexpr int pitch = width + lanes_of<Sample>;
    alignas(16) __shared__ Sample results[32 * pitch];
    Area tile = tile_of(output.tiling);
    tile.end = min(tile.end, tile.begin + width);
    const auto warp = warp_index();
    const auto row = static_cast<int>(threadIdx.x % 32);
#pragma unroll 1
    for (int start = warp / Channels * Run * Channels + warp % Channels; tile.begin + start < tile.end;
         start += Warps * Run) {
      Pack<Sum, 1> constant;
#pragma unroll
      for (int k = 0; k < constant.words; ++k) constant.word[k] = static_cast<u32>(padding.bits >> 32 * k);
      constexpr int step = 32 * Channels * size_of<Stored>;
      const Line<Stored, Sum, step> line{sample_at<Stored>(row_of(work, (tile.y - output.tiling.first_row) / 32),
                                                           warp % Channels * 32 + min(row, tile.rows - 1)),
                                         step,
                                         padding.width,
                                         {0, padding.width},
                                         padding.border,
                                         static_cast<Stored>(constant[0]),
                                         true};
      Sum sums[Run];
      fold.run(line, (tile.begin + start) / Channels, sums);
      const auto finished =
          finish.template pack<Run>([&](int j) { return is_float<Sum> ? sums[j] : sums[j] + finish.start(); });
#pragma unroll
      for (int j = 0; j < Run; ++j) results[row * pitch + start + j * Channels] = finished[j];
    }
    Context context = output.prepare();
    __syncthreads();
    context.shared = {results, pitch, tile.y, tile.begin};
    output.template store_tile<32 * Warps, 0, 0, false>(context, tile);
  }
};

}  // namespace pixlane::kernels
