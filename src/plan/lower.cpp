#include "plan/lower.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/words.hpp"
#include "ops/channels.hpp"
#include "plan/segments.hpp"
#include "text/text.hpp"

namespace pixlane::plan {
namespace {

using graph::Element;
using graph::StageKind;

void check_operand(const graph::Operator& op, const Element& element) {
  if (element.kind != Kind::image && !op.takes_arrays) fail<TypeError>("{} takes an image, not an array", op.info.name);
  if (std::ranges::count(op.info.types, element.type) > 0) return;
  std::vector<std::string_view> names;
  names.reserve(op.info.types.size());
  for (const Type type : op.info.types) names.push_back(to_string(type));
  fail<TypeError>("{} takes {}, not {}: add convert({}) before it", op.info.name, one_of(names),
                  to_string(element.type), names.back());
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

class Lowering {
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
      add_output(index, value_of_[static_cast<std::size_t>(graph_.outputs()[static_cast<std::size_t>(index)])]);
    }
    const ValueId first_deferred = program_.count();
    if (signature_.defer_outputs) defer_outputs();
    cut_segments(program_, first_deferred);
    return std::move(program_);
  }

 private:
  Value& value(ValueId id) { return program_.values[static_cast<std::size_t>(id)]; }

  ValueId add(Value value) {
    program_.values.push_back(std::move(value));
    return program_.count() - 1;
  }

  /// A pointwise stage that the graph does not name.
  template <class StageType>
  ValueId add_helper(StageType stage, Element element, std::vector<ValueId> inputs, std::string label) {
    stage.output = element;
    return add({.element = element,
                .scope = value(inputs[0]).scope,
                .stage = std::make_shared<StageType>(std::move(stage)),
                .inputs = inputs,
                .label = std::move(label)});
  }

  ValueId add_copy(ValueId id) { return add_helper(ops::Copy(), value(id).element, {id}, "copy"); }

  ValueId add_input(int index) {
    const Signature::Input& input = signature_.inputs[static_cast<std::size_t>(index)];
    const auto add_plane = [&](Element element, int plane) {
      return add({.element = element,
                  .scope = input.is_batch ? Scope::frame : Scope::call,
                  .source = Port{index, plane},
                  .stored = true,
                  .label = fmt::format("in{}", index)});
    };
    if (input.layout == Layout::interleaved) return add_plane(input.element, 0);
    std::vector<ValueId> planes(static_cast<std::size_t>(input.element.channels));
    for (int plane = 0; ValueId & id : planes) id = add_plane({.type = input.element.type}, plane++);
    return add_helper(ops::Interleave(), input.element, std::move(planes), "interleave");
  }

  ValueId add_operator(const graph::Graph::Entry& entry) {
    const graph::Operator& op = *entry.node->op;
    Value result;
    graph::Operands operands{.elements = {}, .frames = signature_.frames};
    for (const int input : entry.inputs) {
      if (graph_[input].node->constant) continue;
      const ValueId id = value_of_[static_cast<std::size_t>(input)];
      check_operand(op, value(id).element);
      operands.elements.push_back(value(id).element);
      result.inputs.push_back(id);
      result.scope = std::max(result.scope, value(id).scope);
    }
    result.scope = scope_after(op, result.scope);
    const std::shared_ptr<graph::Stage> stage = op.resolve(*entry.node, operands);
    if (!stage) return result.inputs[0];
    stage->kind = op.kind;
    result.element = stage->output;
    result.stage = stage;
    result.label = text::label(*entry.node);
    return add(std::move(result));
  }

  void send(ValueId id, Port port) {
    if (value(id).source || value(id).sink) id = add_copy(id);
    value(id).sink = port;
    value(id).stored = true;
  }

  void add_output(int index, ValueId id) {
    const Element element = value(id).element;
    if (std::ranges::count(signature_.planar_outputs, index) == 0) return send(id, {index, 0});
    for (int plane = 0; plane < element.channels; ++plane) {
      ops::PickChannel pick;
      pick.channel = plane;
      send(add_helper(pick, {.type = element.type}, {id}, fmt::format("plane {}", plane)), {index, plane});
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
};

}  // namespace

Program lower(const graph::Graph& graph, const Signature& signature, const Tuning& tuning) {
  return Lowering(graph, signature).run(tuning);
}

}  // namespace pixlane::plan
