// Extremes under masks of any size and shape. A thread has four samples of `Rows` rows at a time. It goes down their
// columns through the cache, and then along the rows through shared memory, by steps that the host has listed.
#pragma once

#include "finish.cuh"
#include "output.cuh"
#include "ranks.cuh"
#include "window_parameters.cuh"

namespace pixlane::kernels {

// A fold has the type `Held` in which it works, and turns samples into that and back.

template <class T, bool Greatest, class HeldType>
struct ExtremeFold {
  using Held = HeldType;
  using Four = Pack<Held, 4>;
  u64 unused;

  __forceinline__ static Four empty() {
    constexpr u32 sign = is_float<T> ? 0x80000000U : (same<T, i16> ? 0x8000 : 0);
    return make_pack<Held, 4>([](int) { return Greatest ? +sign : ~sign; });
  }

  __forceinline__ static Four held(const Pack<T, 4>& samples) {
    if constexpr (same<T, u8>) {
      return {{__byte_perm(samples.word[0], 0, 0x4140), __byte_perm(samples.word[0], 0, 0x4342)}};
    } else if constexpr (size_of<T> == 2) {
      return {{samples.word[0], samples.word[1]}};
    } else {
      return make_pack<Held, 4>(
          [&](int k) { return key_of < Greatest ? NotANumber::highest : NotANumber::lowest > (samples.word[k]); });
    }
  }

  __forceinline__ static void take(Four& into, const Four& more) {
#pragma unroll
    for (int k = 0; k < Four::words; ++k) into.word[k] = extreme_lanes<T, Greatest>(into.word[k], more.word[k]);
  }

  __forceinline__ Pack<T, 4> finished(const Four& result) const {
    if constexpr (same<T, u8>) {
      return {{__byte_perm(result.word[0], result.word[1], 0x6420)}};
    } else if constexpr (size_of<T> == 2) {
      return {{result.word[0], result.word[1]}};
    } else {
      return make_pack<T, 4>([&](int k) { return __uint_as_float(flipped(result.word[k])); });
    }
  }
};

template <int Threads, int Rows, class Fold, class In, class Out>
struct Sliding {
  Slides slides;
  Fold fold;
  In input;
  Out output;

  __forceinline__ void operator()() const {
    alignas(16) __shared__ Held shared[Rows * pitch];
    Area area = tile_of(output.tiling);
    area.end = min(area.end, area.begin + 4 * Threads - 2 * slides.lead);
    const Column column = column_at(area);
    Context context = output.prepare();
#pragma unroll 1
    for (int y = area.y; y < area.y + area.rows; y += Rows) {
      Four columns[Rows];
      Four results[Rows];
#pragma unroll
      for (int r = 0; r < Rows; ++r) columns[r] = results[r] = Fold::empty();
#pragma unroll 1
      for (const Slide* step = slides.steps; step != slides.steps + slides.count; ++step) {
        run(*step, column, y, shared, columns, results);
      }
      auto* const finished = reinterpret_cast<Sample*>(shared);
      __syncthreads();
#pragma unroll
      for (int r = 0; r < Rows; ++r) store_pack(finished + r * pitch + 4 * threadIdx.x, fold.finished(results[r]));
      __syncthreads();
      context.shared = {finished, pitch, y, area.begin};
      output.template store_tile<Threads>(context, {y, min(Rows, area.y + area.rows - y), area.begin, area.end});
    }
  }

 private:
  using Sample = typename In::Sample;
  using Held = typename Fold::Held;
  using Four = typename Fold::Four;
  static constexpr int pitch = 4 * Threads + 16;

  /// Where a thread's four samples are in each row.
  struct Column {
    Context context;
    /// The rows that the tile needs end here. Those after them may not be in memory.
    int end_row;
    bool is_whole;
    int i[4];
  };

  __forceinline__ Column column_at(const Area& area) const {
    Column column{input.prepare(), area.y + area.rows - slides.top + slides.height - 1};
    // Threads whose columns nobody reads repeat the last that somebody does.
    const int first =
        min(area.begin - slides.lead + 4 * static_cast<int>(threadIdx.x), (area.end + slides.lead - 1) & -4);
    const int margin = column.context.aligned() ? 0 : 4;
    column.is_whole = first >= margin && first + 4 + margin <= input.padding.size.width * In::channels;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const auto from = input.origin_of(0, first + k);
      column.i[k] = from.is_constant ? -1 : from.i;
    }
    return column;
  }

  template <int Count>
  __forceinline__ void load_rows(const Column& column, int first, Pack<Sample, 4> (&rows)[Count]) const {
    const int height = input.padding.size.height;
    const auto fill = make_pack<Sample, 4>([&](int) { return input.constant(); });
    int y[Count];
#pragma unroll
    for (int r = 0; r < Count; ++r) y[r] = min(first + r, column.end_row - 1);
    const bool is_inside = first >= 0 && first + Count <= height;
    if (!is_inside) {
#pragma unroll
      for (int r = 0; r < Count; ++r) y[r] = border_index(y[r], height, input.padding.border);
    }
    const auto each = [&](const auto& load) {
#pragma unroll
      for (int r = 0; r < Count; ++r) rows[r] = load(y[r]);
    };
    const auto& source = input.source;
    if (column.is_whole && column.context.aligned()) {
      each([&](int row) { return source.template load<4, Access::aligned>(column.context, row, column.i[0]); });
    } else if (column.is_whole) {
      each([&](int row) { return source.template load<4, Access::shifted>(column.context, row, column.i[0]); });
    } else {
      each([&](int row) {
        return make_pack<Sample, 4>([&](int k) {
          return input.at(column.context, {row, max(column.i[k], 0), column.i[k] < 0}, input.constant());
        });
      });
    }
    if (is_inside || input.padding.border != Border::constant) return;
#pragma unroll
    for (int r = 0; r < Count; ++r) rows[r] = choose(inside(first + r, height), rows[r], fill);
  }

