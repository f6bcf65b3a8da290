#include "cpu/chain.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace pixlane::simd {
namespace {

using graph::StageKind;

/// A frame_reduction restarts its feeder for every band. Bands this many times its reach keep the rows that it computes
/// twice to a quarter, at the cost of a larger running total.
constexpr int band_per_reach = 8;

/// The least height of a strip, for each row of its halo that is computed twice or linked, and for each that is only
/// read twice. Lower strips even out slow threads.
constexpr int strip_per_computed_row = 16;
constexpr int strip_per_read_row = 2;

bool has_halo(const graph::Stage& stage) {
  if (waits_for_whole_image(stage.kind)) return stage.halo.height() > 1;
  return stage.kind == StageKind::neighbourhood || stage.kind == StageKind::pixel_reduction;
}

bool runs_in_step(StageKind kind) {
  return kind == StageKind::pointwise || kind == StageKind::neighbourhood || kind == StageKind::lookup ||
         waits_for_whole_image(kind);
}

bool same_border(const graph::Halo& a, const graph::Halo& b) {
  return a.border == b.border &&
         (a.border != Border::constant || (a.value == b.value && std::signbit(a.value) == std::signbit(b.value)));
}

class Builder {
 public:
  Builder(const plan::Program& program, KernelFactory factory, Scope scope) : program_(program), factory_(factory) {
    chain_.scope = scope;
  }

  void add(const plan::Segment& segment) {
    for (const plan::Step& step : segment.steps) add(step);
  }

  /// Makes the input of `reader`, which is a node of another chain, the last node.
  void feed(const Node& reader) { connect(program_[reader.value].inputs.front(), reader); }

  void store_last() { chain_.nodes.back().stored = true; }

  Chain finish() {
    // A feeder's last node may be a source that an earlier image_reduction made.
    chain_.domain = chain_.nodes.back().kernel ? program_.domain(chain_.last_value()) : chain_.last_value();
    for (Node& node : chain_.nodes | std::views::reverse) {
      for (const int input : node.inputs) at(input).lead = std::max(at(input).lead, node.lead + reach_of(node));
    }
    const bool waits = std::ranges::any_of(chain_.nodes, &Node::waits);
    for (const Node& node : chain_.nodes) {
      for (const int input : node.inputs) {
        at(input).keep = std::max(at(input).keep, at(input).lead - node.lead + reach_of(node));
      }
      chain_.reach = std::max(chain_.reach, node.lead);
      const int factor = node.kernel || waits ? strip_per_computed_row : strip_per_read_row;
      chain_.least_strip_rows = std::max(chain_.least_strip_rows, factor * node.lead);
      chain_.group = std::max<int>(chain_.group, node.element.across);
      if (node.is(StageKind::image_reduction)) {
        chain_.work += node.stage->work * at(node.inputs.front()).element.channels;
        continue;
      }
      chain_.pixel_bytes = std::max(chain_.pixel_bytes, node.element.pixel_bytes());
      if (node.stored || node.is_source()) chain_.traffic_bytes += node.element.pixel_bytes();
      if (!node.kernel) continue;
      chain_.band_rows = std::max(chain_.band_rows, node.kernel->band_rows);
      if (node.is(StageKind::frame_reduction)) {
        chain_.least_band_rows = std::max(chain_.least_band_rows, band_per_reach * node.feeder->reach);
      }
      if (!node.is(StageKind::frame_reduction) && !node.is(StageKind::pixel_reduction)) {
        chain_.work += node.stage->work * node.element.channels;
      }
    }
    return std::move(chain_);
  }

 private:
  Node& at(int index) { return chain_.nodes[static_cast<std::size_t>(index)]; }
  int count() const { return static_cast<int>(chain_.nodes.size()); }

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
    if (runs_in_step(value.stage->kind)) {
      for (std::size_t i = 0; const plan::ValueId input : value.inputs) {
        if (!value.stage->reads_whole(i++)) node.inputs.push_back(connect(input, node));
      }
    } else {
      add_feeders(node, step.feeder.get());
    }
    chain_.nodes.push_back(std::move(node));
  }

  void add_feeders(Node& node, const plan::Segment* steps) const {
    const Scope scope = program_[program_[node.value].inputs.front()].scope;
    const auto feeder = [&](const plan::Segment* segment) {
      Builder builder(program_, factory_, scope);
      if (segment != nullptr) builder.add(*segment);
      builder.feed(node);
      return std::make_shared<Chain>(builder.finish());
    };
    node.feeder = feeder(steps);
    if (steps == nullptr || !node.is(StageKind::patch_gather)) return;
    Builder whole(program_, factory_, scope);
    whole.add(*steps);
    whole.store_last();
    node.whole_frames = std::make_shared<Chain>(whole.finish());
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
      chain_.nodes.push_back(node_for(id));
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
    node.ends_suffice &= reader.is(StageKind::neighbourhood) && program_[reader.value].inputs.size() == 1;
    return index;
  }

  const plan::Program& program_;
  KernelFactory factory_;
  Chain chain_;
};

}  // namespace

Chain make_chain(const plan::Program& program, const plan::Segment& segment, KernelFactory factory) {
  Builder builder(program, factory, segment.scope);
  builder.add(segment);
  return builder.finish();
}

}  // namespace pixlane::simd
