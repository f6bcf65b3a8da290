// Medians by sorting networks. A row is flat samples, with taps a pixel apart. The kernel walks down a band one vector
// at a time, so that each row's samples are sorted once, and two output rows share the merging of their common rows.
// Floats are compared as integers in the same order.
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/sweep.hpp"
#include "ops/morphology.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

template <std::size_t First, std::size_t Count, std::size_t Step, class V, std::size_t N>
HWY_INLINE std::array<V, Count> slice(const std::array<V, N>& all) {
  std::array<V, Count> some;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  unrolled<Count>([&](auto i) PIXLANE_INLINE { some[i] = all[First + i * Step]; });
  return some;
}

/// Batcher's odd-even merge. The compiler drops the comparisons whose results go unused.
template <class V, std::size_t M, std::size_t N>
HWY_INLINE std::array<V, M + N> merged(const std::array<V, M>& a, const std::array<V, N>& b) {
  if constexpr (M == 0) {
    return b;
  } else if constexpr (N == 0) {
    return a;
  } else if constexpr (M + N == 2) {
    return {hn::Min(a[0], b[0]), hn::Max(a[0], b[0])};
  } else {
    constexpr std::size_t evens = (M + 1) / 2 + (N + 1) / 2;
    constexpr std::size_t odds = M + N - evens;
    const auto even = merged(slice<0, (M + 1) / 2, 2>(a), slice<0, (N + 1) / 2, 2>(b));
    const auto odd = merged(slice<1, M / 2, 2>(a), slice<1, N / 2, 2>(b));
    std::array<V, M + N> all;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    all[0] = even[0];
    all[M + N - 1] = evens == odds ? odd[odds - 1] : even[evens - 1];
    unrolled<std::min(odds, evens - 1)>([&](auto i) PIXLANE_INLINE {
      all[2 * i + 1] = hn::Min(odd[i], even[i + 1]);
      all[2 * i + 2] = hn::Max(odd[i], even[i + 1]);
    });
    return all;
  }
}

template <class V, std::size_t N>
HWY_INLINE std::array<V, N> sorted(const std::array<V, N>& all) {
  if constexpr (N == 1) {
    return all;
  } else {
    return merged(sorted(slice<0, N / 2, 1>(all)), sorted(slice<N / 2, N - N / 2, 1>(all)));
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
  explicit Median(std::int64_t pixel_bytes) : pixel_(pixel_bytes) { band_rows = walk_rows; }

  void run(const Band& band) const override {
    const std::int64_t bytes = band.width * pixel_;
    for (std::int64_t first = 0; first < band.rows.count(); first += walk_rows) {
      const std::int64_t rows = std::min(walk_rows, band.rows.count() - first);
      // An odd count of rows is made even by a last row that goes to a spare place. So do all rows under a vector long.
      std::array<const std::byte*, walk_rows + Side> in{};
      std::array<std::byte*, walk_rows> out{};
      std::array<std::array<std::byte, vector_bytes>, walk_rows> spare;  // NOLINT(*-pro-type-member-init)
      const std::int64_t last = rows + std::int64_t{Side} - 2;
      for (std::int64_t y = 0; y <= last + 1; ++y) in.data()[y] = band.inputs[0][first + std::min(y, last)];
      const bool is_short = bytes < vector_bytes && band.store != Store::loose;
      for (std::int64_t r = 0; r < rows; ++r) out.data()[r] = is_short ? spare.data()[r].data() : band.out[first + r];
      if (rows % 2 == 1) out.data()[rows] = out.data()[rows - 1];

      for (std::int64_t done = 0; done < bytes; done += vector_bytes) {
        walk(in.data(), out.data(), rows, std::min(done, std::max<std::int64_t>(bytes - vector_bytes, 0)));
      }
      for (std::int64_t r = 0; r < rows && is_short; ++r)
        std::memcpy(band.out[first + r], out.data()[r], static_cast<std::size_t>(bytes));
    }
  }

 private:
  using V = Vec<T>;
  /// A longer walk sorts fewer rows twice; a shorter one has fewer rows that compete for the same cache sets.
  static constexpr std::int64_t walk_rows = Side == 3 ? 8 : 16;
  /// Too many rows are in hand at once for the hardware's prefetcher.
  static constexpr std::int64_t ahead = 4 * line_bytes;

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
    const auto next_row = [&]() PIXLANE_INLINE {
      const std::byte* const from = *in++ + x;
      __builtin_prefetch(from + ahead);
      std::array<V, Side> samples;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<Side>([&](auto i) PIXLANE_INLINE { samples[i] = key_at(from + std::int64_t{i} * pixel); });
      return sorted(samples);
    };
    const auto put_two = [&](const auto& common, const auto& top, const auto& bottom) PIXLANE_INLINE {
      __builtin_prefetch(out[0] + x + ahead, 1);
      __builtin_prefetch(out[1] + x + ahead, 1);
      put(flipped(middle_of(common, bottom)), out[1] + x);
      put(flipped(middle_of(common, top)), out[0] + x);
      out += 2;
    };
    auto top = next_row();
    auto odd = next_row();
    if constexpr (Side == 3) {
      for (; rows > 0; rows -= 2) {
        const auto even = next_row();
        const auto common = merged(odd, even);
        odd = next_row();
        put_two(common, top, odd);
        top = even;
      }
    } else {
      auto next_top = next_row();
      auto upper = merged(odd, next_top);
      odd = next_row();
      for (; rows > 0; rows -= 2) {
        const auto even = next_row();
        const auto lower = merged(odd, even);
        const auto common = merged(upper, lower);
        odd = next_row();
        put_two(common, top, odd);
        top = next_top;
        next_top = even;
        upper = lower;
      }
    }
  }

  std::int64_t pixel_;
};

template <class T>
KernelPtr make_for(const graph::Stage& stage) {
  if (stage.halo.width() == 3) return std::make_unique<Median<T, 3>>(stage.output.pixel_bytes());
  return std::make_unique<Median<T, 5>>(stage.output.pixel_bytes());
}

}  // namespace

KernelPtr make_median(const graph::Stage& stage, Inputs /*inputs*/) {
  if (stage.as<ops::Median>() == nullptr) return nullptr;
  if (stage.output.type == u8) return make_for<std::uint8_t>(stage);
  return stage.output.type == u16 ? make_for<std::uint16_t>(stage) : make_for<std::int32_t>(stage);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
