// Means of integers by running sums, and the comparison with such a mean. A row is flat samples, with taps `channels`
// apart. Column sums move down a row at a time, and a window's sum is the difference of two prefix sums of those. The
// prefix sums wrap around in the narrowest lanes that hold a window's sum. Gray bytes keep their column sums in words
// even where a window needs more, and slide it along the row.
#include "ops/box.hpp"

#include <numeric>

#include "core/samples.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/fold.hpp"
#include "cpu/kernels/running_sum.hpp"
#include "cpu/kernels/shuffle.hpp"
#include "cpu/kernels/word_division.hpp"
#include "cpu/pointwise_kernel.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <class T>
struct Sum {
  using Lane = T;
  static HWY_INLINE Vec<T> of(Vec<T> a, Vec<T> b) { return a + b; }
};

/// Divides window sums of 32 bits, and rounds ties to even.
class Mean {
 public:
  /// `is_exact` is `reciprocal_is_exact`.
  HWY_INLINE Mean(const ops::IntegerFilter& filter, bool is_exact)
      : reciprocal_(splat<float>(1 / static_cast<double>(filter.divisor))),
        area_(splat<std::int32_t>(filter.divisor)),
        is_exact_(is_exact) {}

  /// Whether each mean is farther from a tie than the product with the `f32` reciprocal is from it.
  static bool reciprocal_is_exact(const ops::IntegerFilter& filter) {
    const auto area = static_cast<double>(filter.divisor);
    const double error = std::abs(static_cast<float>(1 / area) * area - 1) + (has_fused ? 0 : 0x1p-24);
    return filter.divisor % 2 == 1 && filter.greatest <= 1 << 24 &&
           2 * error * static_cast<double>(filter.greatest) < 1;
  }

  HWY_INLINE I32 operator()(I32 total) const {
    const F32 shifter = splat<float>(0x1.8p23);
    const F32 wide = hn::ConvertTo(tag<float>, total);
    const I32 near = has_fused ? as<std::int32_t>(fused(wide, reciprocal_, shifter)) - as<std::int32_t>(shifter)
                               : nearest(wide * reciprocal_);
    if (is_exact_) return near;
    // It is within one of the mean, and the remainder puts that right. A true mask is -1.
    const I32 twice_rest = hn::ShiftLeft<1>(total - near * area_);
    const I32 limit = area_ - (near & splat<std::int32_t>(1));
    return near - hn::VecFromMask(tag<std::int32_t>, twice_rest > limit) +
           hn::VecFromMask(tag<std::int32_t>, hn::Neg(limit) > twice_rest);
  }

 private:
  static constexpr bool has_fused = HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64;

  F32 reciprocal_;
  I32 area_;
  bool is_exact_;
};

template <class T, class Lane>
class Box final : public Kernel {
 public:
  /// Words without a `division` hold only the columns' sums.
  Box(const ops::IntegerFilter& filter, const std::optional<WordDivision>& division)
      : filter_(filter),
        channels_(filter.output.channels),
        margin_((filter.halo.width() - 1) * channels_),
        piece_(round_up(std::max(least_piece_bytes / bytes_of<Lane>, 4 * margin_), line_bytes)),
        division_(division.value_or(WordDivision{})),
        slides_(sizeof(Lane) == 2 && !division),
        is_exact_(Mean::reciprocal_is_exact(filter)) {
    // Each band adds up its first window anew, which then costs less than a step for each of its rows.
    band_rows = std::max(2 * filter.halo.height(), 16) & ~3;
  }

  std::int64_t scratch_bytes(const Extent& extent) const override {
    return room(extent.width) * (2 * bytes_of<Lane> + bytes_of<double>);
  }

