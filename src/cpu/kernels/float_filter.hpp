// What the filters in floating-point lanes share. A row is flat samples, with taps `channels` apart. They serve the
// `f32` stages, in the order that ops/filter.hpp fixes, and exact filters whose sums stay below 2^23 in floats or 2^52
// in doubles.
#pragma once

#include <vector>

#include "cpu/arena.hpp"
#include "cpu/kernels/convert.hpp"
#include "ops/filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

using Order = ops::FloatSeparable::Order;

/// What surrounds the products of a sum.
template <class Lane>
struct Frame {
  Lane start = 0;
  Lane divisor = 1;
  Lane offset = 0;
  bool rounds_down = false;

  template <std::size_t Count>
  HWY_INLINE void begin(std::array<Vec<Lane>, Count>& sums) const {
    PIXLANE_UNROLL
    for (Vec<Lane>& sum : sums) sum = splat<Lane>(start);
  }

  template <std::size_t Count>
  HWY_INLINE void finish(std::array<Vec<Lane>, Count>& sums) const {
    const auto each = [&](const auto& function) PIXLANE_INLINE {
      PIXLANE_UNROLL
      for (Vec<Lane>& sum : sums) sum = function(sum);
    };
    if (divisor != 1) each([&](Vec<Lane> v) PIXLANE_INLINE { return v / splat<Lane>(divisor); });
    if (offset != 0) each([&](Vec<Lane> v) PIXLANE_INLINE { return v + splat<Lane>(offset); });
    if (rounds_down) each([](Vec<Lane> v) PIXLANE_INLINE { return hn::Floor(v); });
  }

  template <std::size_t Count>
  HWY_INLINE void finish(std::array<Vec<Lane>, Count>& sums, std::byte* to, bool stream) const {
    finish(sums);
    PIXLANE_UNROLL
    for (std::size_t v = 0; v < Count; ++v) put(sums[v], to + v * vector_bytes, stream);
  }
};

/// Doubles only ever hold exact sums, which need no fusing.
template <class V>
HWY_INLINE V add_product(V weight, V sample, V sum) {
  return sizeof(hn::TFromV<V>) == 4 ? fused(weight, sample, sum) : hn::MulAdd(weight, sample, sum);
}

/// Sums in flight, which together hide the latency of a multiply-add.
inline constexpr std::size_t float_sums_at_once = 8;

/// Sums of pairs have an addition or two beside each multiply-add, so half as many hide its latency.
constexpr std::size_t vectors_for(Order order) {
  return order == Order::in_order ? float_sums_at_once : float_sums_at_once / 2;
}

/// One pass of a separable filter for some vectors of results. `at(tap, v)` gives the samples under a tap of vector
/// `v`.
template <Order How, class Lane, class At>
HWY_INLINE std::array<Vec<Lane>, vectors_for(How)> weighted_sums(std::span<const Lane> weights,
                                                                 const Frame<Lane>& frame, const At& at) {
  constexpr std::size_t vectors = vectors_for(How);
  const std::int64_t count = std::ssize(weights);
  std::array<Vec<Lane>, vectors> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  frame.begin(sums);
  const auto add = [&](std::int64_t tap, const auto& sample) PIXLANE_INLINE {
    const Vec<Lane> weight = splat<Lane>(weights.data()[tap]);
    unrolled<vectors>([&](auto v) PIXLANE_INLINE { sums[v] = add_product(weight, sample(v), sums[v]); });
  };
  const std::int64_t centre = count / 2;
  if constexpr (How == Order::in_order) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (weights.data()[i] != 0) add(i, [&](std::size_t v) PIXLANE_INLINE { return at(i, v); });
    }
  } else if constexpr (How == Order::paired) {
    for (std::int64_t i = 0; i < centre; ++i) {
      add(i, [&](std::size_t v) PIXLANE_INLINE { return at(i, v) + at(count - 1 - i, v); });
    }
    add(centre, [&](std::size_t v) PIXLANE_INLINE { return at(centre, v); });
  } else {
    std::array<Vec<Lane>, vectors> twice;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    unrolled<vectors>([&](auto v) PIXLANE_INLINE { twice[v] = at(centre, v) + at(centre, v); });
    for (std::int64_t i = 0; i < centre; ++i) {
      add(i, [&](std::size_t v) PIXLANE_INLINE { return (at(i, v) + at(count - 1 - i, v)) - twice[v]; });
    }
    unrolled<vectors>([&](auto v) PIXLANE_INLINE { sums[v] = at(centre, v) + sums[v]; });
  }
  return sums;
}

/// One pass of a separable filter.
template <class Lane>
class Pass {
 public:
  static constexpr std::int64_t longest_step = float_sums_at_once * lanes<Lane>;

  template <class Weight>
  Pass(const std::vector<Weight>& weights, Order order) : weights_(weights.begin(), weights.end()), order_(order) {}

  std::int64_t size() const { return std::ssize(weights_); }
  const std::vector<Lane>& weights() const { return weights_; }
  Order order() const { return order_; }
  std::int64_t step() const { return static_cast<std::int64_t>(vectors_for(order_)) * lanes<Lane>; }

  /// Tap `i` of the first sum is at `taps[i]`.
  void run(RowList taps, const Frame<Lane>& frame, Target target) const {
    if (order_ == Order::in_order) return run_as<Order::in_order>(taps, frame, target);
    if constexpr (std::is_same_v<Lane, float>) {
      order_ == Order::paired ? run_as<Order::paired>(taps, frame, target)
                              : run_as<Order::centred>(taps, frame, target);
    }
  }

