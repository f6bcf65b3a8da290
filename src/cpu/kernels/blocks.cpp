// The kernel of normalize_blocks. A few blocks at a time are copied side by side, each padded with zeros to whole
// vectors of four lanes, which are its four sums.
#include "ops/blocks.hpp"

#include "cpu/kernels/families.hpp"
#include "cpu/kernels/shuffle.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {
namespace {

using Four = hn::Vec128<float>;
constexpr hn::Full128<float> four;

class NormalizeBlocks final : public Kernel {
 public:
  explicit NormalizeBlocks(const ops::NormalizeBlocks& stage)
      : stage_(stage), padded_(round_up(stage.output.channels, 4)) {
    block = stage.size;
  }

  std::int64_t scratch_bytes(const Extent& /*extent*/) const override { return group * padded_ * bytes_of<float>; }

  void run(const Band& band) const override {
    auto* const values = reinterpret_cast<float*>(band.scratch);
    const std::int64_t bytes = stage_.output.pixel_bytes();
    const std::int64_t run_bytes = bytes / stage_.size;
    const std::int64_t step_bytes = run_bytes / stage_.size * stage_.stride;
    for (std::int64_t r = 0; r < band.rows.count(); ++r) {
      const RowList rows = band.inputs[0] + r * stage_.stride;
      for (std::int64_t x = 0; x < band.width; x += group) {
        const std::int64_t count = std::min(group, band.width - x);
        for (std::int64_t b = 0; b < count; ++b) {
          prefetch_run(band.out[r] + (x + group + b) * bytes, bytes);
          hn::StoreU(hn::Zero(four), four, values + (b + 1) * padded_ - 4);
          for (std::int64_t k = 0; k < stage_.size; ++k) {
            copy(raw(values + b * padded_) + k * run_bytes, rows[k] + (x + b) * step_bytes, run_bytes);
          }
        }
        for (std::int64_t b = 0; b < count; ++b) rescale<true>(values + b * padded_);
        for (std::int64_t b = 0; b < count; ++b) rescale<false>(values + b * padded_);
        for (std::int64_t b = 0; b < count; ++b) copy(band.out[r] + (x + b) * bytes, raw(values + b * padded_), bytes);
      }
    }
  }

 private:
  /// The blocks that go through each step together, so that their long chains of sums overlap.
  static constexpr std::int64_t group = 16;

  /// The runs are too short to pay for a call.
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
    if (bytes < block_bytes) return copy_row(to, from, bytes, Store::exact);
    for (std::int64_t i = 0; i < bytes - block_bytes; i += block_bytes) put_block(held(load_block(from + i)), to + i);
    put_block(load_block(from + bytes - block_bytes), to + bytes - block_bytes);
  }

  template <bool Clips>
  HWY_INLINE void rescale(float* values) const {
    const std::int64_t count = padded_;
    Four sums = hn::Zero(four);
    for (std::int64_t i = 0; i < count; i += 4)
      sums = fused(hn::Load(four, values + i), hn::Load(four, values + i), sums);
    sums += hn::Shuffle2301(sums);
    const Four total = sums + hn::Shuffle1032(sums) + hn::Set(four, ops::NormalizeBlocks::epsilon_squared);
    const Four scale = hn::Set(four, 1) / hn::Sqrt(total);
    const Four clip = hn::Set(four, stage_.clip);
    for (std::int64_t i = 0; i < count; i += 4) {
      const Four scaled = hn::Load(four, values + i) * scale;
      hn::Store(Clips ? hn::IfThenElse(scaled > clip, clip, scaled) : scaled, four, values + i);
    }
  }

  const ops::NormalizeBlocks& stage_;
  std::int64_t padded_;
};

KernelPtr make_blocks(const ops::NormalizeBlocks& stage, Inputs /*inputs*/) {
  return std::make_unique<NormalizeBlocks>(stage);
}

}  // namespace

void add_blocks(KernelTable& table) { table.add(make_blocks); }

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
