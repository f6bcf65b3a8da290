// Separable filters of any size and type, as two sources: the column pass reads the image through the cache, and the
// row pass reads the column pass from shared memory, or from a scratch image where the filter is too wide for that.
// Integer sums wrap on the way and end within `Accumulator`.
#pragma once

#include "finish.cuh"
#include "output.cuh"

namespace pixlane::kernels {

/// As ops::FloatSeparable::Order. Integers are always `in_order`.
enum class Order { in_order, paired, centred };

/// One pass for N samples, where `tap(k)` gives their pack at tap k.
template <Order O, class Accumulator, int N, class Function>
__forceinline__ Pack<Accumulator, N> fold(const Taps& taps, const Function& tap) {
  const auto* weights = static_cast<const Accumulator*>(taps.weights);
  const auto wide = [](auto sample) { return static_cast<Accumulator>(sample); };
  Accumulator sums[N] = {};
  if constexpr (O == Order::in_order) {
#pragma unroll 4
    for (int k = 0; k < taps.count; ++k) {
      const Accumulator weight = weights[k];
      const auto samples = tap(k);
#pragma unroll
      for (int j = 0; j < N; ++j) {
        if (!is_float<Accumulator> || weight != 0) sums[j] = multiply_add(weight, wide(samples[j]), sums[j]);
      }
    }
  } else {
    const auto centre = tap(taps.before);
#pragma unroll 2
    for (int k = 0; k < taps.before; ++k) {
      const auto a = tap(k);
      const auto b = tap(taps.count - 1 - k);
#pragma unroll
      for (int j = 0; j < N; ++j) {
        const Accumulator pair = wide(a[j]) + wide(b[j]);
        const Accumulator twice = wide(centre[j]) + wide(centre[j]);
        sums[j] = multiply_add(weights[k], O == Order::paired ? pair : pair - twice, sums[j]);
      }
    }
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Accumulator middle = wide(centre[j]);
      sums[j] = O == Order::paired ? multiply_add(weights[taps.before], middle, sums[j]) : middle + sums[j];
    }
  }
  return make_pack<Accumulator, N>([&](int j) { return sums[j]; });
}

/// What the column pass makes of a column of Border::constant.
template <Order O, class Accumulator, class Sample>
__forceinline__ Accumulator folded_constant(const Taps& column, const Padding& padding) {
  if (padding.border != Border::constant) return 0;
  const auto value = make_pack<Sample, 1>([&](int) { return static_cast<Sample>(padding.value); });
  return fold<O, Accumulator, 1>(column, [&](int) { return value; })[0];
}

template <Order O, class Accumulator, class In>
struct ColumnPass {
  using Sample = Accumulator;
  static constexpr int lanes = least(In::lanes, lanes_of<Accumulator>);
  Taps taps;
  In input;

  __forceinline__ void prepare(Context& context) const { input.source.prepare(context); }

  __forceinline__ Accumulator constant() const {
    return folded_constant<O, Accumulator, typename In::Sample>(taps, input.padding);
  }

  template <int N, Access How>
  __forceinline__ Pack<Accumulator, N> load(const Context& context, int y, int i) const {
    const int top = y - taps.before;
    const int height = input.padding.size.height;
    const Border border = input.padding.border;
    const auto row = [&](int index) { return input.source.template load<N, How>(context, index, i); };
    if (How != Access::scalar && top >= 0 && top + taps.count <= height) {
      return fold<O, Accumulator, N>(taps, [&](int k) { return row(top + k); });
    }
    return fold<O, Accumulator, N>(taps, [&](int k) {
      if (border != Border::constant || inside(top + k, height)) return row(border_index(top + k, height, border));
      return make_pack<typename In::Sample, N>([&](int) { return input.constant(); });
    });
  }
};

/// The row pass over the block's shared rows.
template <Order O, int Channels, class Accumulator, class Finish>
struct RowPass {
  using Sample = typename Finish::Sample;
  static constexpr int lanes = 1;
  Taps taps;
  Finish finish;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    const Accumulator* first = context.shared.at<Accumulator>(y, i - taps.before * Channels);
    return finished<N>([&](int k, int j) { return first[k * Channels + j]; });
  }

  /// `sample(k, j)` is the input at tap k for output j.
  template <int N, class Function>
  __forceinline__ Pack<Sample, N> finished(const Function& sample) const {
    const auto sums = fold<O, Accumulator, N>(
        taps, [&](int k) { return make_pack<Accumulator, N>([&](int j) { return sample(k, j); }); });
    return finish.template pack<N>([&](int j) { return is_float<Accumulator> ? sums[j] : sums[j] + finish.start(); });
  }
};

/// The row pass over a scratch image that holds the column pass of an image of `Original` samples.
template <Order O, class Original, class Pass, class In>
struct WideRowPass {
  using Sample = typename Pass::Sample;
  static constexpr int lanes = 1;
  Taps column;
  Pass pass;
  In input;

  __forceinline__ void prepare(Context& /*context*/) const {}

  template <int N, Access How>
  __forceinline__ Pack<Sample, N> load(const Context& context, int y, int i) const {
    using Accumulator = typename In::Sample;
    const int first = i - pass.taps.before * In::channels;
    if (first >= 0 && first + (pass.taps.count - 1) * In::channels + N <= input.padding.size.width * In::channels) {
      const auto* row = reinterpret_cast<const Accumulator*>(row_of(input.source.address, y)) + first;
      return pass.template finished<N>([&](int k, int j) { return row[k * In::channels + j]; });
    }
    const Accumulator fill = folded_constant<O, Accumulator, Original>(column, input.padding);
    return pass.template finished<N>(
        [&](int k, int j) { return input.at(context, input.origin_of(y, first + k * In::channels + j), fill); });
  }
};

/// Both passes in one launch. `In` pads a ColumnPass, and a tile with its halo is one pack of that for each thread.
template <int Threads, int Rows, class In, class Out>
struct Separable {
  Reach reach;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    using Accumulator = typename In::Sample;
    constexpr int pitch = Threads * lanes_of<Accumulator>;
    alignas(16) __shared__ Accumulator tile[Rows * pitch];
    const Area area = tile_of(output.tiling);
    const int origin = area.begin - (pitch - output.tiling.tile_width) / 2;
    input.template load_tile<Threads, 1>(input.prepare(), grown(area, reach, In::channels), tile, origin, pitch,
                                         input.source.constant());
    Context context = output.prepare();
    __syncthreads();
    context.shared = {tile, pitch, area.y, origin};
    output.template store_tile<Threads>(context, area);
  }
};

}  // namespace pixlane::kernels