  /// Whether `run_two` is quicker than `run` twice.
  bool shares_loads() const { return order_ == Order::centred && size() > 5; }

  /// Two rows of centred sums, the second a tap lower. Each step of one row reads what the other's last or next does.
  void run_two(RowList taps, std::int64_t count, std::byte* upper, std::byte* lower) const {
    const Lane* const weights = weights_.data();
    const std::int64_t last = size() - 1;
    const std::int64_t centre = last / 2;
    constexpr std::size_t half = vectors_for(Order::centred) / 2;
    for (std::int64_t x = 0; x < count * bytes_of<Lane>; x += half * vector_bytes) {
      const auto at = [&](std::int64_t tap, std::size_t v)
                          PIXLANE_INLINE { return held(load<Lane>(taps[tap] + x + v * vector_bytes)); };
      std::array<std::array<Vec<Lane>, 2>, half> sums;   // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<std::array<Vec<Lane>, 2>, half> twice;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::array<std::array<Vec<Lane>, 2>, half> ends;   // NOLINT(cppcoreguidelines-pro-type-member-init)
      unrolled<half>([&](auto v) PIXLANE_INLINE {
        unrolled<2>([&](auto r) PIXLANE_INLINE {
          sums[v][r] = splat<Lane>(0);
          twice[v][r] = at(centre + r, v) + at(centre + r, v);
          ends[v][r] = at(r == 0 ? 0 : last + 1, v);
        });
      });
#pragma GCC unroll 2
      for (std::int64_t i = 0; i < centre; ++i) {
        const Vec<Lane> weight = splat<Lane>(weights[i]);
        unrolled<half>([&](auto v) PIXLANE_INLINE {
          const Vec<Lane> above = at(i + 1, v);
          const Vec<Lane> below = at(last - i, v);
          sums[v][0] = add_product(weight, (ends[v][0] + below) - twice[v][0], sums[v][0]);
          sums[v][1] = add_product(weight, (above + ends[v][1]) - twice[v][1], sums[v][1]);
          ends[v][0] = above;
          ends[v][1] = below;
        });
      }
      unrolled<half>([&](auto v) PIXLANE_INLINE {
        put(ends[v][0] + sums[v][0], upper + x + v * vector_bytes);
        put(ends[v][1] + sums[v][1], lower + x + v * vector_bytes);
      });
    }
  }

 private:
  template <Order How>
  void run_as(RowList taps, const Frame<Lane> frame, Target target) const {
    const std::span<const Lane> weights = weights_;
    sweep<Lane, vectors_for(How) * lanes<Lane>>(target, [&](std::int64_t x, std::byte* to, bool stream) PIXLANE_INLINE {
      std::array sums = weighted_sums<How>(weights, frame, [&](std::int64_t tap, std::size_t v) PIXLANE_INLINE {
        return load<Lane>(taps[tap] + x * bytes_of<Lane> + v * vector_bytes);
      });
      frame.finish(sums, to, stream);
    });
  }

  std::vector<Lane> weights_;
  Order order_;
};

template <class Lane>
class FloatFilter : public Kernel {
 protected:
  FloatFilter(const graph::Stage& stage, Type input, const Frame<Lane>& frame)
      : stage_(stage),
        frame_(frame),
        input_bytes_(size_of(input)),
        reader_(is_lanes(input) ? nullptr : reader_for<Lane>(input)),
        writer_(writer_for<Lane>(stage.output.type)) {
    overread = float_sums_at_once / 2 * vector_bytes;
  }

  static bool is_lanes(Type type) { return std::is_same_v<Lane, float> && type == f32; }
  std::int64_t channels() const { return stage_.output.channels; }
  std::int64_t margin() const { return (stage_.halo.width() - 1) * channels(); }
  std::int64_t input_rows(std::int64_t rows) const { return rows + stage_.halo.height() - 1; }

  /// Room for `count` lanes and a step more. An odd count of lines keeps rows from sharing cache sets.
  static std::int64_t pitch_for(std::int64_t count) {
    return (round_up(count * bytes_of<Lane> + max_overread + line_bytes, line_bytes) | line_bytes) / bytes_of<Lane>;
  }

  /// Lists the band's input rows from sample `x` on, as `count` lanes each: in `tile` if they need converting.
  void list_lanes(const Band& band, std::int64_t x, std::int64_t count, Lane* tile, std::int64_t pitch,
                  const std::byte** list) const {
    for (std::int64_t r = 0; r < input_rows(band.rows.count()); ++r) {
      list[r] = band.inputs[0][r] + x * input_bytes_;
      if (reader_ == nullptr) continue;
      reader_(list[r], count, tile + r * pitch);
      list[r] = raw(tile + r * pitch);
    }
  }

  const graph::Stage& stage_;  // NOLINT(*-non-private-member-variables-in-classes)
  Frame<Lane> frame_;          // NOLINT(*-non-private-member-variables-in-classes)
  std::int64_t input_bytes_;   // NOLINT(*-non-private-member-variables-in-classes)
  Reader reader_;              // NOLINT(*-non-private-member-variables-in-classes)
  Writer writer_;              // NOLINT(*-non-private-member-variables-in-classes)
};

/// `weights` are row by row. `Lane` is float or double.
template <class Lane>
KernelPtr make_dense(const graph::Stage& stage, Type input, const Frame<Lane>& frame, const std::vector<Lane>& weights);

/// Null unless all weights are 1, and it is quicker than other separable filters.
KernelPtr make_float_box(const ops::FloatSeparable& filter, Type input, const Frame<float>& frame);

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
