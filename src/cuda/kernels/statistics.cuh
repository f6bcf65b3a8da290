// histogram, stats, Otsu's level and a percentile's, as src/ops/statistics.hpp defines them. An image has fewer than
// 2^32 pixels, so counts fit 32 bits and sums of squares 64. A thread takes `P` whole pixels at once.
#pragma once

#include "boxes.cuh"
#include "gather.cuh"
#include "measure_parameters.cuh"
#include "output.cuh"
#include "pixels.cuh"
#include "warp.cuh"

namespace pixlane::kernels {

/// A word for each thread.
template <int Threads>
struct ClearWork {
  Tiling tiling;
  WorkWords words;

  __forceinline__ void operator()() const {
    const i64 index = i64{block_index(tiling)} * Threads + threadIdx.x;
    if (index < words.each) words.data[instance_index() * words.each + index] = 0;
  }
};

/// A block counts its tile in shared memory if `Shared`, and then adds that to the image's counts. It counts the levels
/// of `u8`, and finds their bins only then.
template <int Threads, int Height, int P, int Channels, bool Shared, class Source>
struct CountBins {
  Tiling tiling;
  WorkWords totals;
  Binning binning;
  Source source;

  __forceinline__ void operator()() const {
    constexpr bool by_level = same<typename Source::Sample, u8>;
    __shared__ u32 own[by_level ? 256 * Channels : (Shared ? shared_counts : 1)];
    u32* const all = totals.data + instance_index() * totals.each;
    const int used = Shared ? (by_level ? 256 : static_cast<int>(binning.bins)) * Channels : 0;
    for (int i = threadIdx.x; i < used; i += Threads) own[i] = 0;
    Context context;
    source.prepare(context);
    __syncthreads();

    const auto count = [&](const auto& samples) {
#pragma unroll
      for (int k = 0; k < count_of<decltype(samples)>; ++k) {
        const int bin = by_level ? static_cast<int>(samples[k]) : bin_of(samples[k]);
        if (bin >= 0) atomicAdd((Shared ? own : all) + bin * Channels + k % Channels, 1U);
      }
    };
    constexpr int warps = Threads / 32;
    const Area tile = tile_of(tiling);
    const int x = tile.begin / Channels + static_cast<int>(threadIdx.x % 32) * P;
    const int width = tiling.row_samples / Channels;
    int y = tile.y + static_cast<int>(threadIdx.x / 32);
    if (P > 1 && context.aligned() && tile.rows == Height && x + P <= width) {
      // Loads that do not wait for the counting.
      constexpr int batch = Channels == 1 ? 4 : 2;
#pragma unroll 1
      for (; y < tile.y + Height; y += batch * warps) {
        Pack<typename Source::Sample, P * Channels> packs[batch];
#pragma unroll
        for (int k = 0; k < batch; ++k)
          packs[k] = load_pixels<Channels, P, Access::aligned>(source, context, y + k * warps, x);
#pragma unroll
        for (const auto& pack : packs) count(pack);
      }
    }
#pragma unroll 1
    for (; y < tile.y + tile.rows; y += warps) {
      take_pixels<Channels, P>(source, context, y, x, width, count, [&](int, const auto& samples) { count(samples); });
    }
    __syncthreads();
    for (int i = threadIdx.x; i < used; i += Threads) {
      const int bin = by_level ? bin_of(i / Channels) : i / Channels;
      if (bin >= 0 && own[i] != 0) atomicAdd(all + bin * Channels + i % Channels, own[i]);
    }
  }

 private:
  __forceinline__ int bin_of(f64 sample) const {
    if (!(sample >= binning.low && sample < binning.end)) return -1;
    return min(static_cast<int>((sample - binning.low) * binning.scale), static_cast<int>(binning.bins) - 1);
  }
};

/// Its own inverse. It puts the bits of floats in order, with -0 below +0 and NaNs at both ends, and those
/// of `u32` in order as signed integers.
template <class Sample>
__forceinline__ i32 ordered(u32 bits) {
  if constexpr (is_float<Sample>) return bits ^ (static_cast<i32>(bits) >> 31 & 0x7FFFFFFF);
  return same<Sample, u32> ? bits ^ 0x80000000U : bits;
}

/// `Sum` is `u64` or `f64`.
template <class Sum>
struct Totals {
  Sum sum = 0;
  Sum squares = 0;
  /// For floats, a row's first sample and how far its mean is above that. Its `squares` end up around that mean.
  Sum first = 0;
  Sum mean_above = 0;
  i32 least = 0x7FFFFFFF;
  i32 greatest = -0x7FFFFFFF - 1;