  __forceinline__ void take_rows(const Column& column, int first, int count, Four& into) const {
    constexpr int batch = 8;
#pragma unroll 1
    for (int y = 0; y < count; y += batch) {
      Pack<Sample, 4> rows[batch];
      load_rows(column, first + y, rows);
#pragma unroll
      for (int r = 0; r < batch; ++r) {
        if (y + r < count) Fold::take(into, Fold::held(rows[r]));
      }
    }
  }

  /// Takes `count` rows from `first + r` on into column `r`.
  __forceinline__ void take_windows(const Column& column, int first, int count, Four (&columns)[Rows]) const {
    Pack<Sample, 4> rows[Rows];
    if (count < Rows) {
#pragma unroll 1
      for (int y = 0; y < count; ++y) {
        load_rows(column, first + y, rows);
#pragma unroll
        for (int r = 0; r < Rows; ++r) Fold::take(columns[r], Fold::held(rows[r]));
      }
      return;
    }
    // All of the windows hold the rows in the middle, as in van Herk's method.
    Four upper = Fold::empty();
    take_rows(column, first + Rows, count - Rows, upper);
    load_rows(column, first, rows);
#pragma unroll
    for (int r = Rows - 1; r >= 0; --r) {
      Fold::take(upper, Fold::held(rows[r]));
      Fold::take(columns[r], upper);
    }
    Four lower = Fold::empty();
    load_rows(column, first + count - 1, rows);
#pragma unroll
    for (int r = 1; r < Rows; ++r) {
      Fold::take(lower, Fold::held(rows[r]));
      Fold::take(columns[r], lower);
    }
  }

  __forceinline__ void run(const Slide step, const Column& column, int y, Held* shared, Four (&columns)[Rows],
                           Four (&results)[Rows]) const {
    const auto take_published = [&](Four(&into)[Rows]) {
#pragma unroll 1
      for (int k = 0; k < step.count; ++k) {
        const int offset = step.first + k * step.apart;
        const Held* const from = shared + min(4 * static_cast<int>(threadIdx.x), 4 * Threads - offset / 4 * 4) + offset;
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
          if (offset % 4 == 0) Fold::take(into[r], load_pack<Held, 4, Access::aligned>(from + r * pitch));
        }
#pragma unroll
        for (int r = 0; r < Rows; ++r) {
          if (offset % 4 != 0) Fold::take(into[r], load_pack<Held, 4, Access::shifted>(from + r * pitch));
        }
      }
    };
    if (step.kind == Slide::take) return take_published(results);
    if (step.kind == Slide::publish) {
      __syncthreads();
#pragma unroll
      for (int r = 0; r < Rows; ++r) store_pack(shared + r * pitch + 4 * threadIdx.x, columns[r]);
      __syncthreads();
    } else {
      if (step.kind == Slide::rows) return take_windows(column, y - slides.top + step.first, step.count, columns);
#pragma unroll
      for (int r = 0; r < Rows; ++r) columns[r] = Fold::empty();
    }
  }
};

/// The source of ops::Exceeds, worked in the type `Work`.
template <class Work, class A, class B>
struct Exceeds {
  using Sample = u8;
  static constexpr int lanes = least(A::lanes, B::lanes);
  Work margin;
  u32 if_not;
  int box_size;
  /// `box_size * 2^-22`.
  f32 reach;
  A first;
  B second;

  __forceinline__ void prepare(Context& context) const {
    first.prepare(context);
    second.prepare(context);
  }

  template <int N, Access How>
  __forceinline__ Pack<u8, N> load(const Context& context, int y, int i) const {
    const auto a = first.template load<N, How>(context, y, i);
    const auto b = second.template load<N, How>(context, y, i);
    auto pack = make_pack<u8, N>([&](int k) { return difference(a[k], b[k]) > margin ? 255 : 0; });
#pragma unroll
    for (u32& word : pack.word) word ^= if_not;
    return pack;
  }

 private:
  __forceinline__ Work difference(Work sample, Work mean) const {
    if constexpr (is_float<Work>) {
      const bool is_close = box_size > 0 && sample != mean && absolute(sample - mean) <= absolute(mean) * reach;
      if (is_close && mean == repeated_sum(repeated_sum(sample)) / static_cast<f32>(box_size * box_size)) return 0;
    }
    return sample - mean;
  }

  __forceinline__ f32 repeated_sum(f32 term) const {
    f32 sum = term;
#pragma unroll 1
    for (int i = 1; i < box_size; ++i) sum += term;
    return sum;
  }
};

}  // namespace pixlane::kernels
