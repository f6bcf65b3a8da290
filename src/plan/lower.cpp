#include "plan/lower.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "core/encoding.hpp"
#include "core/fail.hpp"
#include "core/samples.hpp"
#include "core/work_memory.hpp"
#include "graph/arguments.hpp"
#include "ops/changing.hpp"
#include "ops/channels.hpp"
#include "ops/formats.hpp"
#include "ops/formula.hpp"
#include "ops/signed.hpp"
#include "plan/checks.hpp"
#include "plan/formulas.hpp"
#include "plan/passes.hpp"
#include "plan/split.hpp"
#include "plan/tiles.hpp"

namespace pixlane::plan {
namespace {

using graph::Element;
using graph::Origin;

/// Sends `id` to the caller, or a copy of it if it is an input or goes there already.
void send(Program& program, ValueId id, Port port, int phase) {
  if (program[id].source || program[id].sink || program[id].phase != phase) {
    const plan::Value& original = program[id];
    auto copy = std::make_shared<ops::Copy>();
    copy->output = original.element;
    program.values.push_back({.element = original.element,
                              .scope = original.scope,
                              .stage = copy,
                              .inputs = {id},
                              .label = "copy",
                              .batch = original.batch,
                              .phase = phase});
    id = program.count() - 1;
  }
  program[id].sink = port;
  program[id].stored = true;
}

class Lowering final : private FormulaSite {
 public:
  Lowering(const graph::Graph& graph, const Signature& signature)
      : graph_(graph),
        signature_(signature),
        value_of_(graph.entries().size(), -1, &memory_),
        formulas_(graph, *this, signature.longest_side) {
    program_.graph_outputs = graph.output_nodes();
    program_.longest_side = signature.longest_side;
    program_.values.reserve(graph.entries().size());
  }

  Program run() && {
    const auto entries = std::views::iota(0, static_cast<int>(value_of_.size()));
    for (const int entry : entries) {
      if (const int index = graph_[entry].node->input_index; index >= 0) value_of(entry) = add_input(index);
    }
    add_params();
    if (signature_.in_groups) {
      add_entries(add_reductions());
    } else {
      add_entries(entries);
    }
    for (int index = 0; const int entry : graph_.outputs()) add_output(index++, image_of(entry), layout_of(entry));
    check_batches(program_, signature_);
    return std::move(program_);
  }

 private:
  plan::Value& value(ValueId id) { return program_[id]; }
  ValueId& value_of(int entry) { return value_of_[static_cast<std::size_t>(entry)]; }
  Element element(ValueId id) const override { return program_[id].element; }
  std::optional<formula::Bounds> bounds(ValueId id) const override {
    if (program_[id].stage && program_[id].stage->bounds) return program_[id].stage->bounds;
    return is_integer(element(id).type) ? std::optional(formula::Bounds::of(element(id).type)) : std::nullopt;
  }
  void set_label(const graph::NodeData& node) override {
    label_ = Label(node);
    ++operators_;
  }
  std::int64_t length_of(int batch) const { return signature_.inputs[static_cast<std::size_t>(batch)].frames; }

  /// Adds the phases that end in frame reductions, and gives the entries of the last.
  std::vector<int> add_reductions() {
    const Split split(graph_);
    for (const Phase& phase : split.phases()) {
      add_entries(phase.entries);
      formulas_.forget();
      ++phase_;
    }
    std::vector<std::size_t> outputs(graph_.outputs().size());
    std::iota(outputs.begin(), outputs.end(), 0);
    return split.rest(outputs).entries;
  }

  /// What an earlier phase has computed for each frame is gone.
  void add_entries(const auto& entries) {
    for (const int entry : entries) {
      const graph::NodeData& node = *graph_[entry].node;
      if (node.op == nullptr || Formulas::is_open(node) || node.is(Origin::param)) continue;
      if (value_of(entry) < 0 || value(value_of(entry)).scope != Scope::call) value_of(entry) = add_operator(entry);
    }
  }

  Layout layout_of(int entry) const {
    const graph::Operator* op = graph_[entry].node->op;
    return op != nullptr ? op->layout : Layout::interleaved;
  }

