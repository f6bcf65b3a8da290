// The stages that move whole pixels, bit for bit.
#pragma once

#include <optional>

#include "graph/stage.hpp"

namespace pixlane::ops {

/// Back ends take its first pixel from Call::cut_at, since its input and its output may both be tiles.
struct Crop : graph::Stage {
  /// Without a `rect` it is all of its input, until a call makes it a tile.
  explicit Crop(const graph::Element& element, const std::optional<Rect>& rect = std::nullopt);

  std::optional<Size> size;

  Size output_size(Size input) const override { return size.value_or(input); }
  std::string refuse_size(Size input) const override;
  bool runs_on_tiles() const override { return true; }
  Rect input_tile(const Rect& rect, Size /*input*/) const override {
    return {rect.x + corner().x, rect.y + corner().y, rect.width, rect.height};
  }

 private:
  Point corner() const { return cut_at.value_or(Point{}); }
};

struct Pad : graph::Stage {
  Pad() : Stage(graph::Footprint::rows) { is_channelwise = true; }

  /// Not its `halo`, since no output pixel reads around itself.
  graph::Halo margin;

  Size output_size(Size input) const override {
    return {input.height + margin.top + margin.bottom, input.width + margin.left + margin.right};
  }
  std::string refuse_size(Size input) const override;
  /// So that its input comes in order, a row that a border mirrors is needed from its first use to its last.
  Rows input_rows(Rows rows, Size input) const override;
};

struct Flip : graph::Stage {
  Flip(bool across, bool down) : Stage(down ? graph::Footprint::pixel : graph::Footprint::rows), x(across), y(down) {
    if (down) whole_input = 0;
    is_channelwise = true;
  }

  bool x;
  bool y;

  bool runs_on_tiles() const override { return true; }
  Rect input_tile(const Rect& rect, Size input) const override {
    return {x ? input.width - rect.x - rect.width : rect.x, y ? input.height - rect.y - rect.height : rect.y,
            rect.width, rect.height};
  }
};

struct QuarterTurn : graph::Stage {
  QuarterTurn() {
    whole_input = 0;
    is_channelwise = true;
  }

  bool clockwise = true;

  Size output_size(Size input) const override { return {input.width, input.height}; }
  Rect input_tile(const Rect& rect, Size input) const override {
    if (clockwise) return {rect.y, input.height - rect.x - rect.width, rect.height, rect.width};
    return {input.width - rect.y - rect.height, rect.x, rect.height, rect.width};
  }
};

}  // namespace pixlane::ops
