#include "cpu/kernels/families.hpp"

#include "cpu/drawing.hpp"
#include "cpu/kernels/interpreter.hpp"
#include "cpu/table_kernels.hpp"
#include "cpu/targets.hpp"

namespace pixlane::simd::HWY_NAMESPACE {

Kernels kernels() {
  // Never destroyed, since other threads may still be planning when the process ends.
  static const auto* const all = [] {
    auto* const table = new KernelTable;
    for (const auto add :
         {add_bilateral, add_contrast,   add_to_yuv,        add_blocks,     add_box,     add_canny,
          add_channels,  add_components, add_demosaic,      add_filters,    add_formats, add_frames,
          add_histogram, add_median,     add_mix,           add_morphology, add_move,    add_orientation_histogram,
          add_resize,    add_statistics, add_table_kernels, add_tables,     add_warp})
      add(*table);
    for (const auto add :
         {add_distance, add_drawing, add_match_template, add_peak, add_project, add_shapes, add_stacks})
      add(*table);
    return table;
  }();
  return {all, {interpret}};
}

}  // namespace pixlane::simd::HWY_NAMESPACE
