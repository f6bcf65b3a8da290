// The taps are cut into parts whose sums span less than 2^16. Each part is summed in words, and the parts in 32 bits.
#include "cpu/kernels/wide_filter.hpp"

#include "cpu/kernels/byte_sum.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

class WideFilter final : public Kernel {
 public:
  WideFilter(const ops::IntegerFilter& filter, const Quotient& quotient)
      : output_(filter.output),
        pairs_(pair_taps(filter.weights, filter.halo.width(), output_.channels)),
        start_(filter.bias),
        quotient_(quotient) {
    band_rows = std::clamp(filter.halo.height() + 3, 8, 32) & ~3;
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

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return (4 + 2 * parts_at_once) * room; }

  void run(const Band& band) const override {
    auto* const sums = reinterpret_cast<std::int32_t*>(band.scratch);
    auto* const words = reinterpret_cast<std::int16_t*>(sums + room);
    constexpr std::array adders{&WideFilter::add<1>, &WideFilter::add<2>, &WideFilter::add<3>, &WideFilter::add<4>};
    for_each_piece(band, output_, piece, [&](std::int64_t r, std::int64_t x, Target target) {
      const std::int64_t count = round_up(target.count, line_bytes);
      for (std::size_t first = 0; first < parts_.size(); first += parts_at_once) {
        const auto group = std::span(parts_).subspan(first, std::min(parts_at_once, parts_.size() - first));
        for (std::int64_t i = 0; const Part& part : group) {
          std::byte* const to = raw(words + room * i++);
          sum_bytes<std::int16_t>(part.pairs, part.start, {band.inputs[0] + r, band.upcoming + r, x, count, {&to, 1}});
        }
        (this->*adders[group.size() - 1])(words, count, first == 0, sums);
      }
      quotient_.write(sums, target);
    });
  }

 private:
  /// The samples of a row that go through all parts at once. More spread the cost of the calls; fewer stay in the L1
  /// cache.
  static constexpr std::int64_t piece = 3072;
  static constexpr std::int64_t room = piece + 3 * line_bytes;
  /// These share one load and store of the 32-bit sums.
  static constexpr std::size_t parts_at_once = 4;

  struct Part {
    std::span<const TapPair> pairs;
    WordDivision start;
  };

  template <std::size_t Parts>
  void add(const std::int16_t* words, std::int64_t count, bool begins, std::int32_t* sums) const {
    const I32 start = splat<std::int32_t>(start_);
#pragma GCC unroll 2
    for (std::int64_t x = 0; x < count; x += lanes<std::int32_t>) {
      I32 sum = begins ? start : load<std::int32_t>(sums + x);
      unrolled<Parts>([&](auto i) PIXLANE_INLINE { sum += load_as<std::int32_t, std::int16_t>(words + i * room + x); });
      put(sum, sums + x);
    }
  }

  graph::Element output_;
  std::vector<TapPair> pairs_;
  std::vector<Part> parts_;
  std::int64_t start_;
  Quotient quotient_;
};

}  // namespace

KernelPtr make_wide_filter(const ops::IntegerFilter& filter, const Quotient& quotient) {
  return std::make_unique<WideFilter>(filter, quotient);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
