// Reductions over frames other than sums. A row is flat samples. Between groups of frames, scratch memory holds a
// band's running totals, or for a median or a clipped mean all its samples: tile by tile, and in a tile frame by frame.
#include "ops/stacks.hpp"

#include <limits>

#include "core/stream_copy.hpp"
#include "cpu/kernels/abreast.hpp"
#include "cpu/kernels/extreme.hpp"
#include "cpu/kernels/families.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// The vectors that a loop works on at once. More hide the latency of each step; fewer fit the registers.
constexpr std::size_t chains = 4;

template <class T>
using Chains = std::array<Vec<T>, chains>;

template <class T>
void write_as_they_are(const void* from, Target to) {
  if (to.store == Store::stream)
    return stream_copy(to.data, static_cast<const std::byte*>(from), to.count * bytes_of<T>);
  std::memcpy(to.data, from, static_cast<std::size_t>(to.count) * sizeof(T));
}

/// A kernel that takes `Step` samples of `In` of each frame at a time, keeps `step_bytes` for them, and gives
/// `Result`s.
template <class In, std::int64_t Step, class Result>
class StackKernel : public Kernel {
 public:
  std::int64_t scratch_bytes(const Extent& extent) const override { return extent.band_rows * pitch(extent.width); }

 protected:
  using Frames = Abreast<In, Step>;

  StackKernel(const ops::StackStage& stage, std::int64_t step_bytes, Writer writer)
      : output_(stage.output), frames_(stage.frames), step_bytes_(step_bytes), writer_(writer) {}

  /// Calls `body(frames, kept, results)` for each step. `results` is null until the last group of frames.
  template <class Body>
  HWY_INLINE void for_each_step(const Band& band, const Body& body) const {
    alignas(line_bytes) std::array<Result, chunk_samples + 2 * line_bytes> results{};
    const std::int64_t samples = band.width * output_.channels;
    const bool is_last = band.first + std::ssize(band.inputs) == frames_;
    const bool keeps_type = writer_ == write_as_they_are<Result>;
    const std::int64_t kept_step = is_last && band.first == 0 ? 0 : step_bytes_;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      Frames frames(std::ssize(band.inputs), samples, [&](std::int64_t i) { return band.inputs.data()[i][r]; });
      std::byte* kept = band.scratch + (kept_step > 0 ? r * pitch(band.width) : 0);
      for (std::int64_t first = 0; first < samples; first += chunk_samples) {
        const std::int64_t count = std::min(chunk_samples, samples - first);
        std::byte* const out = is_last ? band.out[r] + first * size_of(output_.type) : nullptr;
        const bool is_direct = is_last && keeps_type && band.store != Store::stream && count % Step == 0;
        Result* const to = is_direct ? reinterpret_cast<Result*>(out) : results.data();
        for (std::int64_t x = 0; x < count; x += Step, kept += kept_step) {
          frames.go_to(first + x);
          body(frames, kept, is_last ? to + x : nullptr);
        }
        if (is_last && !is_direct) writer_(results.data(), {out, count, band.store});
      }
    }
  }

 private:
  std::int64_t pitch(std::int64_t width) const { return ceil_div(width * output_.channels, Step) * step_bytes_; }

  graph::Element output_;
  std::int64_t frames_;
  std::int64_t step_bytes_;
  Writer writer_;
};

/// A rule has a `Total` for one vector of `Lane`s, which is an array of such vectors, and `start`, `add` and `finish`.
template <class In, class Rule>
class Running final : public StackKernel<In, chains * lanes<typename Rule::Lane>, typename Rule::Result> {
 public:
  Running(const ops::StackStage& stage, Rule rule, Writer writer)
      : Running::StackKernel(stage, chains * sizeof(Total), writer), rule_(rule) {
    // Longer runs of each frame suit the prefetcher, and larger totals leave the cache.
    this->band_rows = 16 * sizeof(In) * lanes<Lane> / sizeof(Total);
  }

