// The reductions over frames of ops/stacks.hpp. Each is a source, which gives the result in the launch of the last
// frames. Earlier launches call its `keep`. Work memory has a rule's `Total` for each sample, or else a row of samples
// for each frame, one after another in each of its own rows.
#pragma once

#include "networks.cuh"
#include "spans.cuh"

namespace pixlane::kernels {

template <class Reduction>
struct KeepFrames {
  Tiling tiling;
  Reduction reduction;

  __forceinline__ void operator()() const {
    Context context;
    reduction.prepare(context);
    take_row_of_warp<Reduction::lanes>(tiling, context, [&](int y, auto span) { reduction.keep(context, y, span); });
  }
};

template <class T, bool Greatest>
struct ExtremeRule {
  using Total = T;
  u64 unused;

  __forceinline__ static Total start(T first) { return first; }
  __forceinline__ static void add(Total& total, T sample, int /*frame*/) {
    if constexpr (is_float<T>) {
      total = float_extreme<Greatest>(total, sample);
    } else {
      total = static_cast<T>(Greatest ? max(i32{total}, i32{sample}) : min(i32{total}, i32{sample}));
    }
  }
  __forceinline__ T result(Total total, int /*frames*/) const { return total; }
};

template <class T>
struct ArgmaxRule {
  struct Total {
    decltype(T{} + 0) best;
    i32 index;
  };
  u64 unused;

  __forceinline__ static Total start(T first) { return {first, 0}; }
  __forceinline__ static void add(Total& total, T sample, int frame) {
    if (!(sample <= total.best) && total.best == total.best) total = {sample, frame};
  }
  __forceinline__ i32 result(const Total& total, int /*frames*/) const { return total.index; }
};

/// `Sum` is `i64` for integers, whose sums are then what `f64` would give, and quicker on most cards.
template <class T, class Sum>
struct DeviationRule {
  struct Total {
    Sum sum;
    Sum squares;
    Sum first;
  };
  f64 scale;

  __forceinline__ static Total start(T first) { return {0, 0, is_float<T> ? static_cast<Sum>(first) : 0}; }
  __forceinline__ static void add(Total& total, T sample, int /*frame*/) {
    const Sum apart = is_float<T> ? static_cast<Sum>(sample) - total.first : static_cast<Sum>(sample);
    total.sum += apart;
    total.squares += apart * apart;
  }
  __forceinline__ f32 result(const Total& total, int frames) const {
    const auto sum = static_cast<f64>(total.sum);
    const f64 spread = static_cast<f64>(total.squares) * frames - sum * sum;
    return __fsqrt_rn(static_cast<f32>((spread < 0 ? 0 : spread) * scale));
  }
};

/// `Batch` frames are loaded at once.
template <int Batch, class Out, class Rule, class Frame>
struct RunningFrames {
  using Sample = Out;
  using Total = typename Rule::Total;
  static constexpr int lanes = least(least(Frame::lanes, lanes_of<Out>), sizeof(Total) > 4 ? 4 : 16);
  StackRun run;
  Rule rule;
  Frame frame;

  __forceinline__ void prepare(Context& context) const { frame.prepare(context); }

  template <int N, Access How>
  __forceinline__ void keep(const Context& context, int y, Span<N, How> span) const {
    Total totals[N];
    add(context, y, span, totals);
#pragma unroll
    for (int k = 0; k < N; ++k) kept(y)[span.first + k] = totals[k];
  }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(const Context& context, int y, int i) const {
    Total totals[N];
    add(context, y, Span<N, How>{i}, totals);
    return make_pack<Out, N>([&](int k) { return static_cast<Out>(rule.result(totals[k], run.earlier + run.own)); });
  }

 private:
  __forceinline__ Total* kept(int y) const { return reinterpret_cast<Total*>(row_of(run.work, y)); }

  template <int N, Access How>
  __forceinline__ void add(Context context, int y, Span<N, How> span, Total (&totals)[N]) const {
#pragma unroll
    for (int k = 0; k < N; ++k) totals[k] = run.earlier > 0 ? kept(y)[span.first + k] : Total{};
#pragma unroll 1
    for (int first = 0; first < run.own; first += Batch) {
      Pack<typename Frame::Sample, N> packs[Batch];
#pragma unroll
      for (int j = 0; j < Batch; ++j) {
        context.part = min(first + j, run.own - 1);
        packs[j] = span.of(frame, context, y);
      }
      if (run.earlier + first == 0) {
#pragma unroll
        for (int k = 0; k < N; ++k) totals[k] = Rule::start(packs[0][k]);
      }
#pragma unroll
      for (int j = 0; j < Batch; ++j) {
        if (first + j >= run.own) break;
#pragma unroll
        for (int k = 0; k < N; ++k) Rule::add(totals[k], packs[j][k], run.earlier + first + j);
      }
    }
  }
};

/// Keys are unsigned, and in the order of the samples.
template <class T>
struct MedianRule {
  u64 unused;

  __forceinline__ static u32 key(T sample) {
    if constexpr (is_float<T>) return key_of<NotANumber::highest>(__float_as_uint(sample)) ^ 1U << 31;
    return static_cast<u32>(static_cast<i32>(sample) + (same<T, i16> ? 32768 : 0));
  }
  __forceinline__ static f32 middle(u32 lower, u32 upper, int frames) {
    const auto sample = [](u32 own) {
      if constexpr (is_float<T>) return __uint_as_float(flipped(own ^ 1U << 31));
      return static_cast<f32>(static_cast<i32>(own) - (same<T, i16> ? 32768 : 0));
    };
    return frames % 2 == 0 ? (sample(lower) + sample(upper)) * 0.5F : sample(upper);
  }