  __forceinline__ void add(Sum other_sum, Sum other_squares, i32 other_least, i32 other_greatest) {
    sum += other_sum;
    squares += other_squares;
    least = min(least, other_least);
    greatest = max(greatest, other_greatest);
  }

  __forceinline__ void fold() {
    sum = fold_warp(sum, [](Sum a, Sum b) { return a + b; });
    squares = fold_warp(squares, [](Sum a, Sum b) { return a + b; });
    least = fold_warp(least, [](i32 a, i32 b) { return min(a, b); });
    greatest = fold_warp(greatest, [](i32 a, i32 b) { return max(a, b); });
  }
};

template <int Channels, class Sample, int N, class Sum>
__forceinline__ void add_channel(const Pack<Sample, N>& samples, int channel, Totals<Sum>& totals) {
  if constexpr (is_float<Sum>) {
    const f64 sample = samples[channel];
    const i32 key = ordered<Sample>(samples.word[channel]);
    totals.add(sample, 0, key, key);
    totals.squares = __fma_rn(sample - totals.first, sample - totals.first, totals.squares);
  } else {
    u32 sum = 0;
    u32 narrow_squares = 0;
    u64 squares = 0;
#pragma unroll
    for (int k = channel; k < N; k += Channels) {
      const u32 sample = samples[k] + (same<Sample, i16> ? 32768 : 0);
      sum += sample;
      if constexpr (same<Sample, u8>) {
        narrow_squares += sample * sample;
      } else {
        squares += u64{sample} * sample;
      }
      totals.add(0, 0, sample, sample);
    }
    totals.sum += sum;
    totals.squares += squares + narrow_squares;
  }
}

/// Adds up the lanes' totals of a row.
template <class Sum>
__forceinline__ void finish_row(Totals<Sum>& totals, int width) {
  totals.fold();
  if constexpr (is_float<Sum>) {
    const f64 above_first = totals.sum - width * totals.first;
    totals.mean_above = above_first / width;
    totals.squares -= above_first * above_first / width;
  }
}

/// A warp adds up a row. Floats go a pixel to a lane, which is the order that defines their sum.
template <int Warps, int P, int Channels, class Sum, class Source>
struct TotalRows {
  Tiling tiling;
  WorkWords rows;
  Source source;

  __forceinline__ void operator()() const {
    static_assert(sizeof(Totals<Sum>) == sizeof(RowTotals) && (P == 1 || !is_float<Sum>));
    Context context;
    source.prepare(context);
    const int y = tiling.first_row + static_cast<int>(block_index(tiling) * Warps + threadIdx.x / 32);
    if (y >= tiling.end_row) return;
    Totals<Sum> totals[Channels];
    if constexpr (is_float<Sum>) {
      const auto note = [&](const auto& pixel) {
#pragma unroll
        for (int c = 0; c < Channels; ++c) totals[c].first = pixel[c];
      };
      take_pixels<Channels, 1>(source, context, y, 0, 1, note, [&](int, const auto& pixel) { note(pixel); });
    }
    const auto add = [&](const auto& samples) {
#pragma unroll
      for (int c = 0; c < Channels; ++c) add_channel<Channels>(samples, c, totals[c]);
    };
    const int width = tiling.row_samples / Channels;
    int x = static_cast<int>(threadIdx.x % 32) * P;
    // Loads that do not wait for one another, since there are few warps.
    constexpr int batch = Channels * size_of<Sample> * P > 16 ? 2 : (P > 1 ? 4 : (Channels == 1 ? 24 : 8));
    if (Source::lanes > 1 && context.aligned()) {
      // A batch that is cut short repeats a load past the row's end.
      const auto add_batch = [&](bool is_cut) {
        Pack<Sample, P * Channels> packs[batch];
#pragma unroll
        for (int k = 0; k < batch; ++k) {
          const int at = x + k * 32 * P;
          packs[k] = load_pixels<Channels, P, Access::aligned>(source, context, y, is_cut ? min(at, width - 1) : at);
        }
#pragma unroll
        for (int k = 0; k < batch; ++k) {
          if (!is_cut || x + k * 32 < width) add(packs[k]);
        }
        x += batch * 32 * P;
      };
#pragma unroll 1
      while (x + (batch - 1) * 32 * P + P <= width) add_batch(false);
      if (P == 1 && x < width) add_batch(true);
    }
#pragma unroll 1
    for (; x < width; x += 32 * P) {
      take_pixels<Channels, P>(source, context, y, x, width, add, [&](int, const auto& samples) { add(samples); });
    }
    auto* const to = reinterpret_cast<Totals<Sum>*>(rows.data + instance_index() * rows.each) + i64{y} * Channels;
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      finish_row(totals[c], width);
      if (threadIdx.x % 32 == 0) to[c] = totals[c];
    }
  }

