// Large medians and the bilateral filter, as ops/denoising.hpp defines them. A thread has one column of `Rows` rows, so
// that each sample it reads from shared memory serves several results. The input passes through shared memory as many
// rows at a time as fit.
#pragma once

#include "output.cuh"
#include "ranks.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

/// The input under a tile that is `Width` samples wide.
template <int Threads, int Width, class In>
class WindowRows {
 public:
  using Sample = typename In::Sample;

  __forceinline__ WindowRows(const In& input, const Area& area, int radius)
      : input_(input),
        context_(input.prepare()),
        needed_(grown(area, {radius, radius, radius, radius}, In::channels)),
        pad_(round_up(radius * In::channels, lanes_of<Sample>)),
        origin_(area.begin - pad_) {}

  /// Calls `visit(y, row)` for each, counted from the top of the halo. `row` is at the tile's first column. All threads
  /// of the block must call it.
  template <class Visit>
  __forceinline__ void for_each(const Visit& visit) {
    Sample* const tile = shared_tile();
    const int pitch = Width + 2 * pad_;
    const int at_once = tile_samples / pitch;
#pragma unroll 1
    for (int done = 0; done < needed_.rows; done += at_once) {
      const Area part{needed_.y + done, min(at_once, needed_.rows - done), needed_.begin, needed_.end};
      if (!is_loaded_) {
        __syncthreads();
        input_.template load_tile<Threads, 2>(context_, part, tile, origin_, pitch, input_.constant());
        __syncthreads();
      }
      is_loaded_ = needed_.rows <= at_once;
#pragma unroll 1
      for (int y = 0; y < part.rows; ++y) visit(done + y, tile + y * pitch + pad_);
    }
  }

 private:
  /// Holds five of the widest rows. More would mean fewer loads, and fewer blocks at once.
  static constexpr int tile_samples = 24 * 1024 / size_of<Sample>;

  /// One for all instances of `for_each`.
  __forceinline__ static Sample* shared_tile() {
    alignas(16) __shared__ Sample tile[tile_samples];
    return tile;
  }

  const In& input_;
  Context context_;
  Area needed_;
  int pad_;
  int origin_;
  bool is_loaded_ = false;
};

template <int Threads, class Out, class Sample>
__forceinline__ void store_results(const Out& output, const Area& area, const Sample* results, int pitch) {
  Context context = output.prepare();
  __syncthreads();
  context.shared = {results, pitch, area.y, area.begin};
  output.template store_tile<Threads>(context, area);
}

/// For windows too large for ranked_median.cuh. It finds the bits of each median from the highest down, by counting the
/// samples below each guess.
template <int Threads, int Rows, class In, class Out>
struct LargeMedian {
  i64 radius;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    using Sample = typename In::Sample;
    constexpr u32 top = 1U << 31;
    __shared__ Sample results[Rows * Threads];
    const Area area = tile_of(output.tiling);
    const auto reach = static_cast<int>(radius);
    const int side = 2 * reach + 1;
    WindowRows<Threads, Threads, In> rows(input, area, reach);
    u32 medians[Rows] = {};
#pragma unroll 1
    for (u32 bit = 1U << (8 * size_of<Sample> - 1); bit > 0; bit /= 2) {
      int below[Rows] = {};
      rows.for_each([&](int y, const Sample* row) {
        // No key is below 0, which leaves out a row that is beyond the window.
        u32 guesses[Rows];
#pragma unroll
        for (int r = 0; r < Rows; ++r) guesses[r] = inside(y - r, side) ? medians[r] | bit : 0;
#pragma unroll 4
        for (int dx = -reach; dx <= reach; ++dx) {
          const Sample sample = row[static_cast<int>(threadIdx.x) + dx * In::channels];
          const u32 key =
              is_float<Sample> ? key_of<NotANumber::highest>(__float_as_uint(sample)) ^ top : static_cast<u32>(sample);
#pragma unroll
          for (int r = 0; r < Rows; ++r) below[r] += key < guesses[r] ? 1 : 0;
        }
      });
#pragma unroll
      for (int r = 0; r < Rows; ++r) medians[r] |= below[r] <= side * side / 2 ? bit : 0;
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      results[r * Threads + threadIdx.x] = is_float<Sample>
                                               ? static_cast<Sample>(__uint_as_float(flipped(medians[r] ^ top)))
                                               : static_cast<Sample>(medians[r]);
    }
    store_results<Threads>(output, area, results, Threads);
  }
};

