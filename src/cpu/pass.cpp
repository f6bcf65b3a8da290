#include "cpu/pass.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace pixlane::simd {
namespace {

using graph::Footprint;
using graph::Merge;

/// A stage that reduces frames restarts its feeder for every band. Bands this many times its reach keep the rows that
/// it computes twice to a quarter, at the cost of a larger running total.
constexpr int band_per_reach = 8;

/// The least height of a strip, for each row of its halo that is computed twice or linked, and for each that is only
/// read twice. Lower strips even out slow threads.
constexpr int strip_per_computed_row = 16;
constexpr int strip_per_read_row = 2;

bool has_halo(const graph::Stage& stage) {
  return stage.footprint == Footprint::halo || stage.footprint == Footprint::cell;
}

bool same_border(const graph::Halo& a, const graph::Halo& b) {
  return a.border == b.border &&
         (a.border != Border::constant || (a.value == b.value && std::signbit(a.value) == std::signbit(b.value)));
}

class Builder {
 public:
  Builder(const plan::Program& program, KernelFactory factory, Scope scope) : program_(program), factory_(factory) {
    pass_.scope = scope;
  }

  void add(const plan::Pass& planned) {
    for (const plan::Step& step : planned.steps) add(step);
  }

  /// Makes the input of `reader`, which is a node of another pass, the last node.
  void feed(const Node& reader) { connect(program_[reader.value].inputs.front(), reader); }

  void store_last() { pass_.nodes.back().stored = true; }

  Pass finish() {
    // A feeder's last node may be a source that an earlier summary made.
    pass_.domain = pass_.nodes.back().kernel ? program_.domain(pass_.last_value()) : pass_.last_value();
    for (Node& node : pass_.nodes | std::views::reverse) {
      for (const int input : node.inputs) at(input).lead = std::max(at(input).lead, node.lead + reach_of(node));
    }
    const bool waits = std::ranges::any_of(pass_.nodes, &Node::waits);
    for (const Node& node : pass_.nodes) {
      for (const int input : node.inputs) {
        at(input).keep = std::max(at(input).keep, at(input).lead - node.lead + reach_of(node));
      }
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
  static int reach_of(const Node& node) {
    return node.stage == nullptr ? 0 : std::max(node.stage->halo.top, node.stage->halo.bottom);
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
    node.kernel = factory_(*value.stage, elements);
    node.stored = value.stored;
    if (!plan::takes_feeder(*value.stage)) {
      for (std::size_t i = 0; const plan::ValueId input : value.inputs) {
        if (!value.stage->reads_whole(i++)) node.inputs.push_back(connect(input, node));
      }
    } else {
      add_feeders(node, step.feeder.get());
    }
    pass_.nodes.push_back(std::move(node));
  }

  void add_feeders(Node& node, const plan::Pass* steps) const {
    const Scope scope = program_[program_[node.value].inputs.front()].scope;
    const auto feeder = [&](const plan::Pass* planned) {
      Builder builder(program_, factory_, scope);
      if (planned != nullptr) builder.add(*planned);
      builder.feed(node);
      return std::make_shared<Pass>(builder.finish());
    };
    node.feeder = feeder(steps);
    if (steps == nullptr || !node.reads(Footprint::box)) return;
    Builder whole(program_, factory_, scope);
    whole.add(*steps);
    whole.store_last();
    node.whole_frames = std::make_shared<Pass>(whole.finish());
    node.from_whole_frames = feeder(nullptr);
  }

  /// The node from which `reader` takes the value `id`, added if none has it with the right border.
  int connect(plan::ValueId id, const Node& reader) {
    const bool pads = has_halo(*reader.stage);
    const graph::Halo& halo = reader.stage->halo;
    int computed = -1;
    int index = 0;
    for (; index < count(); ++index) {
      const Node& node = at(index);
      if (node.value != id) continue;
      if (node.kernel) computed = index;
      // A source without padding stays so, since it then costs nothing.
      const bool free = node.kernel && !node.padded;
      if (pads ? free || (node.padded && same_border(node.pad, halo)) : node.kernel || !node.padded) break;
    }
    if (index == count()) {
      pass_.nodes.push_back(node_for(id));
      if (computed >= 0) at(index).inputs = {computed};
      at(index).ends_suffice = computed < 0 && pads;
    }

    Node& node = at(index);
    node.ring = pads || !node.is_source();
    if (!pads) return index;
    node.padded = true;
    node.pad = {.left = std::max(node.pad.left, halo.left),
                .right = std::max(node.pad.right, halo.right),
                .border = halo.border,
                .value = halo.value};
    node.overread = std::max(node.overread, reader.kernel->overread);
    node.ends_suffice &= reader.is_filter() && program_[reader.value].inputs.size() == 1;
    return index;
  }

  const plan::Program& program_;
  KernelFactory factory_;
  Pass pass_;
};

}  // namespace

Pass make_pass(const plan::Program& program, const plan::Pass& planned, KernelFactory factory) {
  Builder builder(program, factory, planned.scope);
  builder.add(planned);
  Pass pass = builder.finish();
  pass.loop = planned.loop;
  return pass;
}

}  // namespace pixlane::simd
