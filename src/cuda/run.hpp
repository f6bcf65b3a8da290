// Takes one call through the passes of a schedule, unit by unit.
#pragma once

#include <optional>

#include "cuda/launcher.hpp"
#include "cuda/scratch.hpp"

namespace pixlane::gpu {

/// When memory runs out it halves what it does at once and tries again, since a unit writes no output until it has all
/// its memory.
class Run {
 public:
  Run(const LoadedSchedule& loaded, Gpu& gpu, Workspace& workspace, const plan::Call& call, Conveyor& conveyor,
      const Budget& wanted);

  void all_passes();

 private:
  using Loan = Scratch::Loan;

  bool keep_total(const Pass& pass, const Grouping& grouping);
  void hold_shared(const Pass& pass, bool per_frame, Conveyor::Step& step);
  void run_pass(const Pass& pass, Range frames);
  void start(Unit& unit) const;
  void run_list(const Pass& pass, const Grouping& grouping, const Grouping::List& list, Unit& unit);
  void run_group(const Pass& pass, const Grouping& grouping, Unit& unit);
  void run_bands(const Pass& pass, const Grouping& grouping, Unit& unit);
  void keep_inputs(const Pass& pass, const Unit& unit, Conveyor::Step& step);
  kernels::Address read(const Pass::Stored& stored, const Unit& unit, Conveyor::Step& step);
  void run_band(const Pass& pass, const Grouping& grouping, Unit& unit, Rows band);
  Region region_of(plan::ValueId id, const Unit& unit) const;
  void find_rows(const Pass& pass, Unit& unit, Rows band) const;
  void attach(const Pass& pass, Unit& unit, Rows band, Conveyor::Step& step, Loan& loan);
  void attach_window(const Pass& pass, Unit& part, Conveyor::Step& step);
  /// A task's work memory comes from `shared` if that is given, and is otherwise free again for the next task.
  void run_tasks(const Pass& pass, const Grouping& grouping, Unit& unit, Loan* shared = nullptr);
  void add_frames(const Task& task, const Grouping& grouping, const Grouping::Feeding& feeding, Unit& unit,
                  Range frames);
  void run_feeder(const Pass& feeder, const Grouping& grouping, std::span<Unit> parts, Loan& loan);
  /// Gives the unit its `part_table`.
  void upload_part_table(const Pass& feeder, Unit& unit, Conveyor::Step& step);

  const LoadedSchedule& loaded_;
  Workspace& workspace_;
  const plan::Call& call_;
  Conveyor& conveyor_;
  const Storage storage_;
  Scratch scratch_;
  Launcher launcher_;
  Budget budget_;
  /// The running total of the pass in hand, if that outlasts its bands. A band that has added to it cannot run again.
  std::optional<kernels::Address> total_;
  bool has_added_ = false;
};

}  // namespace pixlane::gpu