/// The same for `u8`, by Huang's method: a thread keeps the histogram of its window while it walks down the tile. A
/// count has `Bits`, and the words of a thread's counts are all in one bank of shared memory.
template <int Bits, int Threads, int Rows, class In, class Out>
struct SlidingMedian {
  i64 radius;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    __shared__ u32 counts[words * Threads];
    alignas(16) __shared__ u8 tiles[2 * tile_bytes];
    __shared__ u8 results[Rows * Threads];
    const Area area = tile_of(output.tiling);
    const auto reach = static_cast<int>(radius);
    const int side = 2 * reach + 1;
    const Area needed = grown(area, {reach, reach, reach, reach}, In::channels);
    const int pad = round_up(reach * In::channels, 16);
    const int pitch = Threads + 2 * pad;
    const int at_once = tile_bytes / pitch;
    const Context context = input.prepare();
    u32* const own = counts + threadIdx.x;
#pragma unroll 8
    for (int k = 0; k < words; ++k) own[k * Threads] = 0;
    // The 16 levels from `floor` on hold the median, and so many samples are below them.
    u32 floor = 128;
    int below = 0;
    const auto take = [&](u32 level, int sign) {
      atomicAdd(own + level / per_word * Threads, static_cast<u32>(sign) << level % per_word * Bits);
      if (level < floor) below += sign;
    };
#pragma unroll 1
    for (int first = 0; first < needed.rows; first += at_once) {
      // The rows that come into the window, and those that leave it.
      const int end = min(first + at_once, needed.rows);
      __syncthreads();
#pragma unroll 1
      for (int back = 0; back < (end > side ? 2 : 1); ++back) {
        const int top = max(first, back * side);
        input.template load_tile<Threads, 2>(
            context, {needed.y + top - back * side, end - top, needed.begin, needed.end},
            tiles + back * tile_bytes + (top - first) * pitch, area.begin - pad, pitch, input.constant());
      }
      __syncthreads();
      if (area.begin + static_cast<int>(threadIdx.x) >= area.end) continue;
#pragma unroll 1
      for (int y = first; y < end; ++y) {
        const u8* const row = tiles + ((y - first) * pitch + pad - reach * In::channels + threadIdx.x);
        if (y < side) {
#pragma unroll 4
          for (int x = 0; x < side; ++x) take(row[x * In::channels], 1);
        } else {
#pragma unroll 4
          for (int x = 0; x < side; ++x) {
            take(row[tile_bytes + x * In::channels], -1);
            take(row[x * In::channels], 1);
          }
        }
        if (y >= side - 1)
          results[(y - (side - 1)) * Threads + threadIdx.x] = level_of(side * side / 2, own, floor, below);
      }
    }
    store_results<Threads>(output, area, results, Threads);
  }

 private:
  static constexpr int per_word = 32 / Bits;
  static constexpr int words = 256 / per_word;
  /// Holds three of the widest rows.
  static constexpr int tile_bytes = 3 * (Threads + 1024);

  /// Each count plus those before it in the word. A whole window fits a count.
  __forceinline__ static u32 running(u32 word) { return word * (Bits == 8 ? 0x01010101U : 0x10001U); }
  __forceinline__ static int total_of(u32 word) { return static_cast<int>(running(word) >> (32 - Bits)); }

  /// The level with `rank` samples before it. It moves `floor` and `below` along.
  __forceinline__ static u8 level_of(int rank, const u32* counts, u32& floor, int& below) {
    constexpr int group = 16 / per_word;
    u32 held[group];
    const auto load = [&] {
      u32 all = 0;
#pragma unroll
      for (int k = 0; k < group; ++k) all += held[k] = counts[(floor / per_word + k) * Threads];
      return total_of(all);
    };
#pragma unroll 1
    for (;;) {
      const bool goes_down = below > rank;
      if (goes_down) floor -= 16;
      const int within = load();
      if (goes_down) below -= within;
      if (below > rank) continue;
      if (below + within > rank) break;
      below += within;
      floor += 16;
    }
    u32 level = floor;
    int rest = rank - below;
    u32 word = held[0];
#pragma unroll
    for (int k = 1, before = 0; k < group; ++k) {
      before += total_of(held[k - 1]);
      if (before > rank - below) continue;
      level += per_word;
      rest = rank - below - before;
      word = held[k];
    }
#pragma unroll
    for (int k = 0; k + 1 < per_word; ++k)
      level += static_cast<int>(running(word) >> k * Bits & ((1 << Bits) - 1)) <= rest ? 1 : 0;
    return static_cast<u8>(level);
  }
};

