// Boxes on integers in one launch, in a time that hardly grows with their size. A thread walks down four samples of the
// rows with their running sums. Every nine rows, a warp takes each row of those sums and turns it into prefix sums, two
// of which give a window's. Sums wrap on the way, and end within 32 bits.
#pragma once

#include "finish.cuh"
#include "output.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// A window's sum is the prefix sum `after` samples on, less that `before` samples back. `Phase` is `after` modulo 4,
/// and `BackPhase` the same of `-before`.
template <int Phase, int BackPhase, class Finish, class In, class Out>
struct RunningBox {
  BoxReach reach;
  Finish finish;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ u32 shared[rows * pitch];
    Area area = tile_of(output.tiling);
    area.end = min(area.end, area.begin + width - 2 * reach.lead);
    const Column column = column_at(area);
    Context context = output.prepare();
    const int top = area.y - reach.top;
    Pack<u32, 4> sums{};
    Four lost{};
    // The rows above the tile's first only gain. They come in whole batches, of which the first may start too high.
#pragma unroll 1
    for (int y = -round_up(reach.height - 1, 2 * rows); y < area.rows; y += y < 0 ? 2 * rows : rows) {
      Four both[2 * rows];
      load_rows(column, top + y + reach.height - 1, top + y + (y < 0 ? reach.height - 1 + rows : 0), both);
      if (y + reach.height <= 0) {
#pragma unroll
        for (int r = 0; r < 2 * rows; ++r) both[r] = choose(y + r + reach.height > 0, both[r], Four{});
      }
      if (y < 0) {
#pragma unroll
        for (int k = 0; k < 8 * rows; ++k) sums.word[k % 4] += sample_of(both[k / 4], k % 4);
        continue;
      }
      __syncthreads();
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        sums = make_pack<u32, 4>([&](int k) { return sums[k] + sample_of(both[r], k) - sample_of(lost, k); });
        store_pack(shared + r * pitch + 4 * threadIdx.x, sums);
        lost = both[rows + r];
      }
      __syncthreads();
      u32* const row = shared + threadIdx.x / 32 * pitch;
      add_border(area, row + reach.lead - area.begin);
      along_row(row);
      __syncthreads();
      context.shared = {shared, pitch * 4 / size_of<Sample>, area.y + y, area.begin};
      // The stores take a power of two of threads.
      if (threadIdx.x < 256)
        output.template store_tile<256>(context, {area.y + y, min(rows, area.rows - y), area.begin, area.end});
    }
  }

 private:
  using Sample = typename In::Sample;
  using Four = Pack<Sample, 4>;
  static constexpr int channels = In::channels;
  static constexpr int rows = running_box_rows;
  /// A lane's part of a row holds whole pixels, and spreads the lanes over all banks.
  static constexpr int part = 4 * rows;
  static constexpr int width = 32 * part;
  /// The last lane reads on past the row.
  static constexpr int pitch = width + part + 4;

  /// Where a thread's four samples are in each row.
  struct Column {
    Context context;
    /// The rows that the tile needs. Others may not be in memory.
    RowRange needed;
    int first;
    /// How many of them are in the image, or 0 if one load can take all.
    int singles;
  };

  /// The compiler would take a byte out by a shift and a mask.
  __forceinline__ static u32 sample_of(const Four& four, int k) {
    return same<Sample, u8> ? __byte_perm(four.word[0], 0, 0x4440 + k) : four[k];
  }

  /// A column beyond the image has the sums of the one that it stands for. `sums` is at the image's first.
  __forceinline__ void add_border(const Area& area, u32* sums) const {
    const int samples = input.padding.size.width * channels;
    const int before = max(reach.before - channels - area.begin, 0);
#pragma unroll 1
    for (auto k = static_cast<int>(threadIdx.x % 32); k < before + max(area.end + reach.after - samples, 0); k += 32) {
      const int i = k < before ? k - before : samples + k - before;
      const auto from = input.origin_of(0, i);
      sums[i] = from.is_constant ? static_cast<u32>(input.constant()) * reach.height : sums[from.i];
    }
    __syncwarp(~0U);
  }

  /// Leaves the results at the start of the row.
  __forceinline__ void along_row(u32* row) const {
    const auto lane = static_cast<int>(threadIdx.x % 32);
    auto own = load_pack<u32, part, Access::aligned>(row + lane * part);
#pragma unroll
    for (int k = channels; k < part; ++k) own.word[k] += own.word[k - channels];
    u32 earlier[channels];
#pragma unroll
    for (int c = 0; c < channels; ++c) {
      u32 total = own.word[part - channels + c];
#pragma unroll
      for (int back = 1; back < 32; back *= 2) {
        const u32 other = __shfl_sync(~0U, total, max(lane - back, 0));
        total += lane >= back ? other : 0;
      }
      earlier[c] = total - own.word[part - channels + c];
    }
    store_pack(row + lane * part, make_pack<u32, part>([&](int k) { return own.word[k] + earlier[k % channels]; }));
    __syncwarp(~0U);

    const int first = min(lane, (width - 2 * reach.lead - 1) / part) * part;
    const u32* const centre = row + reach.lead + first;
    const auto results = finished(centre + reach.after - Phase, centre - reach.before - BackPhase);
    __syncwarp(~0U);
    store_pack(reinterpret_cast<Sample*>(row) + lane * part, results);
  }

  __forceinline__ Pack<Sample, part> finished(const u32* ends, const u32* starts) const {
    const auto after = load_pack<u32, part + round_up(Phase, 4), Access::aligned>(ends);
    const auto before = load_pack<u32, part + round_up(BackPhase, 4), Access::aligned>(starts);
    return finish.template pack<part>([&](int k) { return after[Phase + k] - before[BackPhase + k] + finish.start(); });
  }

  __forceinline__ Column column_at(const Area& area) const {
    Column column{input.prepare(), {area.y - reach.top, area.y + area.rows - reach.top + reach.height - 1}};
    const int samples = input.padding.size.width * channels;
    // Threads whose columns are beyond the image or the halo repeat the nearest that are not.
    column.first = min(max(area.begin - reach.lead + 4 * static_cast<int>(threadIdx.x), 0),
                       (min(area.end + reach.after, samples) - 1) & -4);
    const int margin = column.context.aligned() ? 0 : 4;
    column.singles =
        column.first >= margin && column.first + 4 + margin <= samples ? 0 : min(samples - column.first, 4);
    return column;
  }

  /// Loads nine rows from `first` on, and nine from `second` on.
  __forceinline__ void load_rows(const Column& column, int first, int second, Four (&to)[2 * rows]) const {
    const int height = input.padding.size.height;
    const auto row = [&](int r) { return r < rows ? first + r : second + r - rows; };
    const u8* const start = sample_at<Sample>(row_of(input.source.address, 0), column.first);
    const int wanted = min(max(row(static_cast<int>(threadIdx.x % 32)), column.needed.begin), column.needed.end - 1);
    const auto own = static_cast<u32>(border_index(wanted, height, input.padding.border));
    u32 y[2 * rows];
#pragma unroll
    for (int r = 0; r < 2 * rows; ++r) y[r] = __shfl_sync(~0U, own, r);
    const auto from = [&](int r) { return start + y[r] * input.source.address.stride; };
    if (column.singles == 0 && column.context.aligned()) {
#pragma unroll
      for (int r = 0; r < 2 * rows; ++r) to[r] = load_pack<Sample, 4, Access::aligned>(from(r));
    } else if (column.singles == 0) {
#pragma unroll
      for (int r = 0; r < 2 * rows; ++r) to[r] = load_pack<Sample, 4, Access::shifted>(from(r));
    } else {
#pragma unroll
      for (int r = 0; r < 2 * rows; ++r) {
        to[r] = make_pack<Sample, 4>([&](int k) {
          const u8* const bytes = from(r) + min(k, column.singles - 1) * size_of<Sample>;
          return same<Sample, u8> ? bytes[0] : bytes[0] | bytes[size_of<Sample> - 1] << 8;
        });
      }
    }
    if (input.padding.border != Border::constant || (min(first, second) >= 0 && max(first, second) + rows <= height))
      return;
    const auto fill = make_pack<Sample, 4>([&](int) { return input.constant(); });
#pragma unroll
    for (int r = 0; r < 2 * rows; ++r) to[r] = choose(inside(row(r), height), to[r], fill);
  }
};

}  // namespace pixlane::kernels
