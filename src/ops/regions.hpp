// The stages that read a frame through boxes.
#pragma once

#include <optional>

#include "graph/node.hpp"
#include "ops/scaling.hpp"
#include "ops/warp.hpp"

namespace pixlane::ops {

/// Its boxes are upright rectangles.
struct RectReader : graph::Stage {
  RectReader() : Stage(graph::Footprint::box) {}

  /// Corners farther than this from the origin make a box invalid.
  static constexpr double max_corner = 1 << 29;

  BoxFormat format = BoxFormat::xywh;
  InvalidBox invalid = InvalidBox::error;
  /// A box with a longer side is invalid too.
  std::int64_t longest_side = std::int64_t{1} << 30;

  /// The box with its corners rounded to nearest even; `x + width` is taken in `f64` first. An invalid box gives zeros.
  std::optional<Rect> window_of(const graph::BoxNumbers& box) const final;
  std::optional<Rect> window_at_a_glance(std::span<const float> boxes) const final;
  Rows input_rows(Rows /*rows*/, Size input) const override { return {0, input.height}; }
  const char* refuse_box(const graph::BoxNumbers* box) const override;
  /// Takes the format and the rule for invalid boxes from a `regions`.
  void read_like(const graph::NodeData& regions);
};

/// Resizes each box as an image of its own, whose pixels outside the frame are those of the frame's nearest edge.
struct Regions : RectReader {
  /// The `longest_side` with a Scaling::filter, whose time and memory grow with the box and not with the frame.
  static constexpr int longest_filtered_side = 1 << 14;

  Size size;
  Scaling scaling;

  framing::Framing framing_of(const Rect& window) const;
  Size output_size(Size /*input*/) const override { return size; }
};

/// One with a Scaling::filter.
struct FilteredRegions : Regions {};

/// A Warp for each box, with the matrix of projection::of_box. An invalid box gives zeros.
struct ProjectedRegions : Sampling {
  ProjectedRegions() {
    footprint = graph::Footprint::box;
    whole_input.reset();
  }

  Size size;
  projection::Form form = projection::Form::affine;
  InvalidBox invalid = InvalidBox::error;
  Scaling scaling;

  framing::Framing framing_of(const graph::BoxNumbers& box) const;
  /// For the pixels of the scaled image.
  projection::Backward matrix_of(const graph::BoxNumbers& box) const;
  Size output_size(Size /*input*/) const override { return size; }
  Rows input_rows(Rows /*rows*/, Size input) const override { return {0, input.height}; }
  const char* refuse_box(const graph::BoxNumbers* box) const override;
  std::optional<Rect> window_of(const graph::BoxNumbers& box) const override;
};

/// Whether the node is a `regions` without a size, whose boxes a measurement takes at their own sizes.
bool has_own_sizes(const graph::NodeData& node);

}  // namespace pixlane::ops
