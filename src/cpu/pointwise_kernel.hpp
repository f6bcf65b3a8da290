// The part of a pointwise kernel that deals with the ends of rows, which may be the ends of the caller's memory.
#pragma once

#include <array>

#include "cpu/kernel.hpp"

namespace pixlane::simd {

/// A derived kernel sees rows as runs of units, which are samples, pixels or groups of pixels, and gets whole steps of
/// them.
class PointwiseKernel : public Kernel {
 public:
  static constexpr int max_inputs = 4;
  static constexpr std::int64_t max_unit_bytes = 16;
  using Sources = std::array<const std::byte*, max_inputs>;

  struct Layout {
    /// A power of two, up to `line_bytes`.
    std::int64_t step = 0;
    std::int64_t units_per_pixel = 1;
    /// The bytes of a unit.
    std::array<std::int64_t, max_inputs> input_bytes{};
    /// A power of two, or three times one.
    std::int64_t output_bytes = 0;
    /// A group has two to this power pixels.
    int group_bits = 0;
    /// Two rows may share all inputs but the first, as those of YUV 4:2:0 do.
    bool shares_rows = false;
  };

  /// The bytes from one such row to the other.
  struct Twin {
    std::int64_t first_input = 0;
    std::int64_t output = 0;
  };

  explicit PointwiseKernel(const Layout& layout) : layout_(layout) {}
  void run(const Band& band) const final;

 protected:
  /// `out` may be one of `in`. If it streams, it is whole cache lines.
  virtual void run_steps(const Sources& in, std::byte* out, std::int64_t units, bool stream) const = 0;
  /// The same for both rows, in a kernel that `shares_rows`.
  virtual void run_twin_steps(const Sources& /*in*/, std::byte* /*out*/, Twin /*twin*/, std::int64_t /*units*/,
                              bool /*stream*/) const {}

  const Layout& layout() const { return layout_; }

 private:
  /// For rows that share inputs. Gives whether it made row `r` and the next.
  bool run_twins(const Band& band, std::int64_t r, const Sources& in, std::int64_t units) const;
  void run_row(const Sources& in, std::size_t inputs, std::byte* out, std::int64_t units, Store store,
               const Twin* twin = nullptr) const;
  /// For the last pixel of an odd row, which has half a unit of the first input and a whole one of the others.
  void run_half_group(const Sources& in, std::size_t inputs, std::byte* out, std::int64_t unit) const;
  /// For at most `line_bytes` units, through copies.
  void run_few(const Sources& in, std::size_t inputs, std::byte* out, std::int64_t units) const;

  Layout layout_;
};

}  // namespace pixlane::simd
