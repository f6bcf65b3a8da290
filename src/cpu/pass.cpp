#include "cpu/pass.hpp"

#include <algorithm>

namespace pixlane::simd {
namespace {

using graph::Footprint;
using graph::Merge;

/// A stage that reduces frames restarts its feeder for every band. Bands this many times its reach keep the rows that
/// it computes twice to a quarter, at the cost of a larger running total.
constexpr int band_per_reach = 8;

/// The least height of a strip, for each row of its halo that is computed twice or linked, for each that a
/// filter adds to its sums twice, and for each that is only read twice. Lower strips even out slow threads.
constexpr int strip_per_computed_row = 16;
constexpr int strip_per_summed_row = 10;
constexpr int strip_per_read_row = 2;

bool has_halo(const graph::Stage& stage) {
  return stage.footprint == Footprint::halo || stage.footprint == Footprint::cell;
}

class Builder {
 public:
  Builder(const plan::Program& program, const Kernels& kernels, Scope scope) : program_(program), kernels_(kernels) {
    pass_.scope = scope;
  }

  void add(const plan::Pass& planned) {
    pass_.nodes.reserve(planned.steps.size() + 1);
    const graph::Inlining least = kernels_.formulas.generated ? graph::Inlining::with_code : graph::Inlining::beside;
    for (const plan::StepGroup& group : plan::group_steps(program_, planned, least)) {
      if (group.is_inlined) {
        add(make_inlined(program_, planned, group, kernels_.formulas));
      } else {
        add(planned.steps[group.steps.front()]);
      }
    }
  }

  /// Makes the input of `reader`, which is a node of another pass, the last node.
  void feed(const Node& reader) { connect(program_[reader.value].inputs.front(), reader, 0); }

  void store_last() { pass_.nodes.back().stored = true; }

  Pass finish() {
    // A feeder's last node may be a source that an earlier summary made.
    pass_.domain = pass_.nodes.back().kernel ? program_.domain(pass_.last_value()) : pass_.last_value();
    for (int index = count() - 1; index >= 0; --index) {
      const std::span outputs(&at(index - at(index).other_outputs),
                              static_cast<std::size_t>(at(index).other_outputs) + 1);
      for (const Node& output : outputs) at(index).lead = std::max(at(index).lead, output.lead);
      for (Node& output : outputs) output.lead = at(index).lead;
      const Node& node = at(index);
      for (std::size_t i = 0; const int input : node.inputs)
        at(input).lead = std::max(at(input).lead, node.lead + reach_of(node, i++));
    }
    const bool waits = std::ranges::any_of(pass_.nodes, &Node::waits);
    for (const Node& node : pass_.nodes) {
      for (std::size_t i = 0; const int input : node.inputs)
        at(input).keep = std::max(at(input).keep, at(input).lead - node.lead + reach_of(node, i++));
      pass_.reach = std::max(pass_.reach, node.lead);
      const int factor = node.kernel || waits ? strip_per_computed_row : strip_per_read_row;
      pass_.least_strip_rows = std::max(pass_.least_strip_rows, factor * node.lead);
      pass_.pixels_sharing = std::max<int>(pass_.pixels_sharing, node.element.across);
      if (node.merges(Merge::summary)) {
        pass_.work += node.stage->work * at(node.inputs.front()).element.channels;
        continue;
      }
      pass_.pixel_bytes = std::max(pass_.pixel_bytes, node.element.pixel_bytes());
      if (node.stored || node.is_source()) pass_.traffic_bytes += node.element.pixel_bytes();
      if (!node.kernel) continue;
      pass_.least_strip_rows = std::max(pass_.least_strip_rows, node.kernel->strip_rows);
      pass_.keeps_sums |= node.kernel->keeps_sums;
      if (node.kernel->keeps_sums)
        pass_.least_strip_rows = std::max(pass_.least_strip_rows, strip_per_summed_row * reach_of(node, 0));
      pass_.band_rows = std::max(pass_.band_rows, node.kernel->band_rows);
      if (node.merges(Merge::frames)) {
        pass_.least_band_rows = std::max(pass_.least_band_rows, band_per_reach * node.feeder->reach);
      }
      if (!node.merges(Merge::frames) && !node.reads(Footprint::cell)) {
        pass_.work += node.stage->work * node.element.channels;
      }
    }
    return std::move(pass_);
  }

 private:
  Node& at(int index) { return pass_.nodes[static_cast<std::size_t>(index)]; }
  int count() const { return static_cast<int>(pass_.nodes.size()); }

  /// A mirrored border can turn rows above into rows below, so both sides count as the larger.
  static int reach_of(const Node& node, std::size_t input) {
    return node.stage == nullptr ? 0 : std::max(node.halo_of(input).top, node.halo_of(input).bottom);
  }

  Node node_for(plan::ValueId id) const {
    Node node;
    node.value = id;
    node.element = program_[id].element;
    return node;
  }

