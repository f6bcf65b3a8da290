// Exact filters on `u8`. A row is flat samples, with taps `channels` apart. Sums wrap around in 16-bit lanes wherever
// their range is below 2^16, and are otherwise taken in 32-bit lanes from parts whose range is.
#include <bit>
#include <numeric>

#include "cpu/kernels/byte_columns.hpp"
#include "cpu/kernels/byte_sum.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/rolling_filter.hpp"
#include "cpu/kernels/wide_filter.hpp"
#include "ops/filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using ops::IntegerFilter;
using WholeWeights = std::span<const std::int64_t>;

/// The samples of a row that go through both passes at once. More recompute less of the halo; fewer keep the rows that
/// a band shares in the L1 cache.
constexpr std::int64_t piece_samples = 3072;

/// Vector operations for one vector of output, which decide between the kernels.
constexpr double pair_cost = 6;
constexpr double word_tap_cost = 4;
constexpr double word_pair_cost = 8;
constexpr double pass_cost = 8;
constexpr double float_tap_cost = 8;

bool rounds_down(const IntegerFilter& filter) { return filter.rounding == IntegerFilter::Rounding::down; }
std::int64_t largest(const IntegerFilter& filter) { return std::max(-filter.least, filter.greatest); }
Quotient quotient_of(const IntegerFilter& filter) {
  return {filter.output.type, filter.divisor, largest(filter), rounds_down(filter)};
}

std::int64_t mass_of(WholeWeights weights, std::int64_t sign) {
  std::int64_t mass = 0;
  for (const std::int64_t weight : weights) mass += std::max<std::int64_t>(sign * weight, 0);
  return mass;
}

double taps_of(WholeWeights weights) {
  return static_cast<double>(std::ssize(weights) - std::ranges::count(weights, 0));
}

class ByteFilter : public Kernel {
 protected:
  explicit ByteFilter(const IntegerFilter& filter) : filter_(filter) {
    // A band as high as the kernel brings each input row into the cache about twice.
    band_rows = std::clamp(filter.halo.height() + 3, 8, 32) & ~3;
    overread = line_bytes;
  }

  const IntegerFilter& filter() const { return filter_; }
  int channels() const { return filter_.output.channels; }
  /// The samples that the row pass reads beyond its own.
  std::int64_t margin() const { return std::int64_t{filter_.halo.width() - 1} * channels(); }
  /// Room for a piece with its margin, and for what is read or written past it.
  std::int64_t piece_room() const { return round_up(piece_samples + margin(), line_bytes) + 4 * line_bytes; }

  /// Puts a piece of a few rows of `sum`, and `extra` samples more, in the band's scratch. Then calls `body(samples,
  /// target)` for each row.
  template <class T, class Body>
  HWY_INLINE void for_each_buffered(const Band& band, const ByteSum& sum, std::int64_t extra, const Body& body) const {
    const std::int64_t samples = band.width * channels();
    const std::int64_t size = size_of(filter_.output.type);
    const std::int64_t farthest_head = band.store == Store::stream ? line_bytes : 0;
    std::array<std::byte*, ByteSum::rows_at_once> buffers{};
    for (std::size_t i = 0; i < buffers.size(); ++i)
      buffers[i] = band.scratch + static_cast<std::int64_t>(i) * piece_room() * bytes_of<T>;
    const std::int64_t at_once = sum.shares_rows() ? ByteSum::rows_at_once : 1;
    for (std::int64_t x = 0; x < samples; x += piece_samples) {
      const std::int64_t count = round_up(std::min(piece_samples + farthest_head, samples - x) + extra, line_bytes);
      for (std::int64_t first = 0; first < band.rows.count(); first += at_once) {
        const std::span rows(buffers.data(), static_cast<std::size_t>(std::min(at_once, band.rows.count() - first)));
        sum.run<T>({band.inputs[0] + first, band.upcoming + first, x, count, rows});
        std::int64_t r = first;
        for (const std::byte* row : rows) {
          const Rows part = piece_of(band, r, x, piece_samples, samples, size);
          const Target target{band.out[r++] + part.begin * size, part.count(), band.store};
          if (!part.empty()) body(reinterpret_cast<const T*>(row) + (part.begin - x), target);
        }
      }
    }
  }

 private:
  const IntegerFilter& filter_;
};

template <class Out>
class DenseBytes final : public ByteFilter {
 public:
  DenseBytes(const IntegerFilter& filter, const WordDivision& division)
      : ByteFilter(filter), sum_(filter.weights, filter.halo.width(), channels(), division) {}

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override {
    return ByteSum::rows_at_once * piece_room() * bytes_of<Out>;
  }

