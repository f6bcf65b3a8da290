// Canny's thinning. A block covers an edge tile, and each thread 4 pixels of 8 rows, which it walks down with three
// rows of samples and of magnitudes in registers. The block then links the tile's survivors.
//
// `Real` is `f64` for `u16`, where it is exact, and otherwise `f32`. That is exact for `u8` but for the steep test's
// bound, which no pair of gradients within 1020 comes near enough to for the rounding to matter.
#pragma once

#include "edge_tile.cuh"
#include "gradient.cuh"
#include "tiles.cuh"

namespace pixlane::kernels {

template <class Real, bool L2, bool Given, class In>
struct ThinEdges {
  Tiling tiling;
  EdgeMap map;
  Thresholds thresholds;
  In input;

  __forceinline__ void operator()() const {
    __shared__ EdgeTile::Masks masks;
    __shared__ union alignas(16) {
      Sample tile[tile_rows * pitch];
      EdgeTile::Forest forest;
    } shared;
    const Area area = tile_of(tiling);
    input.template load_tile<threads, tile_rows, pitch>(grown(area, {2, 2, 2, 2}, 1), shared.tile, area.begin - pad);
    __syncthreads();
    const bool any_weak = __syncthreads_or(thin(area, shared.tile, masks));
    EdgeTile(masks, shared.forest).link_and_write(Edges(map), area.y, area.begin, any_weak);
  }

 private:
  using Sample = typename In::Sample;
  static constexpr int threads = EdgeTile::words;
  static constexpr int count = 4;
  static constexpr int rows = 32 / count;
  static constexpr int threads_across = edge_tile_width / count;
  static constexpr int pad = lanes_of<Sample>;
  static constexpr int pitch = edge_tile_width + 2 * pad;
  static constexpr int tile_rows = edge_tile_height + 4;

  struct SampleRow {
    Real at[count + 4];
  };

  struct GradientRow {
    Gradient<Real> gradients[count + 2];
    Real m[count + 2];
  };

  /// Four bits for each of the thread's rows.
  struct Survivors {
    u32 all = 0;
    u32 strong = 0;
  };

  /// Fills `masks`, and says whether this thread has a weak pixel.
  __forceinline__ bool thin(const Area& area, const Sample* tile, EdgeTile::Masks& masks) const {
    const int first_row = static_cast<int>(threadIdx.x / threads_across) * rows;
    const int first = static_cast<int>(threadIdx.x % threads_across) * count;
    u32 within_width[count + 2];
#pragma unroll
    for (int k = 0; k < count + 2; ++k) within_width[k] = mask_if_inside(area.begin + first + k - 1, map.size.width);

    const Sample* own = tile + first_row * pitch + pad + first;
    SampleRow above = load_row(own);
    SampleRow middle = load_row(own + pitch);
    const auto next_row = [&](int row) {
      const SampleRow below = load_row(own + (row + 3) * pitch);
      GradientRow measured = measure(above, middle, below);
      const u32 within_height = mask_if_inside(area.y + first_row + row, map.size.height);
#pragma unroll
      for (int k = 0; k < count + 2; ++k) measured.m[k] = masked(measured.m[k], within_width[k] & within_height);
      above = middle;
      middle = below;
      return measured;
    };
    GradientRow before = next_row(-1);
    GradientRow current = next_row(0);
    Survivors found;
    // Unrolled any further, the compiler mixes the rows until it runs out of registers.
#pragma unroll 4
    for (int row = 1; row <= rows; ++row) {
      const GradientRow after = next_row(row);
      found = {found.all >> count, found.strong >> count};
      find_survivors(before.m, current.m, after.m, current.gradients, found);
      before = current;
      current = after;
    }

    // Two neighbours make a byte of each row, and each writes every other row.
    const u32 odd = threadIdx.x % 2;
    const auto write = [&](u32* mask, u32 own) {
      const u32 other = __shfl_xor_sync(~0U, own, 1);
      const u32 bytes =
          odd != 0 ? (own & 0xF0F0F0F0) | (other >> 4 & 0x0F0F0F0F) : (own & 0x0F0F0F0F) | (other << 4 & 0xF0F0F0F0);
      u8* const to = reinterpret_cast<u8*>(mask) + (first_row + odd) * (edge_tile_width / 8) + first / 8;
#pragma unroll
      for (int k = 0; k < 4; ++k) to[2 * k * (edge_tile_width / 8)] = static_cast<u8>(bytes >> 8 * k);
    };
    write(masks.weak, found.all & ~found.strong);
    write(masks.strong, found.all & found.strong);
    return (found.all & ~found.strong) != 0;
  }

  __forceinline__ static SampleRow load_row(const Sample* own) {
    SampleRow row;
    const auto around = load_pack<Sample, 3 * count, Access::aligned>(own - count);
#pragma unroll
    for (int k = 2; k < count + 6; ++k) {
      if constexpr (same<Sample, u8>) {
        // One instruction gives 32768 + sample, and the gradient cancels the 32768 exactly.
        row.at[k - 2] = __uint_as_float(__byte_perm(around.word[k / 4], 0x47000000, 0x7404 | k % 4 << 4));
      } else {
        row.at[k - 2] = around[k];
      }
    }
    return row;
  }

  __forceinline__ static Real masked(Real value, u32 mask) {
    auto bits = make_pack<Real, 1>([&](int) { return value; });
#pragma unroll
    for (u32& word : bits.word) word &= mask;
    return bits[0];
  }

  __forceinline__ static GradientRow measure(const SampleRow& above, const SampleRow& middle, const SampleRow& below) {
    SobelColumn<Real> columns[count + 4];
#pragma unroll
    for (int k = 0; k < count + 4; ++k) columns[k] = sobel_column(above.at[k], middle.at[k], below.at[k]);
    GradientRow row;
#pragma unroll
    for (int k = 0; k < count + 2; ++k) {
      const Gradient<Real> g = row.gradients[k] = sobel(columns[k], columns[k + 1], columns[k + 2]);
      row.m[k] = L2 ? multiply_add(g.dx, g.dx, g.dy * g.dy) : absolute(g.dx) + absolute(g.dy);
    }
    return row;
  }

  /// Sets the top four bits of `found`. Those in `strong` are not yet limited to survivors.
  __forceinline__ void find_survivors(const Real* above, const Real* middle, const Real* below,
                                      const Gradient<Real>* gradients, Survivors& found) const {
    const auto low = static_cast<Real>(Given ? cell_or(thresholds.given, 0, 0, 0) : thresholds.low);
    const auto high = static_cast<Real>(Given ? cell_or(thresholds.given, 0, 1, 0) : thresholds.high);
#pragma unroll
    for (int k = 1; k <= count; ++k) {
      const Real m = middle[k];
      const Real across = absolute(gradients[k].dx);
      const Real t = Real{13573} * across;
      const Real down = Real{32768} * absolute(gradients[k].dy);
      const bool flat = down < t;
      const bool steep = down > multiply_add(Real{65536}, across, t);
      const bool falling = (gradients[k].dx < 0) == (gradients[k].dy < 0);
      const Real before =
          choose(flat, middle[k - 1], choose(steep, above[k], choose(falling, above[k - 1], above[k + 1])));
      const Real after =
          choose(flat, middle[k + 1], choose(steep, below[k], choose(falling, below[k + 1], below[k - 1])));
      const u32 bit = 1U << (31 - count + k);
      set_bit_if(m > low && m > before && (m > after || (m == after && (flat || steep))), bit, found.all);
      set_bit_if(m > high, bit, found.strong);
    }
  }
};

}  // namespace pixlane::kernels
