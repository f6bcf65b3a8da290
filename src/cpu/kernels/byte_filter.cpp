// Exact filters on `u8`. A row is flat samples, with taps `channels` apart. Sums wrap around in 16-bit lanes wherever
// their range is below 2^16, and are otherwise taken in 32-bit lanes from parts whose range is.
#include <numeric>

#include "cpu/kernels/byte_sum.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "ops/filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using ops::IntegerFilter;
using Weights = std::span<const std::int64_t>;

/// The greatest sum of weights' sizes whose results span less than 2^16.
constexpr std::int64_t max_word_mass = 257;

/// The samples of a row that go through both passes at once. More recompute less of the halo; fewer keep the rows that
/// a band shares in the L1 cache.
constexpr std::int64_t piece_samples = 2048;

/// Vector operations for one vector of output, which decide between the kernels.
constexpr double pair_cost = 6;
constexpr double word_tap_cost = 4;
constexpr double word_pair_cost = 8;
constexpr double pass_cost = 8;
constexpr double float_tap_cost = 8;

bool rounds_down(const IntegerFilter& filter) { return filter.rounding == IntegerFilter::Rounding::down; }
std::int64_t largest(const IntegerFilter& filter) { return std::max(-filter.least, filter.greatest); }

std::int64_t mass_of(Weights weights, std::int64_t sign) {
  std::int64_t mass = 0;
  for (const std::int64_t weight : weights) mass += std::max<std::int64_t>(sign * weight, 0);
  return mass;
}

double taps_of(Weights weights) { return static_cast<double>(std::ssize(weights) - std::ranges::count(weights, 0)); }

/// The start that makes a sum with these negative and positive masses a signed word.
std::int64_t centring_start(std::int64_t negative) { return 255 * negative - 0x8000; }
WordDivision starting_at(std::int64_t start) { return {static_cast<std::uint16_t>(start)}; }

class ByteFilter : public Kernel {
 protected:
  explicit ByteFilter(const IntegerFilter& filter) : filter_(filter) {
    band_rows = 8;
    overread = 2 * line_bytes;
  }

  const IntegerFilter& filter() const { return filter_; }
  int channels() const { return filter_.output.channels; }
  /// The samples that the row pass reads beyond its own.
  std::int64_t margin() const { return std::int64_t{filter_.halo.width() - 1} * channels(); }
  /// Room for a piece with its margin, and for what is read or written past it.
  std::int64_t piece_room() const { return round_up(piece_samples + margin(), line_bytes) + 4 * line_bytes; }

 private:
  const IntegerFilter& filter_;
};

template <class Out>
class Dense final : public ByteFilter {
 public:
  Dense(const IntegerFilter& filter, const WordDivision& division)
      : ByteFilter(filter), pairs_(pair_taps(filter.weights, filter.halo.width(), channels())), division_(division) {}

  void run(const Band& band) const override {
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      sum_bytes<Out>(pairs_, division_, band.inputs[0] + r, 0, band.upcoming[r],
                     {band.out[r], band.width * channels(), band.store});
    }
  }

 private:
  std::vector<TapPair> pairs_;
  WordDivision division_;
};

/// Cuts the kernel into parts whose sums fit 16 bits, and adds those in 32.
class WideDense final : public ByteFilter {
 public:
  explicit WideDense(const IntegerFilter& filter)
      : ByteFilter(filter),
        pairs_(pair_taps(filter.weights, filter.halo.width(), channels())),
        start_(filter.bias),
        quotient_(filter.output.type, filter.divisor, largest(filter), rounds_down(filter)) {
    for (std::size_t begin = 0, end = 0; begin < pairs_.size(); begin = end) {
      std::int64_t mass = 0;
      std::int64_t negative = 0;
      for (; end < pairs_.size() && (mass += pairs_[end].positive + pairs_[end].negative) <= max_word_mass; ++end) {
        negative += pairs_[end].negative;
      }
      parts_.push_back({std::span(pairs_).subspan(begin, end - begin), starting_at(centring_start(negative))});
      start_ -= centring_start(negative);
    }
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return 6 * piece_room(); }

  void run(const Band& band) const override {
    auto* const sums = reinterpret_cast<std::int32_t*>(band.scratch);
    std::byte* const words = raw(sums + piece_room());
    for_each_piece(band, filter().output, piece_samples, [&](std::int64_t r, std::int64_t x, Target target) {
      const std::int64_t count = round_up(target.count, line_bytes);
      const I32 start = splat<std::int32_t>(start_);
      for (const Part& part : parts_) {
        sum_bytes<std::int16_t>(part.pairs, part.start, band.inputs[0] + r, x, band.upcoming[r] + x, {words, count});
        const bool is_first = &part == parts_.data();
#pragma GCC unroll 2
        for (std::int64_t i = 0; i < count; i += lanes<std::int32_t>) {
          put((is_first ? start : load<std::int32_t>(sums + i)) + load_as<std::int32_t, std::int16_t>(words + 2 * i),
              sums + i);
        }
      }
      quotient_.write(sums, target);
    });
  }