  void run(const Band& band) const override {
    const std::int64_t samples = band.width * channels();
    if (sum_.shares_rows() && band.store == Store::stream) {
      // Rows that are made together are not aligned alike, so they stream out of a buffer.
      return for_each_buffered<Out>(band, sum_, 0, [](const Out* from, Target target) {
        sweep<Out, lanes<Out>>(target, [&](std::int64_t x, std::byte* to, bool stream)
                                           PIXLANE_INLINE { put(load<Out>(from + x), to, stream); });
      });
    }
    sum_.run<Out>({band.inputs[0],
                   band.upcoming,
                   0,
                   samples,
                   {band.out, static_cast<std::size_t>(band.rows.count())},
                   band.store});
  }

 private:
  ByteSum sum_;
};

class SeparableFilter : public ByteFilter {
 protected:
  SeparableFilter(const IntegerFilter& filter, std::int64_t start)
      : ByteFilter(filter), column_(filter.column, 1, channels(), starting_at(start)) {}

  /// The column pass has this much at the start of the band's scratch.
  std::int64_t column_bytes() const { return ByteSum::rows_at_once * piece_room() * bytes_of<std::int16_t>; }

  template <class AlongRow>
  HWY_INLINE void for_each_row(const Band& band, const AlongRow& along_row) const {
    for_each_buffered<std::int16_t>(band, column_, margin(), along_row);
  }

 private:
  ByteSum column_;
};

/// Both passes in 16 bits. Taps of the row that mirror each other share a multiplication.
template <class Out>
class SeparableBytes final : public SeparableFilter {
 public:
  SeparableBytes(const IntegerFilter& filter, const WordDivision& division)
      : SeparableFilter(filter, 0), division_(division) {
    const WholeWeights row = filter.row;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t mirror = row.size() - 1 - i;
      const bool is_twin = mirror != i && row[mirror] == row[i];
      if (row[i] == 0 || (is_twin && mirror < i)) continue;
      const auto offset = [&](std::size_t tap) { return static_cast<std::int64_t>(tap) * channels(); };
      (is_twin ? twins_ : singles_).push_back({offset(i), offset(mirror), word_pair(row[i], row[i])});
    }
    if (singles_.size() == 1 && twins_.size() == 2) {
      along_row_ = twins_.front().weight == word_pair(1, 1) ? &SeparableBytes::along_row<2, 1, true>
                                                            : &SeparableBytes::along_row<2, 1>;
    }
    if (singles_.size() == 5 && twins_.empty()) along_row_ = &SeparableBytes::along_row<0, 5>;
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return column_bytes(); }

  void run(const Band& band) const override {
    for_each_row(band, [&](const std::int16_t* columns, Target target) { (this->*along_row_)(columns, target); });
  }

 private:
  struct Term {
    std::int64_t offset;
    std::int64_t mirror;
    std::int32_t weight;
  };

  /// A copy that stays in registers, if the count is known.
  template <std::size_t Count>
  static HWY_INLINE auto local(const std::vector<Term>& terms) {
    if constexpr (Count == std::dynamic_extent) {
      return std::span(terms);
    } else {
      std::array<Term, Count> copy{};
      PIXLANE_UNROLL
      for (std::size_t i = 0; i != Count; ++i) copy[i] = {terms[i].offset, terms[i].mirror, terms[i].weight};
      return copy;
    }
  }

  /// `StartsWithOne` spares the outermost taps their multiplication, as in every binomial and box kernel.
  template <std::size_t Twins, std::size_t Singles, bool StartsWithOne = false>
  void along_row(const std::int16_t* columns, Target target) const {
    const auto twins = local<Twins>(twins_);
    const auto singles = local<Singles>(singles_);
    const I16 start = splat<std::int16_t>(division_.start);
    const WordDivider divider(division_);
    sweep<Out, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      LineSums sums;
      const auto products = [&](const Term& term, bool is_twin, bool is_one, std::size_t v) PIXLANE_INLINE {
        const auto product = [&](std::size_t half) PIXLANE_INLINE {
          const std::int16_t* from = columns + x + half * lanes<std::int16_t>;
          I16 samples = load<std::int16_t>(from + term.offset);
          if (is_twin) samples += load<std::int16_t>(from + term.mirror);
          return is_one ? samples : samples * as<std::int16_t>(splat<std::int32_t>(term.weight));
        };
        return Words{product(2 * v), product(2 * v + 1)};
      };
      const auto add = [&](const Term& term, bool is_twin) PIXLANE_INLINE {
        unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { add_to(sums[v], products(term, is_twin, false, v)); });
      };
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        sums[v] = {start, start};
        if constexpr (StartsWithOne) sums[v] = sums[v] + products(twins.front(), true, true, v);
      });