 private:
  using Sample = typename Source::Sample;
};

/// One channel's row of the table, as ops::integer_stats and ops::float_stats give it. `rows_from(y)` gives each thread
/// the totals of one of the rows from `y` on; the whole block calls it together. `Unroll` such calls are in flight at
/// once, and may reach past the last row.
template <class Sample, class Sum, int Threads, int Unroll, class Rows>
__forceinline__ void write_stats(const Rows& rows_from, Extent size, u8* to, int columns) {
  __shared__ f64 terms[is_float<Sum> ? Threads * Unroll : 1];
  __shared__ RowTotals warps[Threads / 32];
  const auto thread = static_cast<int>(threadIdx.x);
  // Gives each row to `term`. What that returns for floats, the lanes of the first warp add up in order.
  const auto each_row = [&](const auto& term) {
    Sum total = 0;
#pragma unroll 1
    for (int first = 0; first < size.height; first += Threads * Unroll) {
      Totals<Sum> rows[Unroll];
#pragma unroll
      for (int k = 0; k < Unroll; ++k) rows[k] = rows_from(first + Threads * k);
      if (is_float<Sum>) __syncthreads();
#pragma unroll
      for (int k = 0; k < Unroll; ++k) {
        if (first + Threads * k + thread >= size.height) continue;
        if constexpr (is_float<Sum>) {
          terms[Threads * k + thread] = term(rows[k]);
        } else {
          total += term(rows[k]);
        }
      }
      if constexpr (is_float<Sum>) {
        __syncthreads();
        const int count = thread < 32 ? min(size.height - first, Threads * Unroll) : 0;
#pragma unroll 8
        for (int y = thread; y < count; y += 32) total += terms[y];
      }
    }
    return total;
  };
  Totals<Sum> all;
  all.sum = each_row([&](const Totals<Sum>& row) {
    all.add(0, is_float<Sum> ? 0 : row.squares, row.least, row.greatest);
    return row.sum;
  });
  all.fold();
  auto* const of_warps = reinterpret_cast<Totals<Sum>*>(warps);
  if (thread % 32 == 0) of_warps[thread / 32] = all;
  __syncthreads();
  all = {};
#pragma unroll
  for (int k = 0; k < Threads / 32; ++k)
    all.add(of_warps[k].sum, of_warps[k].squares, of_warps[k].least, of_warps[k].greatest);
  f64 least = all.least;
  f64 greatest = all.greatest;
  const f64 count = static_cast<f64>(size.height) * size.width;
  f64 sum = static_cast<f64>(all.sum);
  if constexpr (same<Sample, i16>) {
    sum -= 32768 * count;
    least -= 32768;
    greatest -= 32768;
  }
  const f64 mean = sum / count;
  f64 squares = 0;
  if constexpr (is_float<Sum>) {
    const auto sample_of = [](i32 key) -> f64 {
      const u32 bits = ordered<Sample>(key);
      if constexpr (is_float<Sample>) return __uint_as_float(bits);
      return static_cast<Sample>(bits);
    };
    least = sample_of(all.least);
    greatest = sample_of(all.greatest);
    if (least != least || greatest != greatest) least = greatest = least + greatest;
    const f64 width = size.width;
    squares = each_row([&](const Totals<Sum>& row) {
      const f64 apart = (row.first - mean) + row.mean_above;
      return row.squares + width * (apart * apart);
    });
    squares = fold_warp(squares, [](f64 a, f64 b) { return a + b; });
    if (greatest - least == 0 || squares < 0) squares = 0;
  } else {
    const u64 n = static_cast<u64>(size.height) * size.width;
    const u64 level = (all.sum + n / 2) / n;
    const auto rest = static_cast<f64>(static_cast<i64>(all.sum - n * level));
    squares = static_cast<f64>(all.squares - 2 * level * all.sum + n * level * level) - rest * rest / count;
  }
  const f64 cells[6]{count, least, greatest, mean, __dsqrt_rn(squares / count), sum};
#pragma unroll
  for (int k = 0; k < 6; ++k) {
    if (threadIdx.x == k && k < columns) store_cell(to, k, cells[k]);
  }
}

