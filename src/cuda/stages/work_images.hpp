// Images that a stage which waits for the whole image keeps in its work memory.
#pragma once

#include <fmt/format.h>

#include "cuda/kernels/inspection_parameters.cuh"
#include "cuda/stages/measuring.hpp"

namespace pixlane::gpu {

/// How such an image follows from the size of a value. Those of all instances are side by side.
struct WorkLayout {
  std::int64_t pixel_bytes = 1;
  /// Each of its rows is for this many of the value's, and with `is_column` it has one pixel in each.
  std::int64_t rows_each = 1;
  bool is_column = false;

  std::int64_t stride(Size size) const { return round_up((is_column ? 1 : size.width) * pixel_bytes, 16); }
  std::int64_t bytes(Size size) const { return ceil_div(size.height, rows_each) * stride(size); }

  /// The kernels::WorkImage for the value `like`, in the work memory of `stage` after `before(size)` bytes for each
  /// instance. That size is of the stage's first input.
  Recipe image(const TaskBuilder& build, plan::ValueId stage, plan::ValueId like,
               const std::function<std::int64_t(Size)>& before = {}) const {
    return per_launch([=, layout = *this, first = build[stage].inputs[0]](const Unit& unit) {
      const std::int64_t offset = before ? unit.instances * before(unit.size(first)) : 0;
      const Size size = unit.size(like);
      return kernels::WorkImage{{unit.work_of(stage).data + offset, layout.stride(size), layout.bytes(size)},
                                unit.extent(like)};
    });
  }
};

inline constexpr int copying_warps = 8;

/// `tiler` has tiles of kernels::span_tile_width by `copying_warps`.
inline void copy_to_work(TaskBuilder& build, const Recipe& source, const Recipe& work, const Tiler& tiler) {
  const Recipe kernel = compose(fmt::format("CopyToWork<{}>", source.type), {per_launch(tiler), work, source});
  build.task().launches.push_back(build.launch("copy_to_work", 32 * copying_warps, kernel, tiler));
}

}  // namespace pixlane::gpu