  /// Bisects the range of keys, counting the frames above its middle.
  template <class Each>
  __forceinline__ f32 of(const Each& each, int frames) const {
    u32 low = ~0U;
    u32 high = 0;
    each([&](T sample) { low = min(low, key(sample)), high = max(high, key(sample)); });
    while (low < high) {
      const u32 level = low + (high - low) / 2;
      int above = 0;
      u32 next = high;
      u32 before = low;
      each([&](T sample) {
        const u32 own = key(sample);
        above += own > level ? 1 : 0;
        next = own > level ? min(next, own) : next;
        before = own > level ? before : max(before, own);
      });
      if (above == frames / 2) return middle(before, frames % 2 == 0 ? next : before, frames);
      low = above > frames / 2 ? next : low;
      high = above > frames / 2 ? high : before;
    }
    return middle(low, low, frames);
  }

  /// Sorts two integers in each register, or one float. The slots to spare take the greatest and the least key in turn,
  /// which leaves the middle where it is.
  template <int Slots, int N>
  __forceinline__ Pack<f32, N> of(const Pack<T, N> (&packs)[Slots], int frames) const {
    constexpr int each = is_float<T> ? 1 : 2;
    constexpr u32 bias = is_float<T> ? 1U << 31 : 0;
    f32 results[N + 1];
#pragma unroll
    for (int k = 0; k < N; k += each) {
      Sorted<Slots> keys;
#pragma unroll
      for (int j = 0; j < Slots; ++j) {
        const u32 own = key(packs[j][k]) | (each == 2 ? key(packs[j][least(k + 1, N - 1)]) << 16 : 0);
        keys.lanes[j] = (j < frames ? own : (j % 2 == 0 ? ~0U : 0)) ^ bias;
      }
      keys = is_float<T> ? sort<f32>(keys) : sort<u16>(keys);
      const u32 lower = keys.lanes[Slots / 2 - 1] ^ bias;
      const u32 upper = keys.lanes[Slots / 2] ^ bias;
      results[k] = each == 2 ? middle(lower & 0xFFFF, upper & 0xFFFF, frames) : middle(lower, upper, frames);
      results[k + 1] = middle(lower >> 16, upper >> 16, frames);
    }
    return make_pack<f32, N>([&](int k) { return results[k]; });
  }
};

template <class T>
struct ClippedMeanRule {
  Clipping clipping;

  template <class Each>
  __forceinline__ f32 of(const Each& each, int /*frames*/) const {
    f32 high = 0x1.fffffep127F;
    f32 low = -high;
    f32 mean = 0;
    const auto each_kept = [&](const auto& take) {
      each([&](T sample) {
        if (const auto x = static_cast<f32>(sample); x >= low && x <= high) take(x - mean);
      });
    };
#pragma unroll 1
    for (int round = 0;; ++round) {
      f32 sum = 0;
      f32 count = 0;
      each_kept([&](f32 apart) { sum += apart, count += 1; });
      if (round == 0 || count > 0) mean += sum / count;
      if (round == clipping.iterations) return mean;
      f32 squares = 0;
      each_kept([&](f32 apart) { squares += apart * apart; });
      const f32 reach = clipping.sigma * __fsqrt_rn(squares / count);
      low = mean - reach > low ? mean - reach : low;
      high = mean + reach < high ? mean + reach : high;
    }
  }

  template <int Slots, int N>
  __forceinline__ Pack<f32, N> of(const Pack<T, N> (&packs)[Slots], int frames) const {
    return make_pack<f32, N>([&](int k) {
      const auto each = [&](const auto& take) {
#pragma unroll
        for (int j = 0; j < Slots; ++j) {
          if (j < frames) take(packs[j][k]);
        }
      };
      return of(each, frames);
    });
  }
};

/// Up to `Slots` frames that come in one launch stay in registers, a word of each. Others go through work memory.
template <int Slots, class Out, class Rule, class Frame>
struct HeldFrames {
  using Sample = Out;
  using In = typename Frame::Sample;
  static constexpr int lanes = Slots > 0 ? least(Frame::lanes, 4 / size_of<In>) : 1;
  StackRun run;
  Rule rule;
  Frame frame;

  __forceinline__ void prepare(Context& context) const { frame.prepare(context); }

  template <int N, Access How>
  __forceinline__ void keep(Context context, int y, Span<N, How> span) const {
#pragma unroll 4
    for (int j = 0; j < run.own; ++j) {
      context.part = j;
      const Pack<In, N> pack = span.of(frame, context, y);
#pragma unroll
      for (int k = 0; k < N; ++k) kept(y, run.earlier + j)[span.first + k] = pack[k];
    }
  }

  template <int N, Access How>
  __forceinline__ Pack<Out, N> load(Context context, int y, int i) const {
    const Span<N, How> span{i};
    if constexpr (Slots > 0) {
      if (run.earlier == 0) {
        Pack<In, N> packs[Slots];
#pragma unroll
        for (int j = 0; j < Slots; ++j) {
          context.part = j;
          packs[j] = j < run.own ? span.of(frame, context, y) : Pack<In, N>{};
        }
        const Pack<f32, N> results = rule.of(packs, run.own);
        return saturated_pack<Out, N>([&](int k) { return results[k]; });
      }
    }
    keep(context, y, span);
    const int frames = run.earlier + run.own;
    return saturated_pack<Out, N>([&](int k) {
      const auto each = [&](const auto& take) {
        const In* at = kept(y, 0) + i + k;
#pragma unroll 4
        for (int j = 0; j < frames; ++j, at += run.row_samples) take(*at);
      };
      return rule.of(each, frames);
    });
  }

 private:
  __forceinline__ In* kept(int y, int index) const {
    return reinterpret_cast<In*>(row_of(run.work, y)) + i64{index} * run.row_samples;
  }
};

}  // namespace pixlane::kernels
