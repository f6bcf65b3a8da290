// Demosaicing from a tile in shared memory. A thread makes `Pixels` pixels of two rows, so that a warp's threads agree
// on the colours. Integers are summed in 32 bits. The output's tile is three of the tiling's side by side.
#pragma once

#include "output.cuh"

namespace pixlane::kernels {

template <int Warps, int Pixels, bool Malvar, class In, class Out>
struct Demosaic {
  static constexpr int threads = 32 * Warps;
  int red_x;
  int red_y;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Sample tile[tile_rows * pitch];
    alignas(16) __shared__ Sample results[2 * Warps * result_pitch];
    const Area area = tile_of(output.tiling);
    const int left = area.begin / 3;
    const auto [height, image_width] = input.padding.size;
    input.template load_tile<threads, tile_rows, pitch>(
        grown({area.y, area.rows, left, min(left + width, image_width)}, {2, 2, 2, 2}, 1), tile, left - pad);
    Context context = output.prepare();
    __syncthreads();

    const int first = static_cast<int>(threadIdx.x % 32) * Pixels;
#pragma unroll 1
    for (int row = static_cast<int>(threadIdx.x / 32); row < area.rows; row += Warps) {
      const int y = stand_in(area.y + row, height);
      const Sample* const from = tile + (y - area.y + 2) * pitch + pad;
      Sample* const to = results + row * result_pitch;
      const bool is_red = y % 2 == red_y;
      const bool green_first = (red_x == 0) != is_red;
      green_first ? make<true>(from + first, is_red, to + 3 * first)
                  : make<false>(from + first, is_red, to + 3 * first);
      if constexpr (!Malvar) {
#pragma unroll 1
        for (int end = 0; end < (image_width < 3 ? 0 : 2); ++end) {
          const int x = end * (image_width - 1) - left;
          if (x < first || x >= first + Pixels) continue;
          const int source = x + 1 - 2 * end;
          const auto at = [&](int dy, int dx) { return from[dy * pitch + source + dx]; };
          store_pack(to + 3 * x, pack<1>([&](int) { return colours(at, (source % 2 == 0) == green_first, is_red); }));
        }
      }
    }
    __syncthreads();
    context.shared = {results, result_pitch, area.y, area.begin};
    const int end = min(area.begin + output.tiling.step, output.tiling.row_samples);
#pragma unroll 1
    for (int begin = area.begin; begin < end; begin += width) {
      output.template store_tile<threads, width, 2 * Warps>(context,
                                                            {area.y, area.rows, begin, min(begin + width, end)});
    }
  }

 private:
  using Sample = typename In::Sample;
  using Work = decltype(Sample{} + 0);
  static constexpr int width = 32 * Pixels;
  static constexpr int pad = lanes_of<Sample>;
  static constexpr int pitch = width + 2 * pad;
  static constexpr int tile_rows = 2 * Warps + 4;
  static constexpr int result_pitch = 3 * width + lanes_of<Sample>;

  struct Colours {
    Work of[3];
  };

  __forceinline__ static int stand_in(int index, int length) {
    return Malvar || length < 3 ? index : min(max(index, 1), length - 2);
  }

  /// Integers round halves up.
  template <int Bits>
  __forceinline__ static Work shifted(Work sum) {
    if constexpr (is_float<Work>) {
      return sum * (1.0F / (1 << Bits));
    } else {
      return (sum + (1 << (Bits - 1))) >> Bits;
    }
  }

  template <class At>
  __forceinline__ static Colours colours(const At& at, bool is_green, bool is_red) {
    const Work c = at(0, 0);
    const Work h = at(0, -1) + at(0, 1);
    const Work v = at(-1, 0) + at(1, 0);
    const Work d = (at(-1, -1) + at(-1, 1)) + (at(1, -1) + at(1, 1));
    Work green = is_green ? c : shifted<2>(h + v);
    Work own = is_green ? shifted<1>(h) : c;
    Work other = is_green ? shifted<1>(v) : shifted<2>(d);
    if constexpr (Malvar) {
      const Work far_h = at(0, -2) + at(0, 2);
      const Work far_v = at(-2, 0) + at(2, 0);
      if (is_green) {
        own = shifted<4>((10 * c - 2 * d) + 8 * h - 2 * far_h + far_v);
        other = shifted<4>((10 * c - 2 * d) + 8 * v - 2 * far_v + far_h);
      } else {
        green = shifted<4>(8 * c + 4 * (h + v) - 2 * (far_h + far_v));
        other = shifted<4>(12 * c + 4 * d - 3 * (far_h + far_v));
      }
    }
    return {{choose(is_red, own, other), green, choose(is_red, other, own)}};
  }

  template <int Count, class Function>
  __forceinline__ static Pack<Sample, 3 * Count> pack(const Function& pixel) {
    const auto value = [&](int k) { return pixel(k / 3).of[k % 3]; };
    if constexpr (Malvar || (same<Sample, u8> && Count > 1)) return saturated_pack<Sample, 3 * Count>(value);
    return make_pack<Sample, 3 * Count>(value);
  }

  template <bool GreenFirst>
  __forceinline__ static void make(const Sample* from, bool is_red, Sample* to) {
    // A word on either side holds the halo, or two for floats.
    constexpr int side = same<Sample, u8> ? 4 : 2;
    Pack<Sample, side> before[5];
    Pack<Sample, Pixels> middle[5];
    Pack<Sample, side> after[5];
#pragma unroll
    for (int y = Malvar ? 0 : 1; y < (Malvar ? 5 : 4); ++y) {
      const Sample* const row = from + (y - 2) * pitch;
      before[y] = load_pack<Sample, side, Access::aligned>(row - side);
      middle[y] = load_pack<Sample, Pixels, Access::aligned>(row);
      after[y] = load_pack<Sample, side, Access::aligned>(row + Pixels);
    }
    Colours all[Pixels];
#pragma unroll
    for (int k = 0; k < Pixels; ++k) {
      const auto at = [&](int dy, int dx) {
        const int x = k + dx;
        return x < 0 ? before[dy + 2][side + x] : (x < Pixels ? middle[dy + 2][x] : after[dy + 2][x - Pixels]);
      };
      all[k] = colours(at, (k % 2 == 0) == GreenFirst, is_red);
    }
    store_pack(to, pack<Pixels>([&](int k) { return all[k]; }));
  }
};

}  // namespace pixlane::kernels
