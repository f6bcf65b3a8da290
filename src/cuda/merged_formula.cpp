#include "cuda/merged_formula.hpp"

#include <algorithm>

namespace pixlane::gpu {
namespace {

using plan::ValueId;

/// An expression takes in no more stages once it has this many inputs, since each is part of the kernel's argument.
constexpr std::size_t most_merged_inputs = 32;

std::unique_ptr<const MergedFormula> merged(const plan::Program& program, std::vector<ValueId> members) {
  plan::Inliner inliner(program, members);
  const int channels = program[members.back()].element.channels;
  std::vector<formula::Value> outputs{inliner[members.back()]};
  MergedFormula result{std::move(members), inliner.inputs(), inliner.small_inputs(), inliner.builder().finish(outputs)};
  const auto has_channels = [&](const plan::Inliner::Input& input) {
    return program[input.value].element.channels == channels;
  };
  const auto picks = [&](const formula::Node& node) {
    return node.op == formula::Op::load && !node.by_channel && !node.tap.is_small && channels > 1;
  };
  result.samplewise =
      std::ranges::all_of(result.inputs, has_channels) && std::ranges::none_of(result.expression.nodes, picks);
  // The channels of a pixel share what they compute from its column.
  result.samplewise &= channels == 1 || !result.expression.has(formula::Op::column);
  if (!result.samplewise) {
    const formula::Value whole = outputs.front();
    outputs.clear();
    for (int channel = 0; channel < channels; ++channel)
      outputs.push_back(inliner.builder().of_channel(whole, channel));
    result.expression = inliner.builder().finish(outputs);
  }
  return std::make_unique<MergedFormula>(std::move(result));
}

}  // namespace

std::vector<std::unique_ptr<const MergedFormula>> merge_formulas(const plan::Program& program) {
  constexpr ValueId unread = -1;
  constexpr ValueId shared = -2;
  struct Seat {
    /// The last member of the expression that all its readers are in.
    ValueId read_by = unread;
    std::vector<ValueId> members;
    std::size_t inputs = 1;
  };
  std::vector<Seat> seats(program.values.size());
  const auto seat = [&](ValueId id) -> Seat& { return seats[static_cast<std::size_t>(id)]; };

  for (ValueId id = program.count() - 1; id >= 0; --id) {
    const plan::Value& value = program[id];
    ValueId last = shared;
    // Generated code cannot read planes whose pixels share bytes.
    if (plan::inlining_of(program, id) == graph::Inlining::always &&
        !is_encoded(program[value.inputs[0]].element.format)) {
      last = seat(id).read_by;
      const std::size_t more = value.inputs.size() - 1;
      if (value.stored || last < 0 || (more > 0 && seat(last).inputs + more > most_merged_inputs)) last = id;
      seat(last).members.push_back(id);
      seat(last).inputs += more;
      if (value.stage->footprint != graph::Footprint::pixel) last = shared;
    }
    for (const ValueId input : value.inputs)
      seat(input).read_by = seat(input).read_by == unread || seat(input).read_by == last ? last : shared;
  }

  std::vector<std::unique_ptr<const MergedFormula>> formulas;
  formulas.reserve(seats.size());
  for (const Seat& each : seats)
    formulas.push_back(each.members.empty() ? nullptr : merged(program, {each.members.rbegin(), each.members.rend()}));
  return formulas;
}

}  // namespace pixlane::gpu