#pragma GCC unroll 2
      for (const Term& term : std::span(twins).subspan(StartsWithOne ? 1 : 0)) add(term, true);
#pragma GCC unroll 5
      for (const Term& term : singles) add(term, false);
      put_line<Out>(sums, divider, to, stream);
    });
  }

  std::vector<Term> twins_;
  std::vector<Term> singles_;
  WordDivision division_;
  void (SeparableBytes::*along_row_)(const std::int16_t*, Target) const =
      &SeparableBytes::along_row<std::dynamic_extent, std::dynamic_extent>;
};

/// The column pass gives signed words. Each is then put beside the one a pixel further on, so that one multiply-add
/// takes two taps of the row into a 32-bit sum.
class WideSeparable final : public SeparableFilter {
 public:
  explicit WideSeparable(const IntegerFilter& filter)
      : SeparableFilter(filter, centring_start(mass_of(filter.column, -1))),
        start_(filter.bias -
               centring_start(mass_of(filter.column, -1)) * (mass_of(filter.row, 1) - mass_of(filter.row, -1))),
        quotient_(quotient_of(filter)),
        high_(ByteColumns::make(filter.column, centring_start(mass_of(filter.column, -1)))) {
    if (high_) band_rows = static_cast<int>(round_up(band_rows, ByteColumns::rows_at_once));
    const auto weight = [&](std::int64_t x) {
      return x < std::ssize(filter.row) ? filter.row[static_cast<std::size_t>(x)] : 0;
    };
    const std::int64_t pairs = ceil_div(std::ssize(filter.row), 2);
    plan_at_once();
    for (std::int64_t residue = 0; residue < std::min(period, pairs); ++residue) {
      for (std::int64_t pair = residue; pair < pairs; pair += period) {
        if (pair == residue || combs_.back().count == max_teeth) combs_.push_back({2 * pair * channels()});
        combs_.back().weights[combs_.back().count++] = word_pair(weight(2 * pair), weight(2 * pair + 1));
      }
    }
    std::ranges::sort(combs_, std::greater(), &Comb::count);
    combs_.emplace_back();
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override {
    return first_pass_bytes() + 2 * room() * bytes_of<std::int32_t>;
  }

  void run(const Band& band) const override {
    auto* const pairs = reinterpret_cast<std::int32_t*>(band.scratch + first_pass_bytes());
    std::int32_t* const sums = pairs + room();
    constexpr std::array along_rows{&WideSeparable::along_row<1>, &WideSeparable::along_row<2>,
                                    &WideSeparable::along_row<3>, &WideSeparable::along_row<4>};
    const auto along = [&](const std::int16_t* columns, Target target) {
      if (at_once_ != nullptr) return (this->*at_once_)(columns, target);
      pair_up(columns, target.count + margin(), pairs);
      (this->*along_rows[static_cast<std::size_t>(channels() - 1)])(pairs, target.count, sums);
      quotient_.write(sums, target);
    };
    // A group that is much short of its rows wastes more than it saves.
    constexpr std::int64_t group = ByteColumns::rows_at_once;
    const std::int64_t grouped =
        high_ ? std::min((band.rows.count() + group / 4) / group * group, band.rows.count()) : 0;
    const std::int64_t samples = band.width * channels();
    const std::int64_t size = size_of(filter().output.type);
    auto* const columns = reinterpret_cast<std::int16_t*>(band.scratch);
    for (std::int64_t x = 0; x < samples; x += piece_samples) {
      const std::int64_t count =
          std::min(piece_samples + (band.store == Store::stream ? line_bytes : 0), samples - x) + margin();
      for (std::int64_t r = 0; r < grouped; ++r) {
        if (r % group == 0)
          high_->run(band.inputs[0] + r, band.upcoming + r, std::min(group, grouped - r), x, count, columns,
                     group_pitch());
        const Rows part = piece_of(band, r, x, piece_samples, samples, size);
        if (!part.empty())
          along(columns + r % group * group_pitch() + (part.begin - x),
                {band.out[r] + part.begin * size, part.count(), band.store});
      }
    }
    with_rows_from(band, grouped, [&](const Band& rest) { for_each_row(rest, along); });
  }

 private:
  static constexpr std::int64_t n = lanes<std::int32_t>;
  /// The sums in registers, which lie `channels` vectors apart.
  static constexpr std::int64_t sums_at_once = 8;
  /// Pairs of taps this far apart read what the next of those sums reads, so one load serves them all.
  static constexpr std::int64_t period = n / 2;
  static constexpr std::size_t max_teeth = 4;
  /// Up to this many pairs of taps, interleaving the words for each costs less than three sweeps along the row. Arm
  /// need not interleave them, and with AVX-512 each of their loads straddles two cache lines.
  static constexpr std::int64_t max_few_pairs = PIXLANE_NEON ? 16 : (vector_bytes == 64 ? 5 : 8);
  /// The last tap has no partner, and takes this word with a weight that makes it the sum's start.
  static constexpr std::int64_t start_word = -0x8000;

  /// Pairs of taps, `period` apart.
  struct Comb {
    std::int64_t offset = 0;
    std::size_t count = 0;
    std::array<std::int32_t, max_teeth> weights{};
  };

  /// An odd count of lines.
  std::int64_t group_pitch() const { return piece_room() + line_bytes / 2; }
  std::int64_t first_pass_bytes() const {
    return high_ ? 2 * ByteColumns::rows_at_once * group_pitch() : column_bytes();
  }
  std::int64_t room() const { return piece_room() + sums_at_once * n * channels(); }

  /// Scales the weights so that the quotient is the upper word of a sum, if all of that fits.
  void plan_at_once() {
    const IntegerFilter& own = filter();
    const std::int64_t scale = 0x10000 / own.divisor;
    if (own.output.type != u8 || !rounds_down(own) || own.row.size() % 2 == 0 || scale == 0 ||
        largest(own) * scale > 0x7FFFFFFF || start_ * scale % start_word != 0)
      return;
    std::vector<std::int64_t> words;
    for (const std::int64_t weight : own.row) words.push_back(weight * scale);
    words.push_back(start_ * scale / start_word);
    if (std::ranges::any_of(words, [](std::int64_t word) { return std::abs(word) >= 0x8000; })) return;
    for (std::size_t i = 0; i < words.size(); i += 2) few_pairs_.push_back(word_pair(words[i], words[i + 1]));
    unrolled<max_few_pairs>([&](auto less) {
      if (few_pairs_.size() == less + 1) at_once_ = &WideSeparable::along_row_at_once<less + 1>;
    });
  }

  template <std::size_t Pairs>
  void along_row_at_once(const std::int16_t* columns, Target target) const {
    const std::int64_t next = channels();
    std::array<I32, Pairs> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<Pairs>([&](auto pair) PIXLANE_INLINE { weights[pair] = splat<std::int32_t>(few_pairs_[pair]); });
    const I16 start = splat<std::int16_t>(start_word);
    sweep<std::uint8_t, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      const auto words = [&](std::size_t v) PIXLANE_INLINE {
        const std::int16_t* const from = columns + x + v * lanes<std::int16_t>;
        I32 low;
        I32 high;
        unrolled<Pairs>([&](auto pair) PIXLANE_INLINE {
          const I16 a = held(load<std::int16_t>(from + 2 * pair * next));
          const I16 b = pair + 1 == Pairs ? start : held(load<std::int16_t>(from + (2 * pair + 1) * next));
          weigh_words(low, high, pair_words(a, b), weights[pair], pair == 0);
        });
        return hn::ReorderDemote2To(tag<std::int16_t>, hn::ShiftRight<16>(low), hn::ShiftRight<16>(high));
      };
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        put(narrow(Words{words(2 * v), words(2 * v + 1)}), to + v * vector_bytes, stream);
      });
    });
  }

  void pair_up(const std::int16_t* columns, std::int64_t count, std::int32_t* pairs) const {
    const std::int16_t* const next = columns + channels();
#pragma GCC unroll 2
    for (std::int64_t x = 0; x < count; x += lanes<std::int16_t>) {
      const I16 a = held(load<std::int16_t>(columns + x));
      const I16 b = held(load<std::int16_t>(next + x));
      const Words both = in_order({hn::InterleaveLower(a, b), hn::InterleaveUpper(tag<std::int16_t>, a, b)});
      put(both.low, pairs + x);
      put(both.high, pairs + x + lanes<std::int32_t>);
    }
  }

  template <std::int64_t Teeth, std::int64_t Apart>
  static HWY_INLINE void add_comb(const Comb& comb, const std::int32_t* from, std::array<I32, sums_at_once>& sums) {
    std::array<I32, Teeth> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    PIXLANE_UNROLL
    for (std::int64_t t = 0; t < Teeth; ++t) weights.data()[t] = splat<std::int32_t>(comb.weights.data()[t]);
    PIXLANE_UNROLL
    for (std::int64_t i = 0; i < sums_at_once + Teeth - 1; ++i) {
      const I16 samples = held(load<std::int16_t>(from + i * Apart));
      PIXLANE_UNROLL
      for (std::int64_t t = 0; t < Teeth; ++t) {
        if (i >= t && i - t < sums_at_once)
          sums.data()[i - t] = dot_words(samples, weights.data()[t], sums.data()[i - t]);
      }
    }
  }

  template <std::int64_t Channels>
  void along_row(const std::int32_t* pairs, std::int64_t count, std::int32_t* out) const {
    constexpr std::int64_t apart = Channels * n;
    const I32 start = splat<std::int32_t>(start_);
    for (std::int64_t block = 0; block < count; block += sums_at_once * apart) {
      for (std::int64_t x = block; x < block + apart; x += n) {
        std::array<I32, sums_at_once> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        PIXLANE_UNROLL
        for (I32& sum : sums) sum = start;
        const Comb* comb = combs_.data();
        for (; comb->count == 4; ++comb) add_comb<4, apart>(*comb, pairs + x + comb->offset, sums);
        for (; comb->count == 3; ++comb) add_comb<3, apart>(*comb, pairs + x + comb->offset, sums);
        for (; comb->count == 2; ++comb) add_comb<2, apart>(*comb, pairs + x + comb->offset, sums);
        for (; comb->count == 1; ++comb) add_comb<1, apart>(*comb, pairs + x + comb->offset, sums);
        PIXLANE_UNROLL
        for (std::int64_t i = 0; i < sums_at_once; ++i) put(sums.data()[i], out + x + i * apart);
      }
    }
  }

  /// The longest first, and an empty one last.
  std::vector<Comb> combs_;
  /// The row's weights, if `along_row_at_once` takes them.
  std::vector<std::int32_t> few_pairs_;
  void (WideSeparable::*at_once_)(const std::int16_t*, Target) const = nullptr;
  std::int64_t start_;
  Quotient quotient_;
  std::optional<ByteColumns> high_;
};