  ValueId add(plan::Value value) {
    value.phase = phase_;
    value.operator_number = operators_;
    for (const ValueId input : value.inputs) {
      if (program_[input].scope == Scope::frame) value.batch = program_[input].batch;
    }
    program_.values.push_back(std::move(value));
    return program_.count() - 1;
  }

  Scope finest_scope(const std::vector<ValueId>& ids) const {
    Scope scope = Scope::call;
    for (const ValueId id : ids) scope = std::max(scope, program_[id].scope);
    return scope;
  }

  ValueId add(std::shared_ptr<graph::Stage> stage, std::vector<ValueId> inputs) override {
    // A stage that measures boxes at their own sizes does not know where they come from.
    if (const std::optional<int> table = graph_.box_table(); table && stage->footprint == graph::Footprint::box) {
      inputs = {inputs[0], value_of(*table)};
      stage->set_small(1, 2);
    }
    return add_stage(std::move(stage), std::move(inputs));
  }

  ValueId add_stage(std::shared_ptr<const graph::Stage> stage, std::vector<ValueId> inputs) {
    Scope scope = finest_scope(inputs);
    if (stage->footprint == graph::Footprint::box && std::exchange(scope, Scope::patch) == Scope::patch) {
      const std::string call = label_.text();
      fail("{} takes frames, not the patches of an earlier stage", call.substr(0, call.find('(')));
    }
    const Element output = stage->output;
    return add(
        {.element = output, .scope = scope, .stage = std::move(stage), .inputs = std::move(inputs), .label = label_});
  }

  /// A stage that the graph does not name.
  template <class StageType>
  ValueId add_helper(StageType stage, Element element, std::vector<ValueId> inputs, std::string label) {
    stage.output = element;
    const ValueId id = add(std::make_shared<StageType>(std::move(stage)), std::move(inputs));
    value(id).label = std::move(label);
    return id;
  }

  /// The planes of an input have ids in a row, and the first stands for all.
  ValueId add_input(int index) {
    const Signature::Input& input = signature_.inputs[static_cast<std::size_t>(index)];
    const auto as_long = std::ranges::find_if(signature_.inputs, [&](const Signature::Input& other) {
      return other.is_batch && other.frames == input.frames;
    });
    const auto add_plane = [&](Element element, int plane) {
      return add({.element = element,
                  .scope = input.is_batch ? Scope::frame : Scope::call,
                  .source = Port{index, plane},
                  .stored = true,
                  .label = "in" + std::to_string(index),
                  .batch = input.is_batch ? static_cast<int>(as_long - signature_.inputs.begin()) : index});
    };
    if (const Format format = input.element.format; is_encoded(format)) {
      const ValueId first = program_.count();
      for (int plane = 0; plane < planes_of(format); ++plane) {
        const auto [bytes, across, down] = group_of(format, plane);
        const Type type = plane_type(format);
        add_plane({.type = type, .format = format, .channels = bytes / size_of(type), .across = across, .down = down},
                  plane);
      }
      return first;
    }
    if (input.layout == Layout::interleaved) return add_plane(input.element, 0);
    for (int plane = 0; plane < input.element.channels; ++plane) add_plane({.type = input.element.type}, plane);
    return program_.count() - input.element.channels;
  }

  void add_params() {
    for (const Signature::Param& param : signature_.params) {
      const std::size_t index = params_.size();
      params_.push_back(add({.element = param.element,
                             .scope = param.scope,
                             .source = Port{static_cast<int>(index), 0, Role::param},
                             .stored = true,
                             .label = fmt::format("param({})", graph_.params()[index].name),
                             .batch = param.batch}));
    }
    for (const graph::Graph::Entry& entry : graph_.entries()) {
      if (entry.node->is(Origin::param) && ops::declared_type(*entry.node))
        program_.param_uses.push_back({index_of_param(*entry.node), entry.node});
    }
  }

  int index_of_param(const graph::NodeData& param) const {
    return static_cast<int>(graph_.find_param(param.word("name")).value_or(0));
  }
  ValueId numbers_of(int entry) override {
    return params_[static_cast<std::size_t>(index_of_param(*graph_[entry].node))];
  }