 private:
  struct Part {
    std::span<const TapPair> pairs;
    WordDivision start;
  };

  std::vector<TapPair> pairs_;
  std::vector<Part> parts_;
  std::int64_t start_;
  Quotient quotient_;
};

/// Both passes in 16 bits. Taps of the row that mirror each other share a multiplication.
template <class Out>
class Separable final : public ByteFilter {
 public:
  Separable(const IntegerFilter& filter, const WordDivision& division)
      : ByteFilter(filter), column_(pair_taps(filter.column, 1, channels())), division_(division) {
    const Weights row = filter.row;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t mirror = row.size() - 1 - i;
      const bool is_twin = mirror != i && row[mirror] == row[i];
      if (row[i] == 0 || (is_twin && mirror < i)) continue;
      const auto offset = [&](std::size_t tap) { return static_cast<std::int64_t>(tap) * channels(); };
      (is_twin ? twins_ : singles_).push_back({offset(i), offset(mirror), word_pair(row[i], row[i])});
    }
    if (singles_.size() == 1 && twins_.size() == 2) along_row_ = &Separable::along_row<2, 1>;
    if (singles_.size() == 5 && twins_.empty()) along_row_ = &Separable::along_row<0, 5>;
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return 2 * piece_room(); }

  void run(const Band& band) const override {
    for_each_piece(band, filter().output, piece_samples, [&](std::int64_t r, std::int64_t x, Target target) {
      sum_bytes<std::int16_t>(column_, {}, band.inputs[0] + r, x, band.upcoming[r] + x,
                              {band.scratch, round_up(target.count + margin(), line_bytes)});
      (this->*along_row_)(reinterpret_cast<const std::int16_t*>(band.scratch), target);
    });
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
      for (std::size_t i = 0; i != Count; ++i) copy[i] = terms[i];
      return copy;
    }
  }

  template <std::size_t Twins, std::size_t Singles>
  void along_row(const std::int16_t* columns, Target target) const {
    const auto twins = local<Twins>(twins_);
    const auto singles = local<Singles>(singles_);
    const I16 start = splat<std::int16_t>(division_.start);
    const WordDivider divider(division_);
    sweep<Out, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      LineSums sums;
      PIXLANE_UNROLL
      for (Words& sum : sums) sum = {start, start};
      const auto add = [&](const Term& term, bool is_twin) PIXLANE_INLINE {
        const I16 weight = as<std::int16_t>(splat<std::int32_t>(term.weight));
        const auto product = [&](std::size_t half) PIXLANE_INLINE {
          const std::int16_t* from = columns + x + half * lanes<std::int16_t>;
          const I16 v = load<std::int16_t>(from + term.offset);
          return (is_twin ? v + load<std::int16_t>(from + term.mirror) : v) * weight;
        };
        PIXLANE_UNROLL
        for (std::size_t v = 0; v < line_vectors; ++v) {
          sums[v] = {held(sums[v].low + product(2 * v)), held(sums[v].high + product(2 * v + 1))};
        }
      };
#pragma GCC unroll 2
      for (const Term& term : twins) add(term, true);
#pragma GCC unroll 5
      for (const Term& term : singles) add(term, false);
      if constexpr (sizeof(Out) == 1) divider.divide(sums);
      PIXLANE_UNROLL
      for (std::size_t v = 0; v < line_vectors; ++v) {
        if constexpr (sizeof(Out) == 1) {
          put(narrow(sums[v]), to + v * vector_bytes, stream);
        } else {
          put(sums[v].low, to + 2 * v * vector_bytes, stream);
          put(sums[v].high, to + (2 * v + 1) * vector_bytes, stream);
        }
      }
    });
  }

  std::vector<TapPair> column_;
  std::vector<Term> twins_;
  std::vector<Term> singles_;
  WordDivision division_;
  void (Separable::*along_row_)(const std::int16_t*,
                                Target) const = &Separable::along_row<std::dynamic_extent, std::dynamic_extent>;
};

/// The column pass gives signed words. Each is then put beside the one a pixel further on, so that one multiply-add
/// takes two taps of the row into a 32-bit sum.
class WideSeparable final : public ByteFilter {
 public:
  explicit WideSeparable(const IntegerFilter& filter)
      : ByteFilter(filter),
        column_(pair_taps(filter.column, 1, channels())),
        column_start_(centring_start(mass_of(filter.column, -1))),
        start_(filter.bias - column_start_ * (mass_of(filter.row, 1) - mass_of(filter.row, -1))),
        shifts_(rounds_down(filter) && filter.output.type == u8 && filter.divisor <= (1 << 30)),
        quotient_(filter.output.type, filter.divisor, largest(filter), rounds_down(filter)) {
    for (std::size_t i = 0; i < filter.row.size(); i += 2) {
      row_.push_back(word_pair(filter.row[i], i + 1 < filter.row.size() ? filter.row[i + 1] : 0));
    }
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return 10 * piece_room(); }