  void run(const Band& band) const override {
    constexpr std::int64_t n = lanes<Lane>;
    const std::int64_t first = band.first;
    this->for_each_step(band, [&](const auto& frames, std::byte* kept, typename Rule::Result* results) PIXLANE_INLINE {
      const auto part = [&](const std::byte* from, std::int64_t v)
                            PIXLANE_INLINE { return load_as<Lane, In>(from + v * n * bytes_of<In>); };
      std::array<Total, chains> totals;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      const auto each_kept = [&](const auto& body) PIXLANE_INLINE {
        unrolled<chains * parts>([&](auto i)
                                     PIXLANE_INLINE { body(totals[i / parts][i % parts], kept + i * vector_bytes); });
      };
      if (first == 0) {
        unrolled<chains>([&](auto v) PIXLANE_INLINE { Rule::start(totals[v], part(frames.front(), v)); });
      } else {
        each_kept([](Vec<Lane>& own, const std::byte* from) PIXLANE_INLINE { own = load<Lane>(from); });
      }
      frames.each([&](std::int64_t i, const std::byte* from) PIXLANE_INLINE {
        unrolled<chains>([&](auto v) PIXLANE_INLINE { Rule::add(totals[v], part(from, v), first + i); });
      });
      if (results == nullptr) return each_kept([](Vec<Lane> own, std::byte* to) PIXLANE_INLINE { put(own, to); });
      unrolled<chains>([&](auto v) PIXLANE_INLINE { rule_.finish(totals[v], results + v * n); });
    });
  }

 private:
  using Lane = typename Rule::Lane;
  using Total = typename Rule::Total;
  static constexpr std::size_t parts = std::tuple_size_v<Total>;

  Rule rule_;
};

template <class T, bool Greatest>
struct ExtremeRule {
  using Lane = T;
  using Result = T;
  using Total = std::array<Vec<T>, 1>;

  static HWY_INLINE void start(Total& total, Vec<T> first) { total[0] = first; }
  static HWY_INLINE void add(Total& total, Vec<T> v, std::int64_t /*frame*/) {
    total[0] = Extreme<T, Greatest>::of(total[0], v);
  }
  HWY_INLINE void finish(const Total& total, T* to) const { put(total[0], to); }
};

template <class T>
struct ArgmaxRule {
  using Lane = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;
  using Result = std::int32_t;
  /// The greatest sample, and the bits of its index.
  using Total = std::array<Vec<Lane>, 2>;

  static HWY_INLINE void start(Total& total, Vec<Lane> first) {
    total[0] = first;
    total[1] = splat<Lane>(0);
  }
  static HWY_INLINE void add(Total& total, Vec<Lane> v, std::int64_t frame) {
    auto& [best, index] = total;
    const Vec<Lane> own = as<Lane>(splat<std::int32_t>(frame));
    if constexpr (std::is_integral_v<T>) {
      index = hn::Max(index, hn::IfThenElseZero(v > best, own));
      best = hn::Max(best, v);
    } else {
      const auto wins = hn::AndNot(v <= best, hn::Not(hn::IsNaN(best)));
      index = hn::IfThenElse(wins, own, index);
      best = hn::IfThenElse(wins, v, best);
    }
  }
  HWY_INLINE void finish(const Total& total, Result* to) const { put(total[1], to); }
};

template <class T>
struct DeviationRule {
  using Lane = double;
  using Result = float;
  /// The sum, that of the squares, and for floats the first sample.
  using Total = std::array<F64, std::is_integral_v<T> ? 2 : 3>;

  double frames;
  double scale;

