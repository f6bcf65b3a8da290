#include "plan/split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/disjoint_sets.hpp"
#include "ops/changing.hpp"
#include "ops/move.hpp"

namespace pixlane::plan {
namespace {

using graph::Footprint;
using graph::Merge;

/// The program as a graph with a node for each stage, so that a cut can go through an operator.
graph::Graph graph_of_stages(const Program& program, const graph::Graph& original) {
  std::vector<Node> nodes;
  for (const Value& value : program.values) {
    std::vector<Node> inputs;
    inputs.reserve(value.inputs.size());
    for (const ValueId id : value.inputs) inputs.push_back(nodes[static_cast<std::size_t>(id)]);
    if (value.stage) {
      nodes.push_back(graph::stage_node(value.stage, inputs, value.label.text()));
    } else if (value.comes_from(Role::param)) {
      nodes.push_back(ops::untyped_param(original.params()[static_cast<std::size_t>(value.source->index)].node.data()));
    } else {
      nodes.push_back(input(value.comes_from(Role::argument) ? value.source->index : 0));
    }
  }
  std::vector<Node> outputs;
  outputs.reserve(program.outcomes.size());
  for (const Outcome& outcome : program.outcomes) outputs.push_back(nodes[static_cast<std::size_t>(outcome.value)]);
  return graph::Graph(std::move(outputs));
}

/// A piece is one run of rows of whole pixels.
std::string layout_obstacle(const Program& program) {
  if (program.states > 0) return "previous needs whole frames, one after another";
  for (const Value& value : program.values) {
    if (is_encoded(value.element.format)) return fmt::format("{} pixels share bytes", to_string(value.element.format));
    if (value.source && value.source->plane > 0) return fmt::format("{} is planar", value.label);
  }
  const bool planar = std::ranges::count(program.outcomes, Layout::planar, &Outcome::layout) > 0;
  return planar ? "channels_first gives planes" : "";
}

}  // namespace

std::string obstacle(const Value& value, std::size_t input, Pieces pieces) {
  const graph::Stage& stage = *value.stage;
  const Footprint footprint = stage.footprint_of(input);
  if (stage.is_small(input)) return fmt::format("{} needs a value that is computed first", value.label);
  if (pieces == Pieces::tiles && stage.runs_on_tiles() &&
      (footprint != Footprint::anywhere || value.inputs.size() == 1))
    return "";
  if (stage.needs_whole_image()) return fmt::format("{} needs the whole image", value.label);
  if (footprint == Footprint::anywhere || footprint == Footprint::box)
    return fmt::format("{} reads its input out of order", value.label);
  return pieces == Pieces::tiles ? fmt::format("{} needs whole rows", value.label) : "";
}

Split::Split(graph::Graph graph)
    : pieces_(Pieces::frames), graph_(std::move(graph)), slot_count_(static_cast<std::size_t>(graph_.input_count())) {
  for (const graph::Graph::Entry& entry : graph_.entries()) {
    Facts& facts = facts_.emplace_back(Facts{.pieces = Pieces::frames});
    if (entry.node->input_index >= 0) facts.slot = entry.node->input_index;
    facts.merges = entry.node->op != nullptr && entry.node->op->reduces_frames();
    if (facts.merges) facts.slot = slot_count_++;
  }
}

Split::Split(const Program& resolved, const graph::Graph& graph, Pieces pieces)
    : pieces_(pieces),
      graph_(graph_of_stages(resolved, graph)),
      facts_(graph_.entries().size()),
      slot_count_(static_cast<std::size_t>(graph.input_count())),
      obstacle_(layout_obstacle(resolved)) {
  DisjointSets sizes(facts_.size());
  for (int index = 0; index < std::ssize(facts_) && obstacle_.empty(); ++index) {
    const graph::Graph::Entry& entry = graph_[index];
    const graph::NodeData& node = *entry.node;
    if (node.has_no_image) continue;
    if (!node.stage) {
      const auto source = std::ranges::find_if(resolved.values, [&](const Value& value) {
        return value.comes_from(Role::argument) && value.source->index == node.input_index;
      });
      facts_of(index) = {.pieces = pieces, .slot = node.input_index, .element = source->element};
      continue;
    }
    facts_of(index).element = node.stage->output;
    for (std::size_t i = 0; const int input : entry.inputs) {
      if (node.stage->keeps_size(i++)) sizes.join(static_cast<std::size_t>(index), static_cast<std::size_t>(input));
    }
    judge(index, {.stage = node.stage, .inputs = entry.inputs, .label = node.label});
  }
  for (std::size_t index = 0; index < facts_.size(); ++index)
    facts_[index].size_class = static_cast<int>(sizes.find(index));
}

void Split::give_slot(int entry) {
  if (!facts_of(entry).slot) facts_of(entry).slot = slot_count_++;
}

/// The inputs of `value` are entries here.
void Split::judge(int entry, const Value& value) {
  const graph::Stage& stage = *value.stage;
  const auto is_whole = [&](int input) { return facts_of(input).pieces == Pieces::whole; };
  if (facts_of(value.inputs[0]).element.kind == Kind::table)
    obstacle_ = fmt::format("{} needs the whole image's table", value.label);
  if (std::ranges::all_of(value.inputs, is_whole)) return;
  facts_of(entry).pieces = pieces_;
  for (std::size_t i = 0; i < value.inputs.size(); ++i) {
    const int input = value.inputs[i];
    if (is_whole(input)) {
      // Each phase reads the params for itself.
      if (!graph_[input].node->has_no_image) give_slot(input);
      continue;
    }
    const std::string why = plan::obstacle(value, i, pieces_);
    if (why.empty()) continue;
    // Links are only known at the end, when the bands of a stream are gone.
    if (stage.merger() && (stage.merge == Merge::summary || pieces_ == Pieces::tiles)) {
      facts_of(entry).merges = true;
      if (stage.merge == Merge::summary) facts_of(entry).pieces = Pieces::whole;
    } else if (plan::obstacle(value, i, Pieces::bands).empty()) {
      facts_of(entry).pieces = Pieces::bands;
      give_slot(input);
    } else {
      obstacle_ = why;
    }
    give_slot(entry);
  }
}

std::vector<Phase> Split::phases() const {
  // Merges that read the same slots at one size share a phase.
  std::vector<std::vector<int>> targets;
  std::map<std::pair<std::vector<Slot>, int>, std::size_t> shared;
  for (int entry = 0; entry < std::ssize(facts_); ++entry) {
    if (!facts_of(entry).slot || graph_[entry].node->op == nullptr) continue;
    std::size_t phase = targets.size();
    if (facts_of(entry).merges) {
      std::vector<Slot> reads = extract(std::array{entry}, true).inputs;
      std::ranges::sort(reads);
      phase = shared.try_emplace({reads, facts_of(graph_[entry].inputs[0]).size_class}, phase).first->second;
    }
    if (phase == targets.size()) targets.emplace_back();
    targets[phase].push_back(entry);
  }
  std::vector<Phase> phases;
  phases.reserve(targets.size());
  for (const std::vector<int>& entries : targets) phases.push_back(extract(entries, true));
  return phases;
}

Phase Split::rest(std::span<const std::size_t> outputs) const {
  std::vector<int> entries;
  entries.reserve(outputs.size());
  for (const std::size_t output : outputs) entries.push_back(graph_.outputs()[output]);
  return extract(entries, false);
}

/// The graph from the slots to `targets`. With `fills_slots`, those are computed although they have slots.
Phase Split::extract(std::span<const int> targets, bool fills_slots) const {
  const auto is_read = [&](int entry) {
    return facts_of(entry).slot && !(fills_slots && std::ranges::count(targets, entry) > 0);
  };
  std::map<int, std::optional<Node>> nodes;
  for (std::vector<int> open(targets.begin(), targets.end()); !open.empty();) {
    const int entry = open.back();
    open.pop_back();
    if (nodes.emplace(entry, std::nullopt).second && !is_read(entry))
      open.insert(open.end(), graph_[entry].inputs.begin(), graph_[entry].inputs.end());
  }

  Phase phase;
  for (auto& [entry, node] : nodes) {
    if (is_read(entry)) {
      node = input(static_cast<int>(phase.inputs.size()));
      phase.inputs.push_back(facts_of(entry).slot.value_or(0));
      continue;
    }
    std::vector<Node> inputs;
    for (const int input : graph_[entry].inputs) inputs.push_back(nodes.at(input).value());
    node = graph::with_inputs(*graph_[entry].node, std::move(inputs));
    phase.entries.push_back(entry);
  }

  std::vector<graph::Element> elements;
  for (const int target : targets) {
    const Facts& facts = facts_of(target);
    const bool merges = fills_slots && facts.merges;
    const int computed = merges ? graph_[target].inputs[0] : target;
    const Facts& piece = facts_of(computed);
    // What has a slot can be read in any pieces, however it was made.
    phase.pieces = is_read(computed) && piece.pieces != Pieces::whole ? pieces_ : piece.pieces;
    phase.outputs.push_back(nodes.at(computed).value());
    elements.push_back(piece.element);
    if (!fills_slots) continue;
    Phase::Result& result = phase.results.emplace_back(Phase::Result{facts.slot.value_or(0)});
    if (!merges) continue;
    result.merge = nodes.at(target);
    if (pieces_ == Pieces::frames) continue;
    result.merger = graph_[target].node->stage->merger();
    std::tie(phase.outputs.back(), elements.back()) = result.merger->prepare(phase.outputs.back(), piece.element);
  }

  // A tile is what a crop gives, and only images have crops.
  if (phase.pieces != Pieces::tiles) return phase;
  if (std::ranges::count(elements, Kind::image, &graph::Element::kind) < std::ssize(elements)) {
    phase.pieces = Pieces::bands;
    return phase;
  }
  for (std::size_t i = 0; i < elements.size(); ++i)
    phase.outputs[i] = graph::stage_node(std::make_shared<ops::Crop>(elements[i]), {phase.outputs[i]}, "crop");
  return phase;
}

}  // namespace pixlane::plan
