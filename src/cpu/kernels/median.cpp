// Medians by sorting networks. A row is flat samples, with taps a pixel apart. The kernel walks down a band one vector
// at a time, so that each row's samples are sorted once, and two output rows share the merging of their common rows.
// Floats are compared as integers in the same order.
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/walks.hpp"
#include "ops/denoising.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

// Lists are passed by address and copied lane by lane, since GCC keeps an array in memory once it is copied whole.

template <std::size_t Count, std::size_t Step = 1, class V>
HWY_INLINE void copy(const V* from, V* to) {
  unrolled<Count>([&](auto i) PIXLANE_INLINE { to[i] = from[i * Step]; });
}

/// Batcher's odd-even merge, of every `Step`th of two lists. The compiler drops comparisons whose results go unused.
template <std::size_t M, std::size_t N, std::size_t Step = 1, class V>
HWY_INLINE void merge(const V* a, const V* b, V* all) {
  if constexpr (M == 0 || N == 0) {
    copy<M + N, Step>(M == 0 ? b : a, all);
  } else if constexpr (M + N == 2) {
    all[0] = hn::Min(*a, *b);
    all[1] = hn::Max(*a, *b);
  } else {
    constexpr std::size_t odds = M / 2 + N / 2;
    constexpr std::size_t evens = M + N - odds;
    std::array<V, evens> even;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<V, odds> odd;    // NOLINT(cppcoreguidelines-pro-type-member-init)
    merge<(M + 1) / 2, (N + 1) / 2, 2 * Step>(a, b, even.data());
    merge<M / 2, N / 2, 2 * Step>(M > 1 ? a + Step : a, N > 1 ? b + Step : b, odd.data());
    all[0] = even.front();
    all[M + N - 1] = evens == odds ? odd.back() : even.back();
    unrolled<std::min(odds, evens - 1)>([&](auto i) PIXLANE_INLINE {
      all[2 * i + 1] = hn::Min(odd[i], even[i + 1]);
      all[2 * i + 2] = hn::Max(odd[i], even[i + 1]);
    });
  }
}

template <std::size_t N, class V>
HWY_INLINE void sort(const V* any, V* sorted) {
  if constexpr (N == 1) {
    *sorted = *any;
  } else {
    std::array<V, N> halves;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    sort<N / 2>(any, halves.data());
    sort<N - N / 2>(any + N / 2, halves.data() + N / 2);
    merge<N / 2, N - N / 2>(halves.data(), halves.data() + N / 2, sorted);
  }
}

/// Merges the first `Count` of some sorted lists.
template <std::size_t Count, class V, std::size_t Length>
HWY_INLINE void merge_lists(const std::array<V, Length>* lists, V* all) {
  if constexpr (Count == 1) {
    copy<Length>(lists->data(), all);
  } else {
    std::array<V, (Count - 1) * Length> rest;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    merge_lists<Count - 1>(lists, rest.data());
    merge<(Count - 1) * Length, Length>(rest.data(), lists[Count - 1].data(), all);
  }
}

/// The median of two sorted lists together.
template <class V, std::size_t M, std::size_t N>
HWY_INLINE V middle_of(const std::array<V, M>& many, const std::array<V, N>& few) {
  constexpr std::size_t rank = (M + N) / 2;
  V least = many[rank];
  unrolled<N>([&](auto i) PIXLANE_INLINE { least = hn::Min(least, hn::Max(many[rank - 1 - i], few[i])); });
  return least;
}

/// `T` is std::int32_t for floats.
template <class T, std::size_t Side>
class Median final : public Kernel {
 public:
  explicit Median(std::int64_t pixel_bytes) : pixel_(pixel_bytes) {
    band_rows = walks_band_rows;
    has_cheap_calls = true;
  }

  void run(const Band& band) const override {
    for_each_walk<walk_rows, Side, vector_bytes>(band, band.width * pixel_,
                                                 [&](auto... arguments) PIXLANE_INLINE { walk(arguments...); });
  }