  static HWY_INLINE void start(Total& total, [[maybe_unused]] F64 first) {
    total[0] = total[1] = splat<double>(0);
    if constexpr (!std::is_integral_v<T>) total[2] = first;
  }
  static HWY_INLINE void add(Total& total, F64 v, std::int64_t /*frame*/) {
    if constexpr (!std::is_integral_v<T>) v -= total[2];
    total[0] += v;
    // The square of an integer is exact, fused or not.
    total[1] = std::is_integral_v<T> ? hn::MulAdd(v, v, total[1]) : total[1] + v * v;
  }
  HWY_INLINE void finish(const Total& total, float* to) const {
    const hn::Rebind<float, hn::ScalableTag<double>> narrow;
    const F64 spread = total[1] * splat<double>(frames) - total[0] * total[0];
    const F64 variance = hn::IfThenZeroElse(spread < splat<double>(0), spread) * splat<double>(scale);
    hn::StoreU(hn::Sqrt(hn::DemoteTo(narrow, variance)), narrow, to);
  }
};

constexpr std::int64_t stack_tile_bytes = chains * vector_bytes;

/// Gathers the frames' samples. `reduce(samples, results)` then takes `chains` vectors of the rule's lanes, whose
/// frames are `stack_tile_bytes` apart.
template <class In, class Rule>
class Holding final : public StackKernel<In, stack_tile_bytes / bytes_of<In>, float> {
 public:
  Holding(const ops::StackStage& stage, Rule rule)
      : Holding::StackKernel(stage, stage.frames * stack_tile_bytes, writer_for<float>(stage.output.type)),
        rule_(rule) {
    // The stages before it are quicker on several rows, but all frames of those must stay in cache.
    this->band_rows = static_cast<int>(std::clamp<std::int64_t>(64 / stage.frames, 1, 4));
  }

  void run(const Band& band) const override {
    this->for_each_step(band, [&](const auto& frames, std::byte* tile, float* results) PIXLANE_INLINE {
      frames.each([&](std::int64_t i, const std::byte* from) PIXLANE_INLINE {
        for (std::int64_t x = 0; x < stack_tile_bytes; x += vector_bytes)
          put(load<std::uint8_t>(from + x), tile + (band.first + i) * stack_tile_bytes + x);
      });
      constexpr std::int64_t step = chains * lanes<typename Rule::Lane>;
      for (std::int64_t x = 0; results != nullptr && x < stack_tile_bytes / bytes_of<In>; x += step)
        rule_.reduce(tile + x * bytes_of<In>, results + x);
    });
  }

 private:
  Rule rule_;
};

/// Bisects each lane's range of keys, counting the frames above the middle, so its time is in proportion to the frames.
/// Keys are signed integers in the samples' order, and wide enough to count the frames.
template <class In, class Key>
struct MedianRule {
  using Lane = Key;
  static constexpr bool is_widened = sizeof(Key) > sizeof(In);
  static constexpr Key least = std::numeric_limits<Key>::min();
  static constexpr Key greatest = std::numeric_limits<Key>::max();

  std::int64_t frames;

  /// From the bits of samples to keys, and back.
  static HWY_INLINE Vec<Key> flipped(Vec<Key> bits) {
    if constexpr (std::is_same_v<In, float>) return bits ^ (hn::ShiftRight<31>(bits) & splat<Key>(greatest));
    return is_widened || std::is_signed_v<In> ? bits : bits ^ splat<Key>(least);
  }

  template <class Body>
  HWY_INLINE void each(std::byte* samples, const Body& body) const {
    using Stored = std::conditional_t<is_widened, In, Key>;
    for (const std::byte* const end = samples + frames * stack_tile_bytes; samples != end;
         samples += stack_tile_bytes) {
      unrolled<chains>([&](auto v) PIXLANE_INLINE {
        std::byte* const at = samples + v * lanes<Key> * bytes_of<In>;
        body(v, load_as<Key, Stored>(at), at);
      });
    }
  }

  static HWY_INLINE Chains<Key> all(Key value) {
    return {splat<Key>(value), splat<Key>(value), splat<Key>(value), splat<Key>(value)};
  }

  /// How many keys are above these, plus the least key.
  HWY_INLINE Chains<Key> count_above(std::byte* samples, const Chains<Key>& levels) const {
    Chains<Key> counts = all(least);
    each(samples, [&](auto v, Vec<Key> key, std::byte* /*at*/)
                      PIXLANE_INLINE { counts[v] -= hn::VecFromMask(tag<Key>, key > levels[v]); });
    return counts;
  }