  void add(const plan::Step& step) {
    const plan::Value& value = program_[step.value];
    std::vector<graph::Element> elements;
    for (const plan::ValueId input : value.inputs) elements.push_back(program_[input].element);

    Node node = node_for(step.value);
    node.stage = value.stage.get();
    node.kernel = kernels_.table->make(*value.stage, elements);
    node.stored = value.stored;
    for (std::size_t i = 0; const plan::ValueId input : value.inputs) {
      if (value.stage->is_small(i++)) node.small_inputs.push_back(input);
    }
    if (!plan::takes_feeder(*value.stage)) {
      for (std::size_t i = 0; const plan::ValueId input : value.inputs) {
        if (!value.stage->reads_whole(i++)) node.inputs.push_back(connect(input, node, 0));
      }
    } else {
      add_feeders(node, step.feeder.get());
    }
    pass_.nodes.push_back(std::move(node));
  }

  void add(const std::shared_ptr<const InlinedStage>& stage) {
    Node node = node_for(stage->outputs.back());
    node.stage = stage.get();
    node.inlined = stage;
    node.small_inputs = stage->small_values;
    node.kernel = {stage, stage->kernel.get()};
    node.other_outputs = static_cast<int>(stage->outputs.size()) - 1;
    for (const plan::Inliner::Input& input : stage->inputs)
      node.inputs.push_back(connect(input.value, node, node.inputs.size()));
    for (const plan::ValueId id : stage->outputs) {
      Node& output = pass_.nodes.emplace_back(id == node.value ? node : node_for(id));
      output.is_other_output = id != node.value;
      output.stored = program_[id].stored;
      // If one output runs ahead of the strip, all do, and those rows are not this strip's to store.
      output.ring = stage->is_read && node.other_outputs > 0;
    }
  }

  void add_feeders(Node& node, const plan::Pass* steps) const {
    const Scope scope = program_[program_[node.value].inputs.front()].scope;
    const auto feeder = [&](const plan::Pass* planned) {
      Builder builder(program_, kernels_, scope);
      if (planned != nullptr) builder.add(*planned);
      builder.feed(node);
      return std::make_shared<Pass>(builder.finish());
    };
    node.feeder = feeder(steps);
    if (steps == nullptr || !node.reads(Footprint::box)) return;
    Builder whole(program_, kernels_, scope);
    whole.add(*steps);
    whole.store_last();
    node.whole_frames = std::make_shared<Pass>(whole.finish());
    node.from_whole_frames = feeder(nullptr);
  }

  /// The node from which `reader` takes the value `id`, added if none has it with the right border.
  int connect(plan::ValueId id, const Node& reader, std::size_t input) {
    const graph::Halo& halo = reader.halo_of(input);
    const bool pads = reader.inlined ? !halo.empty() : has_halo(*reader.stage);
    int computed = -1;
    int index = 0;
    for (; index < count(); ++index) {
      const Node& node = at(index);
      if (node.value != id) continue;
      if (node.is_computed()) computed = index;
      // A source without padding stays so, since it then costs nothing.
      const bool free = node.is_computed() && !node.padded;
      if (pads ? free || (node.padded && node.pad.has_border_of(halo)) : node.is_computed() || !node.padded) break;
    }
    if (index == count()) {
      pass_.nodes.push_back(node_for(id));
      if (computed >= 0) at(index).inputs = {computed};
      at(index).ends_suffice = computed < 0 && pads;
    }

    Node& node = at(index);
    // A measurement that reads nothing beside its rows has the source's rows listed where they are.
    const bool is_in_place =
        pads && reader.waits() && reader.kernel->overread == 0 && halo.width() == 1 && halo.border != Border::constant;
    node.ring |= (pads && !is_in_place) || !node.is_source();
    if (!pads) return index;
    node.padded = true;
    node.pad = {.left = std::max(node.pad.left, reader.stage->halo.left),
                .right = std::max(node.pad.right, reader.stage->halo.right),
                .border = halo.border,
                .value = halo.value};
    node.overread = std::max(node.overread, reader.kernel->overread);
    node.ends_suffice &= reader.is_filter() && takes_parts_of_rows(reader);
    node.has_cheap_ends &= reader.kernel->has_cheap_calls;
    return index;
  }

  bool takes_parts_of_rows(const Node& filter) const {
    if (!filter.inlined) return program_[filter.value].inputs.size() == 1;
    return std::ranges::none_of(filter.inlined->inputs, [&](const plan::Inliner::Input& input) {
      return is_encoded(program_[input.value].element.format);
    });
  }

  const plan::Program& program_;
  const Kernels& kernels_;
  Pass pass_;
};

}  // namespace

Pass make_pass(const plan::Program& program, const plan::Pass& planned, const Kernels& kernels) {
  Builder builder(program, kernels, planned.scope);
  builder.add(planned);
  Pass pass = builder.finish();
  pass.loop = planned.loop;
  return pass;
}

}  // namespace pixlane::simd
