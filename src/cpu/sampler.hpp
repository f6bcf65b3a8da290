// Fetches scattered pixels of a whole image, with its border, for the kernels of warp and remap.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/warp.hpp"
#include "plan/call.hpp"

namespace pixlane::simd {

/// Columns and rows, which may be outside the image.
struct Positions {
  const std::int32_t* x;
  const std::int32_t* y;
  std::int64_t count;
  /// All are at least `Sampler::margin` from the right edge, above the last row, and inside.
  bool are_inner;
};

class Sampler {
 public:
  /// Loads are wider than the pixels that they are for, by less than this many pixels.
  static constexpr int margin = 4;

  Sampler(const ops::Sampling& stage, const plan::Surface& image, Size size);

  const plan::Surface& image() const { return image_; }
  Size size() const { return size_; }

  /// The pixel at each position, side by side. It may write 16 bytes more.
  void pixels(const Positions& at, std::byte* to) const;
  /// The same for four pixels each: that one, the next to the right, and the two below them.
  void corners(const Positions& at, const std::array<std::byte*, 4>& to) const;
  /// For pixels of up to 4 bytes: that pixel and the next in one slot of `above`, and the two below them in one of
  /// `below`. A slot has 4 bytes for pixels of up to 2, and else 8.
  void pairs(const Positions& at, std::byte* above, std::byte* below) const;

  /// Whether the 4x4 pixels from this one on are all the border's constant.
  bool is_blank(std::int64_t x, std::int64_t y) const {
    return border_ == Border::constant && (x < -3 || x >= size_.width || y < -3 || y >= size_.height);
  }
  /// Copies those pixels, with `pitch` bytes from row to row.
  void block(std::int64_t x, std::int64_t y, std::byte* to, std::int64_t pitch) const;

 private:
  /// Calls `inner(i, address)` where that is safe, and else `outer(i, corners)`.
  /// `bytes` are a pixel's, as a constant.
  template <class Bytes, class Inner, class Outer>
  void for_each(const Positions& at, Bytes bytes, const Inner& inner, const Outer& outer) const;
  std::array<const std::byte*, 4> corners_of(std::int64_t x, std::int64_t y) const;

  plan::Surface image_;
  Size size_;
  int pixel_;
  Border border_;
  std::array<std::byte, 16> constant_{};
};

}  // namespace pixlane::simd
