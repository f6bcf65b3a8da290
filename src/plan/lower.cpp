#include "plan/lower.hpp"

#include <algorithm>

#include "core/encoding.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "core/words.hpp"
#include "ops/channels.hpp"
#include "ops/formats.hpp"
#include "plan/segments.hpp"
#include "text/text.hpp"

namespace pixlane::plan {
namespace {

using graph::Element;
using graph::StageKind;

void check_operand(const graph::Operator& op, const Element& element) {
  if (element.type == f64) fail<TypeError>("{} does not take a table, which can only be an output", op.info.name);
  if (element.kind != Kind::image && !op.takes_arrays) fail<TypeError>("{} takes an image, not an array", op.info.name);
  if (is_yuv(element.format) && !op.takes_yuv) {
    fail<TypeError>("{} does not take {}: add rgb or gray before it", op.info.name, to_string(element.format));
  }
  if (std::ranges::count(op.info.types, element.type) > 0) return;
  std::vector<std::string_view> names;
  names.reserve(op.info.types.size());
  for (const Type type : op.info.types) names.push_back(to_string(type));
  const Type widest = op.info.types.back();
  const bool narrows = is_integer(widest) && (!is_integer(element.type) || size_of(widest) < size_of(element.type));
  fail<TypeError>("{} takes {}, not {}: add convert({}{}){} before it", op.info.name, one_of(names),
                  to_string(element.type), names.back(), narrows ? ", scale=..." : "",
                  widest == u8 ? " or threshold(...)" : "");
}

Scope scope_after(const graph::Operator& op, Scope finest_input) {
  if (op.kind == StageKind::frame_reduction) {
    if (finest_input == Scope::frame) return Scope::call;
    fail("{} takes a batch of frames, not {}", op.info.name,
         finest_input == Scope::call ? "a single image" : "patches");
  }
  if (op.kind != StageKind::patch_gather) return finest_input;
  if (finest_input == Scope::patch) fail("{} takes frames, not the patches of an earlier stage", op.info.name);
  return Scope::patch;
}

class Lowering final : private graph::Expansion {
 public:
  Lowering(const graph::Graph& graph, const Signature& signature) : graph_(graph), signature_(signature) {}

  Program run(const Tuning& tuning) && {
    program_.tuning = tuning;
    for (const graph::Graph::Entry& entry : graph_.entries()) {
      const graph::NodeData& node = *entry.node;
      if (node.op != nullptr) {
        value_of_.push_back(add_operator(entry));
      } else {
        value_of_.push_back(node.constant ? -1 : add_input(node.input_index));
      }
    }
    for (int index = 0; index < std::ssize(graph_.outputs()); ++index) {
      const int entry = graph_.outputs()[static_cast<std::size_t>(index)];
      add_output(index, value_of_[static_cast<std::size_t>(entry)], layout_of(entry));
    }
    const ValueId first_deferred = program_.count();
    if (signature_.defer_outputs) defer_outputs();
    cut_segments(program_, first_deferred);
    return std::move(program_);
  }

 private:
  plan::Value& value(ValueId id) { return program_.values[static_cast<std::size_t>(id)]; }
  Element element(ValueId id) const override { return program_[id].element; }

  Layout layout_of(int entry) const {
    const graph::Operator* op = graph_[entry].node->op;
    return op != nullptr ? op->layout : Layout::interleaved;
  }

  ValueId add(plan::Value value) {
    program_.values.push_back(std::move(value));
    return program_.count() - 1;
  }

  Scope finest_scope(const std::vector<ValueId>& ids) const {
    Scope scope = Scope::call;
    for (const ValueId id : ids) scope = std::max(scope, program_[id].scope);
    return scope;
  }

  ValueId add(std::shared_ptr<graph::Stage> stage, std::vector<ValueId> inputs) override {
    return add(
        {.element = stage->output, .scope = finest_scope(inputs), .stage = stage, .inputs = inputs, .label = label_});
  }

  /// A stage that the graph does not name.
  template <class StageType>
  ValueId add_helper(StageType stage, Element element, std::vector<ValueId> inputs, std::string label) {
    stage.output = element;
    const ValueId id = add(std::make_shared<StageType>(std::move(stage)), std::move(inputs));
    value(id).label = std::move(label);
    return id;
  }

  ValueId add_copy(ValueId id) { return add_helper(ops::Copy(), element(id), {id}, "copy"); }

