#include "cpu/kernels/byte_sum.hpp"

#include <cstdlib>

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t max_pair_mass = 128;

/// Up to this many pairs keep their addresses and weights in registers.
constexpr std::size_t max_unrolled = 5;
/// Up to this many have their addresses worked out once for a row.
constexpr std::size_t max_listed = 128;

struct Addresses {
  const std::byte* first;
  const std::byte* second;
};

/// `add_all(x, add)` calls `add(first, second, weights)` for each pair.
template <class Out, class AddAll>
HWY_INLINE void sum_with(const WordDivision& division, const std::byte* upcoming, Target target,
                         const AddAll& add_all) {
  const I16 start = splat<std::int16_t>(division.start);
  const WordDivider divider(division);
  sweep<Out, line_bytes>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
    prefetch(upcoming + x);
    LineSums sums;
    PIXLANE_UNROLL
    for (Words& sum : sums) sum = {start, start};
    add_all(x, [&](const std::byte* first, const std::byte* second, I32 weights) PIXLANE_INLINE {
      PIXLANE_UNROLL
      for (std::size_t v = 0; v < line_vectors; ++v) {
        sums[v] = sums[v] + weigh(held(load<std::uint8_t>(first + v * vector_bytes)),
                                  held(load<std::uint8_t>(second + v * vector_bytes)), weights);
        sums[v] = {held(sums[v].low), held(sums[v].high)};
      }
    });
    if constexpr (sizeof(Out) == 1) divider.divide(sums);
    PIXLANE_UNROLL
    for (std::size_t v = 0; v < line_vectors; ++v) {
      if constexpr (sizeof(Out) == 1) {
        put(narrow_blocks(sums[v]), to + v * vector_bytes, stream);
      } else {
        const Words words = in_order(sums[v]);
        put(words.low, to + 2 * v * vector_bytes, stream);
        put(words.high, to + (2 * v + 1) * vector_bytes, stream);
      }
    }
  });
}

HWY_INLINE Addresses addresses_of(const TapPair& pair, RowList rows, std::int64_t x) {
  return {rows[pair.rows[0]] + pair.offsets[0] + x, rows[pair.rows[1]] + pair.offsets[1] + x};
}

template <class Out, std::size_t Count>
void sum_unrolled(std::span<const TapPair> pairs, const WordDivision& division, RowList rows, std::int64_t first,
                  const std::byte* upcoming, Target target) {
  std::array<Addresses, Count> from{};
  std::array<I32, Count> weights{};
  PIXLANE_UNROLL
  for (std::size_t i = 0; i < Count; ++i) {
    from[i] = addresses_of(pairs[i], rows, first);
    weights[i] = splat<std::int32_t>(pairs[i].weights);
  }
  sum_with<Out>(division, upcoming, target, [&](std::int64_t x, const auto& add) PIXLANE_INLINE {
    PIXLANE_UNROLL
    for (std::size_t i = 0; i < Count; ++i) add(from[i].first + x, from[i].second + x, weights[i]);
  });
}

template <class Out>
void sum_listed(std::span<const TapPair> pairs, const WordDivision& division, RowList rows, std::int64_t first,
                const std::byte* upcoming, Target target) {
  struct Entry {
    Addresses from;
    std::int32_t weights;
  };
  std::array<Entry, max_listed> entries;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span<Entry> listed(entries.data(), std::min(pairs.size(), max_listed));
  for (std::size_t i = 0; i < listed.size(); ++i) listed[i] = {addresses_of(pairs[i], rows, first), pairs[i].weights};
  const std::span<const TapPair> rest = pairs.subspan(listed.size());
  sum_with<Out>(division, upcoming, target, [&](std::int64_t x, const auto& add) PIXLANE_INLINE {
#pragma GCC unroll 2
    for (const Entry& entry : listed)
      add(entry.from.first + x, entry.from.second + x, splat<std::int32_t>(entry.weights));
    for (const TapPair& pair : rest) {
      const Addresses from = addresses_of(pair, rows, first + x);
      add(from.first, from.second, splat<std::int32_t>(pair.weights));
    }
  });
}

}  // namespace

double count_pairs(std::span<const std::int64_t> weights) {
  double taps = 0;
  for (const std::int64_t weight : weights) {
    if (weight != 0) taps += std::max(1.0, 2 * std::abs(static_cast<double>(weight)) / max_pair_mass);
  }
  return std::ceil(taps / 2);
}

std::vector<TapPair> pair_taps(std::span<const std::int64_t> weights, int width, int channels) {
  struct Tap {
    std::int32_t index;
    std::int64_t weight;
  };
  std::vector<Tap> taps;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    for (std::int64_t rest = weights[i]; rest != 0; rest -= taps.back().weight) {
      taps.push_back({static_cast<std::int32_t>(i), std::clamp(rest, -max_pair_mass, max_pair_mass - 1)});
    }
  }
  if (taps.empty()) taps.push_back({0, 0});
  // Where neighbours might saturate, the greatest weight goes with the least.
  const bool is_light = std::ranges::all_of(taps, [](Tap tap) { return 2 * std::abs(tap.weight) <= max_pair_mass; });
  if (!is_light) std::ranges::sort(taps, {}, &Tap::weight);

  std::vector<TapPair> pairs;
  for (std::size_t next = 0, end = taps.size(); next < end;) {
    Tap a = is_light ? taps[next++] : taps[--end];
    Tap b{a.index, 0};
    if (next < end && std::abs(a.weight + taps[next].weight) <= max_pair_mass) b = taps[next++];
    const auto mass = [&](std::int64_t sign) {
      return static_cast<std::int16_t>(std::max<std::int64_t>(sign * a.weight, 0) +
                                       std::max<std::int64_t>(sign * b.weight, 0));
    };
    pairs.push_back({{a.index / width, b.index / width},
                     {a.index % width * channels, b.index % width * channels},
                     byte_pair(a.weight, b.weight),
                     mass(1),
                     mass(-1)});
  }
  return pairs;
}

template <class Out>
void sum_bytes(std::span<const TapPair> pairs, const WordDivision& division, RowList rows, std::int64_t x,
               const std::byte* upcoming, Target target) {
  static constexpr std::array<decltype(&sum_listed<Out>), max_unrolled + 1> sums{
      sum_unrolled<Out, 1>, sum_unrolled<Out, 2>, sum_unrolled<Out, 3>,
      sum_unrolled<Out, 4>, sum_unrolled<Out, 5>, sum_listed<Out>};
  sums[std::min(pairs.size() - 1, max_unrolled)](pairs, division, rows, x, upcoming, target);
}

template void sum_bytes<std::uint8_t>(std::span<const TapPair>, const WordDivision&, RowList, std::int64_t,
                                      const std::byte*, Target);
template void sum_bytes<std::int16_t>(std::span<const TapPair>, const WordDivision&, RowList, std::int64_t,
                                      const std::byte*, Target);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