  /// The value of a `previous`, which is chosen from what is remembered and what stands for that in the first frame.
  ValueId add_previous(int entry, std::vector<ValueId> inputs) {
    const graph::NodeData& node = *graph_[entry].node;
    if (finest_scope(inputs) == Scope::patch) fail("previous takes frames, not patches");
    std::vector<Element> elements;
    for (const ValueId id : inputs) check_operand(*node.op, elements.emplace_back(element(id)));
    const ValueId like = elements.back().is_single() ? inputs.front() : inputs.back();
    const auto first_batch = std::ranges::find(signature_.inputs, true, &Signature::Input::is_batch);
    plan::Value source{.element = ops::remembered_element(node, elements),
                       .scope = first_batch != signature_.inputs.end() ? Scope::frame : Scope::call,
                       .source = Port{state_numbers_.try_emplace(entry, program_.states).first->second, 0, Role::state},
                       .stored = true,
                       .label = "state",
                       .batch = value(like).scope == Scope::frame
                                    ? value(like).batch
                                    : static_cast<int>(first_batch - signature_.inputs.begin()),
                       .sized_like = like};
    program_.states = static_cast<int>(state_numbers_.size());
    const ValueId state = inputs.emplace_back(add(source));
    source.element = graph::single_of(u8, 1);
    source.source = Port{.role = Role::freshness};
    source.sized_like.reset();
    inputs.push_back(add(source));
    elements.insert(elements.end(), {element(state), source.element});
    const ValueId result = add(ops::make_previous(node, elements), inputs);
    if (node.is(Origin::recalled)) {
      open_states_.emplace(graph_[entry].loop, state);
    } else {
      remember(inputs.front(), state);
    }
    return result;
  }

  ValueId close_loop(int loop, ValueId result) {
    while (const auto open = open_states_.extract(loop)) remember(result, open.mapped());
    return result;
  }

  /// Makes `id` what the source `state` is in the next frame.
  void remember(ValueId id, ValueId state) {
    const plan::Value kept = value(state);
    check_remembered(value(id), kept);
    if (element(id).type != kept.element.type || element(id).is_number)
      id = ops::add_formula(*this, {id}, kept.element, [](auto samples) { return samples[0]; });
    if (value(id).scope != kept.scope) {
      id = add_helper(ops::Copy(), element(id), {id}, "copy");
      value(id).scope = kept.scope;
      value(id).batch = kept.batch;
    }
    send(program_, id, kept.source.value_or(Port{}), phase_);
  }

  /// The value that operators take of an input whose first plane is `first`. Each phase unpacks it for itself.
  ValueId operand(ValueId first) {
    const auto source = value(first).source;
    if (!source || source->role != Role::argument) return first;
    const Signature::Input& input = signature_.inputs[static_cast<std::size_t>(source->index)];
    const Format format = input.element.format;
    if (is_yuv(format) || (!is_encoded(format) && input.layout == Layout::interleaved)) return first;
    const auto [known, is_new] = unpacked_.try_emplace({first, phase_});
    if (!is_new) return known->second;
    if (is_encoded(format))
      return known->second = add_helper(ops::Unpack(format, graph::Footprint::pixel), {.type = u16}, {first}, "unpack");
    std::vector<ValueId> planes(static_cast<std::size_t>(input.element.channels));
    std::iota(planes.begin(), planes.end(), first);
    return known->second = add_helper(ops::Interleave(), input.element, std::move(planes), "interleave");
  }

  static int planes_of(Format format) { return Spec::encoded(0, 0, format).planes(); }

  ValueId image_of(int entry) {
    const graph::NodeData& node = *graph_[entry].node;
    if (node.is(Origin::param)) return ops::declared_type(node) ? formulas_.end(entry) : numbers_of(entry);
    if (defers_boxes(node))
      fail("regions needs a width and a height, unless stats, mean, std, sum, min or max follows it");
    return Formulas::is_open(node) || Formulas::moves(node) ? formulas_.end(entry) : operand(value_of(entry));
  }

  ValueId image_before(const graph::Operator& op, int entry) {
    if (layout_of(entry) == Layout::planar)
      fail("{} must be the last operator, but {} follows it", graph_[entry].node->op->info.name, op.info.name);
    return op.takes_own_sizes && defers_boxes(*graph_[entry].node) ? value_of(entry) : image_of(entry);
  }

