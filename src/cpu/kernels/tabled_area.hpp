// The area resize of integers by a small factor that is not whole.
#pragma once

#include <optional>
#include <span>

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/word_division.hpp"
#include "ops/resize.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

/// It makes a mean at every input pixel, from a table of the weights of the output pixel that starts there. The caller
/// picks out those that count. It lives in scratch memory, as its table does.
class TabledArea {
 public:
  /// Beyond this factor across, the means that are not picked cost more than a loop over the output pixels.
  static constexpr std::int64_t max_factor = 3;

  /// For input rows of `samples`.
  static std::int64_t table_bytes(std::int64_t samples) {
    return (max_factor + 1) * round_up(samples, line_bytes) * bytes_of<float>;
  }

  /// `down` and `across` are from ops::area_step. The `covers` are those across, and each starts at another pixel.
  TabledArea(const graph::Element& element, std::int64_t samples, std::int64_t down, std::int64_t across,
             std::span<const ops::Cover<float>> covers, std::byte* table);

  /// Puts the means of `rows` at `means`, and up to a line more. Meanwhile it asks for the `out_bytes` at `out`.
  void run(RowList rows, const ops::Cover<float>& cover, std::byte* means, const std::byte* out,
           std::int64_t out_bytes) const;

 private:
  template <class Weight>
  void fill(std::span<const ops::Cover<float>> covers, std::int64_t unit) const;
  void run_words(RowList rows, const ops::Cover<float>& cover, Range samples, std::byte* means) const;
  template <class T>
  void run_floats(RowList rows, const ops::Cover<float>& cover, Range samples, std::byte* means) const;

  Type type_;
  std::int64_t channels_;
  std::int64_t samples_;
  std::int64_t taps_;
  float area_;
  /// What makes the weights down the columns whole.
  std::int64_t row_unit_;
  /// For each line's worth of samples, the weights of each tap.
  std::byte* table_;
  /// Only if the sums are words.
  std::optional<WordDivision> division_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