  void reduce(std::byte* samples, float* results) const {
    Chains<Key> low = all(greatest);
    Chains<Key> high = all(least);
    each(samples, [&](auto v, Vec<Key> bits, [[maybe_unused]] std::byte* at) PIXLANE_INLINE {
      Vec<Key> key = flipped(bits);
      if constexpr (std::is_same_v<In, float>)
        key = hn::IfThenElse(hn::RebindMask(tag<Key>, hn::IsNaN(as<float>(bits))), splat<Key>(greatest), key);
      if constexpr (!is_widened) put(key, at);
      low[v] = hn::Min(low[v], key);
      high[v] = hn::Max(high[v], key);
    });
    const Vec<Key> half = splat<Key>(least + frames / 2);
    while (!hn::AllTrue(tag<Key>, ((low[0] ^ high[0]) | (low[1] ^ high[1]) | (low[2] ^ high[2]) | (low[3] ^ high[3])) ==
                                      splat<Key>(0))) {
      Chains<Key> middle = low;
      unrolled<chains>([&](auto v)
                           PIXLANE_INLINE { middle[v] = (low[v] & high[v]) + hn::ShiftRight<1>(low[v] ^ high[v]); });
      const Chains<Key> counts = count_above(samples, middle);
      unrolled<chains>([&](auto v) PIXLANE_INLINE {
        low[v] = hn::IfThenElse(counts[v] > half, middle[v] + splat<Key>(1), low[v]);
        high[v] = hn::IfThenElse(counts[v] > half, high[v], middle[v]);
      });
    }
    if (frames % 2 == 0) {
      high = all(greatest);
      each(samples, [&](auto v, Vec<Key> key, std::byte* /*at*/) PIXLANE_INLINE {
        high[v] = hn::Min(high[v], hn::IfThenElse(key > low[v], key, splat<Key>(greatest)));
      });
      const Chains<Key> counts = count_above(samples, low);
      unrolled<chains>([&](auto v) PIXLANE_INLINE { high[v] = hn::IfThenElse(counts[v] < half, low[v], high[v]); });
    }
    using Sample = std::conditional_t<is_widened, Key, In>;
    std::array<std::array<Sample, chains * lanes<Key>>, 2> middles;  // NOLINT(*-member-init)
    unrolled<chains>([&](auto v) PIXLANE_INLINE {
      put(flipped(low[v]), &middles[0][v * lanes<Key>]);
      put(flipped(high[v]), &middles[1][v * lanes<Key>]);
    });
    for (std::size_t x = 0; x < middles[0].size(); x += lanes<float>) {
      const F32 lower = load_as<float, Sample>(&middles[0][x]);
      put(frames % 2 == 0 ? (lower + load_as<float, Sample>(&middles[1][x])) * splat<float>(0.5) : lower, results + x);
    }
  }
};

template <class In>
struct ClippedMeanRule {
  using Lane = float;

  const ops::ClippedMeanOfFrames* stage;

  /// Two vectors at a time, since each has five running values.
  void reduce(const std::byte* samples, float* results) const {
    for (std::size_t v = 0; v < chains; v += 2)
      reduce_two(samples + v * lanes<float> * sizeof(In), results + v * lanes<float>);
  }