  static bool defers_boxes(const graph::NodeData& node) {
    return node.op != nullptr && node.op->defers_boxes != nullptr && node.op->defers_boxes(node);
  }

  ValueId image_for(const graph::Operator& op, int entry) override {
    const ValueId id = image_before(op, entry);
    check_operand(op, element(id));
    return id;
  }

  ValueId add_operator(int index) {
    const graph::Graph::Entry& entry = graph_[index];
    const graph::Operator& op = *entry.node->op;
    if (op.term != nullptr) return op.continues_formula() ? formulas_.end(index) : formulas_.move(index);
    std::vector<ValueId> images;
    for (const int input : entry.inputs) {
      if (!graph_[input].node->constant) images.push_back(image_before(op, input));
    }
    set_label(*entry.node);
    if (op.origin == Origin::feedback) return close_loop(entry.loop, images[0]);
    if (op.origin != Origin::computed) return add_previous(index, std::move(images));
    return lower_node(*entry.node, std::move(images));
  }

  ValueId shared(std::string_view name, std::vector<ValueId> inputs, const std::function<ValueId()>& make) override {
    const auto [known, is_new] = shared_.try_emplace({std::string(name), std::move(inputs), phase_});
    if (is_new) known->second = make();
    return known->second;
  }

  graph::Stage& shared_stage(ValueId id) override { return const_cast<graph::Stage&>(*value(id).stage); }

  ValueId apply(const Node& call, std::vector<ValueId> images) override {
    return lower_node(call.data(), std::move(images));
  }

  ValueId lower_node(const graph::NodeData& node, std::vector<ValueId> inputs) {
    if (node.stage) return add_stage(node.stage, std::move(inputs));
    const graph::Operator& op = *node.op;
    const std::span<ValueId> operands = std::span(inputs).first(inputs.size() - node.node_arguments.size());
    const bool are_small = std::ranges::all_of(operands, [&](ValueId id) { return element(id).is_single(); });
    for (ValueId& id : operands) {
      check_operand(op, element(id));
      // With no image beside them, numbers have no type to take but their own in a formula.
      if (are_small && element(id).is_number)
        id = ops::add_formula(*this, {id}, element(id).with_type(f32), [](auto samples) { return samples[0]; });
    }
    if (op.offsets_signed && element(inputs[0]).type == i16) return lower_signed(node, std::move(inputs));
    graph::Operands types{.elements = {}, .frames = length_of(value(inputs[0]).batch)};
    for (const ValueId id : std::span(inputs).subspan(operands.size()))
      types.arguments.push_back(checked_argument(node, types.arguments.size(), id, element(inputs[0])));
    if (const Format format = element(inputs[0]).format; is_yuv(format)) {
      while (std::ssize(inputs) < planes_of(format)) inputs.push_back(inputs.back() + 1);
    }
    if (op.expand != nullptr) return op.expand(node, *this, inputs);

    while (types.elements.size() + types.arguments.size() < inputs.size())
      types.elements.push_back(element(inputs[types.elements.size()]));
    if (op.reduces_frames()) check_reduced(op, finest_scope(inputs), types.frames, label_.text());
    if (value(inputs[0]).stage) types.whole_numbers = value(inputs[0]).stage->whole_numbers;
    const std::shared_ptr<graph::Stage> stage = op.resolve(node, types);
    if (!stage) return inputs[0];
    if (!types.arguments.empty()) stage->set_small(types.elements.size(), inputs.size());
    const ValueId id = add(stage, std::move(inputs));
    if (op.reduces_frames()) value(id).scope = Scope::call;
    return id;
  }

  /// A copy of the node is lowered, which the checks of its params must not point to.
  ValueId lower_signed(const graph::NodeData& node, std::vector<ValueId> inputs) {
    const std::size_t earlier = program_.param_uses.size();
    const ValueId result = ops::apply_to_signed(node, *this, std::move(inputs));
    for (ParamUse& use : std::span(program_.param_uses).subspan(earlier)) use.node = &node;
    return result;
  }