  void run(const Band& band) const override {
    const std::int64_t samples = band.width * channels_;
    const std::int64_t height = filter_.halo.height();
    Lane* const columns = reinterpret_cast<Lane*>(band.scratch) + lead;
    Lane* const prefixes = columns - lead + room(band.width);
    for (std::int64_t x = 0; x < samples; x += piece_) {
      const std::int64_t count =
          std::min(piece_ + (band.store == Store::stream ? line_bytes : 0), samples - x) + margin_;
      const auto row = [&](std::int64_t y) { return band.inputs[0][y] + x * bytes_of<T>; };
      for (std::int64_t i = -lead; i < count; i += n) put(splat<Lane>(slides_ ? bias : 0), columns + i);
      for (std::int64_t y = 0; y + 1 < height; y += 2) move<true>(columns, count, row(y), row(y + 1), row(y));
      for (std::int64_t r = 0; r < band.rows.count(); ++r) {
        const std::byte* const upcoming =
            (r + 1 < band.rows.count() ? row(r + height) : band.upcoming[0] + x * bytes_of<T>);
        if (r > 0) move<false>(columns, count, row(r + height - 1), row(r - 1), upcoming);
        if (r == 0 && height % 2 == 1) move<true>(columns, count, row(height - 1), nullptr, upcoming);
        const Rows part = piece_of(band, r, x, piece_, samples, bytes_of<T>);
        if (part.empty()) continue;
        const Target target{band.out[r] + part.begin * bytes_of<T>, part.count(), band.store};
        if (slides_) {
          slide(columns + (part.begin - x), raw(prefixes), target);
        } else if (filter_.greatest > 0x7FFFFFFF) {
          along_wide_row(columns + (part.begin - x), reinterpret_cast<double*>(prefixes), target);
        } else if (margin_ == 0) {
          divide<false>(columns + (part.begin - x), target);
        } else {
          scan(columns, count, prefixes);
          divide<true>(prefixes + (part.begin - x), target);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t n = lanes<Lane>;
  /// The zeros before the column sums: a vector of pixels.
  static constexpr std::int64_t lead = 4 * line_bytes / bytes_of<Lane>;
  /// Longer pieces redo less of the halo; shorter ones stay in the L1 cache.
  static constexpr std::int64_t least_piece_bytes = 8192;
  /// Makes a column sum of words a signed one.
  static constexpr int bias = -0x8000;

  std::int64_t room(std::int64_t width) const {
    return round_up(std::min(piece_, width * channels_) + margin_ + 3 * lead + 4 * line_bytes, line_bytes);
  }

  /// Adds one row to the sums, and adds or takes away another if there is one.
  template <bool Adds>
  static void move(Lane* sums, std::int64_t count, const std::byte* row, const std::byte* other,
                   const std::byte* upcoming) {
#pragma GCC unroll 4
    for (std::int64_t x = 0; x < count; x += n) {
      if constexpr (!Adds) __builtin_prefetch(upcoming + x * bytes_of<T>);
      Vec<Lane> sum = load<Lane>(sums + x) + load_as<Lane, T>(row + x * bytes_of<T>);
      if constexpr (!Adds) sum -= load_as<Lane, T>(other + x * bytes_of<T>);
      if (Adds && other != nullptr) sum += load_as<Lane, T>(other + x * bytes_of<T>);
      put(sum, sums + x);
    }
  }

  /// Sets each prefix to the sum of the columns to its left. That is the prefix a vector of pixels before it plus the
  /// columns between, so no lane depends on its neighbour.
  void scan(const Lane* columns, std::int64_t count, Lane* prefixes) const {
    const std::int64_t channels = channels_;
    const std::int64_t step = n * channels;
    const std::int64_t end = count + channels;
    const auto from = [&](std::int64_t pixel) { return raw(columns - step + pixel * channels); };
    fold_runs<Sum<Lane>, 4>(std::array{from(0), from(1), from(2), from(3)}, from(0),
                            {raw(prefixes), (end + step) * bytes_of<Lane>});
    // The sums of four pixels are replaced as they are last read.
    if (channels == 1) {
      Vec<Lane> sum = splat<Lane>(0);
#pragma GCC unroll 2
      for (std::int64_t x = 0; x < end; x += n) put(sum += between(prefixes + x, 1), prefixes + x);
      return;
    }
    for (std::int64_t x = 0; x < step; x += n) put(between(prefixes + x, channels), prefixes + x);
#pragma GCC unroll 2
    for (std::int64_t x = step; x < end; x += n)
      put(between(prefixes + x, channels) + load<Lane>(prefixes + x - step), prefixes + x);
  }

  static HWY_INLINE Vec<Lane> between(const Lane* fours, std::int64_t channels) {
    Vec<Lane> sum = load<Lane>(fours);
    unrolled<n / 4 - 1>([&](auto i)
                            PIXLANE_INLINE { sum += load<Lane>(fours + 4 * (std::int64_t{i} + 1) * channels); });
    return sum;
  }

  /// `given` holds the windows' sums, or with `ArePrefixes` what `scan` makes.
  template <bool ArePrefixes>
  void divide(const Lane* given, Target target) const {
    const Lane* const after = given + margin_ + channels_;
    const auto sum = [&](std::int64_t x) PIXLANE_INLINE {
      return ArePrefixes ? load<Lane>(after + x) - load<Lane>(given + x) : load<Lane>(given + x);
    };
    if constexpr (sizeof(Lane) == 2) {
      const WordDivider divider(division_);
      const I16 start = splat<std::int16_t>(division_.start);
      sweep<T, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
        LineSums sums;
        unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
          const std::int64_t first = x + 2 * std::int64_t{v} * n;
          sums[v] = {sum(first) + start, sum(first + n) + start};
        });
        put_line<T>(sums, divider, to, stream);
      });
    } else {
      const Mean mean_of(filter_, is_exact_);
      sweep<T, lanes<T>>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
        const auto mean = [&](int i) PIXLANE_INLINE { return mean_of(sum(x + i * n)); };
        if constexpr (sizeof(T) == 1) {
          put(narrow(mean(0), mean(1), mean(2), mean(3)), to, stream);
        } else {
          put(hn::ConcatEven(tag<T>, as<T>(mean(1)), as<T>(mean(0))), to, stream);
        }
      });
    }
  }

  /// A lane of 32 bits has two pixels, and the sum runs from one even pixel to the next. Two short loops overlap more
  /// of their steps than a long one.
  void slide(const Lane* columns, std::byte* scratch, Target target) const {
    if constexpr (sizeof(Lane) == 2) {
      const std::int64_t width = margin_ + 1;
      const std::int64_t count = round_up(target.count, 2 * n);
      RunningSum sums(
          static_cast<std::int32_t>(std::accumulate(columns, columns + width, std::int64_t{-bias} * width)));
#pragma GCC unroll 2
      for (std::int64_t x = 0; x < count; x += n) {
        const I16 entering = held(load<Lane>(columns + x + width));
        const I16 leaving = held(load<Lane>(columns + x));
        const auto change = [&](int second) PIXLANE_INLINE {
          const I32 weights = splat<std::int32_t>(word_pair(1, second));
          return dot_words(entering, weights) - dot_words(leaving, weights);
        };
        const I32 even = sums.before(change(1));
        put(even, scratch + 4 * x);
        put(even + change(0), scratch + 4 * x + vector_bytes);
      }
      const auto divide_all = [&](const Mean mean_of) PIXLANE_INLINE {
        const auto means = [&](const std::byte* from) PIXLANE_INLINE {
          return as<Lane>(mean_of(load<std::int32_t>(from)) |
                          hn::ShiftLeft<16>(mean_of(load<std::int32_t>(from + vector_bytes))));
        };
        for (std::int64_t x = 0; x < count; x += 2 * n)
          put(narrow(Words{means(scratch + 4 * x), means(scratch + 4 * (x + n))}), scratch + x);
      };
      is_exact_ ? divide_all({filter_, true}) : divide_all({filter_, false});
      copy_row(target.data, scratch, target.count, target.store);
    }
  }

  /// For sums beyond 31 bits. They are below 2^38, so a quotient in `f64` is never taken for a tie.
  void along_wide_row(const Lane* columns, double* means, Target target) const {
    const auto area = static_cast<double>(filter_.divisor);
    for (std::int64_t c = 0; c < channels_; ++c) {
      std::int64_t sum = 0;
      for (std::int64_t x = c; x < c + margin_; x += channels_) sum += columns[x];
      for (std::int64_t x = c; x < target.count; x += channels_) {
        sum += columns[x + margin_];
        means[x] = static_cast<double>(sum) / area;
        sum -= columns[x];
      }
    }
    writer_for<double>(filter_.output.type)(means, target);
  }

  const ops::IntegerFilter& filter_;
  std::int64_t channels_;
  std::int64_t margin_;
  std::int64_t piece_;
  WordDivision division_;
  bool slides_;
  bool is_exact_;
};

