#include "cpu/kernels/byte_sum.hpp"

#include <cstdlib>
#include <set>

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t max_pair_mass = 128;

/// Up to this many pairs keep their addresses and weights in registers.
constexpr std::size_t max_unrolled = 5;
/// Up to this many have their addresses worked out once for a row.
constexpr std::size_t max_listed = 128;

/// A load that lies within its page like a streaming store just before it seems to the core to read that store, and
/// waits until it has left for memory. Two images of one size usually lie alike, so stores lag by a line, for the sake
/// of the left taps. They lag by more if a row is at a distance from the output that this would not help.
constexpr std::size_t short_lag = 1;
constexpr std::size_t long_lag = 4;
constexpr std::uintptr_t page_bytes = 4096;
constexpr std::uintptr_t least_stalling_gap = 56;
constexpr std::uintptr_t most_stalling_gap = 224;

struct Addresses {
  const std::byte* first;
  const std::byte* second;
};

template <class Out>
HWY_INLINE void put_sum(Words sum, std::byte* to, bool stream) {
  if constexpr (sizeof(Out) == 1) {
    put(narrow_blocks(sum), to, stream);
  } else {
    const Words words = in_order(sum);
    put(words.low, to, stream);
    put(words.high, to + vector_bytes, stream);
  }
}

/// Where sums start, with what `weigh` leaves out of them.
std::uint16_t start_of(const WordDivision& division, std::span<const TapPair> pairs) {
  std::int64_t start = division.start;
  for (const TapPair& pair : pairs) start += weighed_from * (pair.positive - pair.negative);
  return static_cast<std::uint16_t>(start);
}

HWY_INLINE Addresses addresses_of(const TapPair& pair, RowList rows, std::int64_t x) {
  return {rows[pair.rows[0]] + pair.offsets[0] + x, rows[pair.rows[1]] + pair.offsets[1] + x};
}

/// `start_row(rows)` is called before each output row. Then `add_all(x, add)` calls `add(first, second, weights,
/// is_first_pair)` for each pair. A line of bytes is stored only after the loads of `Lag` more.
template <class Out, std::size_t Lag, class StartRow, class AddAll>
HWY_INLINE void sum_with(std::span<const TapPair> pairs, const WordDivision& division, const SummedRows& part,
                         const StartRow& start_row, const AddAll& add_all) {
  const I16 start = splat<std::int16_t>(start_of(division, pairs));
  const bool has_start = weighed_from != 0 || division.start != 0;
  const WordDivider divider(division);
  const std::byte* upcoming = nullptr;
  std::array<std::array<U8, line_vectors>, Lag> waiting{};  // Newest first.
  std::int64_t count = 0;
  std::byte* newest = nullptr;
  const auto store_line = [&](auto age, bool stream) PIXLANE_INLINE {
    if (Lag == 1 ? newest == nullptr : count <= static_cast<std::int64_t>(age)) return;
    std::byte* const to = newest - static_cast<std::int64_t>(age) * line_bytes;
    unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { put(waiting[age][v], to + v * vector_bytes, stream); });
  };
  const auto flush = [&](bool stream) PIXLANE_INLINE {
    unrolled<Lag>([&](auto i) PIXLANE_INLINE { store_line(Lag - 1 - i, stream); });
    count = 0;
    newest = nullptr;
  };
  const auto sum_line = [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
    prefetch(upcoming + x);
    LineSums sums;
    add_all(x, [&](const std::byte* first, const std::byte* second, I32 weights, bool begins) PIXLANE_INLINE {
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE {
        weigh(sums[v], held(load<std::uint8_t>(first + v * vector_bytes)),
              held(load<std::uint8_t>(second + v * vector_bytes)), weights, begins);
      });
    });
    if (has_start) {
      unrolled<line_vectors>([&](auto i) PIXLANE_INLINE { add_to(sums[i], {start, start}); });
    }
    if constexpr (sizeof(Out) == 1) {
      divider.divide(sums);
      store_line(Lag - 1, stream);
      unrolled<Lag - 1>([&](auto i) PIXLANE_INLINE { waiting[Lag - 1 - i] = waiting[Lag - 2 - i]; });
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { waiting[0][v] = narrow_blocks(sums[v]); });
      newest = to;
      ++count;
    } else {
      unrolled<line_vectors>([&](auto v) PIXLANE_INLINE { put_sum<Out>(sums[v], to + 2 * v * vector_bytes, stream); });
    }
  };
  for (std::size_t r = 0; r < part.out.size(); ++r) {
    start_row(part.rows + r);
    upcoming = part.upcoming[r] + part.x;
    sweep<Out, line_bytes>({part.out[r], part.count, part.store}, sum_line, flush);
  }
}

