// Cutting, turning and warping. docs/operators.md defines the arguments and the results.
#pragma once

#include <pixlane/batch.hpp>
#include <pixlane/operators.hpp>

namespace pixlane {

PIXLANE_API Node crop(const Node& image, std::int64_t x, std::int64_t y, std::int64_t width, std::int64_t height);

struct PadOptions {
  Border border = Border::constant;
  double value = 0;
};
PIXLANE_API Node pad(const Node& image, int top, int bottom, int left, int right, const PadOptions& options = {});

/// Axis::x swaps left and right.
PIXLANE_API Node flip(const Node& image, Axis axis);
/// Quarter turns, clockwise.
PIXLANE_API Node rotate90(const Node& image, int turns = 1);

/// Where `resize(width, height, fit)` puts a frame in its result. With Fit::cover it reaches past the result's edges.
PIXLANE_API Rect fitted_rect(Shape frame, std::int64_t width, std::int64_t height, Fit fit = Fit::pad);
/// Takes a box that a detector found in such a result back to the frame, and cuts it to that.
PIXLANE_API Box box_in_frame(const Box& box, Shape frame, const Rect& fitted, BoxFormat format = BoxFormat::xyxy);

struct WarpOptions {
  std::optional<std::int64_t> width{};  ///< By default the input's.
  std::optional<std::int64_t> height{};
  Interpolation method = Interpolation::linear;
  bool inverse = false;  ///< The matrix takes the result's pixels to the input's.
  Border border = Border::constant;
  double value = 0;
};
/// `matrix` is 2x3 or 3x3.
PIXLANE_API Node warp(const Node& image, const Matrix& matrix, const WarpOptions& options = {});

struct RemapOptions {
  Interpolation method = Interpolation::linear;
  Border border = Border::constant;
  double value = 0;
};
/// `map` has the input's x and y for each pixel of the result, as two channels of `f32`.
PIXLANE_API Node remap(const Node& image, const Node& map, const RemapOptions& options = {});

}  // namespace pixlane
