// How the planes of YUV and packed images hold their pixels.
#pragma once

#include <cstdint>
#include <pixlane/spec.hpp>

namespace pixlane {

/// A plane is a grid of groups of `bytes`, each of which stands for `across` by `down` pixels.
struct PlaneGroup {
  std::uint8_t bytes = 1;
  std::uint8_t across = 1;
  std::uint8_t down = 1;
};

/// The format that has the same bytes as `format`, for the code that only moves them.
constexpr Format packing_of(Format format) { return format == Format::yuv422_8 ? Format::yuyv : format; }

/// That of a plane's samples.
constexpr Type plane_type(Format format) { return format == Format::p010 ? u16 : u8; }

/// `format` is encoded.
constexpr PlaneGroup group_of(Format format, int plane) {
  if (packing_of(format) == Format::yuyv || format == Format::uyvy) return {4, 2, 1};
  if (format == Format::p010) return plane > 0 ? PlaneGroup{4, 2, 2} : PlaneGroup{2, 1, 1};
  if ((format == Format::nv12 || format == Format::nv21) && plane > 0) return {2, 2, 2};
  if (format == Format::i420 && plane > 0) return {1, 2, 2};
  if (is_yuv(format)) return {};
  return format == Format::mono10p ? PlaneGroup{5, 4, 1} : PlaneGroup{3, 2, 1};
}

}  // namespace pixlane