/// `sample - mean`, or 0 where ops::Exceeds takes the window for flat.
class FlatAwareDifference {
 public:
  explicit FlatAwareDifference(int box_size)
      : size_(box_size), reach_(splat<float>(box_size * 0x1p-22)), level_(splat<float>(0)), flat_mean_(level_) {}

  HWY_INLINE F32 operator()(F32 sample, F32 mean) {
    const F32 difference = sample - mean;
    const auto is_close = hn::And(hn::Abs(difference) <= hn::Abs(mean) * reach_, sample != mean);
    if (HWY_LIKELY(size_ == 0 || hn::AllFalse(tag<float>, is_close))) return difference;
    // A flat area asks for the same level again and again.
    if (!hn::AllFalse(tag<float>, hn::And(is_close, sample != level_))) {
      level_ = sample;
      flat_mean_ = repeated_sum(repeated_sum(sample)) / splat<float>(size_ * size_);
    }
    return hn::IfThenZeroElse(hn::And(is_close, mean == flat_mean_), difference);
  }

 private:
  HWY_INLINE F32 repeated_sum(F32 term) const {
    F32 sum = term;
    for (int i = 1; i < size_; ++i) sum += term;
    return sum;
  }

  int size_;
  F32 reach_;
  F32 level_;
  F32 flat_mean_;
};

