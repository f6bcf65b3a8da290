// Exact filters whose sums are too wide for doubles. A row is flat samples, with taps `channels` apart. Sums are within
// 2^62, in 64-bit lanes, and wrap around on the way.
#include "core/samples.hpp"
#include "cpu/arena.hpp"
#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/families.hpp"
#include "ops/filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE U64 times(U64 a, U64 b) {
  const auto low_halves = [](U64 x, U64 y) { return hn::MulEven(as<std::uint32_t>(x), as<std::uint32_t>(y)); };
  return low_halves(a, b) +
         hn::ShiftLeft<32>(low_halves(hn::ShiftRight<32>(a), b) + low_halves(a, hn::ShiftRight<32>(b)));
}

template <class T>
void add_products(const T* samples, std::int64_t weight, std::int64_t count, std::int64_t* sums) {
  if (weight == 0) return;
  const U64 factor = splat<std::uint64_t>(weight);
  for (std::int64_t x = 0; x < count; x += lanes<std::int64_t>) {
    put(load<std::uint64_t>(sums + x) + times(as<std::uint64_t>(load_as<std::int64_t, T>(samples + x)), factor),
        sums + x);
  }
}

class LongFilter final : public Kernel {
 public:
  LongFilter(const ops::IntegerFilter& filter, Type input)
      : filter_(filter),
        input_bytes_(size_of(input)),
        reader_(reader_for<std::int32_t>(input)),
        writer_(writer_for<double>(filter.output.type)),
        channels_(filter.output.channels),
        margin_((filter.halo.width() - 1) * channels_) {}

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return 4 * room() * bytes_of<std::int64_t>; }

  void run(const Band& band) const override {
    Arena arena(band.scratch);
    auto* const samples = arena.take<std::int32_t>(room());
    auto* const columns = arena.take<std::int64_t>(room());
    auto* const sums = arena.take<std::int64_t>(room());
    auto* const quotients = arena.take<double>(room());
    const int width = filter_.halo.width();
    for_each_piece(band, filter_.output, chunk_samples, [&](std::int64_t r, std::int64_t x, Target target) {
      std::fill_n(sums, room(), filter_.bias);
      std::fill_n(columns, room(), 0);
      const std::int64_t* weight = filter_.separable() ? filter_.column.data() : filter_.weights.data();
      const auto along_row = [&](const auto* row) {
        for (int i = 0; i < width; ++i) add_products(row + i * channels_, *weight++, target.count, sums);
      };
      for (int y = 0; y < filter_.halo.height(); ++y) {
        reader_(band.inputs[0][r + y] + x * input_bytes_, target.count + margin_, samples);
        filter_.separable() ? add_products(samples, *weight++, target.count + margin_, columns) : along_row(samples);
      }
      weight = filter_.row.data();
      if (filter_.separable()) along_row(columns);
      for (std::int64_t i = 0; i < target.count; ++i) quotients[i] = quotient(sums[i]);
      writer_(quotients, target);
    });
  }

 private:
  std::int64_t room() const { return round_up(chunk_samples + margin_, line_bytes) + 2 * line_bytes; }

  double quotient(std::int64_t sum) const {
    const std::int64_t divisor = filter_.divisor;
    if (filter_.output.type == f32) return static_cast<double>(sum) / static_cast<double>(divisor);
    const std::int64_t floor = sum / divisor - (sum % divisor < 0 ? 1 : 0);
    const std::int64_t twice_rest = 2 * (sum - floor * divisor);
    const bool up = filter_.rounding != ops::IntegerFilter::Rounding::down && twice_rest + (floor & 1) > divisor;
    return static_cast<double>(floor + (up ? 1 : 0));
  }

  const ops::IntegerFilter& filter_;
  std::int64_t input_bytes_;
  Reader reader_;
  Writer writer_;
  std::int64_t channels_;
  std::int64_t margin_;
};

}  // namespace

KernelPtr make_long_filter(const ops::IntegerFilter& filter, Type input) {
  return std::make_unique<LongFilter>(filter, input);
}

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
