// What a node's arguments say about the files that its inputs are read from and its result is written to.
#pragma once

#include <optional>
#include <pixlane/operators/formats.hpp>

#include "graph/node.hpp"

namespace pixlane::ops {

/// For a node that turns YUV into RGB, the standard that it follows.
std::optional<RgbOptions> yuv_conversion(const graph::NodeData& node);

/// What a node does to the places of its first input's pixels.
enum class Movement : std::uint8_t {
  none,
  shifts,      ///< Or mirrors. Lengths along each axis stay.
  swaps_axes,  ///< A quarter turn.
  stretches,   ///< Each axis to the output's length.
  fits,        ///< Both axes by the smaller of those two factors.
  covers,      ///< Both by the larger.
  to_height,   ///< Both by the factor of the height, unless that leaves it too wide.
  other,
};
Movement movement_of(const graph::NodeData& node);

/// For a node that turns a Bayer mosaic into RGB, the colours of its first 2x2 pixels, such as "rggb".
std::optional<std::string_view> bayer_order(const graph::NodeData& node);

/// Whether it makes histograms of directions over 360 degrees, which a picture shows as half strokes.
bool makes_signed_bins(const graph::NodeData& node);

/// Whether its samples name things, so that a picture gives each a colour of its own.
bool makes_labels(const graph::NodeData& node);

/// Whether its boxes are two corners, and not a corner and a size.
bool takes_corners(const graph::NodeData& node);

/// Whether an invalid box is an error to it.
bool refuses_invalid_boxes(const graph::NodeData& node);

/// If a param is its matrix and comes as one row of `count` numbers: how many of those make a row of the matrix.
std::optional<std::int64_t> matrix_columns(const graph::NodeData& node, std::int64_t count);

}  // namespace pixlane::ops
