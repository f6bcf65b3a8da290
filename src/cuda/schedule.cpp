#include "cuda/schedule.hpp"

#include <algorithm>
#include <set>

#include "cuda/task_builder.hpp"
#include "ops/channels.hpp"

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// The oldest cards that pixlane supports.
constexpr int plain_level = 50;

/// Whether all of the stages before `regions` fit in its kernel.
bool fits_one_kernel(const ScheduleDraft& draft, const plan::Pass& feeder) {
  std::ptrdiff_t leaves = 1;
  int sources = 0;
  for (const plan::Step& step : feeder.steps) {
    const auto index = static_cast<std::size_t>(step.value);
    if (draft.uses[index] > 1) return false;
    if (draft.inputs[index].empty()) continue;
    leaves += std::ssize(draft.inputs[index]) - 1;
    ++sources;
  }
  return sources <= TaskBuilder::max_fused_stages && leaves <= TaskBuilder::max_part_leaves;
}

void put_in_order(const plan::Program& program, Pass& pass) {
  std::ranges::sort(pass.values, std::greater());
  for (const ValueId id : pass.values) pass.halo += program[id].stage->halo.height() - 1;
  // A band is run again if a task finds no memory, so those that add to a total come after all that ask for some.
  std::ranges::stable_partition(pass.tasks,
                                [&](const Task& task) { return !program[task.stage].stage->needs_whole_image(); });
  for (Task& task : pass.tasks) {
    if (!task.feeder) continue;
    put_in_order(program, *task.feeder);
    pass.halo += task.feeder->halo;
  }
}

/// The stored values of `planned` that are each one channel of the same image, in order, if `first` is the first.
std::vector<ValueId> planes_from(const ScheduleDraft& draft, const plan::Pass& planned, ValueId first) {
  const ValueId whole = draft.program[first].inputs[0];
  std::vector<ValueId> planes;
  for (const plan::Step& step : planned.steps) {
    const plan::Value& value = draft.program[step.value];
    const auto* pick = value.stage->as<ops::PickChannel>();
    if (step.value < first || pick == nullptr || value.inputs[0] != whole || !value.stored) continue;
    const bool is_open = draft.computed_in[static_cast<std::size_t>(step.value)] == nullptr;
    if (is_open && pick->channel == std::ssize(planes)) planes.push_back(step.value);
  }
  if (std::ssize(planes) != draft.program[whole].element.channels || planes[0] != first) planes.clear();
  return planes;
}

void add_pass(ScheduleDraft& draft, const plan::Pass& planned, std::optional<int> loop);

/// A feeder that does not fit the kernel of its `regions` becomes a pass of its own, on whole frames. It needs to be in
/// a loop with its reader, and gets a new one if that has none.
void add_unfit_feeders(ScheduleDraft& draft, const plan::Pass& planned, std::optional<int>& loop) {
  for (const plan::Step& step : planned.steps) {
    if (!step.feeder) continue;
    if (draft.program[step.value].stage->footprint != graph::Footprint::box) {
      add_unfit_feeders(draft, *step.feeder, loop);
    } else if (!fits_one_kernel(draft, *step.feeder)) {
      draft.stored[static_cast<std::size_t>(step.feeder->steps.back().value)] = true;
      loop = loop.value_or(-1 - step.value);
      add_pass(draft, *step.feeder, loop);
    }
  }
}

void add_pass(ScheduleDraft& draft, const plan::Pass& planned, std::optional<int> loop) {
  add_unfit_feeders(draft, planned, loop);
  Pass& pass = draft.schedule.passes.emplace_back();
  pass.loop = loop;
  pass.scope = planned.scope;
  pass.domain = draft.program.domain(planned.steps.back().value);
  // The results that nothing in the pass reads may share a chain.
  std::vector<ValueId> ends;
  std::set<ValueId> read;
  for (const ValueId id : plan::values_of(planned))
    read.insert(draft.program[id].inputs.begin(), draft.program[id].inputs.end());
  for (const plan::Step& step : planned.steps) {
    if (!read.contains(step.value)) ends.push_back(step.value);
  }
  const std::optional<Chain> last = find_chain(draft, ends);
  for (const plan::Step& step : planned.steps) {
    if (!draft.stored[static_cast<std::size_t>(step.value)]) continue;
    pass.goals.push_back(step.value);
    if (last && last->has(step.value)) continue;
    if (const std::vector<ValueId> planes = planes_from(draft, planned, step.value);
        !planes.empty() && !(last && last->has(planes.back()))) {
      TaskBuilder::materialise_planes(draft, pass, planes);
    }
    TaskBuilder::materialise(draft, pass, step.value);
  }
  if (last) TaskBuilder::materialise(draft, pass, *last);
  put_in_order(draft.program, pass);
}

void count_uses(ScheduleDraft& draft) {
  const plan::Program& program = draft.program;
  draft.formulas = merge_formulas(program);
  draft.uses.resize(program.values.size());
  for (const plan::Value& value : program.values) draft.inputs.push_back(value.inputs);
  for (const auto& merged : draft.formulas) {
    if (!merged) continue;
    for (const ValueId member : merged->members) draft.inputs[static_cast<std::size_t>(member)].clear();
    for (const auto& [input, halo] : merged->inputs) {
      draft.inputs[static_cast<std::size_t>(merged->members.back())].push_back(input);
      // Its neighbours read each sample again.
      if (!halo.empty()) ++draft.uses[static_cast<std::size_t>(input)];
    }
    std::ranges::copy(merged->small_inputs,
                      std::back_inserter(draft.inputs[static_cast<std::size_t>(merged->members.back())]));
  }
  for (const std::vector<ValueId>& inputs : draft.inputs) {
    for (const ValueId input : inputs) ++draft.uses[static_cast<std::size_t>(input)];
  }
}

}  // namespace

Schedule make_schedule(const plan::Program& program, int capability, bool general) {
  ScheduleDraft draft{program, program.tuning.plain_instructions ? plain_level : capability,
                      general || program.tuning.general_kernels};
  const std::size_t count = program.values.size();
  draft.schedule.kernels_wait = draft.level >= 90;
  draft.computed_in.resize(count);
  draft.schedule.last_reader.resize(count);
  // The draft points at its passes, so they must not move; there are fewer than values.
  draft.schedule.passes.reserve(count);
  for (const plan::Value& value : program.values) draft.stored.push_back(value.stored);
  count_uses(draft);
  for (const plan::Pass& planned : program.passes) add_pass(draft, planned, planned.loop);
  return std::move(draft.schedule);
}

}  // namespace pixlane::gpu