  void reduce_two(const std::byte* samples, float* results) const {
    using Two = std::array<F32, 2>;
    const auto both = [](float value) PIXLANE_INLINE { return Two{splat<float>(value), splat<float>(value)}; };
    Two low = both(std::numeric_limits<float>::lowest());
    Two high = both(std::numeric_limits<float>::max());
    Two mean = both(0);
    const auto each_kept = [&](const auto& body) PIXLANE_INLINE {
      for (std::int64_t frame = 0; frame < stage->frames; ++frame) {
        unrolled<2>([&](auto v) PIXLANE_INLINE {
          const F32 x = load_as<float, In>(samples + frame * stack_tile_bytes + v * lanes<float> * sizeof(In));
          const auto is_kept = hn::And(x >= low[v], x <= high[v]);
          body(v, is_kept, hn::IfThenElseZero(is_kept, x - mean[v]));
        });
      }
    };
    for (int round = 0;; ++round) {
      Two sum = both(0);
      Two count = both(0);
      each_kept([&](auto v, auto is_kept, F32 apart) PIXLANE_INLINE {
        sum[v] += apart;
        count[v] += hn::IfThenElseZero(is_kept, splat<float>(1));
      });
      unrolled<2>([&](auto v) PIXLANE_INLINE {
        const F32 moved = mean[v] + sum[v] / count[v];
        mean[v] = round == 0 ? moved : hn::IfThenElse(count[v] > splat<float>(0), moved, mean[v]);
      });
      if (round == stage->iterations) break;
      Two squares = both(0);
      each_kept([&](auto v, auto /*is_kept*/, F32 apart) PIXLANE_INLINE { squares[v] += apart * apart; });
      unrolled<2>([&](auto v) PIXLANE_INLINE {
        const F32 reach = splat<float>(stage->sigma) * hn::Sqrt(squares[v] / count[v]);
        low[v] = hn::IfThenElse(mean[v] - reach > low[v], mean[v] - reach, low[v]);
        high[v] = hn::IfThenElse(mean[v] + reach < high[v], mean[v] + reach, high[v]);
      });
    }
    unrolled<2>([&](auto v) PIXLANE_INLINE { put(mean[v], results + v * lanes<float>); });
  }
};

template <class In, class Rule>
KernelPtr running(const ops::StackStage& stage, Rule rule, Writer writer) {
  return std::make_unique<Running<In, Rule>>(stage, rule, writer);
}

template <class In, class Rule>
KernelPtr holding(const ops::StackStage& stage, Rule rule) {
  return std::make_unique<Holding<In, Rule>>(stage, rule);
}

KernelPtr make_extreme_of_frames(const ops::ExtremeOfFrames& stage, Inputs inputs) {
  return with_image_type(inputs[0].type, [&]<class T>(T) {
    return stage.is_greatest ? running<T>(stage, ExtremeRule<T, true>{}, write_as_they_are<T>)
                             : running<T>(stage, ExtremeRule<T, false>{}, write_as_they_are<T>);
  });
}

KernelPtr make_argmax(const ops::ArgmaxOfFrames& stage, Inputs inputs) {
  return with_image_type(inputs[0].type, [&]<class T>(T) {
    return running<T>(stage, ArgmaxRule<T>{}, writer_for<std::int32_t>(stage.output.type));
  });
}

KernelPtr make_deviation(const ops::DeviationOfFrames& stage, Inputs inputs) {
  return with_image_type(inputs[0].type, [&]<class T>(T) {
    return running<T>(stage, DeviationRule<T>{static_cast<double>(stage.frames), stage.scale()},
                      writer_for<float>(f32));
  });
}

KernelPtr make_median_of_frames(const ops::MedianOfFrames& stage, Inputs inputs) {
  return with_image_type(inputs[0].type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 1) {
      if (stage.frames <= 0xFF) return holding<T>(stage, MedianRule<T, std::int8_t>{stage.frames});
    }
    if constexpr (sizeof(T) <= 2) {
      if (stage.frames <= 0xFFFF) return holding<T>(stage, MedianRule<T, std::int16_t>{stage.frames});
    }
    return holding<T>(stage, MedianRule<T, std::int32_t>{stage.frames});
  });
}

KernelPtr make_clipped_mean(const ops::ClippedMeanOfFrames& stage, Inputs inputs) {
  return with_image_type(inputs[0].type, [&]<class T>(T) { return holding<T>(stage, ClippedMeanRule<T>{&stage}); });
}

}  // namespace

void add_stacks(KernelTable& table) {
  table.add(make_extreme_of_frames, make_argmax, make_deviation, make_median_of_frames, make_clipped_mean);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
