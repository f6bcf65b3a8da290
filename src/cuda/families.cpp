#include "cuda/families.hpp"

#include "core/fail.hpp"

namespace pixlane::gpu {

const Family& FamilyTable::find(const plan::Value& value) {
  // Never destroyed, since other threads may still be planning when the process ends.
  static const auto* const all = [] {
    auto* const table = new FamilyTable;
    for (const auto add :
         {add_contrast, add_canny, add_components, add_filter, add_formats, add_frames, add_geometry, add_histogram,
          add_neighborhood, add_pointwise, add_regions, add_resize, add_sensor, add_statistics})
      add(*table);
    for (const auto add : {add_defined, add_inspection, add_morphology, add_stacks}) add(*table);
    return table;
  }();
  const graph::Stage& stage = *value.stage;
  const auto found = all->families_.find(typeid(stage));
  if (found == all->families_.end()) fail<InternalError>("{} has no CUDA kernel", value.label);
  return found->second;
}

}  // namespace pixlane::gpu