/// A block adds up one channel's rows.
template <int Threads, int Channels, int Columns, class Sample, class Sum>
struct WriteStats {
  Tiling tiling;
  Address address;
  Extent size;
  WorkWords rows;

  __forceinline__ void operator()() const {
    const int channel = tiling.first_row + static_cast<int>(block_index(tiling));
    const auto* const from = reinterpret_cast<const Totals<Sum>*>(rows.data + instance_index() * rows.each) + channel;
    const auto rows_from = [&](int y) {
      return from[i64{min(y + static_cast<int>(threadIdx.x), size.height - 1)} * Channels];
    };
    write_stats<Sample, Sum, Threads, 5>(rows_from, size, row_of(address, channel), Columns);
  }
};

/// A block measures one channel of one box, and each warp some of its rows.
template <int Warps, int Channels, int Columns, bool Corners, class Sum, class Source>
struct BoxStats {
  Tiling tiling;
  Address address;
  BoxParts boxes;
  Source source;

  __forceinline__ void operator()() const {
    using Sample = typename Source::Sample;
    __shared__ RowTotals shared[32 * Warps];
    auto* const totals = reinterpret_cast<Totals<Sum>*>(shared);
    Context context;
    source.prepare(context);
    const Crop crop = found_once<Crop>([&] { return read_crop<Corners>(boxes); });
    context.part = crop.part;
    const int channel = tiling.first_row + static_cast<int>(block_index(tiling));
    const int left = max(crop.x, 0);
    const int top = max(crop.y, 0);
    const Extent size{min(crop.y + crop.size.height, crop.frame.height) - top,
                      min(crop.x + crop.size.width, crop.frame.width) - left};
    if (size.height <= 0 || size.width <= 0) {
      if (threadIdx.x < Columns) store_cell(row_of(address, channel), static_cast<int>(threadIdx.x), 0);
      return;
    }
    const int lane = static_cast<int>(threadIdx.x % 32);
    const auto sample_at = [&](int y, int x) {
      return source.template load<1, Access::scalar>(context, top + y, (left + x) * Channels + channel);
    };
    const auto rows_from = [&](int first) {
      __syncthreads();
      for (int y = first + static_cast<int>(threadIdx.x / 32); y < min(first + 32 * Warps, size.height); y += Warps) {
        Totals<Sum> row;
        if constexpr (is_float<Sum>) row.first = sample_at(y, 0)[0];
        for (int x = lane; x < size.width; x += 32) add_channel<1>(sample_at(y, x), 0, row);
        finish_row(row, size.width);
        if (lane == 0) totals[y - first] = row;
      }
      __syncthreads();
      return totals[min(static_cast<int>(threadIdx.x), size.height - 1 - first)];
    };
    write_stats<Sample, Sum, 32 * Warps, 1>(rows_from, size, row_of(address, channel), Columns);
  }
};

/// A block finds one channel's level. Each thread adds up a run of levels, and then takes one level of the right run.
template <int Threads, int Levels, class Counts>
struct RankLevel {
  Tiling tiling;
  Address address;
  RankRule rule;
  Counts counts;

