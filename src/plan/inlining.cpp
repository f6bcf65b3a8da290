#include "plan/inlining.hpp"

#include <algorithm>
#include <numeric>

#include "core/disjoint_sets.hpp"

namespace pixlane::plan {

graph::Inlining inlining_of(const Program& program, ValueId id) {
  const Value& value = program[id];
  return value.stage ? value.stage->inlining(program[value.inputs.front()].element) : graph::Inlining::never;
}

Inliner::Inliner(const Program& program, std::span<const ValueId> members)
    : program_(program), builder_(program.longest_side) {
  // Those with a halo come first, so that a stage without one shares their loads.
  for (const graph::Footprint footprint : {graph::Footprint::halo, graph::Footprint::pixel}) {
    for (const ValueId member : members) {
      if (program[member].stage->footprint != footprint) continue;
      for (std::size_t i = 0; const ValueId id : program[member].inputs) {
        if (!program[member].stage->is_small(i++)) {
          if (!std::ranges::binary_search(members, id)) input_for(id, *program[member].stage);
        } else if (std::ranges::count(small_inputs_, id) == 0) {
          small_inputs_.push_back(id);
        }
      }
    }
  }
  for (const ValueId member : members) {
    reader_ = member;
    samples_.emplace(member, program[member].stage->express(*this));
  }
}

int Inliner::input_for(ValueId id, const graph::Stage& reader) {
  const graph::Halo& halo = reader.halo;
  auto found = std::ranges::find_if(inputs_, [&](const Input& input) {
    return input.value == id && (reader.footprint == graph::Footprint::pixel || input.halo.has_border_of(halo));
  });
  if (found == inputs_.end()) found = inputs_.insert(found, {id, halo});
  found->halo.cover(halo);
  return static_cast<int>(found - inputs_.begin());
}

formula::Value Inliner::read(const formula::Tap& tap) {
  const ValueId id = program_[reader_].inputs[static_cast<std::size_t>(tap.input)];
  const Value& value = program_[id];
  if (tap.is_small) {
    formula::Tap outer = tap;
    outer.input = static_cast<int>(std::ranges::find(small_inputs_, id) - small_inputs_.begin());
    return builder_.load(outer, value.element.type, value.stage ? value.stage->bounds : std::nullopt);
  }
  if (const auto member = samples_.find(id); member != samples_.end())
    return tap.channel == formula::Tap::own || value.element.channels == 1
               ? member->second
               : builder_.of_channel(member->second, tap.channel);
  formula::Tap outer = tap;
  outer.input = input_for(id, *program_[reader_].stage);
  if (value.element.channels == 1) outer.channel = 0;
  const bool may_be_constant =
      inputs_[static_cast<std::size_t>(outer.input)].halo.border == Border::constant && (tap.dx != 0 || tap.dy != 0);
  return builder_.load(outer, value.element.type, value.stage && !may_be_constant ? value.stage->bounds : std::nullopt);
}

std::vector<StepGroup> group_steps(const Program& program, const Pass& pass, graph::Inlining least) {
  const std::size_t count = pass.steps.size();
  const auto inlining = [&](std::size_t i) { return inlining_of(program, pass.steps[i].value); };
  std::vector<StepGroup> groups;
  if (count == 1) {
    groups.push_back({{0}, inlining(0) == graph::Inlining::always});
    return groups;
  }
  std::map<ValueId, std::size_t> index_of;
  for (std::size_t i = 0; i < count; ++i) index_of[pass.steps[i].value] = i;
  // Calls `visit(input, reader, whether they can be one expression)`, for the last readers first.
  const auto each_link = [&](const auto& visit) {
    for (std::size_t reader = count; reader-- > 0;) {
      const Value& value = program[pass.steps[reader].value];
      for (const ValueId id : value.inputs) {
        const auto input = index_of.find(id);
        if (input == index_of.end()) continue;
        const bool are_inlined = inlining(reader) >= least && inlining(input->second) >= least;
        // The channels of an image can be computed apart, and the many of an array only alike.
        const auto [fewer, more] = std::minmax(value.element.channels, program[id].element.channels);
        const bool suit = fewer == more || more <= 4;
        visit(input->second, reader, are_inlined && suit && value.stage->footprint == graph::Footprint::pixel);
      }
    }
  };

  // A step's distance from the end counts the links that need rows in between. No path leaves steps of one distance and
  // comes back to them.
  std::vector<int> distances(count);
  each_link([&](std::size_t input, std::size_t reader, bool joins) {
    distances[input] = std::max(distances[input], distances[reader] + (joins ? 0 : 1));
  });
  DisjointSets sets(count);
  each_link([&](std::size_t input, std::size_t reader, bool joins) {
    if (joins && distances[input] == distances[reader]) sets.join(input, reader);
  });
  // Steps that each take one channel of the same image share its loads as one expression.
  std::vector<bool> has_sibling(count);
  std::map<std::pair<ValueId, int>, std::size_t> first_taker;
  for (std::size_t i = 0; least == graph::Inlining::with_code && i < count; ++i) {
    const Value& value = program[pass.steps[i].value];
    if (inlining(i) != least || value.stage->footprint != graph::Footprint::pixel || value.inputs.size() > 1 ||
        value.element.channels > 1 || program[value.inputs[0]].element.channels == 1)
      continue;
    const auto [first, is_first] = first_taker.try_emplace({value.inputs[0], distances[i]}, i);
    sets.join(first->second, i);
    has_sibling[i] = !is_first;
  }
  std::vector<bool> has_formula(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (inlining(i) == graph::Inlining::always || has_sibling[i]) has_formula[sets.find(i)] = true;
  }

  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::count(has_formula, true) > 0)
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return distances[i]; });
  std::map<std::size_t, std::size_t> group_of_set;
  for (const std::size_t i : order) {
    const bool is_inlined = has_formula[sets.find(i)];
    const auto [known, is_new] = group_of_set.try_emplace(is_inlined ? sets.find(i) : i, groups.size());
    if (is_new) groups.push_back({{}, is_inlined});
    groups[known->second].steps.push_back(i);
  }
  return groups;
}

}  // namespace pixlane::plan
