// The stage behind resize, and the sampling positions that it shares with regions.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "core/samples.hpp"
#include "graph/stage.hpp"
#include "ops/scaling.hpp"

namespace pixlane::ops {

/// One output position along an axis: it lies `fraction` of the way from source `index` to the next.
/// `fraction` is 0 where the position is clamped, so the next is only read where it exists.
///
/// `u8` weights are `w = round(256 fraction)` and `256 - w`, and the result is `(sum + 32768) >> 16`. Other types blend
/// down the columns and then along the row, each time as `w == 0 ? a : fma(w, b, (1 - w) * a)` with `w =
/// float(fraction)`.
struct Tap {
  std::int64_t index = 0;
  double fraction = 0;
};

inline double linear_step(std::int64_t from, std::int64_t to) {
  return 1.0 / (static_cast<double>(to) / static_cast<double>(from));
}

inline Tap linear_tap(std::int64_t position, double step, std::int64_t from) {
  const double source = step * (static_cast<double>(position) + 0.5) - 0.5;
  if (source < 0) return {0, 0};
  const auto index = static_cast<std::int64_t>(source);
  if (index >= from - 1) return {from - 1, 0};
  return {index, source - static_cast<double>(index)};
}

/// For `nearest`. It is a little too large, so that a centre on the line between two pixels surely falls in the second.
inline double nearest_step(std::int64_t from, std::int64_t to) {
  return static_cast<double>(from) / static_cast<double>(to) * (1 + 0x1p-50);
}

inline std::int64_t nearest_index(std::int64_t position, double step) {
  return static_cast<std::int64_t>((static_cast<double>(position) + 0.5) * step);
}

/// For `area`: the source pixels to an output pixel, in units of 2^-32.
inline std::int64_t area_step(std::int64_t from, std::int64_t to) { return (from << 32) / to; }

/// The source pixels under an output pixel, and how much of the first and the last. Those between weigh 1.
///
/// In `f32`, a column's sum starts as `first_weight * sample` and takes `fma(weight, sample, sum)` for the rest. The
/// columns' sums then add up in the same way, and that is divided by `area_of` the steps. Only where an integer image
/// is halved both ways is the result `(sum + 2) >> 2` instead. Where `needs_f64_sums`, all of it is `f64`, in the same
/// order but unfused, and the quotient is rounded once to the image's type.
template <class Real>
struct Cover {
  std::int64_t first = 0;
  std::int64_t count = 0;
  Real first_weight = 0;
  Real last_weight = 0;

  Real weight(std::int64_t i) const { return i == 0 ? first_weight : (i + 1 == count ? last_weight : 1); }
};

template <class Real>
Cover<Real> cover_of(std::int64_t position, std::int64_t step) {
  constexpr Real unit = 0x1p-32;
  const std::int64_t begin = position * step;
  const std::int64_t end = begin + step;
  const std::int64_t first = begin >> 32;
  const std::int64_t last = (end - 1) >> 32;
  return {first, last + 1 - first, static_cast<Real>(std::min(end, (first + 1) << 32) - begin) * unit,
          static_cast<Real>(end - (last << 32)) * unit};
}

inline double area_of(std::int64_t down, std::int64_t across) {
  return static_cast<double>(down) * static_cast<double>(across) * 0x1p-64;
}

/// Whether an output pixel covers so much that `f32` sums would drift: those of integers could reach 2^23, or an `f32`
/// sample would go through more than 64 additions.
inline bool needs_f64_sums(Type type, std::int64_t down, std::int64_t across) {
  constexpr std::int64_t one = std::int64_t{1} << 32;
  if (type == f32) return down > 64 * one - across;
  return area_of(std::max(down, one), std::max(across, one)) * static_cast<double>(highest(type)) >= 0x1p23;
}

/// The Stage::work of a linear blend.
inline constexpr double bilinear_work = 40;

/// The part of the result that a scaled image covers along one axis, in the scaled image's own pixels.
inline Range shown_part(const framing::Span& span, Range result) {
  return {std::max<std::int64_t>(result.begin - span.offset, 0),
          std::min<std::int64_t>(result.end - span.offset, span.length)};
}

/// What the stages with a Scaling::filter ask for beyond the rows that they need, since their CPU kernel resamples a
/// vector of rows at once.
inline constexpr std::int64_t resampled_rows_ahead = 15;

struct Resize : graph::Stage {
  Resize() : Stage(graph::Footprint::rows) {}

  /// A side of 0 follows from the other by the input's aspect ratio, and both from `scale`.
  Size size;
  double scale = 0;
  Scaling scaling;

  framing::Framing framing_of(Size input) const;
  /// The size of the whole image that the method makes, before it is cut or padded.
  Size scaled(Size input) const;
  Size output_size(Size input) const override { return framing::has_offsets(scaling.fit) ? size : scaled(input); }
  std::string refuse_size(Size input) const override;
  Rows input_rows(Rows rows, Size input) const override;
  std::int64_t rows_at_once(Size input) const override;
};

/// One with a Scaling::filter.
struct FilteredResize : Resize {};

}  // namespace pixlane::ops