  /// The planes of YUV have ids in a row, and the first stands for all.
  ValueId add_input(int index) {
    const Signature::Input& input = signature_.inputs[static_cast<std::size_t>(index)];
    const auto add_plane = [&](Element element, int plane) {
      return add({.element = element,
                  .scope = input.is_batch ? Scope::frame : Scope::call,
                  .source = Port{index, plane},
                  .stored = true,
                  .label = fmt::format("in{}", index)});
    };
    if (const Format format = input.element.format; is_encoded(format)) {
      const ValueId first = program_.count();
      for (int plane = 0; plane < planes_of(format); ++plane) {
        const auto [bytes, across, down] = group_of(format, plane);
        add_plane({.format = format, .channels = bytes, .across = across, .down = down}, plane);
      }
      if (is_yuv(format)) return first;
      return add_helper(ops::Unpack(format), {.type = u16}, {first}, "unpack");
    }
    if (input.layout == Layout::interleaved) return add_plane(input.element, 0);
    std::vector<ValueId> planes(static_cast<std::size_t>(input.element.channels));
    for (int plane = 0; ValueId & id : planes) id = add_plane({.type = input.element.type}, plane++);
    return add_helper(ops::Interleave(), input.element, std::move(planes), "interleave");
  }

  static int planes_of(Format format) { return Spec::encoded(0, 0, format).planes(); }

  ValueId add_operator(const graph::Graph::Entry& entry) {
    std::vector<ValueId> images;
    for (const int input : entry.inputs) {
      if (layout_of(input) == Layout::planar) {
        fail("{} must be the last operator, but {} follows it", graph_[input].node->op->info.name,
             entry.node->op->info.name);
      }
      if (!graph_[input].node->constant) images.push_back(value_of_[static_cast<std::size_t>(input)]);
    }
    label_ = text::label(*entry.node);
    return lower_node(*entry.node, std::move(images));
  }

  ValueId apply(const Node& call, std::vector<ValueId> images) override {
    return lower_node(call.data(), std::move(images));
  }

  ValueId lower_node(const graph::NodeData& node, std::vector<ValueId> inputs) {
    const graph::Operator& op = *node.op;
    for (const ValueId id : inputs) check_operand(op, element(id));
    if (const Format format = element(inputs[0]).format; is_yuv(format)) {
      while (std::ssize(inputs) < planes_of(format)) inputs.push_back(inputs.back() + 1);
    }
    if (op.info.takes_number && inputs.size() == 2) {
      spread(op, inputs[0], inputs[1]);
      spread(op, inputs[1], inputs[0]);
    }
    if (op.expand != nullptr) return op.expand(node, *this, inputs);

    graph::Operands operands{.elements = {}, .frames = signature_.frames};
    for (const ValueId id : inputs) operands.elements.push_back(element(id));
    const Scope scope = scope_after(op, finest_scope(inputs));
    const std::shared_ptr<graph::Stage> stage = op.resolve(node, operands);
    if (!stage) return inputs[0];
    stage->kind = op.kind;
    const ValueId id = add(stage, std::move(inputs));
    value(id).scope = scope;
    return id;
  }

  /// Gives `single` the size of `other`, if it is one pixel and that is more.
  void spread(const graph::Operator& op, ValueId& single, ValueId other) {
    const Element own = element(single);
    if (own.axes != graph::Axes::single || element(other).axes == graph::Axes::single) return;
    if (own.channels != 1 && own.channels != element(other).channels) {
      fail<TypeError>("{}: one input has {} channels and the other {}", op.info.name, own.channels,
                      element(other).channels);
    }
    ops::Spread stage;
    stage.kind = StageKind::lookup;
    stage.whole_input = 1;
    single = add_helper(stage, element(other).with_type(own.type), {other, single}, "spread");
  }

  void send(ValueId id, Port port) {
    if (value(id).source || value(id).sink) id = add_copy(id);
    value(id).sink = port;
    value(id).stored = true;
  }

  void add_output(int index, ValueId id, Layout layout) {
    const Element whole = element(id);
    if (is_yuv(whole.format))
      fail<TypeError>("a pipeline's output cannot be {}: add rgb or gray", to_string(whole.format));
    const bool asked = value(id).scope == Scope::patch ? layout == Layout::planar
                                                       : std::ranges::count(signature_.planar_outputs, index) > 0;
    const bool in_planes = asked && whole.kind == Kind::image && whole.channels > 1;
    program_.outcomes.push_back({id, layout, in_planes});
    if (!in_planes) return send(id, {index, 0});
    for (int plane = 0; plane < whole.channels; ++plane) {
      ops::PickChannel pick;
      pick.channel = plane;
      send(add_helper(pick, {.type = whole.type}, {id}, fmt::format("plane {}", plane)), {index, plane});
    }
  }

  void defer_outputs() {
    for (ValueId id = 0, count = program_.count(); id < count; ++id) {
      if (const auto port = std::exchange(value(id).sink, std::nullopt)) send(add_copy(id), *port);
    }
  }

  const graph::Graph& graph_;
  const Signature& signature_;
  Program program_;
  std::vector<ValueId> value_of_;  // For each entry of the graph; -1 for a number.
  std::string label_;              // Of the operator in hand.
};

}  // namespace

Program lower(const graph::Graph& graph, const Signature& signature, const Tuning& tuning) {
  return Lowering(graph, signature).run(tuning);
}

}  // namespace pixlane::plan