template <class Out, std::size_t Count, std::size_t Lag>
void sum_unrolled(std::span<const TapPair> pairs, const WordDivision& division, const SummedRows& part) {
  std::array<Addresses, Count> from{};
  std::array<I32, Count> weights{};
  unrolled<Count>([&](auto i) PIXLANE_INLINE { weights[i] = splat<std::int32_t>(pairs[i].weights); });
  const auto start_row = [&](RowList rows) PIXLANE_INLINE {
    unrolled<Count>([&](auto i) PIXLANE_INLINE { from[i] = addresses_of(pairs[i], rows, part.x); });
  };
  sum_with<Out, Lag>(pairs, division, part, start_row, [&](std::int64_t x, const auto& add) PIXLANE_INLINE {
    PIXLANE_UNROLL
    for (std::size_t i = 0; i < Count; ++i) add(from[i].first + x, from[i].second + x, weights[i], i == 0);
  });
}

template <class Out, std::size_t Lag>
constexpr std::array<decltype(&sum_unrolled<Out, 1, Lag>), max_unrolled> unrolled_sums{
    sum_unrolled<Out, 1, Lag>, sum_unrolled<Out, 2, Lag>, sum_unrolled<Out, 3, Lag>, sum_unrolled<Out, 4, Lag>,
    sum_unrolled<Out, 5, Lag>};

/// For the first row of `part`.
bool would_stall(std::span<const TapPair> pairs, const SummedRows& part) {
  const auto stalls = [&](const std::byte* from) {
    const auto gap =
        (reinterpret_cast<std::uintptr_t>(part.out.front()) - reinterpret_cast<std::uintptr_t>(from)) % page_bytes;
    return gap >= least_stalling_gap && gap <= most_stalling_gap;
  };
  return std::ranges::any_of(pairs, [&](const TapPair& pair) {
    const Addresses from = addresses_of(pair, part.rows, part.x);
    return stalls(from.first) || stalls(from.second);
  });
}

template <class Out>
void sum_listed(std::span<const TapPair> pairs, const WordDivision& division, const SummedRows& part) {
  struct Entry {
    Addresses from;
    std::int32_t weights;
  };
  std::array<Entry, max_listed> entries;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span<Entry> listed(entries.data(), std::min(pairs.size(), max_listed));
  const std::span<const TapPair> rest = pairs.subspan(listed.size());
  RowList window = nullptr;
  const auto start_row = [&](RowList rows) PIXLANE_INLINE {
    window = rows;
    for (std::size_t i = 0; i < listed.size(); ++i)
      listed[i] = {addresses_of(pairs[i], rows, part.x), pairs[i].weights};
  };
  sum_with<Out, short_lag>(pairs, division, part, start_row, [&](std::int64_t x, const auto& add) PIXLANE_INLINE {
    const auto add_entry = [&](const Entry& entry, bool begins) PIXLANE_INLINE {
      add(entry.from.first + x, entry.from.second + x, splat<std::int32_t>(entry.weights), begins);
    };
    add_entry(listed.front(), true);
#pragma GCC unroll 2
    for (const Entry& entry : listed.subspan(1)) add_entry(entry, false);
    for (const TapPair& pair : rest) {
      const Addresses from = addresses_of(pair, window, part.x + x);
      add(from.first, from.second, splat<std::int32_t>(pair.weights), false);
    }
  });
}