template <template <class> class Filter>
KernelPtr make_narrow(const IntegerFilter& filter, const WordDivision& division) {
  if (filter.output.type == u8) return std::make_unique<Filter<std::uint8_t>>(filter, division);
  return std::make_unique<Filter<std::int16_t>>(filter, division);
}

}  // namespace

KernelPtr make_byte_filter(const ops::IntegerFilter& filter, Type input) {
  if (input != u8 || largest(filter) > 0x7FFFFFFF) return nullptr;
  if (!divides_in_double(0, static_cast<double>(filter.divisor))) return nullptr;
  const auto mass = [](WholeWeights weights) { return mass_of(weights, 1) + mass_of(weights, -1); };
  constexpr double never = 1e30;

  std::optional<WordDivision> division;
  if (filter.output.type == u8 || (filter.output.type == i16 && filter.divisor == 1)) {
    division = WordDivision::make(filter.least, filter.greatest, filter.bias, filter.divisor, rounds_down(filter));
  }
  const double taps = filter.separable() ? taps_of(filter.row) * taps_of(filter.column) : taps_of(filter.weights);
  double in_floats = filter.weights.empty() ? never : float_tap_cost * taps;
  double separable = never;
  if (filter.separable()) {
    in_floats = std::min(in_floats, float_tap_cost * (taps_of(filter.row) + taps_of(filter.column)));
    const double down = pair_cost * count_pairs(filter.column) + pass_cost;
    if (division) {
      separable = down + word_tap_cost * taps_of(filter.row);
    } else if (mass(filter.column) <= max_word_mass && mass(filter.row) < 0x8000) {
      separable = down + pass_cost + word_pair_cost * std::ceil(static_cast<double>(filter.row.size()) / 2);
    }
  }

  double dense = never;
  if (!filter.weights.empty() && pair_cost * taps / 2 <= separable) {
    dense = pair_cost * count_pairs(filter.weights);
    if (!division) dense += 2 * pass_cost * std::ceil(static_cast<double>(mass(filter.weights)) / max_word_mass);
  }

  if (in_floats + 2 * pass_cost < std::min(dense, separable)) return nullptr;
  KernelPtr plain;
  if (division) {
    plain = (dense <= separable ? make_narrow<DenseBytes> : make_narrow<SeparableBytes>)(filter, *division);
  } else if (dense <= separable) {
    plain = make_wide_filter(filter, quotient_of(filter));
  } else {
    plain = std::make_unique<WideSeparable>(filter);
  }
  return with_rolling_sums(std::move(plain), filter, division);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