 private:
  using V = Vec<T>;
  /// A longer walk sorts fewer rows twice; a shorter one has fewer rows that compete for the same cache sets.
  static constexpr std::int64_t walk_rows = Side == 3 ? 8 : 16;

  /// From the bits of floats to integers in their order, and back.
  static HWY_INLINE V flipped(V v) {
    if constexpr (sizeof(T) == 4) v ^= as<T>(hn::ShiftRight<1>(as<std::uint32_t>(hn::BroadcastSignBit(v))));
    return v;
  }

  static HWY_INLINE V key_at(const std::byte* from) {
    const V v = held(load<T>(from));
    if constexpr (sizeof(T) == 4) {
      return hn::IfThenElse(hn::RebindMask(tag<T>, hn::IsNaN(as<float>(v))), splat<T>(0x7FFFFFFF), flipped(v));
    } else {
      return v;
    }
  }

  HWY_INLINE void walk(RowList in, std::byte* const* out, std::int64_t rows, std::int64_t x) const {
    const std::int64_t pixel = pixel_;
    using Row = std::array<V, Side>;
    const auto next_row = [&](Row& sorted) PIXLANE_INLINE {
      const std::byte* const from = *in++ + x;
      __builtin_prefetch(from + walk_ahead);
      Row samples;
      unrolled<Side>([&](auto i) PIXLANE_INLINE { samples[i] = key_at(from + std::int64_t{i} * pixel); });
      sort<Side>(samples.data(), sorted.data());
    };
    // Two output rows have some pairs of input rows in common, and the first of `evens` or the last `odd` besides.
    constexpr std::size_t count = Side / 2;
    Row odd;
    std::array<Row, count + 1> evens;                  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<std::array<V, 2 * Side>, count> pairs;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    std::array<V, Side*(Side - 1)> common;             // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto end_pair = [&](std::size_t k) PIXLANE_INLINE {
      next_row(evens[k + 1]);
      merge<Side, Side>(odd.data(), evens[k + 1].data(), pairs[k].data());
    };
    next_row(evens.front());
    next_row(odd);
    unrolled<count - 1>([&](auto k) PIXLANE_INLINE {
      end_pair(k);
      next_row(odd);
    });
    for (; rows > 0; rows -= 2, out += 2) {
      end_pair(count - 1);
      merge_lists<count>(pairs.data(), common.data());
      const V first = flipped(middle_of(common, evens.front()));
      next_row(odd);
      __builtin_prefetch(out[0] + x + walk_ahead, 1);
      __builtin_prefetch(out[1] + x + walk_ahead, 1);
      put(flipped(middle_of(common, odd)), out[1] + x);
      put(first, out[0] + x);
      unrolled<count - 1>([&](auto k) PIXLANE_INLINE { copy<2 * Side>(pairs[k + 1].data(), pairs[k].data()); });
      unrolled<count>([&](auto k) PIXLANE_INLINE { copy<Side>(evens[k + 1].data(), evens[k].data()); });
    }
  }

  std::int64_t pixel_;
};

template <class T>
KernelPtr make_for(const graph::Stage& stage) {
  if (stage.halo.width() == 3) return std::make_unique<Median<T, 3>>(stage.output.pixel_bytes());
  if (stage.halo.width() == 5) return std::make_unique<Median<T, 5>>(stage.output.pixel_bytes());
  return std::make_unique<Median<T, 7>>(stage.output.pixel_bytes());
}

KernelPtr make_median(const ops::Median& stage, Inputs /*inputs*/) {
  if (stage.halo.width() > ops::Median::longest_sorted) return make_large_median(stage);
  if (stage.output.type == u8) return make_for<std::uint8_t>(stage);
  return stage.output.type == u16 ? make_for<std::uint16_t>(stage) : make_for<std::int32_t>(stage);
}

}  // namespace

void add_median(KernelTable& table) { table.add(make_median); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