  /// `id` is the node's argument that is number `index` of those that are nodes.
  Element checked_argument(const graph::NodeData& node, std::size_t index, ValueId id, const Element& input) {
    const std::size_t parameter = node.node_arguments[index];
    const ParameterInfo& info = node.op->info.parameters[parameter];
    if (info.kind == ParameterKind::node) return element(id);
    if (!element(id).is_single()) fail<TypeError>("{}: {} cannot be an image", node.op->info.name, info.name);
    if (!node.op->varies_by_channel || element(id).channels != input.channels)
      graph::check_argument_shape(node.op->info, info, element(id));
    if (const graph::NodeData& given = node.inputs[node.operand_count() + index].data(); given.is(Origin::param))
      program_.param_uses.push_back({index_of_param(given), &node, parameter, input});
    return element(id);
  }

  void add_output(int index, ValueId id, Layout layout) {
    const Element whole = element(id);
    if (is_yuv(whole.format))
      fail<TypeError>("a pipeline's output cannot be {}: add rgb or gray", to_string(whole.format));
    const bool is_input = value(id).source || value(id).stage->as<ops::Interleave>() != nullptr;
    if (is_input && is_only_read(whole.type) && whole.axes == graph::Axes::all) refuse_uncast("an output", whole.type);
    const bool asked = value(id).scope == Scope::patch ? layout == Layout::planar
                                                       : std::ranges::count(signature_.planar_outputs, index) > 0;
    const bool in_planes = asked && whole.kind == Kind::image && whole.channels > 1;
    program_.outcomes.push_back({id, layout, in_planes});
    if (!in_planes)
      return send(program_, id, {index, 0}, value(id).source || value(id).sink ? phase_ : value(id).phase);
    for (int plane = 0; plane < whole.channels; ++plane) {
      ops::PickChannel pick;
      pick.channel = plane;
      send(program_, add_helper(pick, {.type = whole.type}, {id}, fmt::format("plane {}", plane)), {index, plane},
           phase_);
    }
  }

  const graph::Graph& graph_;
  const Signature& signature_;
  Program program_;
  WorkMemory memory_;
  std::pmr::vector<ValueId> value_of_;                   // For each entry of the graph; -1 for a number.
  std::map<std::pair<ValueId, int>, ValueId> unpacked_;  // By first plane and phase.
  std::vector<ValueId> params_;
  std::map<std::tuple<std::string, std::vector<ValueId>, int>, ValueId> shared_;  // By name, inputs and phase.
  std::map<int, int> state_numbers_;                                              // By entry.
  std::multimap<int, ValueId> open_states_;  // The sources that wait for the end of a loop, by its number.
  Formulas formulas_;
  int phase_ = 0;
  int operators_ = 0;
  Label label_;  // Of the operator in hand.
};

}  // namespace

Program resolve(const graph::Graph& graph, const Signature& signature) {
  try {
    return Lowering(graph, signature).run();
  } catch (const TypeError& error) {
    throw TypeError(error.what() + shapes_of_params(graph, signature));
  } catch (const ArgumentError& error) {
    const std::string shapes = shapes_of_params(graph, signature);
    if (shapes.empty()) throw;
    throw ArgumentError(error.what() + shapes);
  }
}

Program lower(const graph::Graph& graph, const Signature& signature, const Tuning& tuning) {
  Program program = resolve(graph, signature);
  program.tuning = tuning;
  find_tiles(program);

  const bool loops = (signature.in_groups || !graph.reduces_frames()) && signature.overwrites != Overwrites::anything;
  const int last = std::ranges::max_element(program.values, {}, &Value::phase)->phase;
  WorkMemory memory;
  std::pmr::vector<PhaseRule> phases(&memory);
  for (int phase = 0; phase <= last; ++phase)
    phases.push_back({loops ? std::optional(phase) : std::nullopt, "frames are added up a group at a time"});
  if (signature.overwrites != Overwrites::nothing) {
    phases.push_back({phases.back().loop, "an output overlaps an input"});
    for (ValueId id = 0, count = program.count(); id < count; ++id) {
      if (signature.overwrites == Overwrites::own_frame && program[id].scope != Scope::frame) continue;
      if (program[id].goes_to(Role::state)) continue;
      if (const auto port = std::exchange(program[id].sink, std::nullopt)) send(program, id, *port, last + 1);
    }
  }
  cut_passes(program, phases);
  return program;
}

}  // namespace pixlane::plan
