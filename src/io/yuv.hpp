// Frames of planar YUV, as Y4M and raw video store them, to and from RGB. The `rgb` operator cannot stand in: it
// takes fewer depths and subsamplings, and its fixed-point arithmetic differs from these results by up to one level.
#pragma once

#include <cstddef>
#include <cstdint>
#include <pixlane/operators/formats.hpp>
#include <pixlane/view.hpp>

namespace pixlane::io {

/// What a user knows of YUV, and its file may not say.
struct YuvStandard {
  bool bt709 = false;       ///< Otherwise BT.601.
  bool full_range = false;  ///< Otherwise as the file says.

  bool operator==(const YuvStandard&) const = default;
  RgbOptions as_options() const {
    return {bt709 ? YuvMatrix::bt709 : YuvMatrix::bt601, full_range ? YuvRange::full : YuvRange::limited};
  }
};

/// The planes are Y, U, V and perhaps alpha, with no gaps. Samples of over 8 bits take two bytes, the low one first.
struct YuvLayout {
  std::int64_t width = 0;
  std::int64_t height = 0;
  int x_shift = 0;  ///< A chroma sample stands for 2 to this power pixels across,
  int y_shift = 0;  ///< and down.
  int bits = 8;
  bool full_range = false;
  bool has_alpha = false;
  bool bt709 = false;

  bool operator==(const YuvLayout&) const = default;
  Type type() const { return bits > 8 ? u16 : u8; }
  bool is_i420() const { return bits == 8 && x_shift == 1 && y_shift == 1 && width % 2 == 0 && height % 2 == 0; }
  std::int64_t chroma_width() const { return (width + (1 << x_shift) - 1) >> x_shift; }
  std::int64_t chroma_samples() const { return chroma_width() * ((height + (1 << y_shift) - 1) >> y_shift); }
  std::int64_t bytes() const { return (width * height * (has_alpha ? 2 : 1) + 2 * chroma_samples()) * size_of(type()); }
};

/// Fills `rows` with the frame's rows from `y`, over the whole range of their type. Chroma is repeated, not blended.
void yuv_to_rgb(const YuvLayout& layout, const std::byte* planes, std::int64_t y, const View& rows);

/// `rgb` is the whole frame, with alpha if the layout has it. Chroma is the mean of the pixels that it stands for.
void rgb_to_yuv(const ConstView& rgb, const YuvLayout& layout, std::byte* planes);

}  // namespace pixlane::io