/// A thread's column is one of pixels.
template <int Threads, int Rows, class In, class Out>
struct Bilateral {
  BilateralShape shape;
  /// If not null, the shape's `color` is there instead.
  Address given;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    using Sample = typename In::Sample;
    constexpr int channels = In::channels;
    __shared__ Sample results[Rows * Threads * channels];
    const Area area = tile_of(output.tiling);
    const int radius = shape.radius;
    const int first = static_cast<int>(threadIdx.x) * channels;
    const f32 color = given.data != nullptr ? load_sample<f32>(row_of(given, 0)) : shape.color;
    WindowRows<Threads, Threads * channels, In> rows(input, area, radius);
    f32 own[Rows][channels] = {};
    rows.for_each([&](int y, const Sample* row) {
#pragma unroll
      for (int i = 0; i < Rows * channels; ++i) {
        if (y - radius == i / channels) own[i / channels][i % channels] = row[first + i % channels];
      }
    });
    f32 sums[Rows][channels];
    f32 totals[Rows];
#pragma unroll
    for (int i = 0; i < Rows * channels; ++i) {
      sums[i / channels][i % channels] = own[i / channels][i % channels];
      totals[i / channels] = 1;
    }
    rows.for_each([&](int y, const Sample* row) {
#pragma unroll 1
      for (int dx = -radius; dx <= radius; ++dx) {
        f32 pixel[channels];
#pragma unroll
        for (int c = 0; c < channels; ++c) pixel[c] = row[first + dx * channels + c];
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
          const int square = dx * dx + (y - radius - r) * (y - radius - r);
          if (!inside(square - 1, radius * radius)) continue;
          f32 distance = absolute(pixel[0] - own[r][0]);
#pragma unroll
          for (int c = 1; c < channels; ++c) distance += absolute(pixel[c] - own[r][c]);
          const f32 weight =
              power_of_two(multiply_add(distance * distance, color, static_cast<f32>(square) * shape.space));
#pragma unroll
          for (int c = 0; c < channels; ++c) sums[r][c] = multiply_add(weight, pixel[c], sums[r][c]);
          totals[r] += weight;
        }
      }
    });
#pragma unroll
    for (int i = 0; i < Rows * channels; ++i) {
      const int r = i / channels;
      results[r * Threads * channels + first + i % channels] = saturate<Sample>(sums[r][i % channels] / totals[r]);
    }
    store_results<Threads>(output, area, results, Threads * channels);
  }

 private:
  __forceinline__ f32 power_of_two(f32 power) const {
    const f32 t = power > shape.least_power ? power : shape.least_power;
    const f32 shifted = t + 0x1.8p23F;
    const f32 rest = t - (shifted - 0x1.8p23F);
    f32 sum = shape.series[0];
#pragma unroll
    for (int k = 1; k < 5; ++k) sum = multiply_add(sum, rest, shape.series[k]);
    return __uint_as_float(__float_as_uint(sum) + (__float_as_uint(shifted) << 23));
  }
};

}  // namespace pixlane::kernels
