// A row goes in pieces that stay in the L1 cache: first down the columns as flat samples, and then across. Where `u8`
// has weights in halves, quarters or eighths, the floats of ops::Cover are exact, and words of at most 255 x 256 give
// the same bytes. A weight of 0 changes no sum.
#include "cpu/kernels/tabled_area.hpp"

#include <bit>

#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

/// Longer pieces redo fewer column sums at their ends; shorter ones keep loads and stores to memory going side by side.
constexpr std::int64_t piece = 2048;
/// The column sums of a piece, and those that its last taps read.
template <class Sum>
using Sums = std::array<Sum, piece + line_bytes>;

constexpr double max_tabled_area = 256;
/// Two rows' weights then add up to a signed byte.
constexpr std::int64_t max_row_unit = 32;

/// The least power of two that makes the weights of this ops::area_step whole.
std::int64_t unit_for(std::int64_t step) {
  return std::int64_t{1} << std::max(32 - std::countr_zero(static_cast<std::uint64_t>(step)), 0);
}

/// Calls `body(x, row)` for each line's worth of the `count` samples from `first` on, where `row(r)` gives them. The
/// rows may end the caller's memory with their `samples`, so what is short of a line there is copied.
template <class T, class Body>
HWY_INLINE void for_each_line(RowList rows, std::int64_t samples, std::int64_t first, std::int64_t count,
                              const Body& body) {
  constexpr std::int64_t size = bytes_of<T>;
  std::int64_t x = 0;
  for (; x < std::min(count, samples - first - line_bytes + 1); x += line_bytes) {
    body(x, [&](std::int64_t r) PIXLANE_INLINE {
      const std::byte* const from = rows[r] + (first + x) * size;
      unrolled<size>([&](auto line) PIXLANE_INLINE { __builtin_prefetch(from + piece * size + line * line_bytes); });
      return from;
    });
  }
  std::array<std::array<T, line_bytes>, 2> few;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (; x < count; x += line_bytes) {
    body(x, [&](std::int64_t r) {
      std::array<T, line_bytes>& copy = few.data()[r % 2] = {};
      if (first + x < samples)
        std::memcpy(copy.data(), rows[r] + (first + x) * size, static_cast<std::size_t>((samples - first - x) * size));
      return raw(copy.data());
    });
  }
}

}  // namespace

TabledArea::TabledArea(const graph::Element& element, std::int64_t samples, std::int64_t down, std::int64_t across,
                       std::span<const ops::Cover<float>> covers, std::byte* table)
    : type_(element.type),
      channels_(element.channels),
      samples_(samples),
      taps_(std::ranges::max(covers, {}, &ops::Cover<float>::count).count),
      area_(static_cast<float>(ops::area_of(down, across))),
      row_unit_(unit_for(down)),
      table_(table) {
  const double word_area =
      ops::area_of(down, across) * static_cast<double>(row_unit_) * static_cast<double>(unit_for(across));
  if (type_ == u8 && word_area <= max_tabled_area && row_unit_ <= max_row_unit) {
    const auto divisor = static_cast<std::int64_t>(word_area);
    division_ = WordDivision::make(0, 255 * divisor, 0, divisor, false);
  }
  division_ ? fill<std::int16_t>(covers, unit_for(across)) : fill<float>(covers, 1);
}

template <class Weight>
void TabledArea::fill(std::span<const ops::Cover<float>> covers, std::int64_t unit) const {
  auto* const weights = reinterpret_cast<Weight*>(table_);
  std::fill_n(weights, round_up(samples_, line_bytes) * taps_, 0);
  for (const ops::Cover<float>& cover : covers) {
    for (std::int64_t i = cover.first * channels_; i < (cover.first + 1) * channels_; ++i) {
      Weight* const first = weights + (i & -line_bytes) * taps_ + (i & (line_bytes - 1));
      for (std::int64_t tap = 0; tap < cover.count; ++tap)
        first[tap * line_bytes] = static_cast<Weight>(cover.weight(tap) * static_cast<float>(unit));
    }
  }
}