bool fit_one_pair(std::int64_t a, std::int64_t b) {
  return std::abs(a) < max_pair_mass && std::abs(b) < max_pair_mass && std::abs(a + b) <= max_pair_mass;
}

std::vector<StoredWeights> mirrored_weights_of(std::span<const std::int64_t> weights, int width) {
  if (width != 5 || weights.size() != 25) return {};
  const auto row = [&](std::size_t y) { return weights.subspan(5 * y, 5); };
  if (!std::ranges::equal(row(0), row(4)) || !std::ranges::equal(row(1), row(3))) return {};
  std::vector<StoredWeights> stored;
  for (std::size_t x = 0; x < 5; x += 2) {
    for (std::size_t y = 0; y < 3; ++y) {
      const std::int64_t second = x < 4 ? row(y)[x + 1] : 0;
      if (!fit_one_pair(row(y)[x], second)) return {};
      stored.emplace_back().pairs.fill(byte_pair(row(y)[x], second));
    }
  }
  return stored;
}

}  // namespace

double count_pairs(std::span<const std::int64_t> weights) {
  // A tap takes at least half of a pair.
  std::int64_t mass = 0;
  for (const std::int64_t weight : weights)
    mass += weight == 0 ? 0 : std::max<std::int64_t>(max_pair_mass / 2, std::abs(weight));
  return static_cast<double>(ceil_div(mass, std::int64_t{max_pair_mass}));
}

std::vector<TapPair> pair_taps(std::span<const std::int64_t> weights, int width, int channels) {
  struct Tap {
    std::int32_t index;
    std::int64_t weight;
  };
  std::vector<TapPair> pairs;
  const auto add_pair = [&](Tap a, Tap b) {
    const auto mass = [&](std::int64_t sign) {
      return static_cast<std::int16_t>(std::max<std::int64_t>(sign * a.weight, 0) +
                                       std::max<std::int64_t>(sign * b.weight, 0));
    };
    pairs.push_back({{a.index / width, b.index / width},
                     {a.index % width * channels, b.index % width * channels},
                     byte_pair(a.weight, b.weight),
                     mass(1),
                     mass(-1)});
  };
  std::vector<Tap> taps;
  taps.reserve(weights.size());
  pairs.reserve(weights.size() / 2 + 1);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != 0) taps.push_back({static_cast<std::int32_t>(i), weights[i]});
  }
  if (taps.empty()) taps.push_back({0, 0});
  if (std::ranges::all_of(taps, [](Tap tap) { return 2 * std::abs(tap.weight) <= max_pair_mass; })) {
    for (std::size_t i = 0; i < taps.size(); i += 2)
      add_pair(taps[i], i + 1 < taps.size() ? taps[i + 1] : Tap{taps[i].index, 0});
    return pairs;
  }

  // Where neighbours might saturate, the lightest weight goes with as much of the heaviest as there is room for.
  const auto lighter = [](Tap a, Tap b) { return std::abs(a.weight) < std::abs(b.weight); };
  std::multiset<Tap, decltype(lighter)> left(taps.begin(), taps.end());
  const auto take = [&](auto place, std::int64_t other) {
    Tap part = left.extract(place).value();
    const Tap whole = part;
    part.weight = std::clamp(part.weight, -max_pair_mass - std::min<std::int64_t>(other, 0),
                             max_pair_mass - std::max<std::int64_t>(other, 1));
    if (part.weight != whole.weight) left.insert({whole.index, whole.weight - part.weight});
    return part;
  };
  while (!left.empty()) {
    const Tap a = take(left.begin(), 0);
    add_pair(a, left.empty() ? Tap{a.index, 0} : take(std::prev(left.end()), a.weight));
  }
  return pairs;
}

