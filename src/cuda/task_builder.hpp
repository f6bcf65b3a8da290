// What an operator family uses to describe its launches. It fuses the stages around the family's kernel into that
// kernel's loads and stores, and schedules those that cannot be fused before it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/chain.hpp"
#include "cuda/families.hpp"
#include "cuda/merged_formula.hpp"
#include "cuda/schedule.hpp"

namespace pixlane::gpu {

/// What all the tasks of a schedule share.
struct ScheduleDraft {
  const plan::Program& program;
  /// The compute capability whose instructions kernels may use.
  int level;
  bool is_general;
  Schedule schedule{};
  /// These have an entry for each value.
  std::vector<std::unique_ptr<const MergedFormula>> formulas{};
  /// What it reads, where a merged formula counts as its last member. The other members read nothing.
  std::vector<std::vector<plan::ValueId>> inputs{};
  std::vector<int> uses{};
  std::vector<bool> stored{};
  std::vector<const Pass*> computed_in{};

  Family family_of(plan::ValueId id) const;
  bool specialises() { return schedule.is_specialised = !is_general; }
};

/// Tiles of `width` samples and `height` rows, `step` samples apart, over `rows` that each have `samples`.
kernels::Tiling tiling_over(Rows rows, std::int64_t samples, int width, int height, int step);

class TaskBuilder {
 public:
  /// Bounds on a nest of sources. Larger nests save passes over memory, and cost registers and compile time.
  static constexpr int max_fused_stages = 10;
  /// Each takes an eighth of a kernel's argument.
  static constexpr int max_part_leaves = 4;
  /// Other leaves and the 32-bit constants of formulas, which are in that argument too.
  static constexpr int max_leaves = 64;
  static constexpr std::size_t max_numbers = 128;

  /// Adds to `pass` the task that puts `id` in memory, after those that it needs, unless there is one.
  static void materialise(ScheduleDraft& draft, Pass& pass, plan::ValueId id);
  /// The same for all the results of a chain.
  static void materialise(ScheduleDraft& draft, Pass& pass, const Chain& chain);
  /// The same in one task for values that are the channels of one image.
  static void materialise_planes(ScheduleDraft& draft, Pass& pass, std::span<const plan::ValueId> planes);

  const plan::Value& operator[](plan::ValueId id) const { return draft_.program[id]; }
  int level() const { return draft_.level; }
  /// A family asks this before it takes a kernel that is compiled for the size of a window.
  bool general_only() const { return !draft_.specialises(); }
  Task& task() { return task_; }

  /// Whether one stage alone reads it, so that it need not be in memory.
  bool private_to_one(plan::ValueId id) const;

  const MergedFormula& formula(plan::ValueId id) const { return *draft_.formulas[static_cast<std::size_t>(id)]; }
  std::size_t numbers_left() const { return max_numbers - numbers_; }
  void note_numbers(std::size_t count) { numbers_ += count; }
  /// Adds `text(name)` to the source of the task's kernels, and gives that new name, which starts with `stem`.
  std::string define(std::string_view stem, const std::function<std::string(const std::string&)>& text);

  /// The source of a value, computed on the way if it can be.
  Recipe source(plan::ValueId id);
  /// The source of a value in memory, for a kernel that reads each sample many times, or as another type.
  Recipe in_memory(plan::ValueId id, std::string_view sample);
  /// The same for a small input. It needs no `prepare`, and gives one sample at a time.
  Recipe small(plan::ValueId id);
  /// The source of the input of a gather or a frame reduction, or of the one that a lookup reads whole.
  /// A reduction says how many `frames` it has.
  Recipe fed_source(plan::ValueId stage, std::int64_t frames = 0);
  /// `source`, which has the shape of the value `like`, with the border of `halo`.
  Recipe padded(const Recipe& source, plan::ValueId like, const graph::Halo& halo) const;
  /// Tells `store` that its source gives one sample at a time.
  void note_scalar() { scalar_ = true; }
  bool is_scalar() const { return scalar_; }
  /// Tells it that its source gives whole pixels, best this many at once: a power of two. See kernels/pixels.cuh.
  /// `widest_tile` is a power of two too, from 16 up.
  void note_pixels(int at_once, int widest_tile = 1024);
  /// Tells it that its source has work to share between up to `rows` rows of a column, of which it should load
  /// `at_once`. Both are powers of two.
  void note_columns(int rows, int at_once);
  /// Tells it that each load waits on memory several times over.
  void note_slow_loads() { stores_ = 1; }
  /// Gives its threads all the registers that they can have while a multiprocessor holds this many.
  void set_store_threads(int threads) { store_threads_ = threads; }