template <class T>
class Exceeds final : public PointwiseKernel {
 public:
  Exceeds(const ops::Exceeds& stage, int channels)
      : PointwiseKernel({vector_bytes, channels, {bytes_of<T>, bytes_of<T>}, 1}),
        // Unsigned lanes have no negative difference, but `a - b > -m` is the reverse of `b - a > m - 1`.
        swaps_(std::is_integral_v<T> && stage.margin < 0),
        inverts_(stage.inverts != swaps_),
        box_size_(stage.box_size),
        margin_(static_cast<T>(
            saturate(swaps_ ? -stage.margin - 1 : stage.margin, sizeof(T) == 4 ? f32 : (sizeof(T) == 2 ? u16 : u8)))) {}

 private:
  void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const override {
    const std::byte* const a = in[swaps_ ? 1 : 0];
    const std::byte* const b = in[swaps_ ? 0 : 1];
    const Vec<T> margin = splat<T>(margin_);
    // Integer lanes find where the difference is not greater.
    const U8 flip = splat<std::uint8_t>(inverts_ == std::is_integral_v<T> ? 0 : 255);
    [[maybe_unused]] FlatAwareDifference difference(box_size_);
    for (std::int64_t x = 0; x < units; x += vector_bytes) {
      const auto test = [&](std::int64_t i) PIXLANE_INLINE {
        const Vec<T> first = load<T>(a + (x + i * lanes<T>)*bytes_of<T>);
        const Vec<T> second = load<T>(b + (x + i * lanes<T>)*bytes_of<T>);
        if constexpr (std::is_integral_v<T>) {
          return hn::IfThenElseZero(hn::SaturatedSub(hn::SaturatedSub(first, second), margin) == splat<T>(0),
                                    splat<T>(255));
        } else {
          return hn::IfThenElseZero(hn::RebindMask(tag<std::int32_t>, difference(first, second) > margin),
                                    splat<std::int32_t>(255));
        }
      };
      if constexpr (sizeof(T) == 1) put_output(test(0) ^ flip, out + x, stream);
      if constexpr (sizeof(T) == 2)
        put_output(narrow({as<std::int16_t>(test(0)), as<std::int16_t>(test(1))}) ^ flip, out + x, stream);
      if constexpr (sizeof(T) == 4) put_output(narrow(test(0), test(1), test(2), test(3)) ^ flip, out + x, stream);
    }
  }

  bool swaps_;
  bool inverts_;
  int box_size_;
  T margin_;
};

KernelPtr make_exceeds(const ops::Exceeds& stage, Inputs inputs) {
  const int channels = stage.output.channels;
  if (inputs[0].type == u8) return std::make_unique<Exceeds<std::uint8_t>>(stage, channels);
  if (inputs[0].type == u16) return std::make_unique<Exceeds<std::uint16_t>>(stage, channels);
  return std::make_unique<Exceeds<float>>(stage, channels);
}

}  // namespace

KernelPtr make_box(const ops::IntegerFilter& filter, Type input) {
  // Up to this many taps in both passes, adding them one by one is quicker.
  constexpr int few_taps = 10;
  if (!ops::is_box(filter) || filter.halo.width() + filter.halo.height() <= few_taps) return nullptr;
  if (input == u16) return std::make_unique<Box<std::uint16_t, std::int32_t>>(filter, std::nullopt);
  if (const auto division = WordDivision::make(0, filter.greatest, 0, filter.divisor, false))
    return std::make_unique<Box<std::uint8_t, std::int16_t>>(filter, division);
  if (filter.output.channels == 1 && filter.halo.height() <= 0xFFFF / 255 && filter.greatest <= 0x7FFFFFFF)
    return std::make_unique<Box<std::uint8_t, std::int16_t>>(filter, std::nullopt);
  return std::make_unique<Box<std::uint8_t, std::int32_t>>(filter, std::nullopt);
}

void add_box(KernelTable& table) { table.add(make_exceeds); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