template <class Out>
void sum_bytes(std::span<const TapPair> pairs, const WordDivision& division, const SummedRows& part) {
  if (pairs.size() > max_unrolled) return sum_listed<Out>(pairs, division, part);
  if constexpr (sizeof(Out) == 1) {
    if (part.store == Store::stream) {
      for (std::size_t r = 0; r < part.out.size(); ++r) {
        const SummedRows row = part.from(r, 1);
        const auto& sums = would_stall(pairs, row) ? unrolled_sums<Out, long_lag> : unrolled_sums<Out, short_lag>;
        sums[pairs.size() - 1](pairs, division, row);
      }
      return;
    }
  }
  unrolled_sums<Out, short_lag>[pairs.size() - 1](pairs, division, part);
}

ByteSum::ByteSum(std::span<const std::int64_t> weights, int width, int channels, const WordDivision& division)
    : pairs_(pair_taps(weights, width, channels)),
      width_(static_cast<std::size_t>(width)),
      channels_(channels),
      division_(division) {
  const auto height = static_cast<int>(std::ssize(weights) / width);
  const auto weight = [&](int y, int x) {
    return y < 0 || y >= height ? 0 : weights[static_cast<std::size_t>(y * width + x)];
  };
  const auto count = static_cast<std::size_t>((height + 4) / 2 * width);
  // A shared pair costs each row about two thirds of what a pair of its own does.
  if (pairs_.size() <= max_unrolled || count > max_listed || 2 * (count - width_) > 3 * pairs_.size()) return;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      if (!fit_one_pair(weight(y, x), weight(y + 1, x))) return;
    }
  }
  mirrored_weights_ = mirrored_weights_of(weights, width);
  for (int y = 0; y < height + 3; y += 2) {
    for (int x = 0; x < width; ++x) {
      shared_.push_back({{y, std::min(y + 1, height + 2)}, x * channels});
      for (int r = 0; r < rows_at_once; ++r)
        shared_weights_.emplace_back().pairs.fill(byte_pair(weight(y - r, x), weight(y + 1 - r, x)));
    }
  }
}

template <class Out>
void ByteSum::run_shared(RowList rows, RowList upcoming, std::int64_t first, std::int64_t count,
                         std::byte* const* out) const {
  std::array<Addresses, max_listed> entries;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  Addresses* end = entries.data();
  for (const Shared& shared : shared_) {
    *end++ = {rows[shared.rows[0]] + shared.offset + first, rows[shared.rows[1]] + shared.offset + first};
  }
  const Addresses* const middle = entries.data() + width_;
  const Addresses* const bottom = end - width_;
  const I16 start = splat<std::int16_t>(start_of(division_, pairs_));
  const WordDivider divider(division_);
  for (std::int64_t done = 0; done < count; done += vector_bytes) {
    const std::int64_t x = std::min(done, count - vector_bytes);
    std::array<Words, rows_at_once> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<rows_at_once>([&](auto i) PIXLANE_INLINE { sums[i] = {start, start}; });
    const Addresses* entry = entries.data();
    const StoredWeights* weights = shared_weights_.data();
    const auto add = [&](std::size_t top, std::size_t count_of_rows) PIXLANE_INLINE {
      const U8 a = held(load<std::uint8_t>(entry->first + x));
      const U8 b = held(load<std::uint8_t>(entry->second + x));
      unrolled<rows_at_once>([&](auto r) PIXLANE_INLINE {
        if (r >= top && r < top + count_of_rows) weigh(sums[r], a, b, weights[r]);
      });
      ++entry;
      weights += rows_at_once;
    };
    do add(0, 2);
    while (entry != middle);
#pragma GCC unroll 2
    while (entry != bottom) add(0, 4);
    do add(2, 2);
    while (entry != end);
    if constexpr (sizeof(Out) == 1) divider.divide(sums);
    unrolled<rows_at_once>([&](auto r) PIXLANE_INLINE {
      if (done % line_bytes == 0) prefetch(upcoming[r] + first + x);
      if (sizeof(Out) == 1 && done % line_bytes == 0) prefetch_output(out[r] + x);
      put_sum<Out>(sums[r], out[r] + x * bytes_of<Out>, false);
    });
  }
}