void TabledArea::run_words(RowList rows, const ops::Cover<float>& cover, Range samples, std::byte* means) const {
  alignas(line_bytes) Sums<std::int16_t> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::int64_t channels = channels_;
  const std::int64_t reach = taps_ * channels;
  const auto weight = [&](std::int64_t r) {
    return r < cover.count ? static_cast<std::int64_t>(cover.weight(r) * static_cast<float>(row_unit_)) : 0;
  };
  for (std::int64_t r = 0; r < cover.count; r += 2) {
    const I32 weights = splat<std::int32_t>(byte_pair(weight(r), weight(r + 1)));
    const I16 start = splat<std::int16_t>(weighed_from * (weight(r) + weight(r + 1)));
    const std::array pair{rows[r], rows[std::min(r + 1, cover.count - 1)]};
    for_each_line<std::uint8_t>(
        pair.data(), samples_, samples.begin, samples.count() + reach,
        [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
          const std::array from{row(0), row(1)};
          unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
            std::int16_t* const to = sums.data() + x + v * vector_bytes;
            Words sum{start, start};
            weigh(sum, load<std::uint8_t>(from[0] + v * vector_bytes), load<std::uint8_t>(from[1] + v * vector_bytes),
                  weights, weighed_from == 0);
            sum = in_order(sum);
            if (r > 0) sum = sum + Words{load<std::int16_t>(to), load<std::int16_t>(to + lanes<std::int16_t>)};
            put(sum.low, to);
            put(sum.high, to + lanes<std::int16_t>);
          });
        });
  }
  const WordDivider divider(*division_);
  const I16 start = splat<std::int16_t>(division_->start);
  const std::int16_t* weights = reinterpret_cast<const std::int16_t*>(table_) + samples.begin * taps_;
  for (std::int64_t x = 0; x < samples.count(); x += line_bytes) {
    LineSums line;
    unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { line[v] = {start, start}; });
    const std::int16_t* from = sums.data() + x;
    const auto term = [&](std::size_t i)
                          PIXLANE_INLINE { return load<std::int16_t>(from + i) * load<std::int16_t>(weights + i); };
    const auto add_tap = [&]() PIXLANE_INLINE {
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        add_to(line[v], {term(v * vector_bytes), term(v * vector_bytes + lanes<std::int16_t>)});
      });
      from += channels;
      weights += line_bytes;
    };
    // There are at least two.
    add_tap();
    do add_tap();
    while (from < sums.data() + x + reach);
    put_line<std::uint8_t>(line, divider, means + samples.begin + x, false);
  }
}

template <class T>
void TabledArea::run_floats(RowList rows, const ops::Cover<float>& cover, Range samples, std::byte* means) const {
  constexpr std::int64_t n = lanes<float>;
  constexpr std::size_t parts = line_bytes / n;
  alignas(line_bytes) Sums<float> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::int64_t channels = channels_;
  const std::int64_t reach = taps_ * channels;
  const ops::Cover<float> down = cover;
  for_each_line<T>(
      rows, samples_, samples.begin, samples.count() + reach, [&](std::int64_t x, const auto& row) PIXLANE_INLINE {
        std::array<F32, parts> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        const auto take = [&](std::int64_t r, float weight, const auto& add) PIXLANE_INLINE {
          const std::byte* const from = row(r);
          unrolled<parts>([&](auto i) PIXLANE_INLINE {
            sum[i] = add(splat<float>(weight), load_as<float, T>(from + i * n * sizeof(T)), sum[i]);
          });
        };
        unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] = splat<float>(0); });
        take(0, down.first_weight, [](F32 weight, F32 v, F32 /*nothing*/) PIXLANE_INLINE { return weight * v; });
        for (std::int64_t r = 1; r < down.count; ++r)
          take(r, down.weight(r), [](F32 weight, F32 v, F32 total) PIXLANE_INLINE { return fused(weight, v, total); });
        unrolled<parts>([&](auto i) PIXLANE_INLINE { put(sum[i], sums.data() + x + i * n); });
      });
  const F32 minus_area = splat<float>(-area_);
  const F32 reciprocal = splat<float>(1 / area_);
  const float* weights = reinterpret_cast<const float*>(table_) + samples.begin * taps_;
  for (std::int64_t x = 0; x < samples.count(); x += line_bytes) {
    std::array<F32, parts> sum;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const float* from = sums.data() + x;
    unrolled<parts>([&](auto i) PIXLANE_INLINE { sum[i] = load<float>(weights + i * n) * load<float>(from + i * n); });
    for (weights += line_bytes; (from += channels) < sums.data() + x + reach; weights += line_bytes) {
      unrolled<parts>([&](auto i) PIXLANE_INLINE {
        sum[i] = fused(load<float>(weights + i * n), load<float>(from + i * n), sum[i]);
      });
    }
    // One correction by the exact remainder gives the correctly rounded quotient (Markstein's division).
    const auto mean = [&](std::size_t i) PIXLANE_INLINE {
      const F32 near = sum[i] * reciprocal;
      return fused(fused(near, minus_area, sum[i]), reciprocal, near);
    };
    if constexpr (sizeof(T) == 1) {
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        put(narrow(nearest(mean(4 * v)), nearest(mean(4 * v + 1)), nearest(mean(4 * v + 2)), nearest(mean(4 * v + 3))),
            means + samples.begin + x + v * vector_bytes);
      });
    } else {
      unrolled<parts>([&](auto i) PIXLANE_INLINE { put(mean(i), sums.data() + x + i * n); });
    }
  }
  if constexpr (sizeof(T) > 1)
    writer_for<float>(type_)(sums.data(), {means + samples.begin * bytes_of<T>, samples.count(), Store::loose});
}

void TabledArea::run(RowList rows, const ops::Cover<float>& cover, std::byte* means, const std::byte* out,
                     std::int64_t out_bytes) const {
  const std::int64_t share = ceil_div(out_bytes, ceil_div(samples_, piece));
  for (std::int64_t x = 0; x < samples_; x += piece, out += share) {
    if (share > 0) prefetch_run(out, share);
    const Range samples{x, std::min(x + piece, samples_)};
    if (division_) {
      run_words(rows, cover, samples, means);
    } else if (type_ == u8) {
      run_floats<std::uint8_t>(rows, cover, samples, means);
    } else {
      type_ == u16 ? run_floats<std::uint16_t>(rows, cover, samples, means)
                   : run_floats<std::int16_t>(rows, cover, samples, means);
    }
  }
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