  __forceinline__ void operator()() const {
    constexpr int each = Levels / Threads;
    const Context context{};
    const int channel = tiling.first_row + static_cast<int>(block_index(tiling));
    const auto count_at = [&](int level) -> u32 { return small_sample(counts, context, level, channel); };
    const int first = static_cast<int>(threadIdx.x) * each;
    u32 own = 0;
#pragma unroll 16
    for (int level = first; level < first + each; ++level) own += count_at(level);
    const auto [before, all] = block_prefix<Threads>(own);

    const f64 count = cell_or(rule.counts, rule.counts_by_channel != 0 ? channel : 0, 5, all);
    const f64 percent = cell_or(rule.given_percent, 0, 0, rule.percent);
    const f64 share = percent > 0 ? min(percent, 100.0) / 100 : 0;
    const bool wants_last = count == 0 || (rule.last_is_nan != 0 && count_at(Levels - 1) > 0);
    const f64 after = wants_last ? 0 : count - 1 - static_cast<f64>(static_cast<i64>((count - 1) * share));
    const u32 wanted = all - 1 - static_cast<u32>(cell_or(rule.earlier, channel, 1, after));
    static_assert(each <= Threads);
    __shared__ u32 run[2];
    if (wanted >= before && wanted - before < own) {
      run[0] = first;
      run[1] = before;
    }
    __syncthreads();
    const int level = static_cast<int>(run[0] + threadIdx.x);
    const u32 at_level = threadIdx.x < each ? count_at(level) : 0;
    const auto [earlier, in_run] = block_prefix<Threads>(at_level);
    const u32 through = run[1] + earlier + at_level;
    if (wanted >= through || through - wanted > at_level) return;
    store_cell(row_of(address, channel), 0, count == 0 ? __uint_as_float(0x7FC00000U) : level);
    store_cell(row_of(address, channel), 1, through - 1 - wanted);
  }
};

/// A block finds one channel's level, and each of its threads tries a run of levels.
template <int Threads, int Levels, class Counts, class Out>
struct OtsuLevel {
  Counts counts;
  Out output;

  __forceinline__ void operator()() const {
    constexpr int each = Levels / Threads;
    __shared__ f64 scores[Threads / 32];
    __shared__ int levels[Threads / 32];
    alignas(16) __shared__ typename Out::Sample result[1];
    Context context = output.prepare();
    const Area tile = tile_of(output.tiling);
    const int first = static_cast<int>(threadIdx.x) * each;
    const auto count_at = [&](int level) -> u64 {
      return counts.template load<1, Access::scalar>(context, level, tile.begin)[0];
    };
    u64 own_count = 0;
    u64 own_sum = 0;
    for (int level = first; level < first + each; ++level) {
      own_count += count_at(level);
      own_sum += count_at(level) * level;
    }
    auto [below, all] = block_prefix<Threads>(own_count);
    auto [sum_below, sum] = block_prefix<Threads>(own_sum);
    f64 best_score = 0;
    int best = 0;
    for (int level = first; level < first + each; ++level) {
      const u64 count = count_at(level);
      below += count;
      sum_below += count * level;
      if (count == 0 || below == all) continue;
      const auto n0 = static_cast<f64>(below);
      const auto n1 = static_cast<f64>(all - below);
      const f64 apart = static_cast<f64>(sum_below) / n0 - static_cast<f64>(sum - sum_below) / n1;
      if (const f64 score = (n0 * n1) * (apart * apart); score > best_score) {
        best_score = score;
        best = level;
      }
    }
    keep_best(best_score, best);
    if (threadIdx.x % 32 == 0) {
      scores[threadIdx.x / 32] = best_score;
      levels[threadIdx.x / 32] = best;
    }
    __syncthreads();
    best_score = scores[threadIdx.x % (Threads / 32)];
    best = levels[threadIdx.x % (Threads / 32)];
    keep_best(best_score, best);
    if (threadIdx.x == 0) result[0] = best;
    __syncthreads();
    context.shared = {result, 1, tile.y, tile.begin};
    output.template store_tile<Threads>(context, tile);
  }

 private:
  __forceinline__ static void keep_best(f64& score, int& level) {
    const f64 best = fold_warp(score, [](f64 a, f64 b) { return max(a, b); });
    level = fold_warp(score == best ? level : Levels, [](int a, int b) { return min(a, b); });
    score = best;
  }
};

}  // namespace pixlane::kernels
