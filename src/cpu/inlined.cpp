#include "cpu/inlined.hpp"

#include <algorithm>
#include <set>

namespace pixlane::simd {
namespace {

using plan::ValueId;

/// The most channels that are ever told apart.
constexpr int most_apart_channels = 4;

void find_outputs(const plan::Program& program, const plan::Pass& pass, std::span<const ValueId> members,
                  InlinedStage& stage) {
  std::set<ValueId> read;
  for (const plan::Step& step : pass.steps) {
    if (!std::ranges::binary_search(members, step.value))
      read.insert(program[step.value].inputs.begin(), program[step.value].inputs.end());
  }
  if (!program[pass.steps.back().value].stored) read.insert(pass.steps.back().value);
  for (const ValueId member : members) {
    stage.is_read |= read.contains(member);
    if (read.contains(member) || program[member].stored) stage.outputs.push_back(member);
  }
}

/// The formula with a lane for each sample, and with one for each pixel, as far as its channels allow either.
std::vector<RowFormula> ways_for(const RowFormula& rows, plan::Inliner& inliner, std::span<const ValueId> outputs) {
  std::vector<formula::Value> whole;
  std::vector<formula::Value> apart;
  const int channels = rows.outputs.front().element.channels;
  bool are_alike = true;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const int own = rows.outputs[i].element.channels;
    are_alike &= own == channels;
    whole.push_back(inliner[outputs[i]]);
    for (int channel = 0; channel < own && own <= most_apart_channels; ++channel)
      apart.push_back(inliner.builder().of_channel(whole.back(), channel));
  }
  std::vector<RowFormula> ways;
  if (are_alike && channels > 1) {
    ways.push_back(rows);
    ways.back().expression = inliner.builder().finish(whole);
    ways.back().lane_channels = channels;
    const auto tells_apart = [](const formula::Node& node) {
      return node.op == formula::Op::column ||
             (node.op == formula::Op::load && !node.by_channel && !node.tap.is_small) ||
             (node.op == formula::Op::by_channel);
    };
    if (channels > most_apart_channels || std::ranges::none_of(ways.back().expression.nodes, tells_apart)) return ways;
  }
  ways.push_back(rows);
  ways.back().expression = inliner.builder().finish(apart);
  return ways;
}

}  // namespace

std::shared_ptr<InlinedStage> make_inlined(const plan::Program& program, const plan::Pass& pass,
                                           const plan::StepGroup& group, const FormulaTarget& target) {
  std::vector<ValueId> members;
  members.reserve(group.steps.size());
  for (const std::size_t step : group.steps) members.push_back(pass.steps[step].value);
  auto stage = std::make_shared<InlinedStage>();
  find_outputs(program, pass, members, *stage);

  plan::Inliner inliner(program, members);
  stage->inputs = inliner.inputs();
  stage->small_values = inliner.small_inputs();
  stage->set_small(stage->inputs.size(), stage->inputs.size() + stage->small_values.size());
  RowFormula rows;
  std::vector<graph::Halo> halos;
  for (const auto& [id, halo] : stage->inputs) {
    const bool is_computed_here = std::ranges::count(pass.steps, id, &plan::Step::value) > 0;
    rows.inputs.push_back({program[id].element, !is_computed_here});
    halos.push_back(halo);
    stage->halo.cover(halo);
    rows.may_overwrite |=
        program[id].source && program[id].element.pixel_bytes() == program[stage->outputs[0]].element.pixel_bytes();
  }
  for (const ValueId id : stage->outputs) rows.outputs.push_back({program[id].element, !stage->is_read});
  if (!stage->halo.empty()) stage->footprint = graph::Footprint::halo;
  stage->uses_position = inliner.builder().has_place();
  rows.may_overwrite &= stage->is_pointwise() && program.outcomes.size() == 1 && program[stage->outputs[0]].sink;

  const std::vector<RowFormula> ways = ways_for(rows, inliner, stage->outputs);
  stage->output = program[stage->outputs.back()].element;
  stage->work = std::max(ways.front().expression.work() * ways.front().lane_channels / stage->output.channels, 1.0);
  stage->kernel = make_formula_kernel(ways, std::move(halos), target);
  return stage;
}

}  // namespace pixlane::simd