  /// A value that a chain has in registers: its pixel, or with a `halo` its neighbours too.
  struct HeldValue {
    plan::ValueId id = 0;
    const graph::Halo* halo = nullptr;
  };
  /// From now on `source`, or with a halo `held`, gives this recipe for it.
  void hold(const HeldValue& value, const Recipe& recipe) { held_.emplace_back(value, recipe); }
  const Recipe* held(const HeldValue& value) const;
  /// The source with which a chain fills a tile for `uses` of the value, and the pixels to ask it for; 0 if it is flat.
  std::pair<Recipe, int> loaded_source(plan::ValueId id, int uses);
  /// The source of a pointwise member of a chain, on what is held.
  Recipe member_source(plan::ValueId id);
  /// For another stage that the task's kernels compute.
  void note_member(plan::ValueId id);

  /// The task's result, made from the stage's own as `computed` gives it.
  Recipe output(const Recipe& computed, const Tiler& tiler);
  /// The source of what a kernel leaves in shared memory.
  Recipe shared_result(std::string_view arguments = "") const;
  /// A launch that does nothing but `output`.
  Launch store(std::string_view name, const Recipe& computed);
  /// The same for the stage's work memory, with no stages after it.
  Launch store_work(std::string_view name, const Recipe& computed);
  /// `blocks_at_once`, if not 0, keeps its registers few enough for a multiprocessor to hold that many blocks.
  Launch launch(std::string_view name, int threads, Recipe kernel, Tiler tiler, int blocks_at_once = 0);
  /// The launch of a kernel that is not pixlane's, which `queue` puts on the stream.
  Launch foreign_launch(std::function<void(const Unit&, Stream)> queue);
  void mark_rare(const Launch& launch) { draft_.schedule.kernels[launch.kernel].rare = true; }

  /// Covers the stage's rows with tiles of `width` samples; its input's, for a summary.
  Tiler tiles(int width, int height) const;
  /// The same over the rows that a launch has of any value.
  Tiler tiles_of(plan::ValueId id, int width, int height) const;
  /// The same for a kernel that stores packs of its `shared_result`; see kernels/output.cuh.
  Tiler result_tiles(int width, int height) const;
  /// Keeps `bytes` on the device, and gives their offset from Unit::tables.
  std::size_t table(std::span<const std::byte> bytes);
  /// Makes the task a whole-image one, whose result `emit` writes.
  void finish_whole_image(WholeImage whole, Launch emit);

 private:
  enum class Leaves : std::uint8_t { streamed, scattered, frames, windows };

  TaskBuilder(ScheduleDraft& draft, Pass& pass, plan::ValueId result) : draft_(draft), pass_(&pass), result_(result) {}

  Family family_of(plan::ValueId id) const { return draft_.family_of(id); }
  void finish_task(std::span<const plan::ValueId> results);
  const std::vector<plan::ValueId>& inputs_of(plan::ValueId id) const {
    return draft_.inputs[static_cast<std::size_t>(id)];
  }
  /// `id`, or all the members of its merged formula.
  std::vector<plan::ValueId> stages_in(plan::ValueId id) const;
  /// Lists in the task all that has been fused so far, and gives their names.
  std::string note_stages();
  bool find_stage(plan::ValueId id);
  bool fuses(plan::ValueId id) const;
  Recipe computed(plan::ValueId id);
  void note_read(plan::ValueId id);
  Recipe leaf(plan::ValueId id, std::string_view sample, bool streamed);
  Launch store_pixels(std::string_view name, const Recipe& source, std::span<const plan::ValueId> planes);
  Launch plain_store(std::string_view name, const Recipe& source, bool to_work, int channels, int sample_bytes);

  ScheduleDraft& draft_;
  Pass* pass_;
  plan::ValueId result_;
  Task task_;
  /// From the result down to the stage, and what stands for the stage while `output` runs.
  std::vector<plan::ValueId> path_;
  const Recipe* stage_source_ = nullptr;
  std::vector<plan::ValueId> fused_;
  std::vector<std::pair<HeldValue, Recipe>> held_;
  Leaves leaves_ = Leaves::streamed;
  /// Whether a reduction has more frames than a launch's argument has addresses.
  bool has_many_frames_ = false;
  int part_leaves_ = 1;
  int all_leaves_ = 1;
  std::size_t numbers_ = 0;
  int defined_ = 0;
  std::string definitions_;
  bool has_gather_ = false;
  bool scalar_ = false;
  /// Whether the kernel can take whole pixels, and how many a thread should; 0 if no source cares.
  bool takes_pixels_ = false;
  bool loads_chain_ = false;
  int pixels_ = 0;
  int widest_tile_ = 1024;
  int rows_ = 1;
  int rows_at_once_ = 1;
  int stores_ = 2;
  int store_threads_ = 0;
};

}  // namespace pixlane::gpu
