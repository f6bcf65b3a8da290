// A wide separable filter in `f32` lanes, for a group of rows at once.
#pragma once

#include "cpu/kernels/float_filter.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// Taps along a row are loads that straddle cache lines, which bounds a wide filter. So the column sums are transposed
/// to have a lane for each row. A tap is then an aligned vector in both passes.
class TransposingFilter {
 public:
  /// More rows convert the halo's samples less often; fewer keep their sums in cache.
  static constexpr int band_rows = 32;

  /// Narrower filters spend more on transposing than they save.
  static bool suits(const graph::Stage& stage, Type input) {
    return stage.halo.width() >= 17 && stage.halo.height() >= 17 && input != u32 && input != i32;
  }

  TransposingFilter(const graph::Stage& stage, Type input, const Frame<float>& frame, std::span<const float> column,
                    std::span<const float> row, Order order);

  std::int64_t scratch_bytes(const Extent& extent) const;
  /// Makes the band's first rows, as many as fill enough of the lanes, and gives their count. It reads less than a
  /// line past the halo.
  std::int64_t run(const Band& band) const;

 private:
  struct Memory;

  Memory lay_out(Arena& arena, std::int64_t rows) const;
  template <Order How>
  void run_as(const Band& band, std::int64_t rows) const;
  template <Order How>
  void down_columns(const Memory& memory, std::int64_t rows, std::int64_t first) const;
  template <Order How>
  void along_rows(const Memory& memory, const float* columns, std::span<std::byte* const> out, std::int64_t x,
                  std::int64_t count) const;

  const graph::Element& output_;
  Type input_;
  Frame<float> frame_;
  std::span<const float> column_;
  std::span<const float> row_;
  Order order_;
  /// The samples in a cache line of the input.
  std::int64_t line_samples_;
  /// The samples that the row pass reads beyond its own.
  std::int64_t margin_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