/// Walks down each vector's worth of columns. An input row is weighed by the kernel's outer, inner and middle rows, and
/// the first two of those sums each go into two output rows.
template <class Out>
void ByteSum::run_mirrored(RowList rows, RowList upcoming, std::int64_t first, std::int64_t count,
                           std::span<std::byte* const> out) const {
  const I16 start = splat<std::int16_t>(start_of(division_, pairs_));
  const WordDivider divider(division_);
  // On the stack, their addresses take no registers.
  std::array<StoredWeights, 9> weights;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::ranges::copy(mirrored_weights_, weights.begin());
  const std::int64_t pixel = channels_;
  for (std::int64_t done = 0; done < count; done += vector_bytes) {
    const std::int64_t x = std::min(done, count - vector_bytes);
    // The output rows that have had one to four of their input rows.
    std::array<Words, 4> open{};
    // Near the band's ends, only the kernel's first `depth` rows fall on output rows within it.
    const auto take_row = [&](std::size_t y, int depth, bool ends_a_row) PIXLANE_INLINE {
      const std::byte* const from = rows[y] + first + x;
      Words outer{};
      Words inner{};
      unrolled<3>([&](auto pair) PIXLANE_INLINE {
        const U8 a = held(load<std::uint8_t>(from + 2 * pair * pixel));
        const U8 b = pair == 2 ? a : held(load<std::uint8_t>(from + (2 * pair + 1) * pixel));
        weigh(outer, a, b, weights[3 * pair], pair == 0);
        if (depth > 1) weigh(inner, a, b, weights[3 * pair + 1], pair == 0);
        if (depth > 2) weigh(open[1], a, b, weights[3 * pair + 2]);
      });
      if (ends_a_row) {
        std::array<Words, 1> sum{open[3]};
        add_to(sum[0], outer);
        add_to(sum[0], {start, start});
        if constexpr (sizeof(Out) == 1) divider.divide(sum);
        if (done % line_bytes == 0) prefetch(upcoming[y - 4] + first + x);
        if (done % line_bytes == 0) prefetch_output(out[y - 4] + x * bytes_of<Out>);
        put_sum<Out>(sum[0], out[y - 4] + x * bytes_of<Out>, false);
      }
      if (depth > 1) add_to(open[2], inner);
      if (depth > 1) add_to(open[0], inner);
      open = {outer, open[0], open[1], open[2]};
    };
    take_row(0, 1, false);
    take_row(1, 2, false);
    take_row(2, 3, false);
    take_row(3, 3, false);
    for (std::size_t y = 4; y < out.size() + 2; ++y) take_row(y, 3, true);
    take_row(out.size() + 2, 2, true);
    take_row(out.size() + 3, 1, true);
  }
}

template <class Out>
void ByteSum::run(const SummedRows& part) const {
  if (!shares_rows() || part.count < vector_bytes) return sum_bytes<Out>(pairs_, division_, part);
  // The four rows of the halo outweigh the gain on fewer.
  if (!mirrored_weights_.empty() && part.out.size() > rows_at_once)
    return run_mirrored<Out>(part.rows, part.upcoming, part.x, part.count, part.out);
  std::size_t r = 0;
  for (; r + rows_at_once <= part.out.size(); r += rows_at_once)
    run_shared<Out>(part.rows + r, part.upcoming + r, part.x, part.count, &part.out[r]);
  if (r < part.out.size()) sum_bytes<Out>(pairs_, division_, part.from(r));
}

template void ByteSum::run<std::uint8_t>(const SummedRows&) const;
template void ByteSum::run<std::int16_t>(const SummedRows&) const;
template void sum_bytes<std::int16_t>(std::span<const TapPair>, const WordDivision&, const SummedRows&);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