  void run(const Band& band) const override {
    auto* const pairs = reinterpret_cast<std::int32_t*>(band.scratch);
    std::int32_t* const sums = pairs + piece_room();
    auto* const columns = reinterpret_cast<std::int16_t*>(sums + piece_room());
    for_each_piece(band, filter().output, piece_samples, [&](std::int64_t r, std::int64_t x, Target target) {
      const std::int64_t count = round_up(target.count + margin(), line_bytes);
      sum_bytes<std::int16_t>(column_, starting_at(column_start_), band.inputs[0] + r, x, band.upcoming[r] + x,
                              {raw(columns), count});
      pair_up(columns, count, pairs);
      if (shifts_) return along_row<std::uint8_t>(pairs, target);
      along_row<std::int32_t>(pairs, {raw(sums), round_up(target.count, line_bytes)});
      quotient_.write(sums, target);
    });
  }

 private:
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

  template <class Out>
  void along_row(const std::int32_t* pairs, Target target) const {
    // Enough sums to hide the latency of a multiply-add.
    constexpr std::size_t count = 8;
    constexpr std::int64_t n = lanes<std::int32_t>;
    const std::span<const std::int32_t> row = row_;
    const std::int64_t stride = 2 * std::int64_t{channels()};
    const I32 start = splat<std::int32_t>(start_);
    const int shift = __builtin_ctzll(static_cast<std::uint64_t>(filter().divisor));
    sweep<Out, count * n>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      std::array<I32, count> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      PIXLANE_UNROLL
      for (I32& sum : sums) sum = start;
      const std::int32_t* from = pairs + x;
      for (const std::int32_t pair : row) {
        const I32 weights = splat<std::int32_t>(pair);
        PIXLANE_UNROLL
        for (std::size_t v = 0; v < count; ++v) sums[v] = dot_words(load<std::int16_t>(from + v * n), weights, sums[v]);
        from += stride;
      }
      const auto quotient = [&](std::size_t v) PIXLANE_INLINE { return hn::ShiftRightSame(sums[v], shift); };
      PIXLANE_UNROLL
      for (std::size_t v = 0; v < count; v += 4 / sizeof(Out)) {
        if constexpr (sizeof(Out) == 1) {
          put(narrow(quotient(v), quotient(v + 1), quotient(v + 2), quotient(v + 3)), to + v * n, stream);
        } else {
          put(sums[v], to + v * vector_bytes);
        }
      }
    });
  }

  std::vector<TapPair> column_;
  std::vector<std::int32_t> row_;
  std::int64_t column_start_;
  std::int64_t start_;
  bool shifts_;
  Quotient quotient_;
};

template <template <class> class Filter>
KernelPtr make_narrow(const IntegerFilter& filter, const WordDivision& division) {
  if (filter.output.type == u8) return std::make_unique<Filter<std::uint8_t>>(filter, division);
  return std::make_unique<Filter<std::int16_t>>(filter, division);
}

}  // namespace

KernelPtr make_byte_filter(const graph::Stage& stage, Inputs inputs) {
  const auto* filter = stage.as<IntegerFilter>();
  if (filter == nullptr || inputs.front().type != u8 || largest(*filter) > 0x7FFFFFFF) return nullptr;
  if (!divides_in_double(0, static_cast<double>(filter->divisor))) return nullptr;
  const auto mass = [](Weights weights) { return mass_of(weights, 1) + mass_of(weights, -1); };
  constexpr double never = 1e30;

  std::optional<WordDivision> division;
  if (stage.output.type == u8 || (stage.output.type == i16 && filter->divisor == 1)) {
    division = WordDivision::make(filter->least, filter->greatest, filter->bias, filter->divisor, rounds_down(*filter));
  }
  double in_floats = filter->weights.empty() ? never : float_tap_cost * taps_of(filter->weights);
  double dense = filter->weights.empty() ? never : pair_cost * count_pairs(filter->weights);
  if (!division) dense += 2 * pass_cost * std::ceil(static_cast<double>(mass(filter->weights)) / max_word_mass);
  double separable = never;
  if (filter->separable()) {
    in_floats = std::min(in_floats, float_tap_cost * (taps_of(filter->row) + taps_of(filter->column)));
    const double down = pair_cost * count_pairs(filter->column) + pass_cost;
    if (division) {
      separable = down + word_tap_cost * taps_of(filter->row);
    } else if (mass(filter->column) <= max_word_mass && mass(filter->row) < 0x8000) {
      separable = down + pass_cost + word_pair_cost * std::ceil(static_cast<double>(filter->row.size()) / 2);
    }
  }

  if (in_floats + 2 * pass_cost < std::min(dense, separable)) return nullptr;
  if (division) return (dense <= separable ? make_narrow<Dense> : make_narrow<Separable>)(*filter, *division);
  if (dense <= separable) return std::make_unique<WideDense>(*filter);
  return std::make_unique<WideSeparable>(*filter);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
