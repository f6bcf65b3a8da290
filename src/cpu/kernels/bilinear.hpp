// Blends pairs of input rows into output rows of another width, as ops/resize.hpp defines it.
#pragma once

#include <span>

#include "cpu/arena.hpp"
#include "cpu/kernels/sweep.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::simd::HWY_NAMESPACE {

template <class V>
HWY_INLINE V blend(V a, V b, V w) {
  const hn::DFromV<V> d;
  return hn::IfThenElse(w == hn::Zero(d), a, fused(w, b, (hn::Set(d, 1) - w) * a));
}

/// Where the output positions along one axis come from.
struct Axis {
  std::int32_t* first;
  std::int32_t* second;
  /// The second's weight: in 256ths for `u8`, else the bits of a float.
  std::int32_t* weight;

  Axis(Arena& arena, std::int64_t count)
      : first(arena.take<std::int32_t>(count + line_bytes)),
        second(arena.take<std::int32_t>(count + line_bytes)),
        weight(arena.take<std::int32_t>(count + line_bytes)) {}
};

/// `from` pixels that start at `origin`, which may lie outside the `length` that there are.
struct Stretch {
  std::int64_t origin;
  std::int64_t from;
  std::int64_t length;

  std::int64_t begin() const { return std::clamp<std::int64_t>(origin, 0, length - 1); }
  std::int64_t end() const { return std::clamp<std::int64_t>(origin + from, 1, length); }
};

/// ops::linear_tap for the `wanted` of `to` positions, as indices less `base`.
void find_taps(const Stretch& stretch, std::int64_t to, Rows wanted, std::int64_t base, bool in_256ths,
               const Axis& axis);

/// A view of the tables for one stretch of columns, which last in scratch memory from one band to the next.
class Bilinear {
 public:
  /// `widest` is the most pixels that an input row will have.
  Bilinear(Arena& arena, const graph::Element& element, std::int64_t width, std::int64_t widest);

  /// Whether the input rows should hold only the two pixels that count for each output pixel.
  static bool is_sparse(const Stretch& columns, std::int64_t width) {
    return columns.end() - columns.begin() > max_dense_ratio * width;
  }
  /// Throws if such rows are too long for 32-bit indices.
  static std::int64_t widest(std::int64_t input_width, std::int64_t width, const graph::Element& element);

  /// Its own columns are those from `first` on of the `scaled` that the stretch becomes. Unless the stretch is sparse,
  /// the input rows will hold the columns `held`.
  void aim(const Stretch& columns, std::int64_t scaled, std::int64_t first, Rows held) const;
  /// The columns that they must hold if it is.
  std::span<const std::int64_t> picks() const { return {picks_, static_cast<std::size_t>(2 * width_)}; }

  /// `down` says which of `rows` make each of `out`.
  void run(RowList rows, const Axis& down, std::span<std::byte* const> out, Store store) const;

 private:
  /// Beyond this many input pixels for each output pixel, picking out pixels beats computing or converting them all.
  static constexpr std::int64_t max_dense_ratio = 12;

  struct Aim {
    /// The samples in an input row.
    std::int64_t count;
    /// For `u8`: how many loads of 16 bytes hold all that four output samples need, or the bytes of one window
    /// that holds all that 32 need. Else the vectors that hold all that a vector needs, or 0.
    int windows;
  };

  template <int Windows>
  bool place_windows() const;
  template <int Windows>
  void run_bytes(RowList rows, const Axis& down, std::span<std::byte* const> out, Store store) const;
  /// The same with VBMI. `work_` then has the window of each 32 samples, and a vector each of their places and weights.
  bool place_wide(int bytes) const;
  template <int Bytes>
  void run_wide(RowList rows, const Axis& down, std::span<std::byte* const> out) const;
  void run_floats(const std::byte* above, const std::byte* below, float weight, Target target) const;

  const graph::Element& element_;
  std::int64_t width_;
  std::int64_t samples_;
  Aim* aim_;
  Axis axis_;
  std::int64_t* picks_;
  /// For `u8`, each output sample's window and its two bytes' places in that. Else two rows of floats.
  std::array<std::int32_t*, 2> work_;
};

}  // namespace pixlane::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
