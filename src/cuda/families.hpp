// How the CUDA back end computes each type of stage.
#pragma once

#include <map>
#include <optional>
#include <typeindex>

#include "cuda/recipe.hpp"

namespace pixlane::gpu {

class TaskBuilder;
struct MergedFormula;

/// A stage with a small halo as a step of a chain; see kernels/chain_filters.cuh.
struct ChainWindow {
  Recipe recipe;
  /// About the instructions for a sample.
  double work = 0;
  /// The registers that a thread needs for each of its samples, and beside those.
  double registers_each = 0;
  int more_registers = 0;
  /// With no other window, the family's `task` is faster.
  bool is_better_alone = false;
};

/// A stage is a `source` (kernels/sources.cuh), which runs inside another kernel's loads or stores, or else a `task`
/// with launches of its own.
struct Family {
  Recipe (*source)(TaskBuilder&, plan::ValueId) = nullptr;
  void (*task)(TaskBuilder&, plan::ValueId) = nullptr;
  /// For a source: sample i comes from sample i of each input. For a task: such sources can follow in its stores.
  bool samplewise = false;
  /// For a source that computes whole pixels. It is fused only into a kernel that asks for whole pixels, or with
  /// `unless_gray` into any kernel if a pixel is one sample.
  bool pixelwise = false;
  bool unless_gray = false;
  /// For a source: it reads its images through `TaskBuilder::source`, at the pixel itself, and any sample is safe.
  bool joins_chains = false;
  /// For a task. Absent if the stage is too large. `level` is the compute capability.
  std::optional<ChainWindow> (*window)(const plan::Program&, plan::ValueId, int level) = nullptr;
};

class FamilyTable {
 public:
  template <class... Stages>
  void add(const Family& family) {
    (families_.emplace(typeid(Stages), family), ...);
  }

  static const Family& find(const plan::Value& value);

 private:
  std::map<std::type_index, Family> families_;
};

void add_canny(FamilyTable& table);
void add_components(FamilyTable& table);
void add_contrast(FamilyTable& table);
void add_defined(FamilyTable& table);
void add_filter(FamilyTable& table);
void add_formats(FamilyTable& table);
void add_frames(FamilyTable& table);
void add_geometry(FamilyTable& table);
void add_histogram(FamilyTable& table);
void add_inspection(FamilyTable& table);
void add_morphology(FamilyTable& table);
void add_neighborhood(FamilyTable& table);
void add_pointwise(FamilyTable& table);
void add_regions(FamilyTable& table);
void add_resize(FamilyTable& table);
void add_sensor(FamilyTable& table);
void add_stacks(FamilyTable& table);
void add_statistics(FamilyTable& table);

Family formula_family(const MergedFormula& merged);

}  // namespace pixlane::gpu
